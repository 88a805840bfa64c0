#pragma once

// How `tensor_sums` cuts a product into blocks.

#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::detail {

/// The warps of a block. Those in different layers take the same results, and other terms.
struct WarpGrid {
  [[nodiscard]] constexpr int count() const { return down * across * layers; }
  /// How many such blocks a multiprocessor runs at once.
  [[nodiscard]] constexpr int resident_blocks() const { return kernels::most_tensor_warps / count(); }

  int down;
  int across;
  int layers;
};

struct Tiling {
  WarpGrid warps;
  int height;
  int width;
  std::int64_t tiles_down;
  std::int64_t tiles_across;
  std::int64_t parts;  ///< The stretches into which each sum is cut.
};

/// The tiling that would take the least time on that many multiprocessors, by an estimate that was fitted to an H100.
Tiling best_tiling(const kernels::TensorWork& work, int multiprocessors) noexcept;

}  // namespace cudaxx::cublas::detail
