#pragma once

// What the kernels for the tensor cores and the code that launches them agree on.

#include "cublas/kernels/quick_divisor.hpp"
#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::kernels {

/// An operand with a column for each term. Its steps are in bytes, and one of them is an element's size.
struct FedMatrix {
  FedMatrix() = default;
  constexpr explicit FedMatrix(const Strided& a)
      : data(static_cast<const char*>(a.data)),
        member_step(a.member_step * a.element_size),
        row_step(static_cast<int>(a.row_step * a.element_size)),
        col_step(static_cast<int>(a.col_step * a.element_size)),
        by_columns(a.row_step == 1 && (a.rows > 1 || a.col_step != 1)),
        conjugated(a.conjugated) {}

  const char* data;
  std::int64_t member_step;
  int row_step;
  int col_step;
  bool by_columns;
  bool conjugated;
};

/// One of the products that make up a sum.
struct TensorRound {
  FedMatrix a;
  FedMatrix b;
  Written triangle;  ///< What counts of `a`.
  Entry diagonal;    ///< Of that triangle.
};

/// A block sums one tile of the result, and a warp one cell of that. Those in different layers share the terms.
struct TensorProduct {
  TensorRound rounds[2];
  int round_count;
  bool shares_rows;  ///< Whether a tile on the diagonal finds its part of `b` in that of `a`.
  bool goes_down;    ///< Whether the next block takes the tile below, and not the one beside.
  bool asks_first;   ///< Whether a warp asks the cache for a whole slab before it loads its first part.
  int rows;
  int cols;
  int terms;
  Output c;  ///< All of it, or its lower triangle.
  bool has_results_by_columns;
  int pitch_of_results;  ///< In bytes.

  int height;
  int width;
  int cell_width;
  QuickDivisor tiles[2];  ///< In the direction of the next block, and in the other.
  int last_down;          ///< The number of the last row of tiles.
  int slabs_down;         ///< In a stage, for both operands.
  int cells_down;
  QuickDivisor cells_across;
  QuickDivisor warps_of_layer;
  unsigned layers;
  /// The terms are dealt to that many layers. If those are more than a block's, each block leaves a partial result as a
  /// member of `c`.
  QuickDivisor shares;
  int layer_bytes;  ///< Of its buffers for stages.
};

/// Of a block of `tensor_solve` that takes that many columns.
constexpr int solve_threads(std::size_t size, int width) { return size == 16 && width <= 16 ? 64 : 128; }
constexpr int solve_bytes(std::size_t size, int width) {
  return 2 * (diagonal_tile_bytes(size) + width * (solve_side(size) + 1) * static_cast<int>(size));
}

/// For `invert_tiles`, and then `tensor_solve`.
struct TensorSolve {
  BandedProduct product;
  FedMatrix a;
  void* inverses;  ///< For each strip: the inverse of its diagonal tile, and then its other factor.
  bool* are_inverted;
  float most_condition;  ///< Of a diagonal tile that may be inverted.
  QuickDivisor groups;
  // These are all ones at first.
  unsigned* tickets;
  void* post;
};

}  // namespace cudaxx::cublas::kernels
