#pragma once

// Merges the threads' accumulators in one launch: each block leaves a partial result, and whichever is last merges
// them. No block waits for another. The order of the additions depends on the grid alone, so a result repeats bit for
// bit. NVRTC compiles this file too, so it includes no standard header.

#include "cublas/state/scratch.hpp"

namespace cudaxx::cublas::kernels {

/// A value as 32-bit words, which is how shuffles and the mailbox carry it.
template <class T>
struct Words {
  static constexpr int count = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);

  Words() = default;
  __device__ explicit Words(const T& value) : word{} { memcpy(word, &value, sizeof(T)); }
  __device__ T value() const {
    T whole;
    memcpy(&whole, word, sizeof(T));
    return whole;
  }

  unsigned word[count];
};

constexpr int warp_size = 32;

/// Lane 0 gets the merge of the first `Lanes` lanes.
template <int Lanes, class Accumulator>
__device__ void merge_lanes(Accumulator& own) {
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) {
    Words<Accumulator> other(own);
#pragma unroll
    for (unsigned& word : other.word) word = __shfl_down_sync(~0U, word, distance);
    own.merge(other.value());
  }
}

/// Thread 0 gets the merge of a block of that size. A barrier must come between two calls.
template <int Block, class Accumulator>
__device__ void merge_block(Accumulator& own) {
  constexpr int warps = Block / warp_size;
  __shared__ Words<Accumulator> of_warp[warps];
  merge_lanes<warp_size>(own);
  if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size] = Words<Accumulator>(own);
  __syncthreads();
  if (threadIdx.x >= warp_size) return;
  own = of_warp[threadIdx.x % warps].value();
  merge_lanes<warps>(own);
}

/// Leaves thread 0's result among the blocks' `partials`, which take `gridDim.x` words for each of its own.
template <class Accumulator>
__device__ void leave_partial(const Accumulator& own, unsigned* partials) {
  if (threadIdx.x != 0) return;
  const Words<Accumulator> parts(own);
#pragma unroll
  for (int i = 0; i < parts.count; ++i) partials[i * gridDim.x + blockIdx.x] = parts.word[i];
}

/// Counts the block, which has that `rank` among `count`, as done, and tells every thread whether it is the last of
/// them. If so, it sees what the others left.
///
/// The first adds minus the number of the others, and they add 1 each. So only the last brings the count back to 0.
__device__ inline bool arrives_last(unsigned& arrivals, unsigned rank = blockIdx.x, unsigned count = gridDim.x) {
  const unsigned share = rank == 0 ? 1 - count : 1;
  bool is_last = false;
  if (threadIdx.x == 0) {
    unsigned before = 0;
    asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], %2;" : "=r"(before) : "l"(&arrivals), "r"(share) : "memory");
    is_last = before + share == 0;
  }
  return __syncthreads_or(is_last) != 0;
}

/// Thread 0 gets the merge of all the blocks' results. A barrier must come between two calls.
template <int Block, class Accumulator>
__device__ Accumulator merge_partials(const unsigned* partials) {
  Accumulator own;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += Block) {
    Words<Accumulator> partial;
#pragma unroll
    for (int i = 0; i < partial.count; ++i) partial.word[i] = __ldcg(&partials[i * gridDim.x + block]);
    own.merge(partial.value());
  }
  merge_block<Block>(own);
  return own;
}

}  // namespace cudaxx::cublas::kernels
