#pragma once

// Triangular solves by substitution. An upper triangle is a lower one whose rows and columns count from the end.

#include "cublas/kernels/divisor.cuh"
#include "cublas/kernels/products/strips.cuh"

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

/// One lane's rows of a diagonal tile. The lanes of a column take turns, and each solves for all its rows in its turn,
/// which needs fewer shuffles after one another than a row at a time.
template <class T, int Side>
struct Substitution {
  static constexpr int rows = sizeof(T) < 16 ? 4 : 2;  // More would spill registers.
  static constexpr int lanes = Side / rows;

  /// Replaces `values` by the unknowns. The whole warp must call it.
  __device__ void run(const Strip<T, Side>& strip, int tile, const Divisor<T>* diagonal) {
    const int lane = threadIdx.x % lanes;
    Divisor<T> divisors[rows];
#pragma unroll
    for (int row = 0; row < rows; ++row) divisors[row] = diagonal[lane * rows + row];
    T own[rows][rows];
    for_each_pair(
        [&](int row, int col) { own[row][col] = -strip.element(tile, lane * rows + row, lane * rows + col); });
    T found[rows];
#pragma unroll 1
    for (int turn = 0;; ++turn) {
      // No load waits for the turn before, and no lane branches.
      T factors[rows][rows];
      for_each_pair(
          [&](int row, int col) { factors[row][col] = -strip.element(tile, lane * rows + row, turn * rows + col); });
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        T rest = values[row];
#pragma unroll
        for (int col = 0; col < row; ++col) rest = multiply_add(own[row][col], found[col], rest);
        found[row] = divisors[row].divide(rest);
      }
      if (turn + 1 == lanes) break;
      T known[rows];
      T rests[rows];
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        known[row] = from_lane(found[row], turn, lanes);
        rests[row] = values[row];
      }
      for_each_pair([&](int row, int col) { rests[row] = multiply_add(factors[row][col], known[col], rests[row]); });
#pragma unroll
      for (int row = 0; row < rows; ++row) values[row] = lane > turn ? rests[row] : values[row];
    }
#pragma unroll
    for (int row = 0; row < rows; ++row) values[row] = found[row];
  }

  template <class Visit>
  __device__ static void for_each_pair(Visit visit) {
#pragma unroll
    for (int n = 0; n < rows * rows; ++n) visit(n % rows, n / rows);
  }

  T values[rows];
};

