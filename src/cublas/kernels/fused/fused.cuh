#pragma once

// One pass over any vectors and scalars that calls a function for each element, and adds up sums. Formulas and
// level 1 are made of it. NVRTC compiles this file too, so it includes no standard header.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/fused/arguments.hpp"
#include "cublas/kernels/merge.cuh"
#include "cublas/kernels/narrow.cuh"

namespace cudaxx::cublas::kernels {

/// This thread's part of a tile. A warp takes a run of the tile, so that no two store into one cache line, and its
/// lanes take the run's packs or elements in turn. A tile that is cut short counts as strided.
template <FusedShape shape, FusedLayout layout>
struct Share {
  static constexpr int width = layout == FusedLayout::packed ? shape.width : 1;
  static constexpr int packs = shape.count() / width;

  /// The place of its pack `i` among the tile's.
  __device__ static unsigned place(int i) {
    return threadIdx.x / warp_size * (warp_size * packs) + threadIdx.x % warp_size + i * warp_size;
  }
  /// The index in the vectors of its element `i`.
  __device__ long long index(int i) const { return start + place(i / width) * width + i % width; }
  __device__ bool has(int i) const { return layout != FusedLayout::strided || place(i) - skipped < size; }

  long long start;
  unsigned skipped;  ///< How many of the tile's places lie before the vectors.
  unsigned size;     ///< How many elements follow those.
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

  template <FusedLayout layout>
  __device__ void load(const Share<shape, layout>& share) {
#pragma unroll
    for (Wide<T>& value : values_) value = widen(T{});
    if constexpr (reads) {
      for_each(share, [&](int i, auto& place) {
        const auto loaded = place;
#pragma unroll
        for (const T& element : loaded.element) values_[i++] = widen(element);
      });
    }
  }

  template <FusedLayout layout>
  __device__ void store(const Share<shape, layout>& share) {
    if constexpr (writes) {
      for_each(share, [&]<class P>(int i, P& place) {
        P stored;
#pragma unroll
        for (T& element : stored.element) narrow(element, values_[i++]);
        place = stored;
      });
    }
  }

 private:
  /// Calls `visit(i, pack)` for each of the share's packs, which starts with its element `i`.
  template <FusedLayout layout, class Visit>
  __device__ void for_each(const Share<shape, layout>& share, Visit visit) const {
    using Own = Share<shape, layout>;
    constexpr bool is_strided = layout == FusedLayout::strided;
    auto* pack = reinterpret_cast<Pack<T, Own::width>*>(data_ + (is_strided ? 0 : share.start));
    move_by(pack, is_strided ? (share.start + Own::place(0)) * stride_ : Own::place(0));
#pragma unroll
    for (int i = 0; i < Own::packs; ++i) {
      if (share.has(i)) visit(i * Own::width, pack[is_strided ? 0 : i * warp_size]);
      if (is_strided) move_by(pack, warp_size * stride_);
    }
  }

  T* data_;
  long long stride_;
  Wide<T> values_[shape.count()];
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

/// An accumulator takes in a thread's terms of a tile with `add`, and another accumulator with `merge`.
template <class T>
struct PlainSum {
  using Term = T;

  template <int Count, class S>
  __device__ void add(const T (&terms)[Count], const S&) {
#pragma unroll
    for (const T& term : terms) sum = sum + term;
  }
  __device__ void merge(const PlainSum& other) { sum = sum + other.sum; }
  __device__ T result() const { return sum; }

  T sum{};
};

/// Each element has a term of its own, which starts as 0.
template <FusedShape shape, class T, class Accumulator = PlainSum<Wide<T>>>
class FusedSum : public FusedSteps {
 public:
  using Term = typename Accumulator::Term;
  static constexpr bool is_sum = true;

  __device__ explicit FusedSum(const FusedOperand& given) : result_(given.data), ticket_(given.ticket) {}

  __device__ Term& at(int i) { return terms_[i]; }

  template <class S>
  __device__ void load(const S&) {
#pragma unroll
    for (Term& term : terms_) term = Term{};
  }
  template <class S>
  __device__ void store(const S& share) {
    own_.add(terms_, share);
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
    if (threadIdx.x != 0) return;
    T value;
    narrow(value, own_.result());
    if (ticket_ == 0) {
      *static_cast<T*>(result_) = value;
      return;
    }
    volatile unsigned long long* const mailbox = static_cast<Mailbox*>(result_)->words;
    const Words<T> parts(value);
#pragma unroll
    for (int i = 0; i < parts.count; ++i) mailbox[i] = static_cast<unsigned long long>(ticket_) << 32U | parts.word[i];
  }

  void* result_;
  unsigned ticket_;
  Accumulator own_;
  Term terms_[shape.count()];
};

/// Calls `element(values...)` for each index. Every load of a tile comes before its first store, so one vector may be
/// given twice. The operands must be made after `follow_previous_kernel()`.
template <FusedShape shape, class Arguments, class Element, class... Operands>
__device__ __forceinline__ void run_fused(const Arguments& arguments, Element element, Operands... operands) {
  using enum FusedLayout;
  constexpr long long tile = shape.tile();
  for (long long start = blockIdx.x * tile - arguments.lead; start < arguments.size; start += gridDim.x * tile) {
    const unsigned skipped = start < 0 ? arguments.lead : 0;
    const Share<shape, strided> own{start, skipped, static_cast<unsigned>(min(arguments.size - start, tile)) - skipped};
    const FusedLayout layout = own.size < tile ? strided : arguments.layout;
    const auto with_share = [&](auto step) {
      if (layout == packed) return step(Share<shape, packed>{start});
      if (layout == contiguous) return step(Share<shape, contiguous>{start});
      step(own);
    };
    with_share([&](const auto& share) { (operands.load(share), ...); });
    const auto compute = [&](const auto& share) {
#pragma unroll
      for (int i = 0; i < shape.count(); ++i) {
        if (share.has(i)) element(operands.at(i)...);
      }
    };
    own.size < tile ? compute(own) : compute(Share<shape, packed>{start});
    with_share([&](const auto& share) { (operands.store(share), ...); });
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
