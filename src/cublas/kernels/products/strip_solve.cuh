#pragma once

// Solves with a large triangle, a column at a time. A block subtracts from its strip each earlier strip's unknowns as
// they come, and then solves its diagonal tile.

#include "cublas/kernels/products/last_tiles.cuh"
#include "cublas/kernels/products/post.cuh"

namespace cudaxx::cublas::kernels {

/// Sums each of the lanes' values over the warp. The lanes get those sums in order, and neighbours the same one. It is
/// quicker for values that are `crossed`, so that value i belongs to the sum numbered `own ^ i`.
template <bool crossed, int Distance = warp_size / 2, class T, int Count>
__device__ T sums_over_warp(const T (&values)[Count], int lane) {
  const bool keeps_later = !crossed && (lane & Distance) != 0;
  T halved[(Count + 1) / 2];
#pragma unroll
  for (int i = 0; i < (Count + 1) / 2; ++i) {
    const T early = values[i];
    const T later = values[i + Count / 2];
    halved[i] = (keeps_later ? later : early) + from_lane(keeps_later ? early : later, lane ^ Distance, warp_size);
  }
  if constexpr (Distance > 1) {
    return sums_over_warp<crossed, Distance / 2>(halved, lane);
  } else {
    return halved[0];
  }
}

/// A block's strip of one column.
template <class T>
class StripSolver {
 public:
  /// The blocks of a cluster take neighbouring strips of one column.
  __device__ explicit StripSolver(const StripSolve& given)
      : given_(given), triangle_(given.product), thread_(__shfl_sync(~0U, threadIdx.x, threadIdx.x)) {
    if (thread_ < neighbours * side) Letter<T>::empty(&near_boxes()[thread_]);
    const auto [cluster, col] = divide(take_ticket(given.tickets), given.cols);
    number_ = cluster * Cluster::size() + Cluster::rank();
    col_ = col;
  }

  __device__ void run() {
    if (!exists(number_)) return;
    const int first = max(number_ - reach(), 0);
#pragma unroll
    for (int r = 0; r < rows_of_lane; ++r) {
      const int row = row_in_turn(lane() + r * warp_size);
      rests_[r] = row < triangle_.order() ? *address<T>(given_.product.x, row, col_) : T{};
    }
    LastTiles<T>& last = memory().last;
    const bool may_invert = number_ >= first_inverted_strip && given_.most_condition > 0;
    may_invert ? last.fetch_both(triangle_, number_) : last.fetch(triangle_, number_);
    // The memory has nothing else to do while the tiles are inverted.
#pragma unroll 1
    for (int tile = first + warp() / slices; tile < min(first + 2 * crews, number_); tile += crews) ask_for(tile);
    bool is_inverted = may_invert && last.invert(given_.most_condition);
#pragma unroll
    for (T& rest : rests_) rest = triangle_.as_rest(rest);
    const Factors factors = is_inverted ? hold(last) : Factors{};
    // Each team of a substitution, or each of the lanes that get the same sum, serves one distance.
    const int distance = is_inverted ? lane() % (warp_size / rows) : lane() / substitution_lanes;
    T* outboxes = found_now(boxes_to(distance));
    const T* const inbox = found_now(boxes_from(number_ - 1) + lane());
    // If the inverse overflows, a second pass takes the tiles as they are stored.
#pragma unroll 1
    for (Range tiles{first, number_ - is_inverted};; tiles = {number_ - 1, number_}, is_inverted = false) {
      triangle_.is_transposed ? subtract<true>(tiles) : subtract<false>(tiles);
      if (!is_inverted) return substitute(outboxes);
      if (multiply_by_inverse(factors, inbox, outboxes)) return;
      outboxes = boxes_to(lane() / substitution_lanes);
      last.fetch(triangle_, number_);
    }
  }

 private:
  static constexpr int side = TiledTriangle<T>::side;
  static constexpr int warps = product_block / warp_size;
  static constexpr int rows_of_lane = side / warp_size;
  /// A warp takes that part of a tile's stored columns, and some crews of warps take the tiles in turn.
  static constexpr int slices = 4;
  static constexpr int slice = side / slices;
  static constexpr int crews = warps / slices;

  struct Memory {
    T sums[warps][side];
    LastTiles<T> last;
  };
  static_assert(sizeof(Memory) <= strip_solve_bytes(sizeof(T), true));

  __device__ static Memory& memory() { return *reinterpret_cast<Memory*>(solves_memory); }
  __device__ int lane() const { return thread_ % warp_size; }
  __device__ int warp() const { return thread_ / warp_size; }
  __device__ int row_in_turn(int turn) const { return triangle_.corner(number_) + triangle_.in_turn(turn); }
  __device__ bool exists(int strip) const { return strip * side < triangle_.order(); }
  /// How many earlier strips have a part in each.
  __device__ int reach() const { return (max(given_.product.a.lower, given_.product.a.upper) + side - 1) / side; }

