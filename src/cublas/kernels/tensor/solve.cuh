#pragma once

// Solves with a large triangle and many columns. It goes as `strip_solve` does, but a block takes a group of columns,
// and a launch before it inverts the diagonal tiles.

#include "cublas/kernels/products/last_tiles.cuh"
#include "cublas/kernels/products/post.cuh"
#include "cublas/kernels/tensor/fragments.cuh"

namespace cudaxx::cublas::kernels {

/// Which of a tile's terms the first lane multiplies in that step. Each next lane of four is `lanes_apart` further on.
template <class T>
constexpr int lanes_apart = stage_terms(sizeof(T)) / 4;
template <class T>
__device__ constexpr int term_in(int step) {
  return step / lanes_apart<T> * stage_terms(sizeof(T)) + step % lanes_apart<T>;
}

/// Block x takes strip x. It leaves both tiles in the order in which the lanes of `tensor_solve` multiply them.
template <class T>
__device__ void invert_tiles(const TensorSolve& given) {
  constexpr int side = TiledTriangle<T>::side;
  const TiledTriangle<T> triangle(given.product);
  LastTiles<T>& last = *reinterpret_cast<LastTiles<T>*>(tensor_memory);
  last.fetch_both(triangle, blockIdx.x);
  const bool is_inverted = last.invert(given.most_condition);
  if (threadIdx.x == 0) given.are_inverted[blockIdx.x] = is_inverted;
  T* const to = static_cast<T*>(given.inverses) + Index{blockIdx.x} * 2 * side * side;
#pragma unroll 4
  for (unsigned n = threadIdx.x / warp_size; n < side * side / warp_size && is_inverted;
       n += product_block / warp_size) {
    const int row = triangle.in_turn(n / (side / 2) * fragment_rows + Fragment<T>::row_of(n % 2 * 2));
    const int col = triangle.in_turn(term_in<T>(n % (side / 2) / 2) + own_lane() % 4 * lanes_apart<T>);
    to[n * warp_size + own_lane()] = last.tile[col][row];
    to[n * warp_size + own_lane() + side * side] = last.before[col][row];
  }
}

/// A block takes `Width` columns, and a warp one row of fragments.
template <class T, int Width>
class TensorSolver {
 public:
  __device__ TensorSolver(const TensorSolve& given, Division ticket)
      : given_(given),
        triangle_(given.product),
        number_(ticket.quotient),
        group_(ticket.remainder),
        top_(triangle_.corner(number_)) {}

  __device__ void run() {
    each_side([&](Sum& sum, const T* side, bool exists) {
      sum = factor_of(exists ? -triangle_.as_rest(*side) : T{}, false);
    });
    bool is_inverted = given_.are_inverted[number_];
    // If the inverse overflows, a second pass takes the tiles as they are stored.
#pragma unroll 1
    for (Range tiles{0, max(number_ - is_inverted, 0)};; tiles = {tiles.end, number_}, is_inverted = false) {
      subtract(tiles, is_inverted);
      if (!is_inverted) return substitute(tiles.end);
      if (multiply_by_inverse(tiles.end)) return;
      each([&](Sum& sum, int row, int col) { sum = factor_of(-unknown_at(tiles.end, row, col), false); });
      __syncthreads();
    }
  }

 private:
  using One = Fragment<T>;
  using Sum = typename One::Sum;
  static constexpr int side = TiledTriangle<T>::side;
  static constexpr int pitch = (side + 1) * sizeof(T);
  static constexpr int threads = solve_threads(sizeof(T), Width);
  static constexpr int warps_down = side / fragment_rows;
  static constexpr int across = Width / fragment_cols / (threads / warp_size / warps_down);
  /// Of a tile of unknowns, for each thread.
  static constexpr int letters = side * Width / threads;
  static_assert(sizeof(DiagonalTile<T>) <= diagonal_tile_bytes(sizeof(T)));

  __device__ int left() const { return group_ * Width; }

  // Shared memory has two tiles of the triangle, and two of unknowns, for even and odd turns.
  __device__ static int place_of_tile(int turn) { return shared_start() + (turn & 1) * diagonal_tile_bytes(sizeof(T)); }
  __device__ static int place_of_unknowns(int turn) {
    return shared_start() + 2 * diagonal_tile_bytes(sizeof(T)) + (turn & 1) * Width * pitch;
  }
  __device__ static T& unknown_at(int turn, int row, int col) {
    return shared_at<T>(place_of_unknowns(turn) + col * pitch + row * sizeof(T));
  }
  __device__ static DiagonalTile<T>& diagonal(int turn) { return shared_at<DiagonalTile<T>>(place_of_tile(turn)); }
  /// Where the group's unknowns of that strip are posted, by columns.
  __device__ T* boxes(int strip) const {
    return static_cast<T*>(given_.post) + (Index{strip} * given_.groups.value + group_) * Width * side;
  }

