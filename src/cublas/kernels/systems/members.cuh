#pragma once

// How a warp holds a few small matrices. The whole warp moves them between memory and tiles in shared memory, in the
// order of their addresses, so either layout is as fast. A team of neighbouring lanes then works on each.

#include "cublas/kernels/divisor.cuh"
#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/systems/arguments.hpp"

namespace cudaxx::cublas::kernels {

extern __shared__ uint4 warps_memory[];

/// The whole warp must call its functions.
struct Team {
  __device__ explicit Team(int size) : lanes(size), lane(threadIdx.x & (size - 1)), number(threadIdx.x / size) {}

  /// The number of its member in the batch, which may be past the end.
  __device__ Index member() const { return Index{blockIdx.x} * (warp_size / lanes) + number; }

  template <class V>
  __device__ V of_lane(V own, int source) const {
    return lanes == 1 ? own : from_lane(own, source, lanes);
  }
  /// Gives each lane the same.
  template <class V, class Merge>
  __device__ V merged(V own, Merge merge) const {
#pragma unroll
    for (int distance = warp_size / 2; distance > 0; distance /= 2) {
      if (distance < lanes) own = merge(own, __shfl_xor_sync(~0U, own, distance));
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
  const int number;
};

/// The team's member, or those of the whole warp, in shared memory.
template <class T>
class Tile {
 public:
  __device__ Tile(const Team& team, TileShape shape, T* memory)
      : shape_(shape), memory_(memory), own_(memory + team.number * shape.spacing) {}

  __device__ T& operator()(int row, int col) const { return own_[row + col * shape_.pitch]; }
  __device__ int pitch() const { return shape_.pitch; }
  __device__ T* end() const { return memory_ + shape_.elements(); }

  __device__ void clear() const {
    const int packs = shape_.elements() * sizeof(T) / sizeof(uint4);
#pragma unroll 1
    for (int i = threadIdx.x; i < packs; i += warp_size) reinterpret_cast<uint4*>(memory_)[i] = {};
    __syncwarp();
  }
  /// Clears it unless every team has a member of `a`, with that many rows.
  __device__ void clear_around(const Strided& a, int rows) const {
    if (a.rows < rows || (blockIdx.x + Index{1}) * shape_.members > a.members) clear();
  }
  /// `wait_for_members` ends it.
  __device__ void start_load(const Strided& a, Written part = Written::all) const { sweep(a, part, Load()); }
  __device__ void store(const Strided& a, Written part = Written::all) const {
    __syncwarp();
    sweep(a, part, Unload());
  }
  /// As those, but in a quarter of the instructions, for a batch that `is_plain` at that order.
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
    constexpr TileShape shape(Order, Lines, Order / rows_of_lane(sizeof(T), Order));
    constexpr unsigned count = shape.members * Order * Lines;
    const auto place_of = [&](unsigned i) {
      const unsigned at = i % Order;
      const unsigned line = i / Order % Lines;
      return i / (Order * Lines) * shape.spacing + (by_columns ? at + line * shape.pitch : line + at * shape.pitch);
    };
    T* const places = memory_ + place_of(threadIdx.x);
    T* const elements = static_cast<T*>(batch) + Index{blockIdx.x} * count + threadIdx.x;
#pragma unroll
    for (unsigned i = 0; i < count; i += warp_size) visit(places[place_of(i)], elements + i);
  }

  /// A lane's way across lines or members. It visits those of its steps, which are that many bytes long.
  struct Way {
    Range steps;
    int in_tile;
    Index in_memory;
  };

  /// An element, and its place in shared memory. Left to itself, the compiler makes each from scratch.
  struct Cursor {
    __device__ void step(const Way& way) {
      asm("add.u32 %0, %0, %1;" : "+r"(place) : "r"(way.in_tile));
      move_by_bytes(element, way.in_memory);
    }

    unsigned place;
    T* element;
  };

  template <class Visit>
  __device__ static void walk(Cursor start, const Way& outer, const Way& inner, Visit visit) {
    constexpr int batch = 8;
#pragma unroll 1
    for (int turn = 0; turn < outer.steps.end; ++turn, start.step(outer)) {
      Cursor cursor = start;
#pragma unroll 1
      for (Range rest = inner.steps; rest.end > 0 && outer.steps.has(turn);
           rest = {rest.first - batch, rest.end - batch}) {
#pragma unroll
        for (int i = 0; i < batch; ++i, cursor.step(inner)) {
          if (rest.has(i)) visit(shared_at<T>(cursor.place), cursor.element);
        }
      }
    }
  }

  /// The lanes stand along a line, then across lines, and then across members.
  template <class Visit>
  __device__ void sweep(const Strided& a, Written part, Visit visit) const {
    constexpr int size = sizeof(T);
    const auto bits_for = [](int count) { return 32 - __clz(count - 1); };
    const auto steps = [](int count, int first, int bits) { return (count - first + (1 << bits) - 1) >> bits; };
    const int width = a.width();
    const int pitch = a.pitch();
    const int width_bits = min(bits_for(width), 5);
    const int line_bits = min(bits_for(a.lines()), 5 - width_bits);
    const int member_bits = 5 - width_bits - line_bits;
    const int line = threadIdx.x >> width_bits & ((1 << line_bits) - 1);
    const int member = threadIdx.x >> (5 - member_bits);
    const int along = a.by_columns() ? 1 : shape_.pitch;
    const int across = a.by_columns() ? shape_.pitch : 1;
    const int before = blockIdx.x * shape_.members;
    const Way members{{0, steps(min(static_cast<int>(a.members) - before, shape_.members), member, member_bits)},
                      size * shape_.spacing << member_bits,
                      size * a.member_step << member_bits};
    const bool ends_at_diagonal = part != Written::all && (part == Written::lower) == a.by_columns();
#pragma unroll 1
    for (int at = threadIdx.x & ((1 << width_bits) - 1); at < width; at += warp_size) {
      const Way lines{{part == Written::all || ends_at_diagonal ? 0 : steps(at, line, line_bits),
                       steps(ends_at_diagonal ? at + 1 : a.lines(), line, line_bits)},
                      size * across << line_bits,
                      Index{size} * pitch << line_bits};
      const Cursor start{static_cast<unsigned>(
                             __cvta_generic_to_shared(memory_ + member * shape_.spacing + at * along + line * across)),
                         static_cast<T*>(a.data) + ((before + member) * a.member_step + (at + line * pitch))};
      // The inner way is the longer one.
      shape_.members > 4 ? walk(start, lines, members, visit) : walk(start, members, lines, visit);
    }
  }

  const TileShape shape_;
  T* const memory_;
  T* const own_;
};

/// The team's member of a tile whose shape the compiler does not know. With pointers, it would make each address in a
/// loop from scratch, and even find the memory's start afresh.
template <class T>
class TileMember {
 public:
  __device__ explicit TileMember(const Tile<T>& tile)
      : origin_(__shfl_sync(~0U, static_cast<unsigned>(__cvta_generic_to_shared(&tile(0, 0))), threadIdx.x)),
        line_bytes_(tile.pitch() * sizeof(T)) {}

