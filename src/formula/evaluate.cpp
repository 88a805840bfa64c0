// Checks a formula's operands, and launches its kernel.

#include "cublas/call/call.hpp"
#include "cublas/kernels/fused/launch.hpp"
#include "formula/kernel.hpp"

#include <array>

namespace cudaxx::detail {
namespace {

namespace blas = cublas::detail;

constexpr const char* evaluate_routine = "evaluate";
constexpr std::size_t longest_name = 63;

static_assert(most_formula_operands <= blas::FusedLaunch::most_operands);

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  const auto is_inner = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, is_inner);
}

/// The overlap check lets two operands of the very same bytes through. That is right only if at most one is written,
/// and they divide the bytes alike.
bool clash(const FormulaOperand& a, const FormulaOperand& b) {
  const int written = (a.use != FormulaUse::in ? 1 : 0) + (b.use != FormulaUse::in ? 1 : 0);
  return a.data == b.data && a.size > 0 && b.size > 0 &&
         (written == 2 || (written == 1 && a.element_size != b.element_size));
}

Result<void> check_operand(const Formula& formula, const FormulaOperand& operand) {
  const std::string_view name = operand.name;
  if (name.size() > longest_name) {
    return refusal(evaluate_routine,
                   {"a name has ", name.size(), " characters, but at most ", longest_name, " are allowed"});
  }
  if (!is_identifier(name)) return refusal(evaluate_routine, {"the name \"", name, "\" is no identifier"});
  for (const FormulaOperand* earlier = formula.operands.data(); earlier != &operand; ++earlier) {
    if (earlier->name == name) return refusal(evaluate_routine, {"the name ", name, " is given twice"});
    if (clash(*earlier, operand)) return refusal(evaluate_routine, {name, " overlaps ", earlier->name});
  }
  const FormulaOperand* vector = formula.first_vector;
  if (vector == nullptr || !Formula::is_walked(operand)) return {};
  if (operand.kind != FormulaKind::vector) {
    return refusal(evaluate_routine, {"every element of ", vector->name, " would write the scalar ", name,
                                      "; make it a sum, or set it in a formula of its own"});
  }
  if (operand.size == vector->size) return {};
  return refusal(evaluate_routine,
                 {vector->name, " has ", vector->size, " elements but ", name, " has ", operand.size});
}

blas::Operand memory_of(const char* name, const FormulaOperand& operand) {
  const std::int64_t size = operand.element_size;
  const bool is_reversed = operand.stride < 0 && operand.size > 1;
  const auto* lowest =
      static_cast<const std::byte*>(operand.data) + (is_reversed ? (operand.size - 1) * operand.stride * size : 0);
  return {name,
          blas::footprint(lowest, size, std::abs(operand.stride) * size, operand.size),
          operand.device,
          operand.element_size,
          blas::Operand::Kind::array,
          is_reversed,
          operand.use == FormulaUse::in ? blas::Operand::Use::read : blas::Operand::Use::write_elementwise};
}

Result<blas::Call> check_formula(cublas::Context& context, const Formula& formula) {
  std::array<std::array<char, longest_name + 1>, most_formula_operands> names;
  std::array<blas::Operand, most_formula_operands> memory;
  std::size_t count = 0;
  for (const FormulaOperand& operand : formula.operands) {
    CUDAXX_TRY(check_operand(formula, operand));
    if (operand.kind == FormulaKind::number) continue;
    names[count][operand.name.copy(names[count].data(), longest_name)] = '\0';
    memory[count] = memory_of(names[count].data(), operand);
    ++count;
  }
  return blas::Call::check_all(evaluate_routine, context, std::span(memory).first(count));
}

}  // namespace

Result<void> evaluate_formula(cublas::Context& context, std::string_view text,
                              std::span<const FormulaOperand> operands) {
  const Formula formula(text, operands);
  const blas::Call call = CUDAXX_TRY(check_formula(context, formula));
  blas::FusedLaunch launch(formula.shape(), formula.first_vector != nullptr ? formula.first_vector->size : 1);
  for (const FormulaOperand& operand : operands) {
    if (Formula::is_walked(operand)) {
      launch.add_vector(operand.data, operand.stride, operand.element_size, operand.use != FormulaUse::in);
    } else if (operand.use == FormulaUse::sum) {
      launch.add_sum(const_cast<void*>(operand.data), operand.element_size);
    } else if (operand.kind == FormulaKind::number) {
      launch.add_scalar(operand.number, cublas::PointerMode::host, operand.element_size);
    } else {
      launch.add_scalar(operand.data, cublas::PointerMode::device, operand.element_size);
    }
  }
  return call.beside_engines(
      [&]() -> Result<void> { return launch.enqueue(call, *CUDAXX_TRY(kernel_of(formula, *call.state().cache))); });
}

}  // namespace cudaxx::detail
