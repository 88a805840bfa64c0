#pragma once

// Solves with a large triangle and a few columns. An upper triangle is a lower one whose rows and columns count from
// the end.

#include "cublas/kernels/products/strips.cuh"
#include "cublas/kernels/products/substitution.cuh"

#include <array>
#include <limits>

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

  /// The words of an unknown, as they were at some time.
  struct Letter {
    unsigned long long word[Words<T>::count];
  };

  __device__ Letter collect(int row, int col) const {
    Letter letter;
#pragma unroll
    for (int i = 0; i < Words<T>::count; ++i) letter.word[i] = at(row, col)[i];
    return letter;
  }

  /// Tells whether it had come.
  __device__ bool open(const Letter& letter, T& value) const {
    Words<T> parts;
    bool has_come = true;
#pragma unroll
    for (int i = 0; i < parts.count; ++i) {
      parts.word[i] = static_cast<unsigned>(letter.word[i]);
      has_come &= letter.word[i] >> 32U != 0;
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

/// The last two tiles of a strip, as they are stored. Its unknowns are `inverse(tile) * (rests - before * earlier)`,
/// where `earlier` are those of the strip before.
template <class T, int Side>
struct LastTiles {
  template <int Cols>
  __device__ void solve(Substitution<T, Side, Cols>& sides) const {
    sides.run(0, [&](int round, int turn) { return tile[round * substitution_lanes + turn]; }, divisors);
  }

  /// Replaces `tile` by its inverse, and `before` by minus the product of the two. It declines if the condition number
  /// is above `limit`, or if those could overflow or underflow. The whole block must call it.
  __device__ bool invert(float limit) {
    constexpr int cols = Side * substitution_lanes / product_block;
    Substitution<T, Side, 2 * cols> both;
    const int left = both.team() * cols;
    RealOf<T> sums[3][cols]{};
    both.each([&](T& value, int row, int c) {
      const int col = left + c % cols;
      value = c < cols ? from_real<T>(row == col) : -before[col][row];
      sums[c / cols][c % cols] += c >= cols    ? magnitude(value)
                                  : row == col ? magnitudes[row]
                                               : magnitude(tile[col][row]);
    });
    solve(both);
    both.each([&](T value, int, int c) {
      if (c < cols) sums[2][c] += magnitude(value);
    });
#pragma unroll
    for (int n = 0; n < 3 * cols; ++n) {
      const RealOf<T> sum = sum_over_lanes(sums[n / cols][n % cols], substitution_lanes);
      // NaN ranks highest. A tiny column counts as that, since its unknown may be as huge.
      const bool is_tiny = sum > 0 && sum < 1 / largest_moderate<T>;
      if (both.lane() == 0) atomicMax(&norms[n / cols], is_tiny ? ~0U : __float_as_uint(static_cast<float>(sum)));
    }
    __syncthreads();
    const auto [of_tile, of_before, of_inverse] = reinterpret_cast<const float(&)[3]>(norms);
    constexpr float most = largest_moderate<float>;
    if (!(of_tile > 1 / most && of_tile < most && of_before < most && of_tile * of_inverse <= limit)) return false;
    both.each([&](T value, int row, int c) { (c < cols ? tile : before)[left + c % cols][row] = value; });
    return true;
  }

  /// Once they are inverted, their products with numbers below this add up with no overflow.
  __device__ RealOf<T> largest_operand() const {
    const auto [of_tile, of_before, of_inverse] = reinterpret_cast<const float(&)[3]>(norms);
    return std::numeric_limits<RealOf<T>>::max() / (4 * Side) * reciprocal_in_range(of_inverse * fmax(of_before, 1.F));
  }

  unsigned norms[3];  ///< The largest sums of a column's magnitudes, as the bits of floats.
  Divisor<T> divisors[Side];
  RealOf<T> magnitudes[Side];
  typename Strip<T, Side>::Tile tile;    ///< Until it is inverted, only `divisors` and `magnitudes` have its diagonal.
  typename Strip<T, Side>::Tile before;  ///< A launch that inverts none has no memory for it.
};

/// A block subtracts from its strip each earlier strip's unknowns as they come, and then solves its diagonal tile.
/// Blocks take their strips in the order in which they start, so each waits only for ones that run.
template <class T, int Side>
__device__ void strip_solve(const StripSolve& given) {
  using Own = Strip<T, Side>;
  struct Memory {
    typename Own::Memory strip;
    unsigned ticket;
    LastTiles<T, Side> last;
  };
  static_assert(sizeof(Memory) <= strip_solve_bytes(sizeof(T), Side, true));
  auto& [memory, ticket, last] = *reinterpret_cast<Memory*>(solves_memory);
  const BandedProduct& product = given.product;
  const int order = product.a.rows;
  if (threadIdx.x == 0) ticket = given.tickets != nullptr ? atomicAdd(given.tickets, 1) : blockIdx.x;
  if (threadIdx.x < 3) last.norms[threadIdx.x] = 0;
  __syncthreads();
  const auto [strip_number, group] = divide(ticket, given.groups);
  const int number = strip_number;
  const int left = group * given.group;
  const int width = min(static_cast<int>(product.x.cols) - left, given.group);
  Own strip(product, memory, number, product.as_stored == Entry::absent, product.is_upper());
  // To multiply by an inverse is much quicker than to substitute.
  const bool may_invert = number >= first_inverted_strip && given.most_condition > 0;
  const auto fetch_last = [&] {
#pragma unroll 1
    for (int back = 0; back <= may_invert; ++back) strip.fetch(number - back, back == 0 ? last.tile : last.before);
  };
  fetch_last();

  const int own_row = strip.top + Own::own_row();
  const T alpha = value_of<T>(product.y.alpha);
  T sides[Own::cols_of_thread];
  Own::each_col([&](int n, int g) {
    sides[n] = own_row < order && g < width ? alpha * read<T>(product.x, strip.index(own_row), left + g) : T{};
  });
  if (threadIdx.x < Side) {
    const T element = own_row < order ? diagonal_of<T>(product, strip.index(own_row)) : from_real<T>(1);
    last.divisors[threadIdx.x] = Divisor<T>(conjugate_if(strip.conjugates, element));
    last.magnitudes[threadIdx.x] = magnitude(element);
  }
  wait_for_staged();
  bool is_inverted = may_invert && last.invert(given.most_condition);
  const RealOf<T> largest = last.largest_operand();

  const Post<T> post(given);
  typename Post<T>::Letter letters[Own::cols_of_thread]{};
  const auto collect = [&](int tile) {
    Own::each_col([&](int n, int g) {
      if (g < width) letters[n] = post.collect(tile * Side + Own::own_row(), left + g);
    });
  };
  const auto wait_for_x = [&](int tile) {
    std::array<T, Own::cols_of_thread> values{};
    for (;; collect(tile)) {
      bool have_come = true;
      Own::each_col([&](int n, int g) {
        if (g < width) have_come &= post.open(letters[n], values[n]);
      });
      if (have_come) break;
      // A block whose turn is far off leaves the cache to those that are next.
      if (number - tile > 4) __nanosleep(400);
    }
    Own::each_col([&](int n, int g) { memory.x[tile % 2][Own::own_row()].element[g] = values[n]; });
    // A block that is behind finds the next ones there already, and they travel while it multiplies.
    if (tile + 1 < number) collect(tile + 1);
    return values;
  };
  const int first = max(strip.top - max(product.a.lower, product.a.upper), 0) / Side;
  strip.stream(
      {first, number - is_inverted}, [](int) {}, wait_for_x,
      [&](int tile) { strip.multiply(memory.tiles[tile % 2], memory.x[tile % 2], width); });
  strip.share_sums(width);
  auto& rests = memory.x[number % 2];
  auto& unknowns = memory.x[1 - number % 2];
  const auto own_rest = [&](int g) -> T& { return rests[Own::own_row()].element[g]; };
  const auto subtract_sums = [&](auto from) {
    Own::each_col([&](int n, int g) { own_rest(g) = g < width ? from(n, g) + -strip.sum(Own::own_row(), g) : T{}; });
    __syncthreads();
  };
  subtract_sums([&](int n, int) { return sides[n]; });

  if (is_inverted) {
    bool are_safe = true;
    Own::each_col([&](int, int g) { are_safe &= magnitude(own_rest(g)) < largest; });
    strip.multiply(last.tile, rests, width);
    // Only one more product stands between the unknowns of the strip before and its own.
    const auto before = Own::hold(last.before);
    const auto earlier = wait_for_x(number - 1);
    Own::each_col([&](int n, int) { are_safe &= magnitude(earlier[n]) < largest; });
    is_inverted = __syncthreads_and(are_safe);
    if (is_inverted) {
      strip.multiply(before, unknowns, width);
      strip.share_sums(width);
    } else {  // It starts again from the tiles as they are stored.
      strip.forget_sums();
      fetch_last();
      wait_for_staged();
      strip.multiply(last.before, unknowns, width);
      strip.share_sums(width);
      subtract_sums([&](int, int g) { return own_rest(g); });
    }
  }
  if (!is_inverted) {
    if (static_cast<int>(threadIdx.x / warp_size * warp_size) < width * substitution_lanes) {
      // To solve with the conjugate is to conjugate the sides and the results.
      Substitution<T, Side, 1> own;
      own.each([&](T& value, int row, int) { value = conjugate_if(strip.conjugates, rests[row].element[own.team()]); });
      last.solve(own);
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
