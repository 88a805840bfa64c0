#pragma once

// How a `Call` runs, for the routines that compile it into their own stack frame.

#include "cublas/call.hpp"

namespace cudaxx::cublas::detail {

/// Refuses a handle on which a raw call has set another stream.
Result<void> require_own_stream(const State& state);

/// Runs a `body` that waits for `queue`, unless a capture forbids it.
[[gnu::noinline]] Result<void> wait_with(const cudaxx::detail::StreamState& queue, FunctionRef<Result<void>()> body);

inline Result<PointerMode> resting_mode(const State& state) {
  if (state.known_mode) return *state.known_mode;
  cublasPointerMode_t mode{};
  CUDAXX_TRY(api::cublasGetPointerMode_v2(state.handle, &mode));
  return static_cast<PointerMode>(mode);
}

template <class Body>
Result<void> Call::run(std::uint64_t& count, Body body) const {
  const auto& queue = state_->queue;
  return cudaxx::detail::in_context(routine_, *queue.context, [&]() -> Result<void> {
    if (!state_->known_mode) CUDAXX_TRY(require_own_stream(*state_));
    auto done = waits_ ? wait_with(queue, body) : body();
    if (done) ++count;
    return done;
  });
}

template <class Steps>
Result<void> Call::vendor_steps_inline(const Steps& steps) const {
  const auto in_wanted_mode = [&]() -> Result<void> {
    if (!mode_ || *mode_ == CUDAXX_TRY(resting_mode(*state_))) return steps(state_->handle);
    return in_pointer_mode(state_->handle, *mode_, steps);
  };
  return run(state_->counts.vendor, [&] {
    Result<void> done = in_wanted_mode();
    if (!done) [[unlikely]] {
      state_->known_mode.reset();  // restoring it may be what failed
      done = cudaxx::detail::diagnose(state_->queue, done.error());
    }
    return done;
  });
}

}  // namespace cudaxx::cublas::detail
