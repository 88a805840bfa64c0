#pragma once

// Chooses how blocks cover a formula's matrices. It asks the driver nothing.

#include "formula/text/formula.hpp"
#include "formula/tiles/arguments.hpp"

namespace cudaxx::tiles {

using detail::Formula;
using detail::FormulaOperand;

/// What the operand has one value for, in a kernel whose lines are the rows, or else the columns.
Per per_of(const FormulaOperand& operand, bool lines_are_rows) noexcept;

/// Whether such a kernel merges terms for each line, each place, or all. A launch before the last gathers a row call's.
bool merges(const Formula& formula, Per per, bool lines_are_rows, bool is_last) noexcept;

/// One launch.
struct Pass {
  Tiling tiling;
  int number = 0;  ///< Of the row call that it gathers. After the last of those comes the pass with the results.
  bool holds_rows = false;  ///< If so, it makes all the passes.
};

/// The only launch, if a block can hold whole rows; otherwise the one with that number.
Pass plan_pass(const Formula& formula, std::size_t row_calls, std::size_t number) noexcept;

}  // namespace cudaxx::tiles
