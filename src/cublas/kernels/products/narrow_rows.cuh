#pragma once

// A matrix of 16-bit numbers in rows, times a vector, with sums in float.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::kernels {

__device__ inline float2 widen_pair(f16, unsigned word) {
  return {widen(f16{static_cast<unsigned short>(word)}), widen(f16{static_cast<unsigned short>(word >> 16U)})};
}
__device__ inline float2 widen_pair(bf16, unsigned word) {
  return {__uint_as_float(word << 16U), __uint_as_float(word & 0xffff0000)};
}

/// A few lanes, or up to the whole block, share a row. They load it and the vector 16 bytes at a time.
template <class T>
__device__ void narrow_rows(const NarrowProduct& given) {
  start_next_kernel();
  const unsigned lanes = given.lanes;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const unsigned row = thread_number() >> (__ffs(lanes) - 1);
  const unsigned packs = row < given.rows ? given.packs : 0;
  const auto* weights = static_cast<const uint4*>(given.weights);
  const auto* x = static_cast<const uint4*>(given.x);
  void* y = given.y;
  // All that can comes before the wait. The compiler cannot put these steps off.
  move_by(weights, row * given.pitch + lane);
  move_by(x, lane);
  move_by_bytes(y, row * given.y_step);
  // In a chain of such products, each asks the cache for its weights while the one before still runs.
  constexpr unsigned packs_of_line = 128 / sizeof(uint4);
  if (lane * packs_of_line < packs) prefetch(weights + lane * (packs_of_line - 1));
  follow_previous_kernel();

  const auto factor = [&](int i) {
    return given.factors_on_device[i] ? *given.factors_on_device[i] : given.factors[i];
  };
  float sums[narrow_batch]{};
  for (unsigned first = 0; first + lane < packs; first += narrow_batch * lanes) {
    uint4 loaded[narrow_batch][2];
#pragma unroll
    for (int i = 0; i < narrow_batch; ++i) {
      const unsigned pack = first + i * lanes;
      loaded[i][0] = pack + lane < packs ? weights[pack] : uint4{};
      loaded[i][1] = pack + lane < packs ? x[pack] : uint4{};
    }
#pragma unroll
    for (int i = 0; i < narrow_batch; ++i) {
      const Words<uint4> left(loaded[i][0]);
      const Words<uint4> right(loaded[i][1]);
#pragma unroll
      for (int k = 0; k < left.count; ++k) {
        const float2 one = widen_pair(T{}, left.word[k]);
        const float2 other = widen_pair(T{}, right.word[k]);
        sums[i] = fma(one.y, other.y, fma(one.x, other.x, sums[i]));
      }
    }
  }
  const float alpha = factor(0);
  const float beta = factor(1);
  float sum = 0;
#pragma unroll
  for (const float part : sums) sum += part;
#pragma unroll
  for (unsigned distance = warp_size / 2; distance > 0; distance /= 2) {
    const float other = __shfl_down_sync(~0U, sum, distance);
    if (distance < lanes) sum += other;
  }
  if (lanes > warp_size) {
    __shared__ float of_warp[product_block / warp_size];
    if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size] = sum;
    __syncthreads();
#pragma unroll
    for (unsigned other = 1; other < product_block / warp_size; ++other) {
      if (lane == 0 && other * warp_size < lanes) sum += of_warp[threadIdx.x / warp_size + other];
    }
  }
  if (lane != 0 || packs == 0) return;
  // A factor of 0 hides what it multiplies, even a NaN.
  const auto store = [&](auto& place) {
    const float term = alpha == 0 ? 0 : alpha * sum;
    narrow(place, beta == 0 ? term : fma(beta, widen(place), term));
  };
  given.has_float_results ? store(*static_cast<float*>(y)) : store(*static_cast<T*>(y));
}

}  // namespace cudaxx::cublas::kernels
