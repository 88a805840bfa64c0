#pragma once

// Level 2 on a matrix in dense, band or packed storage.

#include "cublas/tuned/kernels/operands.cuh"

namespace cudaxx::cublas::kernels {

/// What the diagonal adds to result `i`.
template <class T>
__device__ T diagonal_term(const BandedProduct& product, Index i) {
  if (product.diagonal == Entry::absent) return T{};
  if (product.diagonal == Entry::one) return read<T>(product.x, i);
  const T element = conjugate_if(product.diagonal == Entry::conjugated, *address<T>(product.a, i, i));
  return (product.diagonal == Entry::real ? real_part(element) : element) * read<T>(product.x, i);
}

/// For a band. A thread, or a few lanes, walk the row and the column of one result.
template <class T>
__device__ void band_sums(const SharedByLanes<BandedProduct>& given) {
  const auto& [product, lanes] = given;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const Index i = thread_number() >> (__ffs(lanes) - 1);
  const bool stores = lane == 0 && i < (product.as_stored == Entry::absent ? product.a.cols : product.a.rows);

  // Term `k` is `start[k * step] * x[k]`.
  const auto sum_along = [&](Entry entry, Range range, const T* start, Index step) {
    if (entry == Entry::absent) return T{};
    return sum_of_products<T, 4>({range.first + lane, range.end}, lanes, [&](Index k) {
      return Term<T>{conjugate_if(entry == Entry::conjugated, start[k * step]), read<T>(product.x, k)};
    });
  };
  T sum = stores ? diagonal_term<T>(product, i) : T{};
  sum = sum + sum_along(product.as_stored, stored_cols(product.a, i), address<T>(product.a, i, 0), product.a.pitch);
  sum = sum + sum_along(product.transposed, stored_rows(product.a, i), address<T>(product.a, 0, i), 1);
  sum = sum_over_lanes(sum, lanes);
  if (stores) Store<T>{product.y}(sum, i);
}

/// For a whole triangle, which it reads once, even if it enters both ways. The block of tile (r, c) leaves its rows'
/// sums in partial vector c, and its columns' sums in partial vector r. That fills each exactly once.
template <class T>
__device__ void triangle_sums(const LeavingPartials<BandedProduct>& given) {
  constexpr int warps = product_block / warp_size;
  constexpr int rows_of_lane = triangle_tile / warp_size;
  constexpr int cols_of_warp = triangle_tile / warps;
  constexpr int cols_at_once = 16 / sizeof(T);
  const BandedProduct& product = given.work;
  const Index order = product.a.rows;
  if (product.a.upper < 0 ? blockIdx.x < blockIdx.y : blockIdx.x > blockIdx.y) return;
  const Index top = Index{blockIdx.x} * triangle_tile;
  const Index left = Index{blockIdx.y} * triangle_tile;
  const bool is_inner = top != left && max(top, left) + triangle_tile <= order;
  const unsigned lane = threadIdx.x % warp_size;
  const unsigned warp = threadIdx.x / warp_size;
  const auto row_of = [&](int r) { return top + lane + r * warp_size; };

  __shared__ T row_sums[warps][triangle_tile];
  __shared__ T col_sums[triangle_tile];
  T x_of_row[rows_of_lane];
  T own_rows[rows_of_lane]{};
#pragma unroll
  for (int r = 0; r < rows_of_lane; ++r) x_of_row[r] = row_of(r) < order ? read<T>(product.x, row_of(r)) : T{};

  RowWalk<T> walk(product.a, row_of(0), left + warp * cols_of_warp);
#pragma unroll 1
  for (unsigned first = warp * cols_of_warp; first < (warp + 1) * cols_of_warp; first += cols_at_once) {
    T elements[cols_at_once][rows_of_lane];
    T x_of_col[cols_at_once];
    Window stored[cols_at_once];
#pragma unroll
    for (int c = 0; c < cols_at_once; ++c) {
      const Index col = left + first + c;
      const T* const column = walk.next();
      x_of_col[c] = col < order ? read<T>(product.x, col) : T{};
      stored[c] = is_inner ? Window{0, triangle_tile} : stored_rows(product.a, col).within(top, triangle_tile);
#pragma unroll
      for (int r = 0; r < rows_of_lane; ++r) {
        elements[c][r] = stored[c].has(lane + r * warp_size) ? column[r * warp_size] : T{};
      }
    }
#pragma unroll
    for (int c = 0; c < cols_at_once; ++c) {
      T own_col{};
#pragma unroll
      for (int r = 0; r < rows_of_lane; ++r) {
        // What is not stored adds nothing, where a zero would turn an infinity into NaN.
        if (!stored[c].has(lane + r * warp_size)) continue;
        const T element = elements[c][r];
        own_rows[r] =
            multiply_add(conjugate_if(product.as_stored == Entry::conjugated, element), x_of_col[c], own_rows[r]);
        own_col = multiply_add(conjugate_if(product.transposed == Entry::conjugated, element), x_of_row[r], own_col);
      }
      own_col = product.transposed == Entry::absent ? T{} : sum_over_lanes(own_col, warp_size);
      if (lane == 0) col_sums[first + c] = own_col;
    }
  }
#pragma unroll
  for (int r = 0; r < rows_of_lane; ++r) row_sums[warp][lane + r * warp_size] = own_rows[r];
  __syncthreads();

  const unsigned i = threadIdx.x;
  if (i >= triangle_tile) return;
  T row_sum{};
  for (int w = 0; w < warps && product.as_stored != Entry::absent; ++w) row_sum = row_sum + row_sums[w][i];
  T* const partials = static_cast<T*>(given.partials);
  if (top != left && left + i < order) partials[blockIdx.x * order + left + i] = col_sums[i];
  if (top + i >= order) return;
  if (top == left) row_sum = row_sum + col_sums[i] + diagonal_term<T>(product, top + i);
  partials[blockIdx.y * order + top + i] = row_sum;
}

/// A thread updates a strip of one row.
template <class T>
__device__ void rank_one(const RankOne& update) {
  const unsigned row = thread_number() % static_cast<unsigned>(update.a.rows);
  const Index left = Index{thread_number() / static_cast<unsigned>(update.a.rows)} * rank_one_strip;
  const Window stored = stored_cols(update.a, row).within(left, rank_one_strip);
  const T alpha = value_of<T>(update.alpha);
  if (stored.count == 0 || is_zero(alpha)) return;

  const T scaled = alpha * read<T>(update.x, row);
  const T* const y = address<T>(update.y, left);
  RowWalk<T> walk(update.a, row, left);
  T* places[rank_one_strip];
  T results[rank_one_strip];
#pragma unroll
  for (unsigned j = 0; j < rank_one_strip; ++j) {
    places[j] = walk.next();
    const T other = stored.has(j) ? y[j * update.y.row_step] : T{};
    results[j] = multiply_add(scaled, conjugate_if(update.y.conjugated, other), stored.has(j) ? *places[j] : T{});
  }
#pragma unroll
  for (unsigned j = 0; j < rank_one_strip; ++j) {
    if (stored.has(j)) *places[j] = update.has_real_diagonal && row == left + j ? real_part(results[j]) : results[j];
  }
}

}  // namespace cudaxx::cublas::kernels
