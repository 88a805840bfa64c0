#pragma once

// A large triangular or symmetric matrix and a few columns. A block takes a strip of its rows, a square tile at a time,
// for a group of the columns.

#include "cublas/kernels/products/banded.cuh"

#include <type_traits>

namespace cudaxx::cublas::kernels {

template <class T>
class Strip {
 public:
  static constexpr int side = strip_side(sizeof(T));
  static constexpr int group = strip_group;
  /// That many threads share the loads and stores of each row.
  static constexpr int parts = product_block / side;
  /// In a product, each warp takes some columns of a tile, and each lane some rows.
  static constexpr int warps = product_block / warp_size;
  static constexpr int rows_of_lane = side / warp_size;

  using Tile = T[side][side + 1];  ///< By columns. The odd pitch suits either layout's fetch.
  using Columns = Pack<T, group>[side];
  struct Memory {
    Columns x[2];
    union {
      Tile tiles[2];
      T sums[warps][group][side];
    };
  };

  /// Of what is stored off the diagonal, as it is or transposed.
  __device__ Strip(const BandedProduct& product, Memory& memory, int number, bool is_transposed)
      : top(number * side),
        conjugates((is_transposed ? product.transposed : product.as_stored) == Entry::conjugated),
        a_(product.a),
        memory_(memory),
        is_transposed_(is_transposed) {}

  __device__ static int own_row() { return threadIdx.x % side; }
  __device__ static int own_part() { return threadIdx.x / side; }

  /// Brings each tile into shared memory while the one before is used. `start_x(tile)` adds to that fetch.
  template <class StartX, class Use>
  __device__ void stream(Range tiles, StartX start_x, Use use) const {
    for (int tile = tiles.first - 1; tile < tiles.end; ++tile) {
      if (tile + 1 < tiles.end) {
        fetch(tile + 1, memory_.tiles[(tile + 1) % 2]);
        start_x(tile + 1);
      }
      __pipeline_commit();
      if (tile < tiles.first) continue;
      __pipeline_wait_prior(1);
      __syncthreads();
      use(tile);
      __syncthreads();
    }
  }

  /// Adds the thread's terms of a tile, for that many columns of `x`.
  __device__ void multiply(const Tile& tile, const Columns& x, int width) {
    at_least(width, [&](auto known) { multiply_where<known()>(tile, x, [](int, int) { return true; }); });
  }
  /// The same for those elements of the tile that it `has(row, col)`. A zero would turn an infinity into NaN.
  template <int Width = group, class Has>
  __device__ void multiply_where(const Tile& tile, const Columns& x, Has has) {
#pragma unroll
    for (int k = 0; k < side / warps; ++k) {
      const auto terms = reinterpret_cast<const Pack<T, Width>&>(x[col_of(k)]);
#pragma unroll
      for (int r = 0; r < rows_of_lane; ++r) {
        const T factor = conjugate_if(conjugates, tile[col_of(k)][row_of(r)]);
        if (!has(row_of(r), col_of(k))) continue;
#pragma unroll
        for (int g = 0; g < Width; ++g) sums_[r][g] = multiply_add(factor, terms.element[g], sums_[r][g]);
      }
    }
  }

  /// After this, any thread may ask for the `sum` of any of that many columns. It spoils the tiles.
  __device__ void share_sums(int width) {
    at_least(width, [&](auto known) {
#pragma unroll
      for (int n = 0; n < rows_of_lane * known(); ++n)
        memory_.sums[threadIdx.x / warp_size][n / rows_of_lane][row_of(n % rows_of_lane)] =
            sums_[n % rows_of_lane][n / rows_of_lane];
    });
    __syncthreads();
  }
  __device__ T sum(int row, int g) const {
    T total = memory_.sums[0][g][row];
#pragma unroll
    for (int warp = 1; warp < warps; ++warp) total = total + memory_.sums[warp][g][row];
    return total;
  }

