#pragma once

// The checks of a call's operands. They are inline, because a routine knows its operands' kinds when it is compiled,
// and little is then left of them.

#include "cublas/call/operand.hpp"
#include "driver/call.hpp"

#include <optional>
#include <span>

namespace cudaxx::cublas::detail {

/// The refusal of two scalars, of which the first is on that side and the second on the other.
[[gnu::cold]] unexpected<Error> sides_differ(const char* routine, const char* first, PointerMode side,
                                             const char* second);
[[gnu::cold]] unexpected<Error> misaligned(const char* routine, const char* name, unsigned alignment);
/// For two operands whose bounds meet: refuses them if they share a byte, and may not.
[[gnu::cold]] Result<void> require_apart(const char* routine, Operand output, Operand other);

/// Refuses operands that are misaligned or not on `device`; scalars on different sides; and outputs that overlap other
/// operands. Gives the scalars' side, if there are any.
[[gnu::always_inline]] inline Result<std::optional<PointerMode>> check_operands(const char* routine, Device device,
                                                                                std::span<const Operand> operands) {
  std::optional<PointerMode> side;
  const char* latest_scalar = nullptr;
#pragma GCC unroll 6
  for (const Operand& operand : operands) {
    if (operand.kind != Operand::Kind::array) {
      const PointerMode own = operand.kind == Operand::Kind::host_scalar ? PointerMode::host : PointerMode::device;
      if (side && own != *side) return sides_differ(routine, latest_scalar, *side, operand.name);
      side = own;
      latest_scalar = operand.name;
    }
    if (operand.kind == Operand::Kind::host_scalar) continue;
    CUDAXX_TRY(cudaxx::detail::require_on_device(routine, operand.name, operand.device, operand.bytes.empty(), device));
    if ((operand.bytes.start & (operand.alignment - 1)) != 0)
      return misaligned(routine, operand.name, operand.alignment);
  }
#pragma GCC unroll 6
  for (const Operand& output : operands) {
    if (output.use == Operand::Use::read) continue;
#pragma GCC unroll 6
    for (const Operand& other : operands) {
      if (&other != &output && bounds_meet(output.bytes, other.bytes))
        CUDAXX_TRY(require_apart(routine, output, other));
    }
  }
  return side;
}

}  // namespace cudaxx::cublas::detail
