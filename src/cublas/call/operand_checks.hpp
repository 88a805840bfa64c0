#pragma once

#include "cublas/call/operand.hpp"

#include <span>

namespace cudaxx::cublas::detail {

/// Refuses operands that are misaligned or not on `device`; scalars on different sides; and outputs that overlap other
/// operands. Gives the scalars' side, or the host if there are none.
Result<PointerMode> check_operands(const char* routine, Device device, std::span<const Operand> operands);

/// Refuses two operands that share a byte, and may not.
Result<void> require_apart(const char* routine, const Operand& output, const Operand& other);

/// Whether the operands clearly pass those checks, and need no look-up on a stream of that home. Nearly all do. It is
/// inline, because a routine knows its operands' kinds when it is compiled, and little is then left of it.
template <class... Operands>
[[gnu::always_inline]] inline bool are_plain(Device device, cudaxx::detail::Home home,
                                             const Operands&... operands) noexcept {
  using enum Operand::Kind;
  const auto is_at_home = [&](const Operand& operand) {
    return operand.device == device && (operand.bytes.start & (operand.alignment - 1)) == 0 &&
           (operand.device.home == home || operand.device.home == cudaxx::detail::Home::foreign);
  };
  const auto is_alone = [&](const Operand& output) {
    return ((&operands == &output || operands.kind == host_scalar || !bounds_meet(output.bytes, operands.bytes)) &&
            ...);
  };
  const auto any_is = [&](auto kind) { return ((operands.kind == kind) || ...); };
  return !(any_is(host_scalar) && any_is(device_scalar)) &&
         ((operands.kind == host_scalar || is_at_home(operands)) && ...) &&
         ((operands.use == Operand::Use::read || is_alone(operands)) && ...);
}

}  // namespace cudaxx::cublas::detail
