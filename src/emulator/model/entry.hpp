// The way into the emulator: one lock, and planned faults.
#pragma once

#include <type_traits>

#include "emulator/model/failure.hpp"
#include "emulator/model/faults.hpp"

namespace cudaxx::emulator {

/// A reference to a callable that outlives it.
class Body {
 public:
  template <class F>
  Body(const F& callable) : callable_(&callable), call_([](const void* f) { (*static_cast<const F*>(f))(); }) {}
  void operator()() const { call_(callable_); }

 private:
  const void* callable_;
  void (*call_)(const void*);
};

/// Holds the emulator's lock, unless this thread already does.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  bool owner_;
};

/// Gives up the lock, which this thread holds, for a millisecond.
void let_other_threads_in();

/// What becomes of a call that a planned fault hits.
enum class OnFault {
  skip,
  take_effect,  ///< It gives something back or waits, and then reports the failure.
};

/// Runs one vendor call under the lock. Returns the status of the planned fault that hit it, or 0.
/// Throws `Failure` in a forked child, inside a callback, whenever `body` does, and when the host is out of memory.
int run_call(Api api, const char* name, OnFault on_fault, Body body);

/// Runs one driver call, which needs `cuInit` unless it comes through `enter_uninitialized`.
CUresult enter(const char* name, Body body, OnFault on_fault = OnFault::skip) noexcept;
CUresult enter_uninitialized(const char* name, Body body, OnFault on_fault = OnFault::skip) noexcept;

/// As `enter`, for a call that makes a handle. Nothing is promised of `result` after a failure, so it is then junk.
template <class Native>
CUresult enter_creating(const char* name, Native** result, Body body) noexcept {
  const CUresult status = enter(name, body);
  if (status != CUDA_SUCCESS && result != nullptr) *result = reinterpret_cast<Native*>(0xbad0);
  return status;
}

/// Whether the next call on this thread is a part of the current one. It is then not counted, failed or named.
bool& next_call_is_inner();

/// Calls one of the driver's functions as a part of the current call, and throws its failure.
template <class... Parameters>
void call_inner(CUresult (*function)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  next_call_is_inner() = true;
  const CUresult status = function(arguments...);
  next_call_is_inner() = false;
  require(status == CUDA_SUCCESS, status);
}

/// From now on a forked child gets `CUDA_ERROR_NOT_INITIALIZED` from every call, and the destructors of statics
/// that are older than this call get `CUDA_ERROR_DEINITIALIZED`.
void watch_fork_and_exit();

}  // namespace cudaxx::emulator
