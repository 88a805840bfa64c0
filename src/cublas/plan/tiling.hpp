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

/// If both operands have a term's few elements together, and no gaps, then that many terms may stand as one, with as
/// many times the rows and columns. Otherwise it gives 1.
std::int64_t terms_as_one(const kernels::DenseProduct& product) noexcept;

/// The tiling that would take the least time on that many multiprocessors, by an estimate that was fitted to an H100.
Tiling best_tiling(const kernels::TensorWork& work, int multiprocessors) noexcept;

}  // namespace cudaxx::cublas::detail
