#pragma once

// Sums, and largest and smallest values, of each line, each place or all. The order of the merges depends on the tiling
// and the grid alone. NVRTC compiles this file, so it includes no standard header.

#include "formula/tiles/operands.cuh"

namespace cudaxx::tiles {

// An accumulator starts with no terms, and merges another in.

template <class T>
struct Total {
  static constexpr bool has_place = false;

  __device__ void merge(const Total& other) { value = value + other.value; }

  T value{};
};

/// The least value of a type, or its greatest.
template <class T>
__device__ T end_of_range(bool is_least) {
  if constexpr (T(0.5) != 0 && sizeof(T) > 1) {
    return __int_as_float(is_least ? 0xff800000 : 0x7f800000);
  } else {
    constexpr bool is_signed = T(-1) < 0;
    const auto greatest = static_cast<T>(~0ULL >> (64 - 8 * sizeof(T) + is_signed));
    return !is_least ? greatest : is_signed ? static_cast<T>(-greatest - 1) : T{};
  }
}

/// It passes over NaN.
template <class T, bool is_largest>
struct Extreme {
  static constexpr bool has_place = false;

  __device__ void merge(const Extreme& other) {
    value = is_largest ? max(value, other.value) : min(value, other.value);
  }

  T value = end_of_range<T>(is_largest);
};

/// Of equal values, it keeps the first.
template <class T, bool is_largest>
struct PlacedExtreme {
  static constexpr bool has_place = true;
  static constexpr long long nowhere = ~0ULL >> 1;

  __device__ void merge(const PlacedExtreme& other) {
    const bool wins = is_largest ? other.value > value : other.value < value;
    if (wins || (other.value == value && other.place < place)) *this = other;
  }

  T value = end_of_range<T>(is_largest);
  long long place = nowhere;
};

/// Some accumulators that threads exchange together.
template <class Accumulator, int Count>
struct Several {
  __device__ void merge(const Several& other) {
#pragma unroll
    for (int i = 0; i < Count; ++i) each[i].merge(other.each[i]);
  }

  Accumulator each[Count];
};

template <int Block>
__device__ Words<uint4>* exchange_memory() {
  __shared__ Words<uint4> memory[Block];
  return memory;
}

enum class GivenTo : bool { first, each };

/// Merges over `Count` threads whose numbers are `Step` apart. The whole block must call it. It is a barrier for them,
/// so a result may then replace an input that they have read.
template <int Block, int Step, int Count, class Accumulator>
__device__ void merge_threads(Accumulator& own, GivenTo given_to) {
#pragma unroll
  for (int distance = Step; distance < Step * Count && distance < warp_size; distance *= 2) {
    Words<Accumulator> other(own);
#pragma unroll
    for (unsigned& word : other.word) word = __shfl_xor_sync(~0U, word, distance);
    own.merge(other.value());
  }
  constexpr int step = Step > warp_size ? Step : warp_size;
  if constexpr (Step * Count > step) {
    auto* const memory = reinterpret_cast<Words<Accumulator>*>(exchange_memory<Block>());
    memory[threadIdx.x] = Words<Accumulator>(own);
    __syncthreads();
    const unsigned first = threadIdx.x & ~(Step * Count - step);
    if (given_to == GivenTo::each || first == threadIdx.x) {
      own = memory[first].value();
#pragma unroll
      for (int other = step; other < Step * Count; other += step) own.merge(memory[first + other].value());
    }
    __syncthreads();
  } else {
    __syncwarp();
  }
}

/// Merges each element's term into a result for its line, its place or all. Where several blocks share a result, each
/// leaves a partial one, and the last merges those. Its places, if it has any, go to the next operand.
template <Tiling t, class T, class Accumulator, Per per>
class Reduction : public Steps {
 public:
  using Term = decltype(Accumulator::value);
  static constexpr Per merges = per;

  __device__ explicit Reduction(const TiledOperand* given) : given_(given) {}

  __device__ Term& at(const Spot<t>&, int, int, bool) { return term_ = Accumulator().value; }
  __device__ Accumulator& own(int y, int x) { return own_[per == Per::line ? y : per == Per::place ? x : 0]; }

