#pragma once

// Where the kernels of levels 2 and 3 beat cuBLAS. The bounds come from bench/products.cpp on an H100.

#include "cublas/plan/problem.hpp"
#include "cublas/plan/table.hpp"
#include "cublas/plan/types.hpp"

namespace cudaxx::cublas::detail {
/// A result is thin if it has at most this many rows or columns.
inline constexpr std::int64_t thin_side = 32;

// Whether one launch ends the product sooner than the host could hand it to cuBLAS.
bool is_small_gemv(const kernels::DenseProduct& product);
bool is_small_gemm(const kernels::DenseProduct& product);

/// One column of results with few terms each.
Win win_of_short_rows(const kernels::DenseProduct& product);
/// A few results in one column, from long and contiguous rows.
Win win_of_long_rows(const kernels::DenseProduct& product);
Win win_of_short_sums(const kernels::DenseProduct& product);
Win win_of_panels(const kernels::DenseProduct& product);
/// cuBLAS's gemm in place of its syrk.
Win win_of_square(DataType type, std::int64_t order, std::int64_t terms);
/// Whether that gemm is faster than `panel_sums`, which computes only the triangle.
bool is_square_faster(DataType type, std::int64_t order, std::int64_t terms);
Win win_of_band(const kernels::BandedProduct& product);
Win win_of_triangle(const kernels::BandedProduct& product);
Win win_of_rank_one(const kernels::RankOne& update);

}  // namespace cudaxx::cublas::detail