  // A strip posts its unknowns in the order of their rows. The next blocks of its cluster get them in their shared
  // memory too, which is quicker.
  static constexpr int neighbours = 3;
  __device__ T* far_boxes(int strip) const {
    return static_cast<T*>(given_.post) + (Index{strip} * given_.cols + col_) * side;
  }
  __device__ static T* near_boxes() {
    __shared__ T boxes[neighbours * side];
    return boxes;
  }
  __device__ bool is_near(int strip) const { return number_ - strip <= min(neighbours, Cluster::rank()); }
  __device__ const T* boxes_from(int strip) const {
    return is_near(strip) ? near_boxes() + (number_ - strip - 1) * side : far_boxes(strip);
  }
  /// For the neighbour at that distance, or with 0 for all others. Null if nobody would look there.
  __device__ T* boxes_to(int distance) const {
    if (distance == 0) return exists(number_ + 1) ? far_boxes(number_) : nullptr;
    const int rank = Cluster::rank() + distance;
    if (distance > min(neighbours, reach()) || rank >= Cluster::size() || !exists(number_ + distance)) return nullptr;
    return Cluster::in_block(rank, near_boxes() + (distance - 1) * side);
  }

  // Where the warp's slice of a tile is stored.
  __device__ int top_of(int tile) const { return triangle_.corner(triangle_.is_transposed ? tile : number_); }
  __device__ int left_of(int tile) const {
    return triangle_.corner(triangle_.is_transposed ? number_ : tile) + warp() % slices * slice;
  }

  struct Slice {
    RowWalk<T> walk;
    bool is_whole;
  };
  __device__ Slice slice_of(int tile) const {
    const Banded& a = given_.product.a;
    const int top = top_of(tile);
    const int left = left_of(tile);
    return {{a, top + lane(), left},
            stored_cols(a, top).has(left + slice - 1) && stored_cols(a, top + side - 1).has(left)};
  }

  /// Asks the cache for the warp's slice. A wait for unknowns queues behind the loads before it, so those must be
  /// quick.
  __device__ void ask_for(int tile) const {
    constexpr int of_line = 128 / sizeof(T);
    const int col = left_of(tile) + lane() % slice;
    const Range stored = stored_rows(given_.product.a, col);
#pragma unroll
    for (int n = 0; n < side / of_line; n += warp_size / slice) {
      const int row = top_of(tile) + (n + lane() / slice) * of_line;
      if (stored.has(row) && col_ == 0) prefetch(address<T>(given_.product.a, row, col));
    }
  }

  /// Takes the terms of some tiles from the rests. The warps need no barrier until the end.
  template <bool is_transposed>
  __device__ void subtract(Range tiles) {
    const Banded& a = given_.product.a;
    T sums[is_transposed ? slice : rows_of_lane]{};
    // What a turn can find out ahead, it does while it waits for its loads.
    int tile = tiles.first + warp() / slices;
    Slice next = slice_of(tile);
#pragma unroll 1
    for (; tile < tiles.end; tile += crews) {
      T elements[slice][rows_of_lane];
      const auto load = [&](auto is_stored) {
#pragma unroll
        for (int c = 0; c < slice; ++c) {
          const T* const source = next.walk.next();
#pragma unroll
          for (int r = 0; r < rows_of_lane; ++r) elements[c][r] = is_stored(r, c) ? source[r * warp_size] : T{};
        }
      };
      if (next.is_whole) {
        load([](int, int) { return true; });
      } else {
        unsigned stored[rows_of_lane];  // A bit for each column.
#pragma unroll
        for (int r = 0; r < rows_of_lane; ++r) {
          const auto [first, end] = stored_cols(a, top_of(tile) + lane() + r * warp_size);
          stored[r] = bits_below(end - left_of(tile)) & ~bits_below(first - left_of(tile));
        }
        load([&](int r, int c) { return stored[r] & 1U << c; });
      }
      Letter<T> letters[is_transposed ? rows_of_lane : 1];
      const T* const box = boxes_from(tile) + (is_transposed ? lane() : warp() % slices * slice + lane() % slice);
      collect(box, letters, is_near(tile));
      next = slice_of(tile + crews);
      if (tile + crews < tiles.end) ask_for(tile + crews);
      for (; !have_come(letters); collect(box, letters, is_near(tile))) {
        if (number_ - tile > 8) wait_at_leisure(far_boxes(tile));
      }
#pragma unroll
      for (int c = 0; c < slice; ++c) {
        const T of_column = is_transposed ? T{} : from_lane(letters[0].unknown(), c, warp_size);
#pragma unroll
        for (int r = 0; r < rows_of_lane; ++r) {
          T& sum = sums[is_transposed ? c : r];
          sum = multiply_add(elements[c][r], is_transposed ? letters[r].unknown() : of_column, sum);
        }
      }
    }

    auto& shared = memory().sums;
    if constexpr (is_transposed) {
      const T sum = sums_over_warp<false>(sums, lane());
      if (lane() % (warp_size / slice) == 0)
        shared[warp() / slices][warp() % slices * slice + lane() * slice / warp_size] = sum;
    } else {
#pragma unroll
      for (int r = 0; r < rows_of_lane; ++r) shared[warp()][lane() + r * warp_size] = sums[r];
    }
    wait_for_staged();
#pragma unroll
    for (int n = 0; n < (is_transposed ? crews : warps) * rows_of_lane; ++n) {
      T& rest = rests_[n % rows_of_lane];
      rest = rest + -shared[n / rows_of_lane][triangle_.in_turn(lane() + n % rows_of_lane * warp_size)];
    }
  }

