#pragma once

// What `tensor_sums` and the code that launches it agree on.

#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::kernels {

/// A multiprocessor's blocks share that much memory. The rest serves as a cache, through which their copies pass.
constexpr int tensor_shared_bytes = 160 << 10;
/// Of the length of each stretch of a sum.
constexpr int stretch_multiple = 16;

/// 16-bit elements pass through registers on their way to shared memory. A thread has room for that many of each
/// operand.
constexpr int held_of_a = 32;
constexpr int held_of_b = 16;

/// A number up to 512, by which those under 2048 are divided in two instructions.
struct SmallDivisor {
  SmallDivisor() = default;
  constexpr explicit SmallDivisor(int number)
      : value(number), reciprocal(((1U << 20U) + static_cast<unsigned>(number) - 1) / static_cast<unsigned>(number)) {}
  [[nodiscard]] constexpr int into(int number) const {
    return static_cast<int>(static_cast<unsigned>(number) * reciprocal >> 20U);
  }

  int value;
  unsigned reciprocal;
};

/// A matrix, and how a tile's part of it lies in shared memory. That is by lines, as in the matrix. A thread keeps to
/// one place along the lines, and takes every `spacing`th of them.
struct StagedMatrix {
  void* data;
  std::int64_t member_step;
  std::int64_t own_step;  ///< Between a thread's elements, in bytes.
  int row_step;
  int col_step;
  bool conjugated;
  bool by_columns;
  SmallDivisor length;
  SmallDivisor spacing;
  /// The same in shared memory, in bytes.
  struct {
    int start;
    int row_step;
    int col_step;
    int own_step;
  } shared;
};

/// A block sums one tile of the result. Its warps share the tile's fragments, and those in different layers share the
/// terms.
struct TensorProduct {
  // Both have a column for each term.
  StagedMatrix a;
  StagedMatrix b;
  StagedMatrix results;
  Output c;  ///< All of it, or its lower triangle.
  int terms;
  Written triangle;  ///< Of `a`.
  bool has_unit_diagonal;
  bool shares_rows;  ///< Whether a tile on the diagonal finds its part of `b` in that of `a`.
  bool is_mirrored;  ///< As a `MirroredProduct`, whose operands have the same steps, and whose terms the same factor.

  bool goes_down;  ///< Whether the next block takes the tile below, and not the one beside.
  int height;
  int width;
  unsigned tiles_down;
  unsigned tiles_across;
  unsigned parts;  ///< Above 1, the members of `c` are the sums of that many stretches of the terms.
  int warps_down;
  SmallDivisor warps_across;
  SmallDivisor layers;
  int stage_terms;
  int stage_bytes;
};

}  // namespace cudaxx::cublas::kernels
