#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

Result<void> Call::require_may_wait() const {
  if (!waits_) return {};
  return cudaxx::detail::wait_on({routine_}, state_->queue, [] { return Result<void>(); });
}

Result<void> Call::tuned(FunctionRef<Result<void>()> enqueue) const { return run(state_->counts.tuned, enqueue); }

Result<void> Call::beside_engines(FunctionRef<Result<void>()> enqueue) const {
  if (waits_) return cudaxx::detail::wait_on({routine_}, state_->queue, enqueue);
  return cudaxx::detail::enqueue_on({routine_}, state_->queue, enqueue);
}

unexpected<Error> Call::unsupported(cudaxx::detail::Parts why) const {
  return cudaxx::detail::failure(Errc::not_supported, routine_, why);
}

}  // namespace cudaxx::cublas::detail
