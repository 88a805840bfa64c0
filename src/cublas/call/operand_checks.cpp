#include "cublas/call/operand_checks.hpp"

#include "driver/call.hpp"

namespace cudaxx::cublas::detail {
namespace {

bool conflict(const Operand& output, const Operand& other) {
  if (!overlap(output.bytes, other.bytes)) return false;
  const auto pieces_of = [](const Operand& operand) {
    return operand.is_in_pieces ? operand.pieces : Pieces{operand.bytes};
  };
  if (output.is_in_pieces || other.is_in_pieces) return pieces_overlap(pieces_of(output), pieces_of(other));
  const bool same_view =
      output.bytes == other.bytes && output.is_flipped == other.is_flipped && output.kind == other.kind;
  return !same_view || output.use != Operand::Use::write_elementwise;
}

PointerMode side_of(const Operand& scalar) {
  return scalar.kind == Operand::Kind::host_scalar ? PointerMode::host : PointerMode::device;
}

}  // namespace

Result<PointerMode> check_operands(const char* routine, Device device, std::span<const Operand> operands) {
  using cudaxx::detail::refusal;
  const Operand* scalar = nullptr;
  for (const Operand& operand : operands) {
    if (operand.kind != Operand::Kind::array) {
      if (scalar != nullptr && scalar->kind != operand.kind) {
        return refusal(routine, {scalar->name, " is on the ", side_of(*scalar), " but ", operand.name, " is on the ",
                                 side_of(operand), "; beside a device scalar, a plain number must be 0 or 1"});
      }
      scalar = &operand;
    }
    if (operand.kind == Operand::Kind::host_scalar) continue;
    CUDAXX_TRY(cudaxx::detail::require_on_device(routine, operand.name, operand.device, operand.bytes.empty(), device));
    if ((operand.bytes.start & (operand.alignment - 1)) != 0)
      return refusal(routine, {operand.name, " is not aligned to ", unsigned{operand.alignment}, " bytes"});
  }
  for (const Operand& output : operands) {
    if (output.use == Operand::Use::read) continue;
    for (const Operand& other : operands) {
      if (&other != &output) CUDAXX_TRY(require_apart(routine, output, other));
    }
  }
  return scalar != nullptr ? side_of(*scalar) : PointerMode::host;
}

Result<void> require_apart(const char* routine, const Operand& output, const Operand& other) {
  if (conflict(output, other)) return cudaxx::detail::refusal(routine, {output.name, " overlaps ", other.name});
  return {};
}

}  // namespace cudaxx::cublas::detail
