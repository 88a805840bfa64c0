#pragma once

// How `tensor_sums` cuts a product into blocks.

#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::detail {

struct Tiling {
  int height;
  int width;
  int cell_width;
  int warps;   ///< Of each layer.
  int layers;  ///< These take the same results, and other terms.
  std::int64_t tiles_down;
  std::int64_t tiles_across;
  std::int64_t parts;  ///< The stretches into which each sum is cut, for a block each.
  int slabs;           ///< How many times `cell_rows` a stage has, for both operands.
  // Of shared memory.
  int layer_bytes;
  int shared_bytes;
};

/// The tiling that would take the least time on that many multiprocessors, by an estimate that was fitted to an H100.
Tiling best_tiling(const kernels::TensorWork& work, int multiprocessors) noexcept;

}  // namespace cudaxx::cublas::detail
