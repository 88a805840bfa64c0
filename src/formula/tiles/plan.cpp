#include "formula/tiles/plan.hpp"

#include "core/rounding.hpp"

#include <bit>
#include <optional>

namespace cudaxx::tiles {
namespace {

using detail::count_of;
using detail::FormulaKind;

constexpr std::int64_t usual_block = 256;
constexpr std::int64_t largest_block = 1024;
constexpr std::int64_t warp = 32;

std::int64_t power_covering(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(count, 1))));
}

bool lies_by_rows(const FormulaOperand& operand) { return std::abs(operand.col_step) <= std::abs(operand.row_step); }

/// How the operands of a launch lie.
struct Survey {
  /// A launch that only gathers a row call's terms leaves the outputs alone.
  Survey(const Formula& surveyed, bool is_last) : formula(surveyed), has_outputs(is_last) {
    const FormulaOperand* lead = nullptr;
    bool some_by[2]{};
    for (const FormulaOperand& operand : formula.operands) {
      if (!is_walked(operand) || !uses(operand)) continue;
      some_by[lies_by_rows(operand) ? 1 : 0] = true;
      // A store to part of a sector costs far more than a load.
      if (lead == nullptr || (is_stored(operand) && !is_stored(*lead))) lead = &operand;
      smallest = std::min<int>(smallest, operand.element_size);
      largest = std::max<int>(largest, operand.element_size);
      bytes += operand.element_size;
    }
    const bool is_line = formula.rows <= 1 || formula.cols <= 1;
    is_mixed = !is_line && some_by[0] && some_by[1];
    leads_by_rows = is_line ? formula.rows <= 1 : lead == nullptr || lies_by_rows(*lead);
  }

  [[nodiscard]] bool uses(const FormulaOperand& operand) const {
    return has_outputs || operand.use != detail::FormulaUse::out;
  }
  /// For which the launch sets the time.
  [[nodiscard]] bool is_small() const { return formula.rows * formula.cols < std::int64_t{1} << 18U; }
  /// How many elements a thread takes: enough to keep the memory busy, and few enough for its registers.
  [[nodiscard]] std::int64_t per_thread() const { return bytes <= 16 && largest <= 4 ? 16 : bytes <= 32 ? 8 : 4; }

  const Formula& formula;
  bool has_outputs;
  bool is_mixed;
  bool leads_by_rows;
  int smallest = 16;
  int largest = 1;
  int bytes = 0;
};

/// The lines of a launch.
struct Lines {
  Lines(const Survey& survey, bool by_rows, bool may_pack)
      : are_rows(by_rows),
        count(by_rows ? survey.formula.rows : survey.formula.cols),
        width(by_rows ? survey.formula.cols : survey.formula.rows),
        pack(may_pack ? std::min(16 / survey.largest, 8) : 1) {
    bool is_packed = width % pack == 0;
    for (const FormulaOperand& operand : survey.formula.operands) {
      const Per per = per_of(operand, by_rows);
      if (operand.use >= detail::FormulaUse::sum || !survey.uses(operand) || (per != Per::element && per != Per::place))
        continue;
      const auto [step, pitch] =
          by_rows ? std::pair{operand.col_step, operand.row_step} : std::pair{operand.row_step, operand.col_step};
      is_dense &= step == 1;
      is_packed &= (count == 1 || pitch % pack == 0) &&
                   reinterpret_cast<std::intptr_t>(operand.data) % (pack * operand.element_size) == 0;
    }
    if (!is_dense || !is_packed) pack = 1;
  }

  /// The least power of two that is as many as a line's packs.
  [[nodiscard]] std::int64_t extent() const { return power_covering(count_of(width, pack)); }

  bool are_rows;
  std::int64_t count;
  std::int64_t width;
  std::int64_t pack;  ///< It has 16 bytes of the largest elements, if every line is whole packs.
  bool is_dense = true;
};