  /// Starts to fetch a tile. Neighbouring threads take neighbouring addresses. What is not stored becomes 0.
  __device__ void fetch(int tile, Tile& to) const {
    const int row = (is_transposed_ ? tile * side : top) + own_row();
    const int first = is_transposed_ ? top : tile * side;
    const Range stored = stored_cols(a_, row);
    T* const places = is_transposed_ ? &to[own_row()][0] : &to[0][own_row()];
    const int spacing = is_transposed_ ? 1 : side + 1;
    if (a_.curve == 0 && stored.has(first) && stored.has(first + side - 1)) {  // As in most tiles.
      const T* source = address<T>(a_, row, first + own_part());
      const Index step = parts * a_.pitch;
#pragma unroll 16
      for (int k = 0; k < side / parts; ++k, move_by(source, step))
        stage(places[(own_part() + k * parts) * spacing], source);
      return;
    }
    int col = first + own_part();
    RowWalk<T> walk(a_, row, col, parts);
#pragma unroll 4
    for (int k = 0; k < side / parts; ++k, col += parts) {
      T& place = places[(own_part() + k * parts) * spacing];
      const T* const source = walk.next();
      if (stored.has(col)) {
        stage(place, source);
      } else {
        place = T{};
      }
    }
  }

  const int top;
  const bool conjugates;

 private:
  // The rows and columns of a tile that the thread multiplies.
  __device__ static int row_of(int r) { return threadIdx.x % warp_size + r * warp_size; }
  __device__ static int col_of(int k) { return threadIdx.x / warp_size * (side / warps) + k; }

  /// Calls `work` with one of three widths that the compiler knows.
  template <class Work>
  __device__ static void at_least(int width, Work work) {
    constexpr int few = narrow_strip_group(sizeof(T));
    if (width == 1) return work(std::integral_constant<int, 1>());
    return width <= few ? work(std::integral_constant<int, few>()) : work(std::integral_constant<int, group>());
  }

  const Banded& a_;
  Memory& memory_;
  const bool is_transposed_;
  T sums_[rows_of_lane][group]{};
};

/// A block takes a run of the tiles of one strip, for a group of the columns. Those with the same y and z take the same
/// square of the stored matrix, as it is or transposed, so that the cache has it for all but the first.
template <class T>
__device__ void strip_sums(const StripProduct& given) {
  using Own = Strip<T>;
  const BandedProduct& product = given.product;
  const int order = product.a.rows;
  const int strips = (order + Own::side - 1) / Own::side;
  const auto [rest, strip_of_square] = divide(blockIdx.x, given.tiles_of_run);
  const auto [group, way] = divide(rest, given.ways);
  const bool is_transposed = way > 0 || product.as_stored == Entry::absent;
  const bool is_lower = (product.a.upper < 0) != is_transposed;
  const unsigned down = way > 0 ? blockIdx.z : blockIdx.y;
  const unsigned run = way > 0 ? blockIdx.y : blockIdx.z;
  const int number = down * given.tiles_of_run + strip_of_square;
  if (number >= strips || (given.ways > 1 && (is_lower ? run > down : run < down))) return;
  const unsigned partial = way > 0 && run == down ? gridDim.z : run;
  const int left = group * Own::group;
  const int width = min(static_cast<int>(product.x.cols) - left, Own::group);

  __shared__ typename Own::Memory memory;
  Own strip(product, memory, number, is_transposed);
  const auto start_x = [&](int tile) {
    const int i = tile * Own::side + Own::own_row();
    for (int g = Own::own_part(); g < Own::group; g += Own::parts) {
      T& place = memory.x[tile % 2][Own::own_row()].element[g];
      if (i < order && g < width) {
        stage(place, address<T>(product.x, i, left + g));
      } else {
        place = T{};
      }
    }
  };
  const int first = run * given.tiles_of_run;
  strip.stream({max(first, is_lower ? 0 : number), min(first + given.tiles_of_run, is_lower ? number + 1 : strips)},
               start_x, [&](int tile) {
                 if (tile != number) return strip.multiply(memory.tiles[tile % 2], memory.x[tile % 2], width);
                 strip.multiply_where(memory.tiles[tile % 2], memory.x[tile % 2],
                                      [&](int row, int col) { return is_lower ? col < row : col > row; });
               });
  strip.share_sums(width);

  const int i = strip.top + Own::own_row();
  for (int g = Own::own_part(); g < width && i < order; g += Own::parts) {
    const T diagonal = partial == 0 ? diagonal_term<T>(product, i, left + g) : T{};
    *address<T>(given.partials, i, left + g, partial) = strip.sum(Own::own_row(), g) + diagonal;
  }
}

}  // namespace cudaxx::cublas::kernels
