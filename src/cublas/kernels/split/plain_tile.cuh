#pragma once

// One tile of a large float product, on the float units. It takes any steps, and any alignment.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/split/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// How many terms are fetched at once, and how many such stages shared memory holds.
constexpr int staged_terms = 8;
constexpr int tile_stages = 4;

using Four = Pack<float, 4>;

/// Some terms of a tile's rows of one operand. The spare pack of each spreads the terms over the banks.
struct Stage {
  Four terms[staged_terms][redo_tile / 4 + 1];
};

/// Fetches a tile's rows of one operand, a stage at a time. It goes backwards, so that a stage that is cut short
/// comes first, and finds zeros in shared memory.
class StageFeed {
 public:
  /// A thread takes one term of every 16th row. Neighbours take neighbouring addresses, and a warp hits no bank twice.
  __device__ StageFeed(const Strided& a, Range rows, Range terms, int stages, Stage (&ring)[tile_stages])
      : ring_(reinterpret_cast<float*>(ring)), terms_(terms.end - terms.first) {
    const bool is_row_major = a.col_step < a.row_step;
    const int row = is_row_major ? threadIdx.x / staged_terms : threadIdx.x % spacing;
    const int term = is_row_major ? threadIdx.x % staged_terms : threadIdx.x / warp_size + (threadIdx.x & spacing) / 4;
    place_ = term * (stage_floats / staged_terms) + row;
    term_ = (stages - 1) * staged_terms + term;
    rows_left_ = rows.end - rows.first - row;
    source_ = address<float>(a, rows.first + row, terms.first + term_);
    down_ = spacing * a.row_step * Index{sizeof(float)};
    back_ = -staged_terms * a.col_step * Index{sizeof(float)};
  }

  /// Starts to fetch the next stage, if there is one, into the ring's next place.
  __device__ void fetch() {
    const int rows = static_cast<unsigned>(term_) < terms_ ? rows_left_ : 0;
    float* const place = ring_ + place_;
    const float* source = source_;
    // A test for each row would take a tenth of the tile's time.
    if (rows > redo_tile - spacing) {
#pragma unroll
      for (int row = 0; row < redo_tile; row += spacing, move_by_bytes(source, down_)) stage(place[row], source);
    } else {
#pragma unroll 1
      for (int row = 0; row < rows; row += spacing, move_by_bytes(source, down_)) stage(place[row], source);
    }
    move_by_bytes(source_, back_);
    term_ -= staged_terms;
    place_ += place_ < (tile_stages - 1) * stage_floats ? stage_floats : (1 - tile_stages) * stage_floats;
  }

 private:
  static constexpr int spacing = redo_block / staged_terms;
  static constexpr int stage_floats = sizeof(Stage) / sizeof(float);

  float* ring_;
  unsigned terms_;
  int place_;
  int term_;  ///< From the first of the range.
  int rows_left_;
  const float* source_;
  Index down_;  ///< In bytes, like the next.
  Index back_;
};

/// Writes the sums of those terms for a tile of `a * b` to a column-major matrix. A thread keeps 8 x 16 of them, in
/// packs that lie evenly spread over the tile.
__device__ inline void sum_plain_tile(const DenseProduct& product, Range rows, Range cols, Range terms, float* results,
                                      Index pitch) {
  constexpr int threads_down = 16;
  constexpr int threads_across = redo_block / threads_down;
  constexpr int own_rows = redo_tile / threads_down;
  constexpr int own_cols = redo_tile / threads_across;
  // Shared memory serves packs twice as fast if lanes that are 1 or 2 apart read the same one.
  const int down = threadIdx.x / 2 % threads_down;
  const int across = threadIdx.x / (2 * threads_down) * 2 + threadIdx.x % 2;

  __shared__ Stage memory[2][tile_stages];
  for (unsigned i = threadIdx.x; i < sizeof(memory) / sizeof(Four); i += redo_block)
    reinterpret_cast<Four*>(memory)[i] = {};
  __syncthreads();

  const int stages = (terms.end - terms.first + staged_terms - 1) / staged_terms;
  StageFeed a(product.a, rows, terms, stages, memory[0]);
  StageFeed b(product.b.transposed(), cols, terms, stages, memory[1]);
  const auto fetch = [&] {
    a.fetch();
    b.fetch();
    __pipeline_commit();
  };
#pragma unroll 1
  for (unsigned number = 0; number < tile_stages - 1; ++number) fetch();

  float sums[own_cols][own_rows]{};
#pragma unroll 1
  for (unsigned number = 0; number < static_cast<unsigned>(stages); ++number) {
    __pipeline_wait_prior(tile_stages - 2);
    __syncthreads();
    fetch();
    const Stage& of_a = memory[0][number % tile_stages];
    const Stage& of_b = memory[1][number % tile_stages];
#pragma unroll
    for (int term = 0; term < staged_terms; ++term) {
      Four left[own_rows / 4];
      Four right[own_cols / 4];
#pragma unroll
      for (int i = 0; i < own_rows / 4; ++i) left[i] = of_a.terms[term][down + i * threads_down];
#pragma unroll
      for (int j = 0; j < own_cols / 4; ++j) right[j] = of_b.terms[term][across + j * threads_across];
#pragma unroll
      for (int n = 0; n < own_rows * own_cols; ++n) {
        // To and fro, so that each product shares a register with the one before.
        const int j = n / own_rows;
        const int i = j % 2 == 0 ? n % own_rows : own_rows - 1 - n % own_rows;
        sums[j][i] = fmaf(left[i / 4].element[i % 4], right[j / 4].element[j % 4], sums[j][i]);
      }
    }
  }

  // Stores of whole packs would fix the sums' registers, so that most products would read two from one bank.
#pragma unroll
  for (int j = 0; j < own_cols; ++j) {
    const int col = cols.first + (across + j / 4 * threads_across) * 4 + j % 4;
#pragma unroll
    for (int i = 0; i < own_rows; ++i) {
      const int row = rows.first + (down + i / 4 * threads_down) * 4 + i % 4;
      if (row < rows.end && col < cols.end) results[row + col * pitch] = sums[j][i];
    }
  }
}

}  // namespace cudaxx::cublas::kernels
