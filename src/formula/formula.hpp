#pragma once

#include <cudaxx/detail/formula.hpp>

#include "cublas/kernels/fused/arguments.hpp"

#include <algorithm>

namespace cudaxx::detail {

/// One call's text and operands.
struct Formula {
  Formula(std::string_view source, std::span<const FormulaOperand> all) noexcept : text(source), operands(all) {
    const auto found = std::ranges::find(operands, FormulaKind::vector, &FormulaOperand::kind);
    if (found != operands.end()) first_vector = &*found;
  }

  /// Whether the kernel takes it as a vector. A scalar that is written is one of a single element.
  static bool is_walked(const FormulaOperand& operand) noexcept {
    return operand.kind == FormulaKind::vector || operand.use == FormulaUse::out || operand.use == FormulaUse::inout;
  }

  [[nodiscard]] cublas::kernels::FusedShape shape() const noexcept {
    if (first_vector == nullptr) return {32, 1, 1};
    int largest = 1;
    int vectors = 0;
    bool has_sums = false;
    for (const FormulaOperand& operand : operands) {
      has_sums |= operand.use == FormulaUse::sum;
      if (operand.kind != FormulaKind::vector) continue;
      largest = std::max<int>(largest, operand.element_size);
      ++vectors;
    }
    return cublas::kernels::fused_shape(largest, vectors, has_sums);
  }

  std::string_view text;
  std::span<const FormulaOperand> operands;
  const FormulaOperand* first_vector = nullptr;
};

}  // namespace cudaxx::detail
