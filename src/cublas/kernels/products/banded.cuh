#pragma once

// Level 2 on a matrix in dense, band or packed storage.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::kernels {

template <class T>
__device__ T diagonal_of(const BandedProduct& product, int i) {
  if (product.diagonal == Entry::one) return T{1};
  const T element = conjugate_if(product.diagonal == Entry::conjugated, *address<T>(product.a, i, i));
  return product.diagonal == Entry::real ? real_part(element) : element;
}

/// Of a triangular, symmetric or Hermitian matrix, as it enters.
template <class T>
__device__ T element_of(const BandedProduct& product, int i, int j) {
  if (i == j) return diagonal_of<T>(product, i);
  const bool is_transposed = (i < j) == (product.a.upper < 0);
  const Entry entry = is_transposed ? product.transposed : product.as_stored;
  const int row = is_transposed ? j : i;
  const int col = is_transposed ? i : j;
  if (entry == Entry::absent || !stored_cols(product.a, row).has(col)) return T{};
  return conjugate_if(entry == Entry::conjugated, *address<T>(product.a, row, col));
}

/// What the diagonal adds to result `i` of that column.
template <class T>
__device__ T diagonal_term(const BandedProduct& product, int i, int col = 0) {
  if (product.diagonal == Entry::absent) return T{};
  const T x = read<T>(product.x, i, col);
  return product.diagonal == Entry::one ? x : diagonal_of<T>(product, i) * x;
}

/// For a band. A thread, or a few lanes, walk the row and the column of one result.
template <class T>
__device__ void band_sums(const SharedByLanes<BandedProduct>& given) {
  const auto& [product, lanes] = given;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const int i = thread_number() >> (__ffs(lanes) - 1);
  const bool stores = lane == 0 && i < (product.as_stored == Entry::absent ? product.a.cols : product.a.rows);

  // Term `k` is `start[k * step] * x[k]`.
  const auto sum_along = [&](Entry entry, Range range, const T* start, Index step) {
    if (entry == Entry::absent) return T{};
    const int first = range.first + lane;
    return sum_of_products<4>(Line<T>{start + first * step, step * lanes, entry == Entry::conjugated},
                              along_row<T>(product.x.transposed(), 0, first, 0, lanes),
                              terms_of_lane(first, range.end, lanes));
  };
  T sum = stores ? diagonal_term<T>(product, i) : T{};
  sum = sum + sum_along(product.as_stored, stored_cols(product.a, i), address<T>(product.a, i, 0), product.a.pitch);
  sum = sum + sum_along(product.transposed, stored_rows(product.a, i), address<T>(product.a, 0, i), 1);
  sum = sum_over_lanes(sum, lanes);
  if (gridDim.x == 1) __syncthreads();  // With that, a lone block may overwrite x.
  if (stores) Store<T>{product.y}(sum, i);
}

