#pragma once

// The last two tiles of a strip, in a triangular solve. The solves take the triangle with no conjugation: to solve with
// its conjugate is to conjugate the sides and the results.

#include "cublas/kernels/products/banded.cuh"
#include "cublas/kernels/products/substitution.cuh"

namespace cudaxx::cublas::kernels {

/// A triangle in square tiles. Strips and tiles are numbered in the order of their unknowns, so from the end in an
/// upper one.
template <class T>
struct TiledTriangle {
  static constexpr int side = solve_side(sizeof(T));
  using Tile = T[side][side + 1];  ///< By columns, and in the order of its unknowns. The odd pitch suits either layout.

  __device__ explicit TiledTriangle(const BandedProduct& given)
      : product(given),
        is_upper(given.is_upper()),
        is_transposed(given.as_stored == Entry::absent),
        conjugates((is_transposed ? given.transposed : given.as_stored) == Entry::conjugated),
        alpha(value_of<T>(given.y.alpha)) {}

  __device__ int order() const { return product.a.rows; }
  /// The first row of that strip, or column of that tile.
  __device__ int corner(int number) const { return is_upper ? ((order() - 1) & -side) - number * side : number * side; }
  /// The row of a tile whose unknown is found in that turn, and the other way round.
  __device__ int in_turn(int i) const { return is_upper ? side - 1 - i : i; }

  /// What the solve starts from, and what it stores.
  __device__ T as_rest(T side) const { return conjugate_if(conjugates, alpha * side); }
  __device__ T as_result(T unknown) const { return is_zero(alpha) ? T{} : conjugate_if(conjugates, unknown); }

  /// The block starts to fetch a tile. What is not stored becomes 0, and so does the diagonal.
  __device__ void fetch(int strip, int tile, Tile& to) const {
    const int along = threadIdx.x % side;
    const int spacing = blockDim.x / side;
    const int across = threadIdx.x / side;
    const int row = corner(is_transposed ? tile : strip) + along;
    int col = corner(is_transposed ? strip : tile) + across;
    const Range stored = tile >= 0 ? stored_cols(product.a, row) : Range{};
    RowWalk<T> walk(product.a, row, col, spacing);
    T* place = is_transposed ? &to[in_turn(along)][in_turn(across)] : &to[in_turn(across)][in_turn(along)];
    const int step = (is_upper ? -spacing : spacing) * (is_transposed ? 1 : side + 1);
#pragma unroll 4
    for (int done = 0; done < side; done += spacing, col += spacing, place += step)
      stage_or_zero(static_cast<unsigned>(__cvta_generic_to_shared(place)), walk.next(), stored.has(col));
  }

  const BandedProduct& product;
  const bool is_upper;
  const bool is_transposed;
  const bool conjugates;
  const T alpha;
};

/// In shared memory. Beyond the last row, it is the identity.
template <class T>
struct DiagonalTile {
  static constexpr int side = TiledTriangle<T>::side;

  /// `wait_for_staged` ends it.
  __device__ void fetch(const TiledTriangle<T>& triangle, int strip) {
    const int row = triangle.corner(strip) + triangle.in_turn(threadIdx.x % side);
    const T element = row < triangle.order() ? diagonal_of<T>(triangle.product, row) : from_real<T>(1);
    triangle.fetch(strip, strip, tile);
    if (threadIdx.x >= side) return;
    divisors[threadIdx.x] = Divisor<T>(conjugate_if(triangle.conjugates, element));
    magnitudes[threadIdx.x] = magnitude(element);
  }

  __device__ void solve(Substitution<T, side, 1>& sides) const {
    sides.run(0, [&](int round, int turn) { return tile[round * substitution_lanes + turn]; }, divisors);
  }

  Divisor<T> divisors[side];
  RealOf<T> magnitudes[side];
  typename TiledTriangle<T>::Tile tile;  ///< Only `divisors` and `magnitudes` have its diagonal.
};

/// A strip's unknowns are `inverse(tile) * (rests - before * earlier)`, where `earlier` are those of the strip before.
/// To multiply by an inverse is much quicker than to substitute.
template <class T>
struct LastTiles : DiagonalTile<T> {
  using DiagonalTile<T>::side;
  using DiagonalTile<T>::tile;

