#include "cublas/call.hpp"

#include "driver/capture.hpp"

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

Result<void> in_pointer_mode(cublasHandle_t handle, PointerMode wanted,
                             FunctionRef<Result<void>(cublasHandle_t)> steps) {
  cublasPointerMode_t resting{};
  CUDAXX_TRY(api::cublasGetPointerMode_v2(handle, &resting));
  const auto mode = static_cast<cublasPointerMode_t>(wanted);
  if (resting == mode) return steps(handle);
  CUDAXX_TRY(api::cublasSetPointerMode_v2(handle, mode));
  return cudaxx::detail::finally([&] { return steps(handle); },
                                 [&] {
                                   auto restored = api::cublasSetPointerMode_v2(handle, resting);
                                   // A raw call in the wrong mode would crash, so this is worth a second try.
                                   if (!restored) static_cast<void>(api::cublasSetPointerMode_v2(handle, resting));
                                   return restored;
                                 });
}

Result<Call> Call::check(const char* routine, Context& context, std::initializer_list<Operand> operands) {
  Call call(routine, *CUDAXX_TRY(cudaxx::detail::state_of(routine, "the cuBLAS context", context)));
  const Device device = call.state_->queue.context->device;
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
  if (scalar != nullptr)
    call.mode_ = scalar->kind == Operand::Kind::host_scalar ? PointerMode::host : PointerMode::device;
  cudaxx::detail::keep_if_capturing(Access::state(context));
  return call;
}

Result<void> Call::require_may_wait() const {
  if (!waits_) return {};
  const auto& queue = state_->queue;
  return cudaxx::detail::in_context(routine_, *queue.context,
                                    [&] { return cudaxx::detail::require_no_capture(queue); });
}

template <class Body>
Result<void> Call::run(std::uint64_t& count, Body body) const {
  const auto& queue = state_->queue;
  return cudaxx::detail::in_context(routine_, *queue.context, [&]() -> Result<void> {
    CUstream bound = nullptr;
    CUDAXX_TRY(api::cublasGetStream_v2(state_->handle, &bound));
    if (bound != queue.handle) [[unlikely]] {
      return unexpected(Error(Errc::invalid_argument, "a raw call has set another stream on the cuBLAS handle"));
    }
    if (waits_) CUDAXX_TRY(cudaxx::detail::require_no_capture(queue));
    CUDAXX_TRY(waits_ ? cudaxx::detail::beside_captures(body) : body());
    ++count;
    return {};
  });
}

Result<void> Call::vendor_steps(FunctionRef<Result<void>(cublasHandle_t)> steps) const {
  return run(state_->counts.vendor, [&]() -> Result<void> {
    auto done = mode_ ? in_pointer_mode(state_->handle, *mode_, steps) : steps(state_->handle);
    if (!done) [[unlikely]]
      return cudaxx::detail::diagnose(state_->queue, done.error());
    return done;
  });
}

Result<void> Call::tuned(FunctionRef<Result<void>(TunedEngine&)> launch) const {
  return run(state_->counts.tuned, [&] { return launch(*state_->tuned); });
}

unexpected<Error> Call::unsupported(cudaxx::detail::Parts why) const {
  return cudaxx::detail::failure(Errc::not_supported, routine_, why);
}

}  // namespace cudaxx::cublas::detail
