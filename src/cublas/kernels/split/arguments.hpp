#pragma once

// What the kernels of `MathMode::split` and the code that launches them agree on. launch.cpp has the method.

#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::kernels {

/// A block takes `product_block` neighbouring elements from each of this many lines.
constexpr int split_lines = 16;
/// The low parts are stored times 2 to this power, which keeps them as far from underflow as the high parts.
constexpr int low_part_shift = 11;
/// No sum of one panel has more than 2 to this power of terms.
constexpr int most_terms_exponent = 12;
/// A block of `redo_sums` takes a square tile of the result, and has a thread for each row.
constexpr int redo_tile = 128;
constexpr int redo_block = redo_tile;
/// A cell is this many terms of a tile's rows of one operand.
constexpr int cell_terms = 32;

/// `a`, or the transpose of `b`: a row for each row or column of the result, and a column for each term. The arrays of
/// sizes start as zeros; a size is an exponent plus a bias, or 0 for no finite number but zero.
struct SplitOperand {
  [[nodiscard]] constexpr bool is_row_major() const { return source.col_step < source.row_step; }

  Strided source;
  Strided high;  ///< Of halves, with zeros from the source's last column to `padded_terms`.
  Strided low;
  std::int64_t padded_terms;
  int* term_sizes;              ///< The largest of each column.
  const int* other_term_sizes;  ///< The same of the other operand.
  int* row_sizes;               ///< The largest of each row, once the columns are balanced.
  int* is_lossy;                ///< Whether the row has a number that two halves cannot hold: too small, or not finite.
  int* cell_peaks;              ///< The bits of each cell's largest magnitude, row-major. A NaN counts as largest.
};

struct JoinArguments {
  DenseProduct product;
  float* sums;  ///< Column-major, with columns `pitch` apart.
  std::int64_t pitch;
  const int* row_sizes;
  const int* col_sizes;
  const int* is_row_lossy;
  const int* is_col_lossy;
  const int* peaks_of_a;
  const int* peaks_of_b;
  std::int64_t cells_across;
  int* is_tile_redone;  ///< If so, its sums are no longer scaled. Column-major; it starts as zeros.
};

}  // namespace cudaxx::cublas::kernels
