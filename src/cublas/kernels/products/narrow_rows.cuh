#pragma once

// A matrix of 16-bit numbers in rows, times a vector, with sums in float.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// A few lanes, or up to the whole block, share a row. They load it and the vector 16 bytes at a time.
template <class T>
__device__ void narrow_rows(const SharedByLanes<DenseProduct>& given) {
  constexpr int batch = 4;
  constexpr int width = sizeof(uint4) / sizeof(T);
  const auto& [product, lanes] = given;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const unsigned row = thread_number() >> (__ffs(lanes) - 1);
  const bool has_row = row < product.rows();
  const unsigned packs = has_row ? static_cast<unsigned>(product.terms() / width) : 0;
  const auto* const weights = reinterpret_cast<const uint4*>(address<T>(product.a, row));
  const auto* const x = static_cast<const uint4*>(product.b.data);
  constexpr unsigned packs_of_line = 128 / sizeof(uint4);
  // In a chain of such products, each asks the cache for its weights while the one before still runs.
  if (lane * packs_of_line < packs) prefetch(weights + lane * packs_of_line);
  start_next_kernel();
  // The first read of each argument is slow, so all that can comes before the wait.
  if (product.c.alpha.on_device != nullptr || product.c.beta.on_device != nullptr) follow_previous_kernel();
  const Store<T> store(product.c);
  void* const result = store.place_of(row, 0, 0);
  follow_previous_kernel();

  float sums[batch]{};
  for (unsigned first = lane; first < packs; first += batch * lanes) {
    uint4 loaded[batch][2];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const unsigned pack = first + i * lanes;
      loaded[i][0] = pack < packs ? weights[pack] : uint4{};
      loaded[i][1] = pack < packs ? x[pack] : uint4{};
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      T terms[2][width];
      memcpy(terms, loaded[i], sizeof(terms));
#pragma unroll
      for (int k = 0; k < width; ++k) sums[i] = fma(widen(terms[0][k]), widen(terms[1][k]), sums[i]);
    }
  }
  float sum = 0;
#pragma unroll
  for (const float part : sums) sum += part;
  sum = sum_over_lanes(sum, min(lanes, warp_size));
  if (lanes > warp_size) {
    __shared__ float of_warp[product_block / warp_size];
    if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size] = sum;
    __syncthreads();
    for (unsigned other = 1; lane == 0 && other < lanes / warp_size; ++other)
      sum += of_warp[threadIdx.x / warp_size + other];
  }
  if (lane == 0 && has_row) store.at(result, sum);
}

}  // namespace cudaxx::cublas::kernels
