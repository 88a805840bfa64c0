#include "formula/tiles/source.hpp"

#include "core/message.hpp"
#include "formula/text/source.hpp"

namespace cudaxx::tiles {
namespace {

using detail::concat;
using detail::FormulaKind;
using detail::FormulaUse;
using detail::stored_type;

const char* truth(bool holds) { return holds ? "true" : "false"; }

std::string accumulator(FormulaUse use, detail::DataType type, bool has_places) {
  const std::string term = concat({"Wide<", stored_type(type), ">"});
  if (use == FormulaUse::sum) return concat({"Total<", term, ">"});
  return concat({has_places ? "PlacedExtreme<" : "Extreme<", term, ", ", truth(use == FormulaUse::largest), ">"});
}

/// The object that stands for operand `index`.
std::string operand_object(const Formula& formula, std::size_t index, bool lines_are_rows) {
  constexpr std::array pers{"Per::element", "Per::line", "Per::place", "Per::all"};
  const FormulaOperand& operand = formula.operands[index];
  const std::string type = stored_type(operand.type);
  const Per per = per_of(operand, lines_are_rows);
  const char* const spelled = pers.at(static_cast<std::size_t>(per));
  const std::string given = concat({"(given.operands + ", index});
  switch (operand.kind) {
    case FormulaKind::table: return concat({"CheckedTable<", type, ">", given, ", given.bad_index_flag)"});
    case FormulaKind::index: return concat({"Position<Coordinate::index>", given, ")"});
    case FormulaKind::row: return concat({"Position<Coordinate::row>", given, ")"});
    case FormulaKind::column: return concat({"Position<Coordinate::column>", given, ")"});
    default: break;
  }
  if (is_reduction(operand)) {
    const bool has_places = places_of(formula.operands, operand) != nullptr;
    return concat({"Reduction<t, ", type, ", ", accumulator(operand.use, operand.type, has_places), ", ", spelled, ">",
                   given, ")"});
  }
  if (per == Per::all) return concat({"Constant<", type, ">", given, ")"});
  return concat({"Elements<t, ", type, ", ", spelled, ", ", truth(operand.use != FormulaUse::out), ", ",
                 truth(is_stored(operand)), ">", given, ")"});
}

}  // namespace

std::string kernel_source(const Formula& formula, std::span<const detail::RowCall> calls, const Pass& pass) {
  const Tiling& t = pass.tiling;
  std::string operands;
  for (std::size_t index = 0; index < formula.operands.size(); ++index) {
    if (formula.operands[index].use != FormulaUse::places)
      operands += ", " + operand_object(formula, index, t.lines_are_rows);
  }
  std::string row_calls;
  for (const auto& [use, type] : calls) row_calls += concat({", RowCall<t, ", accumulator(use, type, false), ">"});
  // clang-format off
  // NOLINTBEGIN(bugprone-suspicious-missing-comma)
  return concat({
      "namespace cudaxx::tiles {\n"
      "extern \"C\" __global__ void __launch_bounds__(", t.block(), ")\n"
      "formula(const __grid_constant__ TiledArguments<", formula.operands.size() + calls.size(), "> given) {\n"
      "  constexpr Tiling t{", t.threads_along, ", ", t.threads_across, ", ", t.pack, ", ", t.packs, ", ", t.lines, ", ",
                            truth(t.lines_are_rows), ", ", truth(t.threads_go_across), ", ", truth(t.is_whole), ", ", truth(t.is_dense), "};\n"
      "  if (gridDim.x <= 32) start_next_kernel();\n"
      "  run_tiled<t, ", pass.number, ", ", truth(pass.holds_rows), ">(given,\n"
      "    RowCalls<0", row_calls, ">(given.operands + ", formula.operands.size(), "),\n"
      "    [](auto& rows, auto&&... values) { math::__cudaxx_element(rows, values...); }", operands, ");\n"
      "}\n"
      "}\n"});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  // clang-format on
}

}  // namespace cudaxx::tiles
