#include "emulator/model/entry.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>

#include "emulator/model/state.hpp"

namespace cudaxx::emulator {
namespace {

constinit std::mutex mutex;
constinit std::atomic<bool> forked{false};
constinit std::atomic<bool> shut_down{false};
constinit thread_local bool locked = false;

}  // namespace

// A forked child has one thread, and may have inherited the mutex locked.
Lock::Lock() : owner_(!locked && !forked) {
  if (!owner_) return;
  mutex.lock();
  locked = true;
}

Lock::~Lock() {
  if (!owner_) return;
  locked = false;
  mutex.unlock();
}

void let_other_threads_in() {
  mutex.unlock();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  mutex.lock();
}

int run_call(Api api, const char* name, OnFault on_fault, Body body) {
  require(!forked, CUDA_ERROR_NOT_INITIALIZED);
  require(!shut_down, CUDA_ERROR_DEINITIALIZED);
  if (locked) refuse(CUDA_ERROR_NOT_PERMITTED, format("a host callback or stand-in called %s", name));
  const Lock lock;
  current_call() = name;
  const int fault = faults().note_call(api, name);
  try {
    if (fault == 0 || on_fault == OnFault::take_effect) body();
  } catch (const std::bad_alloc&) {
    throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  }
  return fault;
}

CUresult enter_uninitialized(const char* name, Body body, OnFault on_fault) noexcept {
  try {
    return static_cast<CUresult>(run_call(Api::driver, name, on_fault, body));
  } catch (const Failure& failure) {
    return failure.status;
  }
}

CUresult enter(const char* name, Body body, OnFault on_fault) noexcept {
  const auto checked = [&] {
    require(state().initialized, CUDA_ERROR_NOT_INITIALIZED);
    body();
  };
  return enter_uninitialized(name, checked, on_fault);
}

void watch_fork_and_exit() {
  std::atexit([] { shut_down = true; });
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

}  // namespace cudaxx::emulator
