#pragma once

// Solves with a large triangle and a few columns. An upper triangle is a lower one whose rows and columns count from
// the end.

#include "cublas/kernels/products/strips.cuh"
#include "cublas/kernels/products/substitution.cuh"

namespace cudaxx::cublas::kernels {

/// Unknowns on their way from the block that found them to the blocks below. Each 32 bits have a word of their own,
/// whose upper half says that they have come. A word arrives whole, so no fence is needed.
template <class T>
class Post {
 public:
  __device__ explicit Post(const StripSolve& given) : words_(given.words), rows_(given.posted_rows) {}

  __device__ void send(int row, int col, T value) const {
    const Words<T> parts(value);
#pragma unroll
    for (int i = 0; i < parts.count; ++i) at(row, col)[i] = 1ULL << 32U | parts.word[i];
  }

  /// Tells whether it has come.
  __device__ bool receive(int row, int col, T& value) const {
    Words<T> parts;
    bool has_come = true;
#pragma unroll
    for (int i = 0; i < parts.count; ++i) {
      const unsigned long long word = at(row, col)[i];
      parts.word[i] = static_cast<unsigned>(word);
      has_come &= word >> 32U != 0;
    }
    value = parts.value();
    return has_come;
  }

 private:
  __device__ volatile unsigned long long* at(int row, int col) const {
    return words_ + (Index{col} * rows_ + row) * Words<T>::count;
  }

  volatile unsigned long long* words_;
  int rows_;
};

/// A strip's tile on the diagonal, as it is stored; or the inverse of that.
template <class T, int Side>
struct DiagonalTile {
  template <int Cols>
  __device__ void solve(Substitution<T, Side, Cols>& sides, int first = 0) const {
    sides.run(first, [&](int round, int turn) { return tile[round * substitution_lanes + turn]; }, divisors);
  }

  /// Inverts it unless its condition number is above `limit`, and tells which. The whole block must call it.
  __device__ bool invert(float limit) {
    constexpr int cols = Side * substitution_lanes / product_block;
    Substitution<T, Side, cols> inverse;
    const int left = inverse.team() * cols;
    inverse.each([&](T& value, int row, int c) { value = from_real<T>(row == left + c); });
    solve(inverse, left / (cols * warp_size / substitution_lanes) * (cols * warp_size / substitution_lanes));

    RealOf<T> sums[cols][2]{};
    inverse.each([&](T value, int row, int c) {
      sums[c][0] += row == left + c ? magnitudes[row] : magnitude(tile[left + c][row]);
      sums[c][1] += magnitude(value);
    });
#pragma unroll
    for (int n = 0; n < 2 * cols; ++n) {
      const auto sum = static_cast<float>(sum_over_lanes(sums[n / 2][n % 2], substitution_lanes));
      if (inverse.lane() == 0) atomicMax(&norms[n % 2], __float_as_uint(sum));  // NaN ranks highest.
    }
    __syncthreads();
    const float norm = __uint_as_float(norms[0]);
    if (!(norm < largest_moderate<float> && norm * __uint_as_float(norms[1]) <= limit)) return false;
    inverse.each([&](T value, int row, int c) { tile[left + c][row] = value; });
    return true;
  }

