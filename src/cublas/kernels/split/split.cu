// Splits float matrices into scaled halves, and joins their products. launch.cpp has the method.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/split/arguments.hpp"
#include "cublas/kernels/split/plain_tile.cuh"

#include <cuda_fp16.h>

namespace cudaxx::cublas::kernels {

/// Large enough that a size stays positive however it is balanced.
constexpr int size_bias = 512;
/// A row is scaled to below twice 2 to this power, which is within a half's range.
constexpr int top_exponent = 14;
constexpr float least_normal_half = 0x1p-14F;

__device__ int size_of(float x) {
  const int exponent = static_cast<int>(__float_as_uint(x) >> 23U & 0xFFU) - 127;
  return x == 0 || !isfinite(x) ? 0 : exponent + size_bias;
}

/// The power of two that brings a term's largest number level with the other operand's, which gets the inverse.
__device__ int balance(const SplitOperand& a, Index term) {
  return (a.other_term_sizes[term] - a.term_sizes[term]) / 2;
}

/// The power of two by which a row of that size is scaled.
__device__ int row_scale(int size) { return top_exponent - (size - size_bias); }

__device__ int largest_of_warp(int own) {
  for (int distance = warp_size / 2; distance > 0; distance /= 2) own = max(own, __shfl_xor_sync(~0U, own, distance));
  return own;
}

/// One thread's elements: the same place in each of a block's lines. Those outside the matrix are 0.
struct Strip {
  __device__ explicit Strip(const SplitOperand& a) : is_row_major(a.is_row_major()) {
#pragma unroll
    for (int i = 0; i < split_lines; ++i) {
      values[i] = row(i) < a.source.rows && term(i) < a.source.cols ? read<float>(a.source, row(i), term(i)) : 0;
    }
  }

  __device__ static Index line(int i) { return blockIdx.y * split_lines + i; }
  __device__ Index row(int i) const { return is_row_major ? line(i) : thread_number(); }
  __device__ Index term(int i) const { return is_row_major ? thread_number() : line(i); }

  /// Raises the entry of `largest` for each element's row, or term, to `size(i)`.
  template <class Size>
  __device__ void raise(int* largest, bool of_rows, Size size) const {
    int across_lines = 0;
#pragma unroll
    for (int i = 0; i < split_lines; ++i) {
      int own = size(i);
      across_lines = max(across_lines, own);
      if (of_rows != is_row_major) continue;
      own = largest_of_warp(own);
      if (own > 0 && threadIdx.x % warp_size == 0) atomicMax(&largest[line(i)], own);
    }
    if (of_rows != is_row_major && across_lines > 0) atomicMax(&largest[thread_number()], across_lines);
  }

