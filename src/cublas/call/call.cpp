#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

Result<Call> Call::check_all(const char* routine, Context& context, std::span<const Operand> operands) {
  State* const state = CUDAXX_TRY(cudaxx::detail::state_of(routine, "the cuBLAS context", context));
  const PointerMode side = CUDAXX_TRY(check_operands(routine, state->device, operands));
  auto visit = CUDAXX_TRY(cudaxx::detail::Visit::begin(routine, state->queue));
  for (const Operand& operand : operands) {
    const auto* const address = reinterpret_cast<const void*>(operand.bytes.start);
    if (!operand.bytes.empty()) CUDAXX_TRY(visit.add(routine, address, operand.device.home));
  }
  if (visit.recording() != nullptr) note_recorded_call(Access::state(context), *visit.recording());
  return Call(routine, *state, side, std::move(visit));
}

Result<void> Call::require_may_wait() const {
  if (!waits_) return {};
  return cudaxx::detail::wait_on({routine_}, state_->queue, [] { return Result<void>(); });
}

Result<void> Call::beside_engines(FunctionRef<Result<void>()> enqueue) const {
  if (waits_) return cudaxx::detail::wait_on({routine_}, state_->queue, enqueue);
  return cudaxx::detail::enqueue_on({routine_}, state_->queue, enqueue);
}

unexpected<Error> Call::unsupported(cudaxx::detail::Parts why) const {
  return cudaxx::detail::failure(Errc::not_supported, routine_, why);
}

}  // namespace cudaxx::cublas::detail
