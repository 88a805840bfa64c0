#pragma once

// The reductions, in one launch: each block leaves a partial result, and whichever is last merges them. No block
// waits for another. The order of the additions depends on the grid alone, so a result repeats bit for bit.

#include "cublas/tuned/kernels/accumulators.cuh"
#include "cublas/tuned/kernels/tiles.cuh"

#include <cstring>
#include <type_traits>

namespace cudaxx::cublas::kernels {

/// A value as 32-bit words, which is how shuffles and the mailbox carry it.
template <class T>
struct Words {
  static constexpr int count = sizeof(T) / sizeof(unsigned);

  Words() = default;
  __device__ explicit Words(const T& value) { std::memcpy(word, &value, sizeof(T)); }
  __device__ T value() const {
    T whole;
    std::memcpy(&whole, word, sizeof(T));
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

/// Thread 0 gets the merge of the block. A barrier must come between two calls.
template <class Accumulator>
__device__ void merge_block(Accumulator& own) {
  constexpr int warps = reduce_block / warp_size;
  __shared__ Words<Accumulator> of_warp[warps];
  merge_lanes<warp_size>(own);
  if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size] = Words<Accumulator>(own);
  __syncthreads();
  if (threadIdx.x >= warp_size) return;
  own = of_warp[threadIdx.x % warps].value();
  merge_lanes<warps>(own);
}

template <class Accumulator, class T, int Size>
__device__ void add_pack(Accumulator& own, const T (&x)[Size], const T (&y)[Size], std::int64_t index) {
  if constexpr (std::is_same_v<Accumulator, Norm<T>>) {
    if (own.try_add(x)) return;
  }
#pragma unroll
  for (int i = 0; i < Size; ++i) own.add(x[i], y[i], index + i);
}

/// Adds this thread's share of `packs` packs, whose first element has the index `offset`.
template <int Unroll, bool InStep, class T, class Accumulator>
__device__ void add_packs(Accumulator& own, const T* x, const T* y, std::int64_t offset, std::int64_t packs) {
  constexpr int wide = widest<T>;
  using X = Pack<T, wide>;
  using Y = Pack<T, wide, InStep>;
  constexpr std::int64_t tile = std::int64_t{reduce_block} * Unroll;
  const X* const xs = reinterpret_cast<const X*>(x + offset);
  const Y* const ys = reinterpret_cast<const Y*>(y + offset);
  for (std::int64_t first = blockIdx.x * tile + threadIdx.x; first < packs; first += gridDim.x * tile) {
    const auto visit = [&](auto present) {
      X a[Unroll]{};
      Y b[Unroll]{};
#pragma unroll
      for (int i = 0; i < Unroll; ++i) {
        if (present(i)) a[i] = xs[first + i * reduce_block];
        if (present(i) && Accumulator::reads_y) b[i] = ys[first + i * reduce_block];
      }
#pragma unroll
      for (int i = 0; i < Unroll; ++i) {
        if (present(i)) add_pack(own, a[i].element, b[i].element, offset + (first + i * reduce_block) * wide);
      }
    };
    if (first + (Unroll - 1) * reduce_block < packs) {
      visit([](int) { return true; });
    } else {
      visit([left = static_cast<int>(packs - first)](int i) { return i * reduce_block < left; });
    }
  }
}

/// Counts the block as done, and tells whether it is the last. If so, it sees what the others wrote before their turn.
///
/// Block 0 adds minus the number of the others, and they add 1 each. So only the last brings the count back to 0.
__device__ inline bool arrives_last(std::uint32_t& arrivals) {
  const std::uint32_t share = blockIdx.x == 0 ? 1 - gridDim.x : 1;
  std::uint32_t before = 0;
  asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], %2;" : "=r"(before) : "l"(&arrivals), "r"(share) : "memory");
  return before + share == 0;
}

/// Leaves thread 0's result in the scratch memory. Tells every thread whether all blocks have now done so.
template <class Accumulator>
__device__ bool post_partial(const Accumulator& own, Scratch& scratch) {
  static_assert(Words<Accumulator>::count <= std::extent_v<decltype(Scratch::partial)>);
  bool is_last = false;
  if (threadIdx.x == 0) {
    const Words<Accumulator> parts(own);
#pragma unroll
    for (int i = 0; i < parts.count; ++i) scratch.partial[i][blockIdx.x] = parts.word[i];
    is_last = arrives_last(scratch.arrivals);
  }
  return __syncthreads_or(is_last) != 0;
}

/// This thread's share of all the blocks' results.
template <class Accumulator>
__device__ Accumulator gather_partials(const Scratch& scratch) {
  Accumulator own;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += reduce_block) {
    Words<Accumulator> partial;
#pragma unroll
    for (int i = 0; i < partial.count; ++i) partial.word[i] = __ldcg(&scratch.partial[i][block]);
    own.merge(partial.value());
  }
  return own;
}

template <class Value>
__device__ void deliver(const ReduceArguments& arguments, Value value) {
  if (arguments.ticket == 0) {
    *static_cast<Value*>(arguments.result) = value;
    return;
  }
  volatile std::uint64_t* const mailbox = static_cast<Mailbox*>(arguments.result)->words;
  const Words<Value> parts(value);
#pragma unroll
  for (int i = 0; i < parts.count; ++i) mailbox[i] = std::uint64_t{arguments.ticket} << 32U | parts.word[i];
}

template <class T, class Accumulator>
__device__ void reduce(const ReduceArguments& arguments) {
  constexpr int wide = widest<T>;
  constexpr int unroll = Accumulator::reads_y ? reduce_unroll / 2 : reduce_unroll;
  const T* const x = static_cast<const T*>(arguments.x);
  const T* const y = Accumulator::reads_y ? static_cast<const T*>(arguments.y) : x;
  const Parts<T> parts(x, arguments.size);

  Accumulator own;
  if (blockIdx.x == 0 && threadIdx.x < parts.head) own.add(x[threadIdx.x], y[threadIdx.x], threadIdx.x);
  if (wide == 1 || !Accumulator::reads_y || in_step(x, y)) {
    add_packs<unroll, true>(own, x, y, parts.head, parts.body / wide);
  } else {
    add_packs<unroll, false>(own, x, y, parts.head, parts.body / wide);
  }
  if (blockIdx.x == 0 && threadIdx.x < parts.tail) {
    const std::int64_t index = parts.head + parts.body + threadIdx.x;
    own.add(x[index], y[index], index);
  }

  merge_block(own);
  if (gridDim.x > 1) {
    if (!post_partial(own, *arguments.scratch)) return;
    own = gather_partials<Accumulator>(*arguments.scratch);
    merge_block(own);
  }
  if (threadIdx.x == 0) deliver(arguments, own.result());
}

// clang-format off
template <class T> __device__ void asum(const ReduceArguments& arguments) { reduce<T, AbsoluteSum<T>>(arguments); }
template <class T> __device__ void nrm2(const ReduceArguments& arguments) { reduce<T, Norm<T>>(arguments); }
template <class T> __device__ void dot(const ReduceArguments& arguments) { reduce<T, ProductSum<T, false>>(arguments); }
template <class T> __device__ void dotc(const ReduceArguments& arguments) { reduce<T, ProductSum<T, true>>(arguments); }
template <class T> __device__ void iamax(const ReduceArguments& arguments) { reduce<T, Largest<T>>(arguments); }
// clang-format on

}  // namespace cudaxx::cublas::kernels
