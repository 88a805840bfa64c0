#pragma once

// How a warp holds a few small matrices. The whole warp moves them between memory and tiles in shared memory, in the
// order of their addresses, so either layout is as fast. A team of neighbouring lanes then works on each.

#include "cublas/kernels/divisor.cuh"
#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/systems/arguments.hpp"

#include <bit>
#include <type_traits>

namespace cudaxx::cublas::kernels {

extern __shared__ uint4 warps_memory[];

/// The whole warp must call its functions.
struct Team {
  /// For a size that is a power of two, and elements of that size.
  __device__ Team(int size, std::size_t element_size) : lanes(size), lane(threadIdx.x & (size - 1)) {
    const unsigned group = lanes_of_banks(element_size);
    const int bits = __ffs(size) - 1;
    number = threadIdx.x >> bits;
    if (alternates_members(element_size, size))
      number = ((threadIdx.x / (2 * group) * (2 * group)) >> bits) + (threadIdx.x % group >> bits) * 2 +
               threadIdx.x / group % 2;
  }

  /// Calls `visit(i)` for the lane's share of a range.
  template <class Visit>
  __device__ void share(int first, int end, Visit visit) const {
#pragma unroll 1
    for (int i = first + lane; i < end; i += lanes) visit(i);
  }

  template <class V>
  __device__ V of_lane(V own, int source) const {
    return lanes == 1 ? own : from_lane(own, source, lanes);
  }
  /// Gives each lane the same.
  template <class V, class Merge>
  __device__ V merged(V own, Merge merge) const {
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
      if (distance >= lanes) break;
      own = merge(own, __shfl_xor_sync(~0U, own, distance));
    }
    return own;
  }
  template <class V>
  __device__ V largest(V own) const {
#if __CUDA_ARCH__ >= 800
    if constexpr (std::same_as<V, int>) {
      if (lanes == warp_size) return __reduce_max_sync(~0U, own);
    }
#endif
    return merged(own, [](V one, V other) { return max(one, other); });
  }
  __device__ int smallest(int own) const {
#if __CUDA_ARCH__ >= 800
    if (lanes == warp_size) return __reduce_min_sync(~0U, own);
#endif
    return merged(own, [](int one, int other) { return min(one, other); });
  }

  const int lanes;
  const int lane;
  int number;  ///< That of its member in the warp.
};

/// The warp's members in shared memory.
template <class T>
class Tile {
 public:
  /// The batch fills one tile after another, and this has that `number`.
  __device__ Tile(const Team& team, TileShape shape, T* memory, unsigned number)
      : number_(number), shape_(shape), memory_(memory), own_(memory + team.number * shape.spacing) {}

  /// Of the team's first member.
  __device__ T& operator()(int row, int col) const { return own_[row + col * shape_.pitch]; }
  /// The start of the member that comes that many after it.
  __device__ T* later_member(int count) const { return own_ + count * shape_.spacing; }
  __device__ int pitch() const { return shape_.pitch; }
  __device__ T* end() const { return memory_ + shape_.elements(); }

  __device__ void clear() const {
    const int packs = shape_.elements() * sizeof(T) / sizeof(uint4);
#pragma unroll 1
    for (int i = threadIdx.x; i < packs; i += warp_size) reinterpret_cast<uint4*>(memory_)[i] = {};
    __syncwarp();
  }
  /// The number in the batch of its first member; and how many of its members exist.
  __device__ unsigned first_member() const { return number_ * shape_.members; }
  __device__ int count(const Systems& systems) const {
    return min(static_cast<unsigned>(systems.a.members) - first_member(), shape_.members);
  }
  /// Where one lane of a team stores the `info` of that member of the tile; and null for the others.
  __device__ int* info_of(const Systems& systems, const Team& team, int number) const {
    const bool stores = systems.info != nullptr && team.lane == 0 && number < count(systems);
    return stores ? systems.info + (first_member() + number) : nullptr;
  }
  /// `wait_for_members` ends it.
  template <class AnyTransfer>
  __device__ void start_load(const AnyTransfer& transfer, int members) const {
    sweep(transfer, members, Load());
  }
  __device__ void store(const Transfer& transfer, int members) const {
    __syncwarp();
    sweep(transfer, members, Unload());
  }
  /// A triangle fills only part of many sectors, and the cache must read those again if it has dropped them. So what is
  /// stored is dropped first.
  __device__ void store(const TriangleTransfer& transfer, int members) const {
    using Word = std::conditional_t<sizeof(T) == 4, float, std::conditional_t<sizeof(T) == 8, double, double2>>;
    __syncwarp();
    sweep(transfer, members,
          [](const T& place, T* element) { __stcs(reinterpret_cast<Word*>(element), std::bit_cast<Word>(place)); });
  }
  /// As those, but in far fewer instructions, for a batch that `is_plain` at that order.
  template <int Order>
  __device__ void start_plain_load(const Strided& a) const {
    stream<Order>(a, Load());
  }
  template <int Order>
  __device__ void store_plain(const Strided& a) const {
    __syncwarp();
    stream<Order>(a, Unload());
  }

