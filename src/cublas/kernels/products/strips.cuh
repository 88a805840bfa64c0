#pragma once

// A large triangular or symmetric matrix and a few columns. A block takes a strip of its rows, a square tile at a time,
// for a group of the columns.

#include "cublas/kernels/products/banded.cuh"

namespace cudaxx::cublas::kernels {

template <class T, int Side = strip_side(sizeof(T))>
class Strip {
 public:
  static constexpr int side = Side;
  static constexpr int group = strip_group(sizeof(T));
  /// That many threads share each row.
  static constexpr int parts = product_block / side;

  struct Memory {
    T tiles[2][side][side + 1];  ///< By columns. The odd pitch suits either layout's fetch.
    Pack<T, group> x[2][side];
    T sums[parts][group][side];
  };

  /// Of what is stored off the diagonal, as it is or transposed. With `is_reversed`, rows and columns count from the
  /// end.
  __device__ Strip(const BandedProduct& product, Memory& memory, int number, bool is_transposed, bool is_reversed)
      : top(number * side),
        a_(product.a),
        memory_(memory),
        is_transposed_(is_transposed),
        is_reversed_(is_reversed),
        conjugates_((is_transposed ? product.transposed : product.as_stored) == Entry::conjugated) {}

  __device__ static int own_row() { return threadIdx.x % side; }
  __device__ static int own_part() { return threadIdx.x / side; }
  __device__ int index(int i) const { return is_reversed_ ? a_.rows - 1 - i : i; }
  __device__ T element(int tile, int row, int col) const {
    return conjugate_if(conjugates_, memory_.tiles[tile % 2][col][row]);
  }

  /// Brings each tile into shared memory while the one before is used. `start_x(tile)` may add to that fetch, and
  /// `finish_x(tile)` runs while it is under way.
  template <class StartX, class FinishX, class Use>
  __device__ void stream(Range tiles, StartX start_x, FinishX finish_x, Use use) const {
    for (int tile = tiles.first - 1; tile < tiles.end; ++tile) {
      if (tile + 1 < tiles.end) {
        fetch(tile + 1);
        start_x(tile + 1);
      }
      __pipeline_commit();
      if (tile < tiles.first) continue;
      finish_x(tile);
      __pipeline_wait_prior(1);
      __syncthreads();
      use(tile);
      __syncthreads();
    }
  }

  /// Adds the thread's part of its row, for that many columns of x.
  __device__ void multiply(int tile, int width) {
    const auto all = [](int) { return true; };
    return width == 1 ? multiply<1>(tile, all) : multiply<group>(tile, all);
  }
  /// The same for those columns of the tile that it `has`.
  template <int Width, class Has>
  __device__ void multiply(int tile, Has has) {
#pragma unroll 16
    for (int k = 0; k < side / parts; ++k) {
      const int col = own_part() * (side / parts) + k;
      const T factor = element(tile, own_row(), col);
      const Pack<T, group> x = memory_.x[tile % 2][col];
      if (!has(col)) continue;
#pragma unroll
      for (int g = 0; g < Width; ++g) sums_[g] = multiply_add(factor, x.element[g], sums_[g]);
    }
  }

  /// After this, any thread may ask for any `sum`.
  __device__ void share_sums() const {
#pragma unroll
    for (int g = 0; g < group; ++g) memory_.sums[own_part()][g][own_row()] = sums_[g];
    __syncthreads();
  }
  __device__ T sum(int row, int g) const {
    T total{};
#pragma unroll
    for (int part = 0; part < parts; ++part) total = total + memory_.sums[part][g][row];
    return total;
  }

  const int top;

 private:
  /// Neighbouring threads take neighbouring addresses. What is not stored becomes 0.
  __device__ void fetch(int tile) const {
    const int row = index((is_transposed_ ? tile * side : top) + own_row());
    const int first = is_transposed_ ? top : tile * side;
    const Range stored = row >= 0 ? stored_cols(a_, row) : Range{};
    auto& to = memory_.tiles[tile % 2];
    T* const places = is_transposed_ ? &to[own_row()][0] : &to[0][own_row()];
    const int spacing = is_transposed_ ? 1 : side + 1;
    if (a_.curve == 0 && stored.has(index(first)) && stored.has(index(first + side - 1))) {  // As in most tiles.
      const T* source = address<T>(a_, row, index(first + own_part()));
      const Index step = (is_reversed_ ? -parts : parts) * a_.pitch;
#pragma unroll 16
      for (int k = 0; k < side / parts; ++k, move_by(source, step))
        stage(places[(own_part() + k * parts) * spacing], source);
      return;
    }
#pragma unroll 2
    for (int across = own_part(); across < side; across += parts) {
      const int col = index(first + across);
      if (stored.has(col)) {
        stage(places[across * spacing], address<T>(a_, row, col));
      } else {
        places[across * spacing] = T{};
      }
    }
  }

  const Banded& a_;
  Memory& memory_;
  const bool is_transposed_;
  const bool is_reversed_;
  const bool conjugates_;
  T sums_[group]{};
};

/// Block (x, y, z) takes strip x for group y, and leaves partial result z. That comes from one run of the tiles of the
/// matrix as it is stored, or else transposed. The first has the diagonal too.
template <class T>
__device__ void strip_sums(const StripProduct& given) {
  using Own = Strip<T>;
  const BandedProduct& product = given.product;
  const int order = product.a.rows;
  const int number = blockIdx.x;
  const auto [way, run] = divide(blockIdx.z, given.runs);
  const bool is_transposed = way > 0 || product.as_stored == Entry::absent;
  const bool is_lower = (product.a.upper < 0) != is_transposed;
  const int left = blockIdx.y * Own::group;
  const int width = min(static_cast<int>(product.x.cols) - left, Own::group);

  __shared__ typename Own::Memory memory;
  Own strip(product, memory, number, is_transposed, false);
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
  // What is not stored adds nothing, where a zero would turn an infinity into NaN.
  const Range beside_diagonal = is_lower ? Range{0, Own::own_row()} : Range{Own::own_row() + 1, Own::side};
  const int first = run * given.tiles_of_run;
  strip.stream(
      {max(first, is_lower ? 0 : number),
       min(first + given.tiles_of_run, is_lower ? number + 1 : static_cast<int>(gridDim.x))},
      start_x, [](int) {},
      [&](int tile) {
        if (tile != number) return strip.multiply(tile, width);
        strip.template multiply<Own::group>(tile, [&](int col) { return beside_diagonal.has(col); });
      });
  strip.share_sums();

  const int i = strip.top + Own::own_row();
  for (int g = Own::own_part(); g < width && i < order; g += Own::parts) {
    const T diagonal = blockIdx.z == 0 ? diagonal_term<T>(product, i, left + g) : T{};
    *address<T>(given.partials, i, left + g, blockIdx.z) = strip.sum(Own::own_row(), g) + diagonal;
  }
}

}  // namespace cudaxx::cublas::kernels
