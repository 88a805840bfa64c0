#pragma once

// How a `Call` runs, for the routines that compile it into their own stack frame.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Refuses a handle on which a raw call has set another stream.
Result<void> require_own_stream(const State& state);

template <class Body>
Result<void> Call::run(std::uint64_t& count, Body body) const {
  const auto& queue = state_->queue;
  const auto counted = [&]() -> Result<void> {
    if (!state_->known_mode) CUDAXX_TRY(require_own_stream(*state_));
    auto done = body();
    if (done) ++count;
    return done;
  };
  if (waits_) return cudaxx::detail::wait_on({routine_}, queue, counted);
  return cudaxx::detail::enqueue_on({routine_}, queue, counted);
}

template <class Steps>
Result<void> Call::vendor_steps_inline(const Steps& steps) const {
  const auto in_wanted_mode = [&]() -> Result<void> {
    if (!has_mode_ || mode_ == state_->known_mode || mode_ == CUDAXX_TRY(state_->ask_mode()))
      return steps(state_->handle);
    return in_pointer_mode(*state_, mode_, Steps(steps));
  };
  return run(state_->counts.vendor, [&] {
    Result<void> done = in_wanted_mode();
    if (!done) [[unlikely]]
      done = cudaxx::detail::diagnose(state_->queue, done.error());
    return done;
  });
}

template <class Entry, class... Args>
Result<void> Call::vendor_inline(Entry& entry, const Args&... arguments) const {
  return vendor_steps_inline(
      [&entry, ... in_c = to_c(arguments)](cublasHandle_t handle) { return entry(handle, in_c...); });
}

}  // namespace cudaxx::cublas::detail