 private:
  struct Load {
    __device__ void operator()(T& place, const T* element) const { stage(place, element); }
  };
  struct Unload {
    __device__ void operator()(const T& place, T* element) const { *element = place; }
  };

  template <int Order, class Visit>
  __device__ void stream(const Strided& a, Visit visit) const {
    if (a.cols == 1) return stream<Order, 1, true>(a.data, visit);
    a.by_columns() ? stream<Order, Order, true>(a.data, visit) : stream<Order, Order, false>(a.data, visit);
  }

  /// The warp's members are one run of memory. Each size is a power of two, so the steps within the tile are constants.
  template <int Order, int Lines, bool by_columns, class Visit>
  __device__ void stream(void* batch, Visit visit) const {
    constexpr TileShape shape(sizeof(T), Order, Lines, Order / rows_of_lane(sizeof(T), Order));
    constexpr unsigned count = shape.members * Order * Lines;
    const auto place_of = [&](unsigned i) {
      const unsigned at = i % Order;
      const unsigned line = i / Order % Lines;
      return i / (Order * Lines) * shape.spacing + (by_columns ? at + line * shape.pitch : line + at * shape.pitch);
    };
    T* const places = memory_ + place_of(threadIdx.x);
    T* const elements = static_cast<T*>(batch) + Index{number_} * count + threadIdx.x;
#pragma unroll
    for (unsigned i = 0; i < count; i += warp_size) visit(places[place_of(i)], elements + i);
  }

  /// An element, and its place in shared memory. Left to itself, the compiler makes each from scratch.
  struct Cursor {
    __device__ void take(const Step& step) {
      asm("add.u32 %0, %0, %1;" : "+r"(place) : "r"(step.in_tile));
      move_by_bytes(element, step.in_memory);
    }

    unsigned place;
    T* element;
  };

  /// At the first element of that member of the tile.
  __device__ Cursor start_of(void* data, unsigned member, const Step& step) const {
    return {static_cast<unsigned>(__cvta_generic_to_shared(memory_)) + member * step.in_tile,
            reinterpret_cast<T*>(static_cast<char*>(data) + (first_member() + member) * step.in_memory)};
  }

  template <class Visit>
  __device__ static void walk(const Transfer& transfer, Cursor start, Range outer, Range inner, Visit visit) {
    constexpr int batch = 4;
#pragma unroll 1
    for (; outer.first < outer.end; outer.first += transfer.outer.count, start.take(transfer.outer)) {
      Cursor cursor = start;
#pragma unroll 1
      for (int left = inner.end - inner.first; left > 0; left -= batch * transfer.inner.count) {
#pragma unroll
        for (int i = 0; i < batch; ++i, cursor.take(transfer.inner)) {
          if (left > i * transfer.inner.count) visit(shared_at<T>(cursor.place), cursor.element);
        }
      }
    }
  }

  template <class Visit>
  __device__ void sweep(const Transfer& transfer, int members, Visit visit) const {
    const auto [rest, first] = divide(threadIdx.x, transfer.lanes_along);
    const auto [member, line] = divide(rest, transfer.lanes_across);
    const Range of_members{static_cast<int>(member), member < transfer.members_at_once ? members : 0};
    const Range of_lines{static_cast<int>(line), transfer.lines};
    const bool swaps = transfer.has_members_inside;
    Cursor start = start_of(transfer.data, member, transfer.member);
    start.place += line * transfer.line.in_tile;
    move_by_bytes(start.element, line * transfer.line.in_memory);
#pragma unroll 1
    for (int at = first; at < transfer.width; at += warp_size) {
      walk(transfer, {start.place + at * transfer.along, start.element + at}, swaps ? of_lines : of_members,
           swaps ? of_members : of_lines, visit);
    }
  }

