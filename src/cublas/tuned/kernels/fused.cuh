#pragma once

// One pass over any vectors and scalars that calls a function for each element, and adds up sums. Formulas and the
// 16-bit routines are made of it. NVRTC compiles this file too, so it includes no standard header.

#include "cublas/tuned/kernels/basics.cuh"
#include "cublas/tuned/kernels/fused_arguments.hpp"
#include "cublas/tuned/kernels/merge.cuh"

namespace cudaxx::cublas::kernels {

// The 16-bit types as they are stored. The function sees them as floats.

struct Half {
  unsigned short bits;
};
struct Bfloat16 {
  unsigned short bits;
};

template <class T>
__device__ T widen(T stored) {
  return stored;
}
__device__ inline float widen(Half stored) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored.bits));
  return value;
}
__device__ inline float widen(Bfloat16 stored) { return __uint_as_float(unsigned{stored.bits} << 16); }

template <class T>
__device__ void narrow(T& stored, T value) {
  stored = value;
}
__device__ inline void narrow(Half& stored, float value) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored.bits) : "f"(value));
}
/// Rounds to the nearest, and a tie to even. The instruction for that exists only from compute capability 8.0.
__device__ inline void narrow(Bfloat16& stored, float value) {
  const unsigned bits = __float_as_uint(value);
  stored.bits = static_cast<unsigned short>(value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

template <class T>
using Wide = decltype(widen(T{}));

/// This thread's part of a tile.
template <FusedShape shape>
struct Share {
  static constexpr int count = shape.width * shape.unroll;
  static constexpr long long tile = shape.block * count;

  /// Unless it is packed, its elements are a block apart, so that a warp's accesses lie side by side.
  __device__ long long index(int i) const { return start + threadIdx.x + i * shape.block; }
  __device__ bool has(int i) const { return is_packed || index(i) < size; }

  long long start;
  long long size;
  bool is_packed;
};

/// The steps that every kind of operand goes through. A kind overrides those that mean something to it, and has `at`.
struct FusedSteps {
  static constexpr bool is_sum = false;

  template <class S>
  __device__ void load(const S&) {}
  template <class S>
  __device__ void store(const S&) {}
  __device__ void end_block(unsigned*&) {}
  __device__ void end_grid(const unsigned*&) {}
};

/// An element that is not read starts as 0.
template <FusedShape shape, class T, bool reads, bool writes>
class FusedVector : public FusedSteps {
 public:
  __device__ explicit FusedVector(const FusedOperand& given)
      : data_(static_cast<T*>(given.data)), stride_(given.stride) {}

  __device__ Wide<T>& at(int i) { return values_[i]; }

  __device__ void load(const Share<shape>& share) {
    if (reads && share.is_packed) {
#pragma unroll
      for (int p = 0; p < shape.unroll; ++p) {
        const P loaded = pack(share, p);
#pragma unroll
        for (int i = 0; i < shape.width; ++i) values_[p * shape.width + i] = widen(loaded.element[i]);
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < Share<shape>::count; ++i) {
      values_[i] = widen(reads && share.has(i) ? data_[share.index(i) * stride_] : T{});
    }
  }

  __device__ void store(const Share<shape>& share) {
    if (writes && share.is_packed) {
#pragma unroll
      for (int p = 0; p < shape.unroll; ++p) {
        P stored;
#pragma unroll
        for (int i = 0; i < shape.width; ++i) narrow(stored.element[i], values_[p * shape.width + i]);
        pack(share, p) = stored;
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < Share<shape>::count; ++i) {
      if (writes && share.has(i)) narrow(data_[share.index(i) * stride_], values_[i]);
    }
  }

 private:
  using P = Pack<T, shape.width>;
  __device__ P& pack(const Share<shape>& share, int p) const {
    return reinterpret_cast<P*>(data_ + share.start)[p * shape.block + threadIdx.x];
  }

  T* data_;
  long long stride_;
  Wide<T> values_[Share<shape>::count];
};

/// The same value for every element, from the device or the host.
template <class T>
class FusedScalar : public FusedSteps {
 public:
  __device__ explicit FusedScalar(const FusedOperand& given) {
    T stored;
    memcpy(&stored, given.number, sizeof(T));
    value_ = widen(given.data != nullptr ? *static_cast<const T*>(given.data) : stored);
  }

  __device__ const Wide<T>& at(int) const { return value_; }

 private:
  Wide<T> value_;
};

template <class T>
struct PlainSum {
  __device__ void add(T term, T, long long) { sum += term; }
  __device__ void merge(const PlainSum& other) { sum += other.sum; }
  __device__ T result() const { return sum; }

  T sum{};
};

/// Each element has a term of its own, which starts as 0.
template <FusedShape shape, class T, class Accumulator = PlainSum<Wide<T>>>
class FusedSum : public FusedSteps {
 public:
  static constexpr bool is_sum = true;

  __device__ explicit FusedSum(const FusedOperand& given) : result_(static_cast<T*>(given.data)) {}

  __device__ Wide<T>& at(int i) { return terms_[i]; }

  __device__ void load(const Share<shape>&) {
#pragma unroll
    for (Wide<T>& term : terms_) term = Wide<T>{};
  }
  __device__ void store(const Share<shape>&) {
#pragma unroll
    for (const Wide<T>& term : terms_) own_.add(term, term, 0);
  }
  __device__ void end_block(unsigned*& partials) {
    merge_block<shape.block>(own_);
    gridDim.x > 1 ? leave_partial(own_, partials) : deliver();
    partials += Words<Accumulator>::count * gridDim.x;
    __syncthreads();
  }
  __device__ void end_grid(const unsigned*& partials) {
    own_ = merge_partials<shape.block, Accumulator>(partials);
    deliver();
    partials += Words<Accumulator>::count * gridDim.x;
    __syncthreads();
  }

 private:
  __device__ void deliver() const {
    if (threadIdx.x == 0) narrow(*result_, own_.result());
  }

  T* result_;
  Accumulator own_;
  Wide<T> terms_[Share<shape>::count];
};

/// Calls `element(values...)` for each index. Every load of a tile comes before its first store, so one vector may be
/// given twice. The operands must be made after `follow_previous_kernel()`.
template <FusedShape shape, class Arguments, class Element, class... Operands>
__device__ __forceinline__ void run_fused(const Arguments& arguments, Element element, Operands... operands) {
  constexpr long long tile = Share<shape>::tile;
  for (long long start = blockIdx.x * tile; start < arguments.size; start += gridDim.x * tile) {
    const Share<shape> share{start, arguments.size, arguments.is_packed && start + tile <= arguments.size};
    (operands.load(share), ...);
#pragma unroll
    for (int i = 0; i < Share<shape>::count; ++i) {
      if (share.has(i)) element(operands.at(i)...);
    }
    (operands.store(share), ...);
  }
  if constexpr ((Operands::is_sum || ...)) {
    unsigned* left = arguments.scratch->partial;
    (operands.end_block(left), ...);
    if (gridDim.x == 1 || !arrives_last(arguments.scratch->arrivals)) return;
    const unsigned* gathered = arguments.scratch->partial;
    (operands.end_grid(gathered), ...);
  }
}

}  // namespace cudaxx::cublas::kernels
