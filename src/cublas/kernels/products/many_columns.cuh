#pragma once

// A small triangular or symmetric matrix and many columns, which stay in registers. An upper triangle is a lower one
// whose rows and columns count from the end.

#include "cublas/kernels/products/banded.cuh"
#include "cublas/kernels/products/substitution.cuh"

namespace cudaxx::cublas::kernels {

/// For a dense triangle. A block keeps all of it, and each warp solves for a panel of columns at a time. A smaller
/// triangle takes the last rows of the substitution, whose first rounds are then left out.
template <class T>
__device__ void panel_solve(const Systems& given) {
  constexpr int most = panel_order(sizeof(T));
  constexpr int lanes = substitution_lanes;
  constexpr int teams = warp_size / lanes;
  constexpr int width = panel_width(sizeof(T));
  // A column begins with its round's first row. The odd pitch suits either layout's fetch.
  struct Memory {
    Divisor<T> divisors[most];
    T triangle[(most + lanes + 2) * most / 2];
  };
  static_assert(sizeof(Memory) <= panel_solve_bytes(sizeof(T)));
  Memory& memory = *reinterpret_cast<Memory*>(solves_memory);
  const auto column = [&](int round, int turn) {
    const int top = round * lanes;
    return memory.triangle + top * (2 * most + 2 + lanes - top) / 2 + turn * (most - top + 1) - top;
  };
  const Strided& a = given.a;
  const int first = most - a.rows;
  const bool is_upper = given.part == Written::upper;
  const auto index = [&](int i) { return is_upper ? most - 1 - i : i - first; };

  const int along = threadIdx.x % most;
#pragma unroll 4
  for (int across = first / lanes * lanes + threadIdx.x / most; across < most; across += product_block / most) {
    const int row = a.by_columns() ? along : across;
    const int col = a.by_columns() ? across : along;
    T* const place = column(col / lanes, col % lanes) + row;
    if (col >= first && row > col) {
      stage(*place, address<T>(a, index(row), index(col)));
    } else if (row >= col / lanes * lanes) {
      *place = T{};
    }
  }
  if (threadIdx.x < most) {
    const bool is_one = given.has_unit_diagonal || along < first;
    memory.divisors[along] = Divisor<T>(is_one ? from_real<T>(1) : *address<T>(a, index(along), index(along)));
  }
  const T alpha = value_of<T>(given.alpha);
  wait_for_staged();

  // Few panels are spread over as many blocks. To solve with the conjugate is to conjugate the sides and the results.
  const Strided& b = given.b;
  const Index step = (is_upper ? -lanes : lanes) * b.row_step;
  for (Index left = Index{threadIdx.x / warp_size * gridDim.x + blockIdx.x} * width; left < b.cols;
       left += Index{gridDim.x} * (product_block / warp_size) * width) {
    Substitution<T, most, width / teams> own;
    const auto each_element = [&](auto visit) {
      T* place = nullptr;
      own.each([&](T& value, int row, int c) {
        const Index col = left + c * teams + own.team() % teams;
        if (row < lanes) place = address<T>(b, index(row), col);
        visit(value, place, row >= first && col < b.cols);
        move_by(place, step);
      });
    };
    each_element([&](T& value, const T* place, bool exists) { value = exists ? *place : T{}; });
    own.each([&](T& value, int row, int) { value = row >= first ? conjugate_if(a.conjugated, alpha * value) : T{}; });
    own.run(first, column, memory.divisors);
    each_element([&](T value, T* place, bool exists) {
      if (exists) *place = is_zero(alpha) ? T{} : conjugate_if(a.conjugated, value);
    });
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

  // Contiguous columns go out through shared memory, so that neighbouring threads store neighbouring results.
  __shared__ T results[product_block][Order + 1];
  const Strided& y = product.y.place;
  const bool is_staged = y.row_step == 1 && order * sizeof(T) > 8;
  const auto put = [&](T& place, T result) {
    if (!given.solves) return store.at(place, result);
    place = is_zero(alpha) ? T{} : result;
  };
  T* place = address<T>(y, index(0), col);
#pragma unroll
  for (int i = 0; i < Order; ++i) {
    if (i >= order) break;
    T sum{};
#pragma unroll
    for (int k = 0; k < i; ++k) sum = multiply_add(rows[i].element[k], x[k], sum);
    if (given.solves) {
      sum = x[i] = divisors[i].divide(multiply_add(alpha, x[i], -sum));
    } else {
      sum = multiply_add(rows[i].element[i], x[i], sum);
#pragma unroll
      for (int k = i + 1; k < Order && !is_triangular; ++k) sum = multiply_add(rows[i].element[k], x[k], sum);
    }
    if (is_staged) {
      results[threadIdx.x][index(i)] = sum;
    } else if (has_col) {
      put(*place, sum);
    }
    move_by(place, is_reversed ? -y.row_step : y.row_step);
  }
  if (!is_staged) return;

  __syncwarp();
  const unsigned first_of_warp = threadIdx.x / warp_size * warp_size;
  const unsigned reciprocal = (1U << 16U) / order + 1;  // It divides what is below 2^11.
#pragma unroll 4
  for (unsigned i = threadIdx.x % warp_size; i < order * warp_size; i += warp_size) {
    const unsigned later = i * reciprocal >> 16U;
    const unsigned row = i - later * order;
    const unsigned own_col = blockIdx.x * product_block + first_of_warp + later;
    if (own_col < y.cols) put(*address<T>(y, row, own_col), results[first_of_warp + later][row]);
  }
}

}  // namespace cudaxx::cublas::kernels
