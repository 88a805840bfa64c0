// Splits float matrices into scaled halves, and joins their products. ../split_product.cpp has the method.

#include "cublas/tuned/kernels/basics.cuh"
#include "cublas/tuned/kernels/operands.cuh"
#include "cublas/tuned/kernels/split_arguments.hpp"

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

/// One thread's elements: the same place in each of a block's lines. Those outside the matrix are 0.
struct Strip {
  __device__ explicit Strip(const SplitOperand& a) : is_row_major(a.is_row_major()) {
#pragma unroll
    for (int i = 0; i < split_lines; ++i) {
      values[i] = row(i) < a.rows && term(i) < a.terms ? read<float>(a.source, row(i), term(i)) : 0;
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
      for (int distance = warp_size / 2; distance > 0; distance /= 2)
        own = max(own, __shfl_xor_sync(~0U, own, distance));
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
#pragma unroll
  for (int i = 0; i < split_lines; ++i) {
    const Index row = strip.row(i);
    const Index term = strip.term(i);
    if (row >= a.rows || term >= a.padded_terms) continue;
    const float value = strip.values[i];
    const float scaled = ldexpf(value, balance(a, term) + row_scale(a.row_sizes[row]));
    const __half high = __float2half(scaled);
    *address<__half>(a.high, row, term) = high;
    *address<__half>(a.low, row, term) = __float2half((scaled - __half2float(high)) * (1 << low_part_shift));
    // A number whose partners are all 0 loses nothing.
    if (value != 0 && fabsf(scaled) < least_normal_half && a.other_term_sizes[term] != 0)
      atomicMax(&a.is_lossy[row], 1);
  }
}

/// Whether a scaled sum is as good as one made in float. `exponent` undoes its scaling.
__device__ bool is_trusted(float sum, int exponent, bool is_lossy, Index terms) {
  // Where a sum in float might overflow on the way, only that sum can tell.
  if (!isfinite(sum) || 2 * (top_exponent + 1) + most_terms_exponent + exponent > 127) return false;
  // A number that is too small is off by at most 2^-36, so a term by 2^-20. All of that must be under 2^-25 of the sum.
  return !is_lossy || fabsf(sum) >= static_cast<float>(32 * terms);
}

extern "C" __global__ void __launch_bounds__(product_block) join_sums(const JoinArguments given) {
  follow_previous_kernel();
  const DenseProduct& product = given.product;
  const Index row = thread_number();
  if (row >= product.rows) return;
  float sums[split_lines];
#pragma unroll
  for (int i = 0; i < split_lines; ++i) {
    sums[i] = Strip::line(i) < product.cols ? given.scaled_sums[row + Strip::line(i) * given.pitch] : 0;
  }
  const Store<float> store(product.c);
  unsigned doubtful = 0;
#pragma unroll
  for (int i = 0; i < split_lines; ++i) {
    const Index col = Strip::line(i);
    if (col >= product.cols) break;
    const int exponent = -row_scale(given.row_sizes[row]) - row_scale(given.col_sizes[col]);
    if (is_trusted(sums[i], exponent, given.is_row_lossy[row] + given.is_col_lossy[col] > 0, product.terms)) {
      store(ldexpf(sums[i], exponent), row, col);
    } else {
      doubtful |= 1U << i;
    }
  }
  for (; doubtful != 0; doubtful &= doubtful - 1) {
    const Index col = Strip::line(__ffs(doubtful) - 1);
    const Line<float> of_b = along_row<float>(product.b.transposed(), col, 0);
    store(sum_of_products<8>(along_row<float>(product.a, row, 0), of_b, static_cast<int>(product.terms)), row, col);
  }
}

}  // namespace cudaxx::cublas::kernels