  __device__ void start_tile(const Spot<t>&) {
#pragma unroll
    for (int y = 0; y < t.lines && per == Per::line; ++y) own_[y] = {};
  }
  __device__ void end_element(const Spot<t>& spot, int y, int x) {
    Accumulator one{term_};
    if constexpr (Accumulator::has_place)
      one.place = per == Per::line ? spot.place(x) : per == Per::place ? spot.line(y) : spot.index(y, x);
    own(y, x).merge(one);
  }
  __device__ void end_tile(const Spot<t>& spot) {
#pragma unroll
    for (int y = 0; y < t.lines && per == Per::line; ++y) {
      merge_sharers(own_[y]);
      if (spot.along() != 0 || !spot.has_line(y)) continue;
      spot.strips == 1 ? deliver(own_[y], spot.line(y)) : leave(own_[y], spot.line(y) * spot.strips + spot.strip);
    }
  }
  __device__ void end_block(const Spot<t>& spot) {
    if constexpr (per == Per::place) {
      for_each_place(spot, [&](const Accumulator& merged, long long place) {
        spot.bands == 1 ? deliver(merged, place) : leave(merged, spot.band * spot.width + place);
      });
    } else if constexpr (per == Per::all) {
      merge_sharers(own_[0]);
      if (threadIdx.x == 0) gridDim.x == 1 ? deliver(own_[0], 0) : leave(own_[0], blockIdx.x);
    }
  }

  __device__ void end_grid(Spot<t> spot, Per finished) {
    if (finished != per) return;
    if constexpr (per == Per::place) {
#pragma unroll
      for (Accumulator& each : own_) each = {};
#pragma unroll 4
      for (unsigned band = spot.across(); band < spot.bands; band += t.threads_across) {
#pragma unroll
        for (int x = 0; x < count; ++x) {
          if (spot.has_place(x)) own_[x].merge(partial(band * spot.width + spot.place(x)));
        }
      }
      for_each_place(spot, [&](const Accumulator& merged, long long place) { deliver(merged, place); });
    } else if constexpr (per == Per::line) {
      for (long long top = spot.band * t.height(); top < spot.lines; top += spot.bands * t.height()) {
#pragma unroll
        for (int y = 0; y < t.lines; ++y) {
          const long long line = top + spot.across() + y * t.threads_across;
          const Accumulator merged =
              gathered(line * spot.strips, spot.along(), line < spot.lines ? spot.strips : 0, t.threads_along);
          if (spot.along() == 0 && line < spot.lines) deliver(merged, line);
        }
      }
    } else {
      const Accumulator merged = gathered(0, threadIdx.x, gridDim.x, t.block());
      if (threadIdx.x == 0) deliver(merged, 0);
    }
  }

  /// Among the block's threads that share the result.
  __device__ static void merge_sharers(auto& own, GivenTo given_to = GivenTo::first) {
    constexpr int sharers = per == Per::line ? t.threads_along : per == Per::place ? t.threads_across : t.block();
    constexpr bool are_neighbours = per == Per::all || (per == Per::place) == t.threads_go_across;
    merge_threads<t.block(), are_neighbours ? 1 : t.block() / sharers, sharers>(own, given_to);
  }

 private:
  static constexpr int count = per == Per::line ? t.lines : per == Per::place ? t.places() : 1;

  template <class Use>
  __device__ void for_each_place(const Spot<t>& spot, Use use) {
    constexpr int together = count % 4 == 0 && sizeof(Accumulator) == 4 ? 4 : 1;
#pragma unroll
    for (int first = 0; first < count; first += together) {
      Several<Accumulator, together> some;
#pragma unroll
      for (int i = 0; i < together; ++i) some.each[i] = own_[first + i];
      merge_sharers(some);
#pragma unroll
      for (int x = first; x < first + together; ++x) {
        if (spot.across() == 0 && spot.has_place(x)) use(some.each[x - first], spot.place(x));
      }
    }
  }

  __device__ Words<Accumulator>* partials() const {
    return static_cast<Words<Accumulator>*>(const_cast<void*>(given_->extra));
  }
  __device__ void leave(const Accumulator& result, long long at) const { partials()[at] = Words<Accumulator>(result); }
  __device__ Accumulator partial(long long at) const {
    Words<Accumulator> words;
#pragma unroll
    for (int i = 0; i < words.count; ++i) words.word[i] = __ldcg(&partials()[at].word[i]);
    return words.value();
  }
  /// The merge of `size` partial results from `start` on, of which this thread takes `first` and every `step`th.
  __device__ Accumulator gathered(long long start, unsigned first, unsigned size, unsigned step) const {
    Accumulator merged;
#pragma unroll 8
    for (unsigned i = first; i < size; i += step) merged.merge(partial(start + i));
    merge_sharers(merged);
    return merged;
  }

  __device__ void deliver(const Accumulator& result, long long at) const {
    const auto offset = [&](const TiledOperand& to) { return at * (per == Per::line ? to.line_step : to.place_step); };
    narrow(static_cast<T*>(given_->data)[offset(given_[0])], result.value);
    if constexpr (Accumulator::has_place)
      static_cast<long long*>(given_[1].data)[offset(given_[1])] = result.place == result.nowhere ? 0 : result.place;
  }

  const TiledOperand* given_;
  Term term_;
  Accumulator own_[count];
};

}  // namespace cudaxx::tiles
