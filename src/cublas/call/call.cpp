#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

Result<void> Call::require_own_stream() const {
  CUstream bound = nullptr;
  CUDAXX_TRY(api::cublasGetStream_v2(state_->handle, &bound));
  if (bound == state_->queue.handle) return {};
  return unexpected(Error(Errc::invalid_argument, "a raw call has set another stream on the cuBLAS handle"));
}

Result<void> Call::require_may_wait() const {
  if (!waits_) return {};
  return cudaxx::detail::wait_on({routine_}, state_->queue, [] { return Result<void>(); });
}

Result<void> Call::vendor_steps(FunctionRef<Result<void>(cublasHandle_t)> steps) const { return run_vendor(steps); }

Result<void> Call::tuned(FunctionRef<Result<void>(TunedEngine&)> launch) const {
  return run(state_->counts.tuned, [&] { return launch(*state_->tuned); });
}

Result<void> Call::beside_engines(FunctionRef<Result<void>()> enqueue) const {
  return cudaxx::detail::enqueue_on({routine_}, state_->queue, enqueue);
}

Result<Call::Memory> Call::allocate(std::size_t bytes) const {
  if (bytes == 0) return Memory();
  if (recording() != nullptr) {
    DeviceSpan<std::byte> kept;
    CUDAXX_TRY(GraphScratch::reserve(kept, bytes, *recording(), state_->stream));
    return Memory{kept.data()};
  }
  auto buffer = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(state_->stream, bytes));
  return Memory{buffer.data(), std::move(buffer)};
}

unexpected<Error> Call::unsupported(cudaxx::detail::Parts why) const {
  return cudaxx::detail::failure(Errc::not_supported, routine_, why);
}

}  // namespace cudaxx::cublas::detail