/// For a triangle or its band, which it reads once, even if it enters both ways. Block (r, d) takes tile (r, c), which
/// is d from the diagonal. It leaves its rows' sums in partial vector c, and its columns' sums in partial vector r,
/// modulo their number. No two blocks meet there, and those of a whole triangle leave no gap.
template <class T>
__device__ void triangle_sums(const TriangleProduct& given) {
  constexpr int warps = product_block / warp_size;
  constexpr int rows_of_lane = triangle_tile / warp_size;
  constexpr int cols_of_warp = triangle_tile / warps;
  constexpr int cols_at_once = 16 / sizeof(T);
  const BandedProduct& product = given.product;
  const int order = product.a.rows;
  const unsigned across = product.a.upper < 0 ? blockIdx.x - blockIdx.y : blockIdx.x + blockIdx.y;
  if (across >= gridDim.x) return;
  const int top = blockIdx.x * triangle_tile;
  const int left = across * triangle_tile;
  const unsigned lane = threadIdx.x % warp_size;
  const unsigned warp = threadIdx.x / warp_size;
  const auto x_at = [&](int i) { return i < order ? read<T>(product.x, i) : T{}; };

  __shared__ T row_sums[warps][triangle_tile];
  __shared__ T col_sums[triangle_tile];
  __shared__ T x_of_col[triangle_tile];
  if (lane < cols_of_warp) x_of_col[warp * cols_of_warp + lane] = x_at(left + warp * cols_of_warp + lane);
  T x_of_row[rows_of_lane];
  T own_rows[rows_of_lane]{};
  Range stored[rows_of_lane];
#pragma unroll
  for (int r = 0; r < rows_of_lane; ++r) {
    x_of_row[r] = x_at(top + lane + r * warp_size);
    stored[r] = stored_cols(product.a, top + lane + r * warp_size);
  }
  __syncwarp();

  RowWalk<T> walk(product.a, top + lane, left + warp * cols_of_warp);
#pragma unroll 1
  for (unsigned first = warp * cols_of_warp; first < (warp + 1) * cols_of_warp; first += cols_at_once) {
    T elements[cols_at_once][rows_of_lane];
#pragma unroll
    for (int c = 0; c < cols_at_once; ++c) {
      const T* const column = walk.next();
#pragma unroll
      for (int r = 0; r < rows_of_lane; ++r)
        elements[c][r] = stored[r].has(left + first + c) ? column[r * warp_size] : T{};
    }
    T own_cols[cols_at_once]{};
#pragma unroll
    for (int c = 0; c < cols_at_once; ++c) {
      const T x = x_of_col[first + c];
#pragma unroll
      for (int r = 0; r < rows_of_lane; ++r) {
        // What is not stored adds nothing, where a zero would turn an infinity into NaN.
        if (!stored[r].has(left + first + c)) continue;
        const T element = elements[c][r];
        own_rows[r] = multiply_add(conjugate_if(product.as_stored == Entry::conjugated, element), x, own_rows[r]);
        own_cols[c] =
            multiply_add(conjugate_if(product.transposed == Entry::conjugated, element), x_of_row[r], own_cols[c]);
      }
    }
    if (product.transposed == Entry::absent) continue;
#pragma unroll
    for (int c = 0; c < cols_at_once; ++c) {
      const T sum = sum_over_lanes(own_cols[c], warp_size);
      if (lane == 0) col_sums[first + c] = sum;
    }
  }
#pragma unroll
  for (int r = 0; r < rows_of_lane; ++r) row_sums[warp][lane + r * warp_size] = own_rows[r];
  __syncthreads();

  const unsigned i = threadIdx.x;
  if (i >= triangle_tile) return;
  T row_sum{};
  for (int w = 0; w < warps && product.as_stored != Entry::absent; ++w) row_sum = row_sum + row_sums[w][i];
  const T col_sum = product.transposed == Entry::absent ? T{} : col_sums[i];
  const auto partial = [&](unsigned tile) {
    return address<T>(given.partials, 0, 0, divide(tile, static_cast<unsigned>(given.partials.members)).remainder);
  };
  if (top != left && left + i < order) partial(blockIdx.x)[left + i] = col_sum;
  if (top + i >= order) return;
  if (top == left) row_sum = row_sum + col_sum + diagonal_term<T>(product, top + i);
  if (gridDim.x == 1) return Store<T>{product.y}(row_sum, i);
  partial(across)[top + i] = row_sum;
}

/// A thread writes one element.
template <class T>
__device__ void expand(const Expansion& given) {
  const auto [col, row] = divide(thread_number(), given.product.a.rows);
  if (col < given.whole.cols) *address<T>(given.whole, row, col) = element_of<T>(given.product, row, col);
}

/// A thread updates a strip of one row.
template <class T, bool is_mirrored>
__device__ void rank_one(const RankOne& update) {
  const auto [strip, row] = divide(thread_number(), update.a.rows);
  // Neighbouring threads take neighbouring addresses, so the strips of short columns are interleaved.
  const int spacing = rank_one_spacing(update.a.rows, update.a.cols);
  const int left = (strip & -spacing) * rank_one_strip + (strip & (spacing - 1));
  const Range stored = stored_cols(update.a, row);
  const T alpha = value_of<T>(update.alpha);
  if (stored.end <= left || stored.first >= left + spacing * rank_one_strip || is_zero(alpha)) return;

  const T scaled = alpha * read<T>(update.x, row);
  Line<T> y = along_row<T>(update.y.transposed(), 0, left, 0, spacing);
  // The mirrored term is the transpose or the adjoint of the first.
  const T mirrored = is_mirrored ? conjugate_if(update.has_real_diagonal, alpha * read<T>(update.y, row)) : T{};
  Line<T> x = along_row<T>(update.x.transposed(), 0, left, 0, spacing);
  x.conjugated = x.conjugated != update.has_real_diagonal;
  RowWalk<T> walk(update.a, row, left, spacing);
  T* places[rank_one_strip];
  T results[rank_one_strip];
#pragma unroll
  for (unsigned j = 0; j < rank_one_strip; ++j) {
    places[j] = walk.next();
    results[j] =
        multiply_add(scaled, y.next(stored.has(left + j * spacing)), stored.has(left + j * spacing) ? *places[j] : T{});
    if (is_mirrored) results[j] = multiply_add(mirrored, x.next(stored.has(left + j * spacing)), results[j]);
  }
#pragma unroll
  for (unsigned j = 0; j < rank_one_strip; ++j) {
    if (stored.has(left + j * spacing))
      *places[j] = update.has_real_diagonal && row == left + j * spacing ? real_part(results[j]) : results[j];
  }
}

}  // namespace cudaxx::cublas::kernels
