// Erasure coding in three kernels. A block takes a tile of 256 elements through every span that stays inside it:
// neighbours for the short spans, and every 128th element for the long ones.
#pragma once

#include "../layout.hpp"

namespace cudaxx::pospace::detail {

/// A block's elements, `Stride` apart in the record.
template <Word Stride>
class Elements {
 public:
  /// Calls `visit(element, its index in the record)` for each element.
  template <typename Visit>
  __device__ void for_each(Visit visit) {
    for (Word i = threadIdx.x; i < transform_tile; i += transform_threads) visit(elements_[i], index(i));
    __syncthreads();
  }

  /// Splits at each span from `longest` down to `Stride`.
  __device__ void split_from(Word longest, const Twiddles& twiddles) {
#pragma unroll 1
    for (Word gap = longest / Stride; gap > 0; gap /= 2) {
      const Word low = low_element(gap);
      split(elements_[low], elements_[low + gap], index(low), gap * Stride, twiddles);
      __syncthreads();
    }
  }

  /// Merges at each span from `Stride` up to `longest`.
  __device__ void merge_to(Word longest, const Twiddles& twiddles) {
#pragma unroll 1
    for (Word gap = 1; gap <= longest / Stride; gap *= 2) {
      const Word low = low_element(gap);
      merge(elements_[low], elements_[low + gap], index(low), gap * Stride, twiddles);
      __syncthreads();
    }
  }

 private:
  __device__ static Word index(Word i) {
    return Stride == 1 ? blockIdx.x * transform_tile + i : i * Stride + blockIdx.x;
  }
  __device__ static Word low_element(Word gap) { return 2 * threadIdx.x - (threadIdx.x & (gap - 1)); }

  Scalar elements_[transform_tile];
};

inline constexpr Word long_stride = chunk_count / transform_tile;

extern "C" __global__ void __launch_bounds__(transform_threads)
    pospace_parity_1(const Chunk* chunks, Scalar* parity, const Twiddles* twiddles) {
  __shared__ Elements<long_stride> tile;
  tile.for_each([&](Scalar& element, Word i) { element = to_scalar(Chunk{chunks[i]}); });
  tile.split_from(chunk_count / 2, *twiddles);
  tile.for_each([&](Scalar& element, Word i) { parity[i] = element; });
}

extern "C" __global__ void __launch_bounds__(transform_threads)
    pospace_parity_2(Scalar* parity, const Twiddles* twiddles) {
  __shared__ Elements<1> tile;
  tile.for_each([&](Scalar& element, Word i) { element = parity[i]; });
  tile.split_from(long_stride / 2, *twiddles);
  tile.for_each([&](Scalar& element, Word i) { element = element * twiddles->shifts[i]; });
  tile.merge_to(long_stride / 2, *twiddles);
  tile.for_each([&](Scalar& element, Word i) { parity[i] = element; });
}

extern "C" __global__ void __launch_bounds__(transform_threads)
    pospace_parity_3(Scalar* parity, const Twiddles* twiddles) {
  __shared__ Elements<long_stride> tile;
  tile.for_each([&](Scalar& element, Word i) { element = parity[i]; });
  tile.merge_to(chunk_count / 2, *twiddles);
  tile.for_each([&](Scalar& element, Word i) { parity[i] = element; });
}

}  // namespace cudaxx::pospace::detail