  __device__ void fetch_both(const TiledTriangle<T>& triangle, int strip) {
    triangle.fetch(strip, strip - 1, before);
    this->fetch(triangle, strip);
    if (threadIdx.x < 4) norms[threadIdx.x] = 0;
    wait_for_staged();
  }

  /// Replaces `tile` by its inverse, and `before` by minus the product of the two. It declines if the condition number
  /// is above `limit`, or if those could overflow or underflow. The whole block must call it.
  __device__ bool invert(float limit) {
    constexpr int cols = side * substitution_lanes / product_block;
    Substitution<T, side, 2 * cols> both;
    const int left = both.team() * cols;
    RealOf<T> sums[3][cols]{};
    both.each([&](T& value, int row, int c) {
      const int col = left + c % cols;
      if (c < cols) {
        value = from_real<T>(row == col ? 1 : 0);
        sums[0][c] += row == col ? this->magnitudes[row] : magnitude(tile[col][row]);
      } else {
        value = -before[col][row];
        sums[1][c - cols] += magnitude(value);
        before[col][row] = -this->divisors[col].divide(tile[col][row]);
      }
    });
    __syncthreads();
    eliminate(both.values);
    both.each([&](T& value, int row, int c) {
      value = this->divisors[row].divide(value);
      if (c < cols) sums[2][c] += magnitude(value);
    });
    unsigned largest[3]{};
#pragma unroll
    for (int n = 0; n < 3 * cols; ++n) {
      const RealOf<T> sum = sum_over_lanes(sums[n / cols][n % cols], substitution_lanes);
      // NaN ranks highest. A tiny column counts as that, since its unknown may be as huge.
      const bool is_tiny = sum > 0 && sum < 1 / largest_moderate<T>;
      largest[n / cols] = max(largest[n / cols], is_tiny ? ~0U : __float_as_uint(static_cast<float>(sum)));
    }
#pragma unroll
    for (int n = 0; n < 3 && both.lane() == 0; ++n) atomicMax(&norms[n], largest[n]);
    __syncthreads();
    const auto [of_tile, of_before, of_inverse] = reinterpret_cast<const float(&)[3]>(norms);
    constexpr float most = largest_moderate<float>;
    if (!(of_tile > 1 / most && of_tile < most && of_before < most && of_tile * of_inverse <= limit)) return false;
    both.each([&](T value, int row, int c) { (c < cols ? tile : before)[left + c % cols][row] = value; });
    __syncthreads();
    return true;
  }

  unsigned norms[4];  ///< The largest sums of a column's magnitudes, as the bits of floats. One load takes all four.
  typename TiledTriangle<T>::Tile before;  ///< A launch that inverts none has no memory for it.

 private:
  /// Substitutes with `before`, which has minus the tile's columns over their diagonal elements. It takes half the
  /// instructions of `Substitution::run`, since it need not keep an infinity from the rows above.
  template <int Rounds, int Cols>
  __device__ void eliminate(T (&values)[Rounds][Cols]) const {
    const int lane = threadIdx.x % substitution_lanes;
#pragma unroll
    for (int round = 0; round < Rounds; ++round) {
#pragma unroll 2
      for (int turn = 0; turn < substitution_lanes; ++turn) {
        T known[Cols];
#pragma unroll
        for (int c = 0; c < Cols; ++c) known[c] = from_lane(values[round][c], turn, substitution_lanes);
#pragma unroll
        for (int later = round; later < Rounds; ++later) {
          const T factor = before[round * substitution_lanes + turn][later * substitution_lanes + lane];
#pragma unroll
          for (int c = 0; c < Cols; ++c) values[later][c] = multiply_add(factor, known[c], values[later][c]);
        }
      }
    }
  }
};

}  // namespace cudaxx::cublas::kernels
