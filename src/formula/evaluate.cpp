// Checks a formula's operands, and launches its kernel.

#include "cublas/call/call.hpp"
#include "cublas/kernels/fused/launch.hpp"
#include "formula/text/kernel.hpp"
#include "formula/text/row_calls.hpp"
#include "formula/text/tokens.hpp"
#include "formula/tiles/launch.hpp"

#include <array>

namespace cudaxx::detail {
namespace {

namespace blas = cublas::detail;

constexpr const char* evaluate_routine = "evaluate";
constexpr std::size_t longest_name = 63;
constexpr std::size_t longest_text = std::size_t{1} << 16U;

static_assert(most_formula_operands <= blas::FusedLaunch::most_operands);

bool is_identifier(std::string_view name) {
  return !name.empty() && (name.front() < '0' || name.front() > '9') && std::ranges::all_of(name, is_in_identifier);
}

/// The overlap check lets two operands of the very same bytes through. That is right only if at most one is written,
/// and each element finds the same bytes in both.
bool clash(const FormulaOperand& a, const FormulaOperand& b) {
  if (a.data != b.data || a.data == nullptr || a.rows * a.cols == 0 || b.rows * b.cols == 0) return false;
  const int written = (a.use != FormulaUse::in ? 1 : 0) + (b.use != FormulaUse::in ? 1 : 0);
  // Places are spread as their values are.
  const auto kind = [](const FormulaOperand& x) { return (x.use == FormulaUse::places ? (&x)[-1] : x).kind; };
  const bool are_alike = kind(a) == kind(b) || std::max(kind(a), kind(b)) <= FormulaKind::matrix;
  return written == 2 || (written == 1 && (a.element_size != b.element_size || !are_alike));
}

Result<void> check_name(const Formula& formula, const FormulaOperand& operand) {
  const std::string_view name = operand.name;
  if (name.size() > longest_name) {
    return refusal(evaluate_routine,
                   {"a name has ", name.size(), " characters, but at most ", longest_name, " are allowed"});
  }
  if (!is_identifier(name)) return refusal(evaluate_routine, {"the name \"", name, "\" is no identifier"});
  for (const FormulaOperand* earlier = formula.operands.data(); earlier != &operand; ++earlier) {
    if (earlier->name == name && operand.use != FormulaUse::places)
      return refusal(evaluate_routine, {"the name ", name, " is given twice"});
    if (clash(*earlier, operand)) return refusal(evaluate_routine, {name, " overlaps ", earlier->name});
  }
  return {};
}

std::string shape_in_words(const FormulaOperand& operand) {
  const std::int64_t size = operand.rows * operand.cols;
  switch (operand.kind) {
    case FormulaKind::matrix: return concat({operand.name, " is ", operand.rows, " x ", operand.cols});
    case FormulaKind::per_row: return concat({operand.name, " is for ", size, " rows"});
    case FormulaKind::per_column: return concat({operand.name, " is for ", size, " columns"});
    default: return concat({operand.name, " has ", size, " elements"});
  }
}

unexpected<Error> misfit(const Formula& formula, Parts why) {
  return refusal(evaluate_routine, {concat(why), ". The text is \"", formula.text, "\""});
}

/// The rows and the columns are each those of the first operand that has any.
Result<void> find_shape(Formula& formula) {
  const FormulaOperand* with_rows = nullptr;
  const FormulaOperand* with_cols = nullptr;
  const auto agree = [&](const FormulaOperand*& first, const FormulaOperand& operand, auto side) -> Result<void> {
    if (first == nullptr) first = &operand;
    if (first->*side == operand.*side) return {};
    const bool mixes = std::min(first->kind, operand.kind) == FormulaKind::vector && first->kind != operand.kind;
    return misfit(formula, {shape_in_words(*first), " but ", shape_in_words(operand),
                            mixes ? "; a vector is one row, unless it is in per_row or per_column" : ""});
  };
  for (const FormulaOperand& operand : formula.operands) {
    if (operand.use == FormulaUse::places) continue;
    const FormulaOperand* const places = places_of(formula.operands, operand);
    if (places != nullptr && places->rows * places->cols != operand.rows * operand.cols) {
      return misfit(formula, {operand.name, " has ", operand.rows * operand.cols, " results but ",
                              places->rows * places->cols, " places"});
    }
    const bool is_array = operand.kind == FormulaKind::vector || operand.kind == FormulaKind::matrix;
    if (is_array || operand.kind == FormulaKind::per_column)
      CUDAXX_TRY(agree(with_cols, operand, &FormulaOperand::cols));
    if (is_array || operand.kind == FormulaKind::per_row) CUDAXX_TRY(agree(with_rows, operand, &FormulaOperand::rows));
  }
  if (with_rows == nullptr && with_cols == nullptr) return {};
  formula.has_shape = true;
  if (with_rows != nullptr) formula.rows = with_rows->rows;
  if (with_cols != nullptr) formula.cols = with_cols->cols;
  for (const FormulaOperand& operand : formula.operands) {
    if (!is_stored(operand) || operand.kind != FormulaKind::device_scalar) continue;
    return misfit(
        formula, {"every element of ", (with_cols != nullptr ? with_cols : with_rows)->name, " would write the scalar ",
                  operand.name, "; make it a sum, or set it in a formula of its own"});
  }
  return {};
}

blas::Operand memory_of(const char* name, const FormulaOperand& operand) {
  blas::Strided lines;
  lines.data = const_cast<void*>(operand.data);
  lines.device = operand.device;
  lines.element_size = operand.element_size;
  lines.type = operand.type;
  const bool is_matrix = operand.kind == FormulaKind::matrix;
  lines.layout = is_matrix && operand.col_step != 1 ? cublas::Layout::column_major : cublas::Layout::row_major;
  lines.rows = is_matrix ? operand.rows : operand.rows * operand.cols;
  lines.cols = is_matrix ? operand.cols : 1;
  lines.set_pitch(!is_matrix           ? operand.row_step + operand.col_step
                  : lines.by_columns() ? operand.col_step
                                       : operand.row_step);
  return blas::one_member(
      name, lines, operand.use == FormulaUse::in ? blas::Operand::Use::read : blas::Operand::Use::write_elementwise);
}

Result<blas::Call> check_formula(cublas::Context& context, Formula& formula) {
  if (formula.text.size() > longest_text)
    return refusal(evaluate_routine,
                   {"the text has ", formula.text.size(), " bytes, but at most ", longest_text, " are allowed"});
  std::array<std::array<char, longest_name + 1>, 2 * most_formula_operands> names;
  // An array would first clear them all, which takes longer than the checks.
  thread_local std::vector<blas::Operand> memory;
  memory.clear();
  for (const FormulaOperand& operand : formula.operands) {
    CUDAXX_TRY(check_name(formula, operand));
    if (operand.kind == FormulaKind::number || operand.kind >= FormulaKind::index) continue;
    auto& name = names[memory.size()];
    name[operand.name.copy(name.data(), longest_name)] = '\0';
    memory.push_back(memory_of(name.data(), operand));
  }
  CUDAXX_TRY(find_shape(formula));
  return blas::Call::check_all(evaluate_routine, context, memory);
}

/// Whether it only walks vectors, or matrices that are packed alike, and adds up scalar sums. The fused kernels serve
/// that at any size and alignment with no further compiling.
bool is_flat(const Formula& formula) {
  const FormulaOperand* matrix = nullptr;
  for (const FormulaOperand& operand : formula.operands) {
    if (operand.kind > FormulaKind::matrix || operand.use > FormulaUse::sum) return false;
    if (operand.kind != FormulaKind::matrix) continue;
    if (matrix == nullptr) matrix = &operand;
    const bool is_packed = (operand.col_step == 1 && operand.row_step == operand.cols) ||
                           (operand.row_step == 1 && operand.col_step == operand.rows);
    if (!is_packed || operand.col_step != matrix->col_step) return false;
  }
  return !mentions_rows(formula);
}

cublas::kernels::FusedShape fused_shape_of(const Formula& formula) {
  if (!formula.has_shape) return {32, 1, 1};
  int largest = 1;
  int vectors = 0;
  bool has_sums = false;
  for (const FormulaOperand& operand : formula.operands) {
    has_sums |= operand.use == FormulaUse::sum;
    if (!is_walked(operand)) continue;
    largest = std::max<int>(largest, operand.element_size);
    ++vectors;
  }
  return cublas::kernels::fused_shape(largest, vectors, has_sums);
}

Result<void> enqueue_flat(const blas::Call& call, const Formula& formula) {
  const cublas::kernels::FusedShape shape = fused_shape_of(formula);
  blas::FusedLaunch launch(shape, formula.rows * formula.cols);
  for (const FormulaOperand& operand : formula.operands) {
    if (is_walked(operand)) {
      launch.add_vector(operand.data, operand.kind == FormulaKind::vector ? operand.col_step : 1, operand.element_size,
                        is_stored(operand));
    } else if (operand.use == FormulaUse::sum) {
      launch.add_sum(const_cast<void*>(operand.data), operand.element_size);
    } else if (operand.kind == FormulaKind::number) {
      launch.add_scalar(operand.number, cublas::PointerMode::host, operand.element_size);
    } else {
      launch.add_scalar(operand.data, cublas::PointerMode::device, operand.element_size);
    }
  }
  return launch.enqueue(call, *CUDAXX_TRY(fused_kernel_of(formula, shape, *call.state().cache)));
}

}  // namespace

Result<void> evaluate_formula(cublas::Context& context, std::string_view text,
                              std::span<const FormulaOperand> operands) {
  Formula formula{text, operands};
  const blas::Call call = CUDAXX_TRY(check_formula(context, formula));
  return call.beside_engines(
      [&] { return is_flat(formula) ? enqueue_flat(call, formula) : tiles::enqueue_tiled(call, formula); });
}

}  // namespace cudaxx::detail
