#include "cublas/call/operand_checks.hpp"

#include <cudaxx/cublas/context.hpp>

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

}  // namespace

unexpected<Error> sides_differ(const char* routine, const char* first, PointerMode side, const char* second) {
  const PointerMode other = side == PointerMode::host ? PointerMode::device : PointerMode::host;
  return cudaxx::detail::refusal(routine, {first, " is on the ", side, " but ", second, " is on the ", other,
                                           "; beside a device scalar, a plain number must be 0 or 1"});
}

unexpected<Error> misaligned(const char* routine, const char* name, unsigned alignment) {
  return cudaxx::detail::refusal(routine, {name, " is not aligned to ", alignment, " bytes"});
}

Result<void> require_apart(const char* routine, Operand output, Operand other) {
  if (conflict(output, other)) return cudaxx::detail::refusal(routine, {output.name, " overlaps ", other.name});
  return {};
}

}  // namespace cudaxx::cublas::detail
