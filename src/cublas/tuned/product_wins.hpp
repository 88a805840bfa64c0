#pragma once

// Where the kernels of levels 2 and 3 beat cuBLAS. The bounds come from bench/products.cpp on an H100.

#include "cublas/state.hpp"
#include "cublas/tuned/engine.hpp"
#include "cublas/tuned/kernels/product_arguments.hpp"

namespace cudaxx::cublas::detail {

/// One column of results with few terms each.
Win win_of_short_rows(Type type, const kernels::DenseProduct& product);
/// A few results in one column, from long and contiguous rows.
Win win_of_long_rows(Type type, const kernels::DenseProduct& product);
Win win_of_short_sums(Type type, const kernels::DenseProduct& product);
Win win_of_long_sums(Type type, const kernels::DenseProduct& product);
/// cuBLAS's gemm in place of its syrk.
Win win_of_square(Type type, std::int64_t order, std::int64_t terms);
Win win_of_band(Type type, const kernels::BandedProduct& product);
Win win_of_triangle(Type type, const kernels::BandedProduct& product);
Win win_of_rank_one(Type type, const kernels::RankOne& update);

}  // namespace cudaxx::cublas::detail
