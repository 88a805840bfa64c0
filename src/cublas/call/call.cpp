#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// Refuses a handle on which a raw call has set another stream.
Result<void> require_own_stream(const State& state) {
  CUstream bound = nullptr;
  CUDAXX_TRY(api::cublasGetStream_v2(state.handle, &bound));
  if (bound == state.queue.handle) return {};
  return unexpected(Error(Errc::invalid_argument, "a raw call has set another stream on the cuBLAS handle"));
}

}  // namespace

Result<void> in_pointer_mode(State& state, PointerMode wanted, FunctionRef<Result<void>(cublasHandle_t)> steps) {
  if (state.custody == Custody::ours_alone) {
    if (state.handle_mode != wanted) CUDAXX_TRY(state.set_mode(wanted));
    return steps(state.handle);
  }
  const PointerMode before = CUDAXX_TRY(state.ask_cublas_for_mode());
  if (before == wanted) return steps(state.handle);
  CUDAXX_TRY(state.set_mode(wanted));
  return cudaxx::detail::finally([&] { return steps(state.handle); }, [&] { return state.restore_mode(before); });
}

template <class Body>
Result<void> Call::run(std::uint64_t& count, const Body& body) const {
  const auto counted = [&]() -> Result<void> {
    if (state_->custody == Custody::lent) CUDAXX_TRY(require_own_stream(*state_));
    CUDAXX_TRY(body());
    ++count;
    return {};
  };
  if (waits_) return cudaxx::detail::wait_on({routine_}, state_->queue, counted);
  return cudaxx::detail::enqueue_on({routine_}, state_->queue, counted);
}

Result<void> Call::require_may_wait() const {
  if (!waits_) return {};
  return cudaxx::detail::wait_on({routine_}, state_->queue, [] { return Result<void>(); });
}

[[gnu::flatten]] Result<void> Call::vendor_steps(FunctionRef<Result<void>(cublasHandle_t)> steps) const {
  return run(state_->counts.vendor, [&]() -> Result<void> {
    Result<void> done = mode_ ? in_pointer_mode(*state_, *mode_, steps) : steps(state_->handle);
    if (!done) done = cudaxx::detail::diagnose(state_->queue, done.error());
    return done;
  });
}

Result<void> Call::tuned(FunctionRef<Result<void>(TunedEngine&)> launch) const {
  return run(state_->counts.tuned, [&] { return launch(*state_->tuned); });
}

Result<void> Call::beside_engines(FunctionRef<Result<void>()> enqueue) const {
  return cudaxx::detail::enqueue_on({routine_}, state_->queue, enqueue);
}

unexpected<Error> Call::unsupported(cudaxx::detail::Parts why) const {
  return cudaxx::detail::failure(Errc::not_supported, routine_, why);
}

}  // namespace cudaxx::cublas::detail
