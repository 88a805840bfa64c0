#include "emulator/model/entry.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "emulator/model/state.hpp"

namespace cudaxx::emulator {
namespace {

constinit std::mutex mutex;
constinit std::atomic<bool> forked{false};
constinit std::atomic<bool> shut_down{false};
constinit thread_local bool locked = false;

/// Work that a failed call leaves behind must never run: it may point into the caller's stack.
void lose_devices_for_lack_of_memory() {
  complain("the host is out of memory; every context is lost");
  for (Device& device : state().devices) {
    if (device.fault == CUDA_SUCCESS) device.fault = CUDA_ERROR_OUT_OF_MEMORY;
  }
}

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

bool& next_call_is_inner() {
  constinit thread_local bool is_inner = false;
  return is_inner;
}

int run_call(Api api, const char* name, OnFault on_fault, Body body) {
  const bool is_inner = std::exchange(next_call_is_inner(), false);
  require(!forked, CUDA_ERROR_NOT_INITIALIZED);
  require(!shut_down, CUDA_ERROR_DEINITIALIZED);
  const bool is_nested = locked;
  const Lock lock;
  try {
    if (is_inner) {
      call_is_committed() |= on_fault == OnFault::take_effect;
      body();
      return 0;
    }
    if (is_nested) refuse(CUDA_ERROR_NOT_PERMITTED, format("a host callback or stand-in called %s", name));
    current_call() = name;
    call_is_committed() = on_fault == OnFault::take_effect;
    const int fault = faults().note_call(api, name);
    if (fault == 0 || on_fault == OnFault::take_effect) body();
    return fault;
  } catch (const std::bad_alloc&) {
    if (call_is_committed())
      lose_devices_for_lack_of_memory();
    else
      complain("the host is out of memory");
    throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  }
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