/// A block subtracts from its strip each earlier strip's unknowns as they come, and then solves its diagonal tile.
/// Blocks take their strips in the order in which they start, so each waits only for ones that run.
template <class T, int Side>
__device__ void strip_solve(const StripSolve& given) {
  using Own = Strip<T, Side>;
  using Lane = Substitution<T, Side>;
  const BandedProduct& product = given.product;
  const int order = product.a.rows;
  static_assert(sizeof(typename Own::Memory) == strip_bytes(sizeof(T), Side));
  extern __shared__ Pack<double, 8> strips_memory[];
  auto& memory = *reinterpret_cast<typename Own::Memory*>(strips_memory);
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = given.tickets != nullptr ? atomicAdd(given.tickets, 1) : blockIdx.x;
  __syncthreads();
  const auto [strip_number, group] = divide(ticket, given.groups);
  const int number = strip_number;
  const int left = group * Own::group;
  const int width = min(static_cast<int>(product.x.cols) - left, Own::group);
  Own strip(product, memory, number, product.as_stored == Entry::absent, product.is_upper());

  // The lanes that will substitute load what they need now, while there is time.
  const int own_col = threadIdx.x / Lane::lanes;
  const int first_row = threadIdx.x % Lane::lanes * Lane::rows;
  const auto has = [&](int row) { return own_col < width && strip.top + first_row + row < order; };
  const auto index = [&](int row) { return strip.index(strip.top + first_row + row); };
  const T alpha = value_of<T>(product.y.alpha);
  Lane lane;
#pragma unroll
  for (int row = 0; row < Lane::rows; ++row)
    lane.values[row] = has(row) ? alpha * read<T>(product.x, index(row), left + own_col) : T{};
  __shared__ Divisor<T> diagonal[Own::side];
  if (const int i = strip.top + threadIdx.x; threadIdx.x < Own::side)
    diagonal[threadIdx.x] = Divisor<T>(i < order ? diagonal_of<T>(product, strip.index(i)) : from_real<T>(1));

  const Post<T> post(given);
  const auto wait_for_x = [&](int tile) {
    constexpr int count = (Own::group + Own::parts - 1) / Own::parts;
    T values[count]{};
    for (bool have_come = tile == number; !have_come;) {
      have_come = true;
#pragma unroll
      for (int n = 0; n < count; ++n) {
        const int g = Own::own_part() + n * Own::parts;
        if (g < width) have_come &= post.receive(tile * Own::side + Own::own_row(), left + g, values[n]);
      }
    }
#pragma unroll
    for (int n = 0; n < count; ++n) {
      const int g = Own::own_part() + n * Own::parts;
      if (g < Own::group) memory.x[tile % 2][Own::own_row()].element[g] = values[n];
    }
  };
  const int first = max(strip.top - max(product.a.lower, product.a.upper), 0) / Own::side;
  strip.stream(
      {first, number + 1}, [](int) {}, wait_for_x,
      [&](int tile) {
        if (tile < number) strip.multiply(tile, width);
      });
  strip.share_sums();
  if (static_cast<int>(threadIdx.x / warp_size * warp_size) >= width * Lane::lanes) return;

#pragma unroll
  for (int row = 0; row < Lane::rows; ++row)
    lane.values[row] = lane.values[row] + -strip.sum(first_row + row, min(own_col, width - 1));
  lane.run(strip, number, diagonal);
#pragma unroll
  for (int row = 0; row < Lane::rows; ++row) {
    if (has(row) && strip.top < given.posted_rows)
      post.send(strip.top + first_row + row, left + own_col, lane.values[row]);
  }
#pragma unroll
  for (int row = 0; row < Lane::rows; ++row) {
    if (has(row)) *address<T>(product.y.place, index(row), left + own_col) = is_zero(alpha) ? T{} : lane.values[row];
  }
}

/// For a matrix of order `Order` at most, and many columns. A thread keeps a column in registers, and solves or
/// multiplies. The output may be `x` itself.
template <class T, int Order>
__device__ void short_columns(const StructuredColumns& given) {
  const BandedProduct& product = given.product;
  const int order = product.a.rows;
  const bool is_triangular = product.as_stored == Entry::absent || product.transposed == Entry::absent;
  const bool is_reversed = is_triangular && product.is_upper();
  const auto index = [&](int i) { return is_reversed ? order - 1 - i : i; };
  const unsigned col = thread_number();
  const bool has_col = col < product.x.cols;

  T x[Order];
  Line<T> line{address<T>(product.x, index(0), col), is_reversed ? -product.x.row_step : product.x.row_step, false};
#pragma unroll
  for (int i = 0; i < Order; ++i) x[i] = line.next(has_col && i < order);

  __shared__ Pack<T, Order> rows[Order];
  __shared__ Divisor<T> divisors[Order];
  for (int at = threadIdx.x; at < Order * Order; at += product_block) {
    const int i = at / Order;
    const int j = at % Order;
    const T element = i < order && j < order ? element_of<T>(product, index(i), index(j)) : T{};
    rows[i].element[j] = element;
    if (i == j && given.solves) divisors[i] = Divisor<T>(element);
  }
  const T alpha = value_of<T>(product.y.alpha);
  const Store<T> store(product.y);
  __syncthreads();
  if (!has_col) return;

  T* place = address<T>(product.y.place, index(0), col);
#pragma unroll
  for (int i = 0; i < Order; ++i) {
    if (i >= order) break;
    T sum{};
#pragma unroll
    for (int k = 0; k < i; ++k) sum = multiply_add(rows[i].element[k], x[k], sum);
    if (given.solves) {
      x[i] = divisors[i].divide(multiply_add(alpha, x[i], -sum));
      *place = is_zero(alpha) ? T{} : x[i];
    } else {
      sum = multiply_add(rows[i].element[i], x[i], sum);
#pragma unroll
      for (int k = i + 1; k < Order && !is_triangular; ++k) sum = multiply_add(rows[i].element[k], x[k], sum);
      store.at(*place, sum);
    }
    move_by(place, is_reversed ? -product.y.place.row_step : product.y.place.row_step);
  }
}

}  // namespace cudaxx::cublas::kernels
