#pragma once

// The reductions of level 1, each in one launch.

#include "cublas/kernels/level1/accumulators.cuh"
#include "cublas/kernels/level1/tiles.cuh"
#include "cublas/kernels/merge.cuh"

#include <type_traits>

namespace cudaxx::cublas::kernels {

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

/// Merges the whole grid's accumulators, and delivers the result.
template <class Accumulator>
__device__ void finish(const ReduceArguments& arguments, Accumulator& own) {
  static_assert(Words<Accumulator>::count * max_reduce_blocks <= partial_words);
  merge_block<reduce_block>(own);
  if (gridDim.x > 1) {
    leave_partial(own, arguments.scratch->partial);
    if (!arrives_last(arguments.scratch->arrivals)) return;
    own = merge_partials<reduce_block, Accumulator>(arguments.scratch->partial);
  }
  if (threadIdx.x == 0) deliver(arguments, own.result());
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
  finish(arguments, own);
}

/// A thread takes whole elements, and adds their parts as one pack.
template <class T>
__device__ void strided_nrm2(const ReduceArguments& arguments) {
  using R = decltype(magnitude(T{}));
  constexpr int tile = reduce_block * reduce_unroll;
  Norm<R> own;
  for (std::int64_t first = blockIdx.x * tile + threadIdx.x; first < arguments.size; first += gridDim.x * tile) {
    const T* place = static_cast<const T*>(arguments.x) + first * arguments.stride;
    const int left = static_cast<int>(min(arguments.size - first, std::int64_t{tile}));
    T elements[reduce_unroll];
#pragma unroll
    for (int i = 0; i < reduce_unroll; ++i, move_by(place, reduce_block * arguments.stride))
      elements[i] = i * reduce_block < left ? *place : T{};
    R parts[sizeof(elements) / sizeof(R)];
    memcpy(parts, elements, sizeof(elements));
    add_pack(own, parts, parts, 0);
  }
  finish(arguments, own);
}

// clang-format off
template <class T> __device__ void asum(const ReduceArguments& arguments) { reduce<T, AbsoluteSum<T>>(arguments); }
template <class T> __device__ void nrm2(const ReduceArguments& arguments) { reduce<T, Norm<T>>(arguments); }
template <class T> __device__ void dot(const ReduceArguments& arguments) { reduce<T, ProductSum<T, false>>(arguments); }
template <class T> __device__ void dotc(const ReduceArguments& arguments) { reduce<T, ProductSum<T, true>>(arguments); }
template <class T> __device__ void iamax(const ReduceArguments& arguments) { reduce<T, Largest<T>>(arguments); }
// clang-format on

}  // namespace cudaxx::cublas::kernels