  /// The warp's rows of the inverted tiles, crossed for `sums_over_warp`. To load them would hold up the next strip.
  static constexpr int rows = side / warps;
  struct Factors {
    T of_rests[rows_of_lane][rows];
    T of_earlier[rows_of_lane][rows];
  };
  __device__ int own_row() const { return warp() * rows + lane() * rows / warp_size; }
  __device__ Factors hold(const LastTiles<T>& last) const {
    Factors factors;
#pragma unroll
    for (int n = 0; n < rows * rows_of_lane; ++n) {
      const int col = lane() + n / rows * warp_size;
      factors.of_rests[n / rows][n % rows] = last.tile[col][own_row() ^ n % rows];
      factors.of_earlier[n / rows][n % rows] = last.before[triangle_.in_turn(col)][own_row() ^ n % rows];
    }
    return factors;
  }

  /// Tells whether all unknowns are finite, and so final.
  __device__ bool multiply_by_inverse(const Factors& factors, const T* inbox, T* outboxes) const {
    T sums[rows]{};
    const auto add = [&](const T(&column)[rows], T term) {
#pragma unroll
      for (int i = 0; i < rows; ++i) sums[i] = multiply_add(column[i], term, sums[i]);
    };
#pragma unroll
    for (int r = 0; r < rows_of_lane; ++r) add(factors.of_rests[r], rests_[r]);
    // Only one more product stands between the unknowns of the strip before and its own.
    Letter<T> earlier[rows_of_lane];
    do collect(inbox, earlier, is_near(number_ - 1));
    while (!have_come(earlier));
#pragma unroll
    for (int r = 0; r < rows_of_lane; ++r) add(factors.of_earlier[r], earlier[r].unknown());
    const T unknown = sums_over_warp<true>(sums, lane());
    if (!__syncthreads_and(isfinite(magnitude(unknown)))) return false;
    if (outboxes != nullptr) Letter<T>::send(outboxes + triangle_.in_turn(own_row()), unknown, Cluster::size() > 1);
    if (lane() % (warp_size / rows) == 0) store(unknown, own_row());
    return true;
  }

  __device__ void substitute(T* outboxes) const {
    if (warp() > 0) return;
    Substitution<T, side, 1> own;
#pragma unroll
    for (int round = 0; round < own.rounds; ++round) {
      const int row = round * substitution_lanes;
      own.values[round][0] = from_lane(rests_[row / warp_size], row + own.lane(), warp_size);
    }
    memory().last.solve(own);
    if (outboxes != nullptr)
      own.each([&](T unknown, int turn, int) {
        Letter<T>::send(outboxes + triangle_.in_turn(turn), unknown, Cluster::size() > 1);
      });
    if (own.team() == 0) own.each([&](T unknown, int turn, int) { store(unknown, turn); });
  }

  __device__ void store(T unknown, int turn) const {
    if (const int row = row_in_turn(turn); row < triangle_.order())
      *address<T>(given_.product.x, row, col_) = triangle_.as_result(unknown);
  }

  const StripSolve& given_;
  const TiledTriangle<T> triangle_;
  const unsigned thread_;  ///< From a shuffle, since the compiler would read a slow special register for each use.
  int number_;
  int col_;
  T rests_[rows_of_lane];  ///< Each warp has them all, in the order of their unknowns.
};

template <class T>
__device__ void strip_solve(const StripSolve& given) {
  StripSolver<T>(given).run();
  if (Cluster::size() > 1) Cluster::synchronize();  // No block ends while another may send to it.
}

}  // namespace cudaxx::cublas::kernels