  bool is_row_major;
  float values[split_lines];
};

extern "C" __global__ void __launch_bounds__(product_block) measure_terms(const SplitOperand a) {
  follow_previous_kernel();
  const Strip strip(a);
  strip.raise(a.term_sizes, false, [&](int i) { return size_of(strip.values[i]); });

  static_assert(cell_terms % warp_size == 0 && cell_terms % split_lines == 0, "a warp's strips lie in one cell");
  int peak = 0;
#pragma unroll
  for (const float value : strip.values) peak = max(peak, __float_as_int(value) & 0x7FFFFFFF);
  peak = largest_of_warp(peak);
  if (peak > 0 && threadIdx.x % warp_size == 0)
    atomicMax(&a.cell_peaks[strip.row(0) / redo_tile * (a.padded_terms / cell_terms) + strip.term(0) / cell_terms],
              peak);
}

extern "C" __global__ void __launch_bounds__(product_block) measure_rows(const SplitOperand a) {
  follow_previous_kernel();
  const Strip strip(a);
  strip.raise(a.row_sizes, true, [&](int i) {
    const int size = size_of(strip.values[i]);
    return size == 0 ? 0 : size + balance(a, strip.term(i));
  });
}

/// An infinity or a NaN leaves a NaN in the low part, and so in every sum that it enters.
extern "C" __global__ void __launch_bounds__(product_block) split_into_halves(const SplitOperand a) {
  follow_previous_kernel();
  const Strip strip(a);
  unsigned lossy = 0;
#pragma unroll
  for (int i = 0; i < split_lines; ++i) {
    const Index row = strip.row(i);
    const Index term = strip.term(i);
    if (row >= a.source.rows || term >= a.padded_terms) continue;
    const float value = strip.values[i];
    const float scaled = ldexpf(value, balance(a, term) + row_scale(a.row_sizes[row]));
    const __half high = __float2half(scaled);
    *address<__half>(a.high, row, term) = high;
    *address<__half>(a.low, row, term) = __float2half((scaled - __half2float(high)) * (1 << low_part_shift));
    // A number whose partners are all 0 loses nothing.
    const bool is_too_small = value != 0 && fabsf(scaled) < least_normal_half && a.other_term_sizes[term] != 0;
    if (is_too_small || !isfinite(value)) lossy |= 1U << i;
  }
  // Data that is lossy throughout would queue for a few addresses, so a warp marks each of its rows once.
  if (!strip.is_row_major) {
    if (lossy != 0) atomicMax(&a.is_lossy[thread_number()], 1);
  } else if (__any_sync(~0U, lossy != 0)) {
    for (int i = 0; i < split_lines; ++i) {
      if (__any_sync(~0U, lossy >> i & 1) && threadIdx.x % warp_size == 0) atomicMax(&a.is_lossy[Strip::line(i)], 1);
    }
  }
}

/// What the splitting has found out about one row or column of the result.
struct SplitLine {
  int exponent;  ///< It undoes the line's scaling.
  bool is_lossy;
};

/// If a row's and a column's exponents add up to more, a sum in float might overflow on the way. Only it can tell.
constexpr int most_safe_exponent = 127 - 2 * (top_exponent + 1) - most_terms_exponent;
/// With more doubtful sums, a tile is computed whole. One sum uses an eighth or less of the bytes that it fetches.
constexpr unsigned most_single_sums = 32;

/// Whether a scaled sum is as good as one made in float.
__device__ bool is_trusted(float sum, SplitLine row, SplitLine col, Index terms) {
  if (row.exponent + col.exponent > most_safe_exponent) return false;
  // A number that is too small is off by at most 2^-36, so a term by 2^-20. All of that must be under 2^-25 of the sum.
  return !(row.is_lossy || col.is_lossy) || fabsf(sum) >= static_cast<float>(32 * terms);
}

/// Whether every sum of two such lines is trusted.
__device__ bool is_harmless(SplitLine line) { return !line.is_lossy && 2 * line.exponent <= most_safe_exponent; }

/// The terms that can change a sum of this block's tile. The others are under half of the least float.
__device__ Range terms_that_count(const JoinArguments& given) {
  static_assert((1 << most_terms_exponent) / cell_terms <= redo_block);
  __shared__ Range cells;
  if (threadIdx.x == 0) cells = {redo_block, 0};
  __syncthreads();
  if (const int cell = threadIdx.x; cell < given.cells_across) {
    const double of_a = __int_as_float(given.peaks_of_a[blockIdx.x * given.cells_across + cell]);
    const double of_b = __int_as_float(given.peaks_of_b[blockIdx.y * given.cells_across + cell]);
    if (!(of_a * of_b < 0x1p-150)) {
      atomicMin(&cells.first, cell);
      atomicMax(&cells.end, cell + 1);
    }
  }
  __syncthreads();
  return {min(cells.first, cells.end) * cell_terms,
          min(cells.end * cell_terms, static_cast<int>(given.product.terms()))};
}

/// The doubtful sums of a tile, in no fixed order.
struct Doubts {
  unsigned count;  ///< If it is above `most_single_sums`, there may be more.
  int2 places[most_single_sums];
};

/// Scales one row of a tile back, and lists its doubtful sums. It stops once there are too many.
__device__ void unscale_row(const JoinArguments& given, int row, SplitLine of_row, Range cols, const SplitLine* of_cols,
                            Doubts& doubts) {
  for (int first = cols.first; first < cols.end; first += split_lines) {
    float* const place = given.sums + row + first * given.pitch;
    float sums[split_lines];
#pragma unroll
    for (int i = 0; i < split_lines; ++i) sums[i] = first + i < cols.end ? place[i * given.pitch] : 0;
#pragma unroll
    for (int i = 0; i < split_lines; ++i) {
      if (first + i >= cols.end) return;
      const SplitLine of_col = of_cols[first + i - cols.first];
      place[i * given.pitch] = ldexpf(sums[i], of_row.exponent + of_col.exponent);
      if (is_trusted(sums[i], of_row, of_col, given.product.terms())) continue;
      const unsigned slot = atomicAdd(&doubts.count, 1);
      if (slot >= most_single_sums) return;
      doubts.places[slot] = {row, first + i};
    }
  }
}

/// Each warp takes one doubtful sum at a time.
__device__ void redo_single_sums(const JoinArguments& given, const Doubts& doubts, Range terms) {
  const int first = terms.first + threadIdx.x % warp_size;
  for (unsigned slot = threadIdx.x / warp_size; slot < doubts.count; slot += redo_block / warp_size) {
    const auto [row, col] = doubts.places[slot];
    const float own = sum_of_products<16>(along_row<float>(given.product.a, row, first, 0, warp_size),
                                          along_row<float>(given.product.b.transposed(), col, first, 0, warp_size),
                                          terms_of_lane(first, terms.end, warp_size));
    const float sum = sum_over_lanes(own, warp_size);
    if (first == terms.first) given.sums[row + col * given.pitch] = sum;
  }
}

/// Computes a tile's doubtful sums again in plain float. On ordinary data it reads only what is known of the lines.
extern "C" __global__ void __launch_bounds__(redo_block, 2) redo_sums(const JoinArguments given) {
  follow_previous_kernel();
  const DenseProduct& product = given.product;
  const auto of_tile = [](unsigned tile, Index size) {
    return Range{static_cast<int>(tile * redo_tile), static_cast<int>(min(Index{tile + 1} * redo_tile, size))};
  };
  const Range rows = of_tile(blockIdx.x, product.rows());
  const Range cols = of_tile(blockIdx.y, product.cols());
  const auto own_line = [](Range lines, const int* sizes, const int* is_lossy) {
    const int i = min(lines.first + static_cast<int>(threadIdx.x), lines.end - 1);
    return SplitLine{-row_scale(sizes[i]), is_lossy[i] != 0};
  };
  const SplitLine of_row = own_line(rows, given.row_sizes, given.is_row_lossy);
  const SplitLine of_col = own_line(cols, given.col_sizes, given.is_col_lossy);
  __shared__ SplitLine of_cols[redo_tile];
  __shared__ Doubts doubts;
  of_cols[threadIdx.x] = of_col;
  if (threadIdx.x == 0) doubts.count = 0;
  if (__syncthreads_and(is_harmless(of_row) && is_harmless(of_col)) || value_of<float>(product.c.alpha) == 0) return;

  if (threadIdx.x == 0) given.is_tile_redone[blockIdx.x + blockIdx.y * gridDim.x] = 1;
  if (const int row = rows.first + threadIdx.x; row < rows.end) unscale_row(given, row, of_row, cols, of_cols, doubts);
  const Range terms = terms_that_count(given);  // Its barriers also complete the list.
  if (doubts.count <= most_single_sums) return redo_single_sums(given, doubts, terms);
  sum_plain_tile(product, rows, cols, terms, given.sums, given.pitch);
}

extern "C" __global__ void __launch_bounds__(product_block) join_sums(const JoinArguments given) {
  follow_previous_kernel();
  const DenseProduct& product = given.product;
  const Index row = thread_number();
  if (row >= product.rows()) return;
  float sums[split_lines];
#pragma unroll
  for (int i = 0; i < split_lines; ++i) {
    sums[i] = Strip::line(i) < product.cols() ? given.sums[row + Strip::line(i) * given.pitch] : 0;
  }
  const Index tiles_down = (product.rows() + redo_tile - 1) / redo_tile;
  const bool is_scaled = given.is_tile_redone[row / redo_tile + Strip::line(0) / redo_tile * tiles_down] == 0;
  const int of_row = -row_scale(given.row_sizes[row]);
  const Store<float> store(product.c);
#pragma unroll
  for (int i = 0; i < split_lines; ++i) {
    const Index col = Strip::line(i);
    if (col >= product.cols()) break;
    store(ldexpf(sums[i], is_scaled ? of_row - row_scale(given.col_sizes[col]) : 0), row, col);
  }
}

}  // namespace cudaxx::cublas::kernels
