#pragma once

#include <cudaxx/detail/formula.hpp>

#include <algorithm>
#include <memory>

namespace cudaxx::detail {

constexpr std::size_t most_row_calls = 8;

/// Whether it merges the elements' terms: a sum, a largest or a smallest value.
inline bool is_reduction(const FormulaOperand& operand) noexcept {
  return operand.use >= FormulaUse::sum && operand.use != FormulaUse::places;
}
/// Whether the text assigns it for each element. A scalar that it writes is a vector of one element.
inline bool is_stored(const FormulaOperand& operand) noexcept {
  return operand.use == FormulaUse::out || operand.use == FormulaUse::inout;
}
/// Whether each element has its own.
inline bool is_walked(const FormulaOperand& operand) noexcept {
  const bool is_array = operand.kind == FormulaKind::vector || operand.kind == FormulaKind::matrix;
  return is_stored(operand) || (is_array && operand.use == FormulaUse::in);
}

/// The operand that gets the places of its results, or null.
inline const FormulaOperand* places_of(std::span<const FormulaOperand> all, const FormulaOperand& values) noexcept {
  const FormulaOperand* const next = &values + 1;
  return next != std::to_address(all.end()) && next->use == FormulaUse::places ? next : nullptr;
}

/// One call's text and operands.
struct Formula {
  std::string_view text;
  std::span<const FormulaOperand> operands;
  // These come from the checks.
  bool has_shape = false;  ///< If not, it has only scalars, and runs once.
  std::int64_t rows = 1;
  std::int64_t cols = 1;
};

}  // namespace cudaxx::detail