  // Of the warp's fragments.
  __device__ static int own_top() { return threadIdx.x / warp_size % warps_down * fragment_rows; }
  __device__ static int own_left() { return threadIdx.x / warp_size / warps_down * across * fragment_cols; }
  /// Calls `visit(sum, row, col)` for each of the lane's.
  template <class Visit>
  __device__ void each(Visit visit) {
#pragma unroll
    for (int n = 0; n < 4 * across; ++n)
      visit(fragments_[n / 4].sums[n % 4], own_top() + One::row_of(n % 4),
            own_left() + n / 4 * fragment_cols + One::col_of(n % 4));
  }

  /// The same as `visit(sum, side, exists)`.
  template <class Visit>
  __device__ void each_side(Visit visit) {
    const Strided& x = given_.product.x;
    const int rows_left = triangle_.order() - (top_ + own_top() + One::row_of(0));
    const int cols_left = x.cols - (left() + own_left() + One::col_of(0));
    T* place = address<T>(x, triangle_.order() - rows_left, x.cols - cols_left);
#pragma unroll
    for (int n = 0; n < 2 * across; move_by(place, (n++ % 2 == 0 ? 1 : fragment_cols - 1) * x.col_step)) {
      const bool has_col = n / 2 * fragment_cols + n % 2 < cols_left;
      visit(fragments_[n / 2].sums[n % 2], place, has_col && rows_left > 0);
      visit(fragments_[n / 2].sums[n % 2 + 2], place + 8 * x.row_step, has_col && rows_left > 8);
    }
  }

  /// Asks the cache for a tile. A wait for unknowns queues behind the loads before it, so those must be quick.
  __device__ void ask_for_tile(int tile) const {
    const int corner = triangle_.corner(tile);
    const int line = threadIdx.x % side;
#pragma unroll 1
    for (int along = threadIdx.x / side * (128 / sizeof(T)); along < side;
         along += threads / side * (128 / sizeof(T))) {
      const int row = top_ + (given_.a.by_columns ? along : line);
      const int col = corner + (given_.a.by_columns ? line : along);
      if (max(row, col) < triangle_.order()) prefetch(element_at<T>(given_.a, row, col));
    }
  }

  __device__ void fetch_tile(int tile) const {
    constexpr int down = side / cell_rows;
    constexpr int width = slab_terms(sizeof(T));
    const FedMatrix& a = given_.a;
#pragma unroll 1
    for (unsigned n = warp_; n < down * side / width; n += threads / warp_size) {
      const int top = n % down * cell_rows;
      const int left = n / down * width;
      const int col = triangle_.corner(tile) + left;
      fetch_slab<pitch, true>(a.by_columns, a.by_columns ? a.col_step : a.row_step, element_at<T>(a, top_ + top, col),
                              place_of_tile(tile) + top * pitch + left * sizeof(T),
                              {triangle_.order() - top_ - top, triangle_.order() - col});
    }
  }
  /// The first of the two tiles that `invert_tiles` has left, or the second.
  __device__ void load_inverse(int which) {
    const T* const first = static_cast<const T*>(given_.inverses) + (Index{number_} * 2 + which) * side * side +
                           own_top() * side + own_lane();
#pragma unroll
    for (int n = 0; n < side / 2; ++n) inverse_[n] = first[n * warp_size];
  }

  /// A warp takes some neighbouring unknowns of a strip.
  __device__ static int first_letter() { return threadIdx.x / warp_size * letters * warp_size + own_lane(); }
  __device__ void collect(int strip) { kernels::collect(boxes(strip) + first_letter(), letters_); }
  /// Waits for the unknowns that it has begun to collect, and puts them into shared memory.
  __device__ void receive(int strip, int turn) {
    for (; !have_come(letters_); collect(strip)) {
      if (number_ - strip > 4) wait_at_leisure(boxes(strip));
    }
    T* const first = &unknown_at(turn, own_lane(), first_letter() / side);
#pragma unroll
    for (int i = 0; i < letters; ++i) first[i * warp_size + i * warp_size / side] = letters_[i].unknown();
  }