  template <class Visit>
  __device__ void sweep(const TriangleTransfer& transfer, int members, Visit visit) const {
    if (shape_.members == 1) return sweep_alone(transfer, visit);
    const auto [member, first] = divide(threadIdx.x, transfer.lanes);
    const Cursor start = start_of(transfer.corner, member, transfer.member);
    const unsigned elements = member < min(transfer.members.count, members) ? transfer.elements : 0;
#pragma unroll 1
    for (unsigned n = first; n < elements; n += warp_size) {
      const auto [pair, rest] = divide(n, transfer.pair);
      const int line = rest <= pair ? pair : transfer.pair.value - 2 - pair;
      const int at = rest <= pair ? rest : rest - pair - 1;
      const auto offset = [&](const TriangleTransfer::Steps& steps) { return line * steps.line + at * steps.along; };
      Cursor cursor{start.place + transfer.corner_in_tile + offset(transfer.in_tile),
                    start.element + offset(transfer.in_memory)};
      int own = member;
#pragma unroll 1
      do {
        visit(shared_at<T>(cursor.place), cursor.element);
        cursor.take(transfer.members);
      } while ((own += transfer.members.count) < members);
    }
  }

  /// With no other member to share the search for an element, a line at a time is quicker.
  template <class Visit>
  __device__ void sweep_alone(const TriangleTransfer& transfer, Visit visit) const {
    constexpr int batch = 8;
    const int at = threadIdx.x;
    const int order = transfer.pair.value - 1;
    const Step line{1, static_cast<unsigned>(transfer.in_tile.line), Index{transfer.in_memory.line} * Index{sizeof(T)}};
    Cursor cursor = start_of(transfer.corner, 0, transfer.member);
    cursor.place += transfer.corner_in_tile + at * transfer.in_tile.along;
    cursor.element += at * transfer.in_memory.along;
#pragma unroll 1
    for (unsigned lines = bits_below(order) & ~bits_below(at); lines != 0; lines >>= batch) {
#pragma unroll
      for (int i = 0; i < batch; ++i, cursor.take(line)) {
        if (lines & 1U << i) visit(shared_at<T>(cursor.place), cursor.element);
      }
    }
  }

  const unsigned number_;
  const TileShape shape_;
  T* const memory_;
  T* const own_;
};

/// Asks the cache for that block's members.
__device__ inline void ask_for_members(const SystemsLaunch& given, unsigned block) {
  const unsigned at = threadIdx.x * 128;  // A cache line for each lane covers all but the largest members.
#pragma unroll
  for (const Lookahead& ahead : given.ahead) {
    if (at < ahead.bytes && block < ahead.blocks) prefetch(ahead.first + Index{block} * ahead.bytes + at);
  }
}

/// Comes first. No block looks ahead for the earliest ones, so they ask while the previous kernel ends.
__device__ inline void begin_with_members(const SystemsLaunch& given) {
  if (blockIdx.x + 4 * given.distance >= gridDim.x) start_next_kernel();  // The others end before that matters.
  if (blockIdx.x < given.distance) ask_for_members(given, blockIdx.x);
  follow_previous_kernel();
}

/// Ends the loads of the tiles.
__device__ inline void wait_for_members(const SystemsLaunch& given, bool looks_ahead = true) {
  wait_for_staged();
  if (looks_ahead) ask_for_members(given, blockIdx.x + given.distance);
}

__device__ inline void report_bad_pivot(const SystemsLaunch& given) {
  *const_cast<const char* volatile*>(given.flag) = given.message;
}

/// The place, from 1, of the first zero on the diagonal; or 0.
template <class Matrix>
__device__ int first_zero(const Team& team, const Matrix& a, int order) {
  int first = order;
  team.share(0, order, [&](int i) { first = is_zero(a(i, i)) ? min(first, i) : first; });
  first = team.smallest(first);
  return first < order ? first + 1 : 0;
}

}  // namespace cudaxx::cublas::kernels