  Divisor<T> divisors[Side];
  RealOf<T> magnitudes[Side];
  typename Strip<T, Side>::Tile tile;  ///< Until it is inverted, only `divisors` and `magnitudes` have its diagonal.
  unsigned norms[2];                   ///< Of it and of its inverse, as the bits of floats.
};

/// A block subtracts from its strip each earlier strip's unknowns as they come, and then solves its diagonal tile.
/// Blocks take their strips in the order in which they start, so each waits only for ones that run.
template <class T, int Side>
__device__ void strip_solve(const StripSolve& given) {
  using Own = Strip<T, Side>;
  struct Memory {
    typename Own::Memory strip;
    DiagonalTile<T, Side> diagonal;
    unsigned ticket;
  };
  static_assert(sizeof(Memory) <= strip_solve_bytes(sizeof(T), Side));
  auto& [memory, diagonal, ticket] = *reinterpret_cast<Memory*>(solves_memory);
  const BandedProduct& product = given.product;
  const int order = product.a.rows;
  if (threadIdx.x == 0) ticket = given.tickets != nullptr ? atomicAdd(given.tickets, 1) : blockIdx.x;
  if (threadIdx.x < 2) diagonal.norms[threadIdx.x] = 0;
  __syncthreads();
  const auto [strip_number, group] = divide(ticket, given.groups);
  const int number = strip_number;
  const int left = group * given.group;
  const int width = min(static_cast<int>(product.x.cols) - left, given.group);
  Own strip(product, memory, number, product.as_stored == Entry::absent, product.is_upper());
  strip.fetch(number, diagonal.tile);

  const int own_row = strip.top + Own::own_row();
  const T alpha = value_of<T>(product.y.alpha);
  T sides[Own::cols_of_thread];
  Own::each_col([&](int n, int g) {
    sides[n] = own_row < order && g < width ? alpha * read<T>(product.x, strip.index(own_row), left + g) : T{};
  });
  if (threadIdx.x < Side) {
    const T element = own_row < order ? diagonal_of<T>(product, strip.index(own_row)) : from_real<T>(1);
    diagonal.divisors[threadIdx.x] = Divisor<T>(conjugate_if(strip.conjugates, element));
    diagonal.magnitudes[threadIdx.x] = magnitude(element);
  }
  wait_for_staged();
  // To multiply by an inverse is much quicker than to substitute. The first strips have no time to make one.
  const bool is_inverted = number >= 2 && given.most_condition > 1 && diagonal.invert(given.most_condition);

  const Post<T> post(given);
  const auto wait_for_x = [&](int tile) {
    T values[Own::cols_of_thread]{};
    for (bool have_come = false; !have_come;) {
      have_come = true;
      Own::each_col([&](int n, int g) {
        if (g < width) have_come &= post.receive(tile * Side + Own::own_row(), left + g, values[n]);
      });
    }
    Own::each_col([&](int n, int g) { memory.x[tile % 2][Own::own_row()].element[g] = values[n]; });
  };
  const int first = max(strip.top - max(product.a.lower, product.a.upper), 0) / Side;
  strip.stream(
      {first, number}, [](int) {}, wait_for_x,
      [&](int tile) { strip.multiply(memory.tiles[tile % 2], memory.x[tile % 2], width); });
  strip.share_sums(width);
  auto& [rests, unknowns] = memory.x;
  bool are_finite = true;
  Own::each_col([&](int n, int g) {
    const T rest = sides[n] + -strip.sum(Own::own_row(), min(g, width - 1));
    rests[Own::own_row()].element[g] = rest;
    are_finite &= isfinite(magnitude(rest));
  });
  are_finite = __syncthreads_and(are_finite);

  if (is_inverted) {
    are_finite ? strip.multiply(diagonal.tile, rests, width)
               : strip.multiply_where(diagonal.tile, rests, [](int row, int col) { return col <= row; });
    strip.share_sums(width);
  } else {
    if (static_cast<int>(threadIdx.x / warp_size * warp_size) < width * substitution_lanes) {
      // To solve with the conjugate is to conjugate the sides and the results.
      Substitution<T, Side, 1> own;
      own.each([&](T& value, int row, int) { value = conjugate_if(strip.conjugates, rests[row].element[own.team()]); });
      diagonal.solve(own);
      own.each(
          [&](T value, int row, int) { unknowns[row].element[own.team()] = conjugate_if(strip.conjugates, value); });
    }
    __syncthreads();
  }
  Own::each_col([&](int, int g) {
    if (own_row >= order || g >= width) return;
    const T unknown = is_inverted ? strip.sum(Own::own_row(), g) : unknowns[Own::own_row()].element[g];
    if (strip.top < given.posted_rows) post.send(own_row, left + g, unknown);
    *address<T>(product.y.place, strip.index(own_row), left + g) = is_zero(alpha) ? T{} : unknown;
  });
}

}  // namespace cudaxx::cublas::kernels