  /// Adds the product of a tile and that turn's unknowns.
  template <class RowsInStep>
  __device__ void multiply(int turn, RowsInStep rows_in) {
    const int of_b = place_of_unknowns(turn) + own_left() * pitch + One::lane_offset(pitch, lanes_apart<T>);
#pragma unroll
    for (int step = 0; step < side / One::terms_of_step; ++step) {
      const typename One::Rows rows = rows_in(step);
#pragma unroll
      for (int j = 0; j < across; ++j)
        fragments_[j].add(
            rows, factor_of(shared_at<T>(of_b + j * fragment_cols * pitch + term_in<T>(step) * sizeof(T)), false));
    }
  }
  __device__ void multiply_tile(int tile) {
    const int of_a = place_of_tile(tile) + own_top() * pitch + One::lane_offset(pitch, lanes_apart<T>);
    multiply(tile, [&](int step) { return One::rows_at(of_a + term_in<T>(step) * sizeof(T), pitch, false); });
  }

  /// Adds the terms of some tiles. The next turn then has the rests, and the inverse or the diagonal tile. A tile
  /// starts on its way two turns before its own, while the block waits for unknowns.
  __device__ void subtract(Range tiles, bool is_inverted) {
#pragma unroll 1
    for (int tile = tiles.first - 2; tile < tiles.end; ++tile) {
      if (tile >= tiles.first) {
        receive(tile, tile);
        __pipeline_wait_prior(1);
        __syncthreads();
      }
      if (tiles.has(tile + 1)) collect(tile + 1);
      if (tile >= tiles.first) multiply_tile(tile);
      if (tile + 2 > tiles.end) break;
      __syncthreads();
      if (tile + 2 < tiles.end) {
        fetch_tile(tile + 2);
        if (group_ == 0 && tile + 4 < tiles.end) ask_for_tile(tile + 4);
      } else if (is_inverted) {
        load_inverse(0);
      } else {
        diagonal(tiles.end).fetch(triangle_, number_);
      }
      __pipeline_commit();
    }
    each([&](Sum& sum, int row, int col) {
      unknown_at(tiles.end, row, col) = -rounded<T>(sum);
      sum = {};
    });
    wait_for_staged();
  }

  /// Tells whether all unknowns are finite, and so final.
  __device__ bool multiply_by_inverse(int first_turn) {
    T* const own_boxes = found_now(boxes(number_) + (own_left() + One::col_of(0)) * side + own_top() + One::row_of(0));
#pragma unroll 1
    for (int turn = first_turn;; ++turn) {
      multiply(turn, [&](int step) {
        return typename One::Rows{factor_of(inverse_[2 * step], false), factor_of(inverse_[2 * step + 1], false)};
      });
      if (turn == number_) break;
      load_inverse(1);
      collect(turn);
      receive(turn, turn + 1);
      __syncthreads();
    }
    bool are_finite = true;
    each([&](Sum sum, int, int) { are_finite &= isfinite(magnitude(rounded<T>(sum))); });
    if (!__syncthreads_and(are_finite)) return false;
#pragma unroll
    for (int n = 0; n < 4 * across && is_awaited(); ++n)
      Letter<T>::send(own_boxes + (n / 4 * fragment_cols + n % 2) * side + n % 4 / 2 * 8,
                      rounded<T>(fragments_[n / 4].sums[n % 4]));
    each_side([&](Sum sum, T* side, bool exists) {
      if (exists) *side = triangle_.as_result(rounded<T>(sum));
    });
    return true;
  }

  __device__ void substitute(int turn) const {
    Substitution<T, side, 1> own;
#pragma unroll 1
    for (int col = own.team(); col < Width; col += threads / substitution_lanes) {
      own.each([&](T& value, int i, int) { value = unknown_at(turn, triangle_.in_turn(i), col); });
      diagonal(turn).solve(own);
      own.each([&](T unknown, int i, int) {
        const int row = triangle_.in_turn(i);
        if (is_awaited()) Letter<T>::send(boxes(number_) + col * side + row, unknown);
        if (top_ + row < triangle_.order() && left() + col < given_.product.x.cols)
          *address<T>(given_.product.x, top_ + row, left() + col) = triangle_.as_result(unknown);
      });
    }
  }

  __device__ bool is_awaited() const { return (number_ + 1) * side < triangle_.order(); }

  const TensorSolve& given_;
  const TiledTriangle<T> triangle_;
  const int number_;
  const int group_;
  const int top_;
  const int warp_ = own_warp();
  One fragments_[across];  ///< At first, minus the rests.
  Letter<T> letters_[letters];
  T inverse_[side / 2];  ///< The lane's share of an inverted tile.
};

}  // namespace cudaxx::cublas::kernels
