#pragma once

// Chooses how blocks cover a formula's matrices. It asks the driver nothing.

#include "formula/text/formula.hpp"
#include "formula/tiles/arguments.hpp"

namespace cudaxx::tiles {

using detail::Formula;
using detail::FormulaOperand;

/// What the operand has one value for, in a kernel whose lines are the rows, or else the columns.
Per per_of(const FormulaOperand& operand, bool lines_are_rows) noexcept;

/// One launch.
struct Pass {
  Tiling tiling;
  int number = 0;  ///< Of the row call that it gathers. After the last of those comes the pass with the results.
  bool holds_rows = false;  ///< If so, it makes all the passes.
};

/// The only launch, if a block can hold whole rows; otherwise the one with that number.
Pass plan_pass(const Formula& formula, std::size_t row_calls, std::size_t number) noexcept;

}  // namespace cudaxx::tiles
