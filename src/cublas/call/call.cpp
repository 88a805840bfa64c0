#include "cublas/call/call_inline.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::refusal;

bool conflict(const Operand& output, const Operand& other) {
  if (!overlap(output.bytes, other.bytes)) [[likely]]
    return false;
  if (output.pieces || other.pieces) {
    return pieces_overlap(output.pieces.value_or(Pieces{output.bytes}), other.pieces.value_or(Pieces{other.bytes}));
  }
  const bool same_view =
      output.bytes == other.bytes && output.is_flipped == other.is_flipped && output.kind == other.kind;
  return !same_view || output.use != Operand::Use::write_elementwise;
}

const char* side_of(const Operand& scalar) { return scalar.kind == Operand::Kind::host_scalar ? "host" : "device"; }

}  // namespace

Result<void> require_own_stream(const State& state) {
  CUstream bound = nullptr;
  CUDAXX_TRY(api::cublasGetStream_v2(state.handle, &bound));
  if (bound == state.queue.handle) return {};
  return unexpected(Error(Errc::invalid_argument, "a raw call has set another stream on the cuBLAS handle"));
}

Result<void> in_pointer_mode(State& state, PointerMode wanted, FunctionRef<Result<void>(cublasHandle_t)> steps) {
  const PointerMode before = CUDAXX_TRY(state.ask_mode());
  if (before == wanted) return steps(state.handle);
  CUDAXX_TRY(state.set_mode(wanted));
  if (state.known_mode) return steps(state.handle);
  return cudaxx::detail::finally([&] { return steps(state.handle); }, [&] { return state.restore_mode(before); });
}

Result<void> Call::examine(const char* routine, Context& context, std::initializer_list<Operand> operands) {
  const Device device = CUDAXX_TRY(cudaxx::detail::state_of(routine, "the cuBLAS context", context))->device;
  const Operand* scalar = nullptr;
  for (const Operand& operand : operands) {
    if (operand.kind != Operand::Kind::array) {
      if (scalar != nullptr && scalar->kind != operand.kind) {
        return refusal(routine, {scalar->name, " is on the ", side_of(*scalar), " but ", operand.name, " is on the ",
                                 side_of(operand), "; a call's scalars must be on one side"});
      }
      scalar = &operand;
    }
    CUDAXX_TRY(cudaxx::detail::require_on_device(routine, operand.name, operand.device, operand.bytes.empty(), device));
    if ((operand.bytes.start & (operand.alignment - 1)) != 0) {
      return refusal(routine, {operand.name, " is not aligned to ", unsigned{operand.alignment}, " bytes"});
    }
  }
  for (const Operand& output : operands) {
    if (output.use == Operand::Use::read) continue;
    for (const Operand& other : operands) {
      if (&other != &output && conflict(output, other))
        return refusal(routine, {output.name, " overlaps ", other.name});
    }
  }
  return {};
}

Result<void> Call::require_may_wait() const {
  if (!waits_) return {};
  return cudaxx::detail::wait_on({routine_}, state_->queue, [] { return Result<void>(); });
}

Result<void> Call::vendor_steps(FunctionRef<Result<void>(cublasHandle_t)> steps) const {
  return vendor_steps_inline(steps);
}

Result<void> Call::tuned(FunctionRef<Result<void>(TunedEngine&)> launch) const {
  return run(state_->counts.tuned, [&] { return launch(*state_->tuned); });
}

unexpected<Error> Call::unsupported(cudaxx::detail::Parts why) const {
  return cudaxx::detail::failure(Errc::not_supported, routine_, why);
}

}  // namespace cudaxx::cublas::detail
