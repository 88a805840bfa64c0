#pragma once

// Finds the calls of `row_sum`, `row_max` and `row_min` in a formula's text.

#include "formula/text/formula.hpp"

#include <string>

namespace cudaxx::detail {

/// Whether the text may have any. It is quick, and counts comments too.
bool mentions_rows(const Formula& formula) noexcept;

/// The text with a name of its own for each call, as in `row_sum__0(x)`. They count in the order in which they end.
struct NumberedText {
  explicit NumberedText(const Formula& formula);

  std::string text;
  std::string macros;  ///< They turn those names into calls of `__cudaxx_rows`.
  int count = 0;
};

}  // namespace cudaxx::detail