  __device__ T& operator()(int row, int col) const {
    return shared_at<T>(origin_ + col * line_bytes_ + row * unsigned{sizeof(T)});
  }

 private:
  unsigned origin_;
  unsigned line_bytes_;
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
__device__ inline void wait_for_members(const SystemsLaunch& given) {
  wait_for_staged();
  ask_for_members(given, blockIdx.x + given.distance);
}

__device__ inline void report_bad_pivot(const SystemsLaunch& given) {
  *const_cast<const char* volatile*>(given.flag) = given.message;
}

/// The place, from 1, of the first zero on the diagonal; or 0.
template <class Matrix>
__device__ int first_zero(const Team& team, const Matrix& a, int order) {
  int first = order;
#pragma unroll 1
  for (int i = team.lane; i < order; i += team.lanes) first = is_zero(a(i, i)) ? min(first, i) : first;
  first = team.smallest(first);
  return first < order ? first + 1 : 0;
}

/// A team for systems of order `Order` at most. Each lane has some of the rows, dealt in turn, in its registers.
template <class T, int Order>
struct RowTeam : Team {
  static constexpr int rows = rows_of_lane(sizeof(T), Order);
  static constexpr int size = Order / rows;

  __device__ RowTeam() : Team(size) {}

  __device__ int row(int r) const { return r * size + lane; }
  /// Calls `visit(r, row)` for each of the lane's rows, where `r` counts those from 0.
  template <class Visit>
  __device__ void each_row(Visit visit) const {
#pragma unroll
    for (int r = 0; r < rows; ++r) visit(r, row(r));
  }
};

/// What an elimination has yet to reach of each of a lane's rows, or of its sides. Each step drops the first element
/// and moves the others up, so that one loop serves for many steps, though registers cannot be indexed.
template <class T, int Order>
struct Window {
  static constexpr int lines = RowTeam<T, Order>::rows;
  /// After that many steps, a narrower loop takes over.
  static constexpr int shrink = Order <= 8 ? Order / 2 : Order / 4;

  /// Starts as `element(r, i)`.
  template <class Element>
  __device__ explicit Window(Element element) {
#pragma unroll
    for (int n = 0; n < Order * lines; ++n) at[n / lines][n % lines] = element(n % lines, n / lines);
  }

  /// Runs `order` steps. Step k calls `begin(k)`, which may change the first elements. It then takes those, times
  /// `across(k, i)`, from each later element i. The last few i may be beyond the order.
  template <int Width = Order, class Begin, class Across>
  __device__ void eliminate(int order, Begin begin, Across across, int k = 0) {
#pragma unroll 1
    for (; order - k > Width - shrink; ++k) {
      begin(k);
      T factors[lines];
#pragma unroll
      for (int r = 0; r < lines; ++r) factors[r] = -at[0][r];
#pragma unroll
      for (int i = 1; i < Width; ++i) {
        const T term = across(k, i);
#pragma unroll
        for (int r = 0; r < lines; ++r) at[i - 1][r] = multiply_add(factors[r], term, at[i][r]);
      }
    }
    if constexpr (Width > shrink) eliminate<Width - shrink>(order, begin, across, k);
  }

  T at[Order][lines];
};

}  // namespace cudaxx::cublas::kernels
