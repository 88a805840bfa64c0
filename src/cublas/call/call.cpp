#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::refusal;

bool conflict(const Operand& output, const Operand& other) {
  if (!overlap(output.bytes, other.bytes)) return false;
  if (output.pieces || other.pieces) {
    return pieces_overlap(output.pieces.value_or(Pieces{output.bytes}), other.pieces.value_or(Pieces{other.bytes}));
  }
  const bool same_view =
      output.bytes == other.bytes && output.is_flipped == other.is_flipped && output.kind == other.kind;
  return !same_view || output.use != Operand::Use::write_elementwise;
}

PointerMode side_of(const Operand& scalar) {
  return scalar.kind == Operand::Kind::host_scalar ? PointerMode::host : PointerMode::device;
}

/// Refuses a handle on which a raw call has set another stream.
Result<void> require_own_stream(const State& state) {
  CUstream bound = nullptr;
  CUDAXX_TRY(api::cublasGetStream_v2(state.handle, &bound));
  if (bound == state.queue.handle) return {};
  return unexpected(Error(Errc::invalid_argument, "a raw call has set another stream on the cuBLAS handle"));
}

Result<void> require_same_side(const char* routine, const Operand& first, const Operand& second) {
  if (first.kind == second.kind) return {};
  return refusal(routine, {first.name, " is on the ", side_of(first), " but ", second.name, " is on the ",
                           side_of(second), "; beside a device scalar, a plain number must be 0 or 1"});
}

Result<void> require_in_place(const char* routine, const Operand& operand, Device device) {
  CUDAXX_TRY(cudaxx::detail::require_on_device(routine, operand.name, operand.device, operand.bytes.empty(), device));
  if ((operand.bytes.start & (operand.alignment - 1)) == 0) return {};
  return refusal(routine, {operand.name, " is not aligned to ", unsigned{operand.alignment}, " bytes"});
}

Result<void> require_apart(const char* routine, const Operand& output, std::span<const Operand> operands) {
  for (const Operand& other : operands) {
    if (&other == &output || !bounds_meet(output.bytes, other.bytes) || !conflict(output, other)) continue;
    return refusal(routine, {output.name, " overlaps ", other.name});
  }
  return {};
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

Result<Call> Call::check_all(const char* routine, Context& context, std::span<const Operand> operands) {
  State* const state = CUDAXX_TRY(cudaxx::detail::state_of(routine, "the cuBLAS context", context));
  const Operand* scalar = nullptr;
  for (const Operand& operand : operands) {
    if (operand.kind != Operand::Kind::array) {
      if (scalar != nullptr) CUDAXX_TRY(require_same_side(routine, *scalar, operand));
      scalar = &operand;
    }
    if (operand.kind != Operand::Kind::host_scalar) CUDAXX_TRY(require_in_place(routine, operand, state->device));
  }
  for (const Operand& operand : operands) {
    if (operand.use != Operand::Use::read) CUDAXX_TRY(require_apart(routine, operand, operands));
  }
  cudaxx::detail::keep_if_capturing(Access::state(context));
  return Call(routine, *state, scalar != nullptr ? std::optional(side_of(*scalar)) : std::nullopt);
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

Result<void> Call::vendor_steps(FunctionRef<Result<void>(cublasHandle_t)> steps) const {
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