/// For a tile of at most `extent` packs along the lines, with `share` packs for each thread.
Tiling tiling_of(const Lines& lines, std::int64_t block, std::int64_t along, std::int64_t extent, std::int64_t share,
                 bool threads_go_across) {
  const std::int64_t strips = std::max<std::int64_t>(count_of(lines.width, lines.pack * extent), 1);
  const std::int64_t packs = std::max<std::int64_t>(count_of(lines.width, strips * lines.pack * along), 1);
  const auto number = [](std::int64_t size) { return static_cast<int>(size); };
  Tiling tiling{number(along),
                number(block / along),
                number(lines.pack),
                number(packs),
                number(share / (extent / along)),
                lines.are_rows,
                threads_go_across,
                false,
                lines.is_dense};
  tiling.is_whole = lines.width > 0 && lines.width % tiling.width() == 0 && lines.count % tiling.height() == 0;
  return tiling;
}

/// Where a line's threads must merge their terms, few are best: those that cover a sector or two.
std::int64_t fewest_along(const Survey& survey, const Lines& lines) {
  return std::min(lines.extent(), std::clamp<std::int64_t>(64 / (lines.pack * survey.smallest), 8, warp));
}

/// A tiling in which each block has whole rows, if they are short enough.
std::optional<Tiling> holding_rows(const Survey& survey) {
  const bool goes_across = !survey.leads_by_rows;
  const Lines lines(survey, true, !goes_across);
  // Where some matrix lies by columns, a block takes enough rows to use whole sectors of it.
  const std::int64_t wanted_rows = survey.is_small() ? 1 : goes_across ? warp : survey.is_mixed ? 8 : 1;
  const std::int64_t rows = std::min(power_covering(lines.count), wanted_rows);
  const std::int64_t most = std::max<std::int64_t>(survey.per_thread() / lines.pack, 1);
  const std::int64_t share = survey.is_small() ? std::max<std::int64_t>(lines.extent() / largest_block, 1) : most;
  const std::int64_t along = std::max(lines.extent() / share, goes_across ? 1 : fewest_along(survey, lines));
  if (share > most || along * rows > largest_block) return {};
  return tiling_of(lines, std::max(usual_block / 2, along * rows), along, lines.extent(), share, goes_across);
}

/// Long strips leave few partial results for each line, and narrow ones for each place. Square tiles suit two layouts.
Tiling streaming(const Survey& survey, bool merges_lines, bool merges_places) {
  const Lines lines(survey, survey.leads_by_rows, true);
  const std::int64_t elements = survey.bytes > 4 || lines.pack == 1  ? survey.per_thread()
                                : survey.bytes <= 2 && merges_places ? 64
                                                                     : 32;
  const std::int64_t share = survey.is_small() ? 1 : std::max<std::int64_t>(elements / lines.pack, 1);
  const std::int64_t tile = usual_block * share;
  const std::int64_t preferred = survey.is_mixed ? std::max(4 * share, warp)
                                 : merges_places ? std::max<std::int64_t>(warp / lines.pack, 8)
                                 : merges_lines  ? tile
                                                 : usual_block;
  const std::int64_t extent = std::min(lines.extent(), std::max(preferred, tile / power_covering(lines.count)));
  const std::int64_t least = survey.is_mixed ? warp : merges_lines ? fewest_along(survey, lines) : usual_block;
  return tiling_of(lines, usual_block, std::max(extent / share, std::min(extent, least)), extent, share, false);
}

}  // namespace

Per per_of(const FormulaOperand& operand, bool lines_are_rows) noexcept {
  if (is_walked(operand)) return Per::element;
  if (operand.kind != FormulaKind::per_row && operand.kind != FormulaKind::per_column) return Per::all;
  return (operand.kind == FormulaKind::per_row) == lines_are_rows ? Per::line : Per::place;
}

bool merges(const Formula& formula, Per per, bool lines_are_rows, bool is_last) noexcept {
  if (!is_last) return per == (lines_are_rows ? Per::line : Per::place);
  return std::ranges::any_of(formula.operands, [&](const FormulaOperand& operand) {
    return is_reduction(operand) && per_of(operand, lines_are_rows) == per;
  });
}

Pass plan_pass(const Formula& formula, std::size_t row_calls, std::size_t number) noexcept {
  if (const auto tiling = row_calls > 0 ? holding_rows(Survey(formula, true)) : std::nullopt) return {*tiling, 0, true};
  const Survey survey(formula, number == row_calls);
  const auto merges_each = [&](Per per) { return merges(formula, per, survey.leads_by_rows, survey.has_outputs); };
  return {streaming(survey, merges_each(Per::line), merges_each(Per::place)), static_cast<int>(number)};
}

}  // namespace cudaxx::tiles
