#pragma once

// Products of dense matrices in which two of the three dimensions are small, so that memory sets the pace.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// The row of a member that a thread works on with its neighbours, and how many of its terms are the thread's own.
struct LaneOfRow {
  __device__ LaneOfRow(const SharedByLanes<CutProduct>& given, unsigned block) : lane(threadIdx.x & (given.lanes - 1)) {
    const auto& [product, terms_of_last_member] = given.work;
    const auto [quotient, remainder] = divide((block * product_block + threadIdx.x) >> (__ffs(given.lanes) - 1),
                                              static_cast<unsigned>(product.rows()));
    member = quotient;
    row = remainder;
    const auto last = static_cast<unsigned>(product.members() - 1);
    const int all = static_cast<int>(member < last ? product.terms() : member == last ? terms_of_last_member : 0);
    terms = terms_of_lane(lane, all, given.lanes);
    stores = lane == 0 && all > 0;
  }

  unsigned lane;
  unsigned member;
  unsigned row;
  int terms;
  bool stores;
};

/// A thread, or a few lanes, take one row of one member.
template <class T, int Batch>
__device__ void row_sums(const SharedByLanes<CutProduct>& given) {
  const DenseProduct& product = given.work.product;
  const auto [lane, member, row, terms, stores] = LaneOfRow(given, blockIdx.x);
  const auto own = sum_of_products<Batch>(along_row<T>(product.a, row, lane, member, given.lanes),
                                          along_row<T>(product.b.transposed(), 0, lane, member, given.lanes), terms);
  const auto sum = sum_over_lanes(own, given.lanes);
  if (stores) Store<T>{product.c}(sum, row, 0, member);
}

/// The same for a group of columns. The groups of some rows go to neighbouring blocks, which find those in the cache.
template <class T>
__device__ void few_columns(const SharedByLanes<CutProduct>& given) {
  constexpr int batch = sizeof(T) <= 4 ? 8 : 32 / sizeof(T);
  const DenseProduct& product = given.work.product;
  const auto cols = static_cast<unsigned>(product.cols());
  const auto [block, group] = divide(blockIdx.x, (cols + column_group - 1) / column_group);
  const auto [lane, member, row, terms, stores] = LaneOfRow(given, block);
  const unsigned left = group * column_group;
  Line<T> a = along_row<T>(product.a, row, lane, member, given.lanes);
  Line<T> b[column_group];
#pragma unroll
  for (unsigned j = 0; j < column_group; ++j)  // Spare columns repeat the last.
    b[j] = along_row<T>(product.b.transposed(), min(left + j, cols - 1), lane, member, given.lanes);

  Wide<T> sums[column_group]{};
#pragma unroll 1
  for (int count = terms; count > 0; count -= batch) {
    Wide<T> loaded[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) loaded[i] = a.next(i < count);
#pragma unroll
    for (int i = 0; i < batch; ++i) {
#pragma unroll
      for (int j = 0; j < column_group; ++j) sums[j] = multiply_add(loaded[i], b[j].next(i < count), sums[j]);
    }
  }
  const Store<T> store(product.c);
#pragma unroll
  for (unsigned j = 0; j < column_group; ++j) {
    const auto sum = sum_over_lanes(sums[j], given.lanes);
    if (stores && left + j < cols) store(sum, row, left + j, member);
  }
}

/// For results with so few terms that a thread would take longer to start than to sum one. Each takes several, and
/// finds their elements by 32 bits.
template <class Input>
__device__ void tiny_sums(const NumberedProduct& given) {
  constexpr int count = tiny_sums_of_thread;
  const auto& [a, b, c] = given.product;
  const unsigned first = blockIdx.x * count * product_block + threadIdx.x;
  int of_a[count];
  int of_b[count];
  int of_c[count];
#pragma unroll
  for (int n = 0; n < count; ++n) {
    const auto [rest, row] = divide(min(first + n * product_block, given.last), given.rows);
    const auto [member, col] = divide(rest, given.cols);
    of_a[n] = static_cast<int>(member * a.member_step + row * a.row_step);
    of_b[n] = static_cast<int>(member * b.member_step + col * b.col_step);
    of_c[n] = static_cast<int>(member * c.place.member_step + row * c.place.row_step + col * c.place.col_step);
  }
  float sums[count]{};
  const auto* column = static_cast<const Input*>(a.data);
  const auto* row = static_cast<const Input*>(b.data);
#pragma unroll 1
  for (int left = a.cols; left > 0; --left, move_by(column, a.col_step), move_by(row, b.row_step)) {
    Input loaded[count][2];
#pragma unroll
    for (int n = 0; n < count; ++n) {
      loaded[n][0] = column[of_a[n]];
      loaded[n][1] = row[of_b[n]];
    }
#pragma unroll
    for (int n = 0; n < count; ++n) sums[n] = fma(widen(loaded[n][0]), widen(loaded[n][1]), sums[n]);
  }
  const Store<Input> store(c);
  const auto store_as = [&]<class Stored>(Stored* results) {
    float values[count]{};
#pragma unroll
    for (int n = 0; n < count && store.reads_old(); ++n) {
      if (first + n * product_block <= given.last) values[n] = widen(results[of_c[n]]);
    }
#pragma unroll
    for (int n = 0; n < count; ++n) {
      store.at(values[n], sums[n]);
      Stored value;
      narrow(value, values[n]);
      if (first + n * product_block <= given.last) results[of_c[n]] = value;
    }
  };
  store.element_size() == sizeof(float) ? store_as(static_cast<float*>(c.place.data))
                                        : store_as(static_cast<Input*>(c.place.data));
}

/// For several columns of results with at most `Terms` terms each. A block takes as many tiles of the result as it has
/// threads for their rows. A thread keeps its row of a in registers, and a tile's threads share its columns of b.
template <class Input, int Terms>
__device__ void short_sums(const TiledProduct& given) {
  using T = Wide<Input>;
  const DenseProduct& product = given.product;
  const auto [own_tile, tile_row] = divide(threadIdx.x, given.height);
  const auto [band, across] = divide(blockIdx.x * given.tiles_of_block + own_tile, given.tiles_across);
  const auto [member, down] = divide(band, given.tiles_down);
  const unsigned row = down * given.height + tile_row;
  const unsigned col = across * given.width;
  const bool has_tile = own_tile < given.tiles_of_block && member < product.members();
  const unsigned width = has_tile ? min(given.width, static_cast<unsigned>(product.cols()) - col) : 0;
  const Written part = product.c.part;
  const int to_diagonal = static_cast<int>(row - col);
  const Range written{part == Written::upper ? max(to_diagonal, 0) : 0,
                      part == Written::lower ? min(to_diagonal + 1, static_cast<int>(width)) : static_cast<int>(width)};
  const auto terms = static_cast<unsigned>(product.terms());

  // b is staged as it is stored. To conjugate it is to conjugate a and the sum.
  const bool has_row = has_tile && row < product.rows() && written.first < written.end;
  Line<Input> line = along_row<Input>(product.a, row, 0, member);
  line.conjugated = product.a.conjugated != product.b.conjugated;
  T own[Terms];
#pragma unroll
  for (unsigned k = 0; k < Terms; ++k) own[k] = line.next(has_row && k < terms);

  __shared__ Pack<T, Terms> staged[product_block];
  Pack<T, Terms>* const columns = &staged[own_tile * given.width];
#pragma unroll 1
  for (unsigned k = tile_row; k < Terms; k += given.height) {
    const Input* source = address<Input>(product.b, k, col, member);
#pragma unroll 1
    for (unsigned j = 0; j < width; ++j, move_by(source, product.b.col_step)) {
      if (k < terms) {
        stage(columns[j].element[k], source);
      } else {
        columns[j].element[k] = T{};
      }
    }
  }
  const Store<Input> store(product.c);
  wait_for_staged();
  if (!has_row) return;

  void* place = store.place_of(row, col, member);
#pragma unroll 2
  for (int j = 0; j < written.end; ++j, move_by_bytes(place, product.c.place.col_step * store.element_size())) {
    const Pack<T, Terms> column = columns[j];
    T sum{};
#pragma unroll
    for (unsigned k = 0; k < Terms; ++k) sum = multiply_add(own[k], column.element[k], sum);
    if (j >= written.first)
      store.at(place, conjugate_if(product.b.conjugated, sum), product.c.has_real_diagonal && j == to_diagonal);
  }
}

/// Adds partial results in a fixed order, so that the whole repeats bit for bit. Neighbouring threads take neighbouring
/// results, so the `lanes` of one result meet in shared memory.
template <class Stored>
__device__ void add_partials(const SharedByLanes<PartialSums>& given) {
  using T = Wide<Stored>;
  constexpr int batch = partials_of_batch(sizeof(T));
  const auto& [sums, lanes] = given;
  const unsigned apart = product_block >> (__ffs(lanes) - 1);
  const unsigned lane = threadIdx.x >> (__ffs(apart) - 1);
  const auto [col, row] =
      divide(blockIdx.x * apart + (threadIdx.x & (apart - 1)), static_cast<unsigned>(sums.partials.rows));
  const Store<Stored> store(sums.c);
  Line<T> parts{address<T>(sums.partials, row, col, lane), sums.partials.member_step * lanes, false};
  const bool has_result = col < sums.partials.cols && is_in(sums.c.part, row, col);
  int count = has_result ? terms_of_lane(lane, sums.partials.members, lanes) : 0;
  T sum{};
  if (sums.partials.members == 1) sum = parts.next(count-- > 0);
#pragma unroll 1
  for (; count > 0; count -= batch) {
    T loaded[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) loaded[i] = parts.next(i < count);
#pragma unroll
    for (const T& part : loaded) sum = sum + part;
  }
  __shared__ T shared[product_block];
#pragma unroll 1
  for (unsigned half = product_block / 2; half >= apart; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) shared[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < half) sum = sum + shared[threadIdx.x + half];
  }
  if (lane == 0 && has_result) store(sum, row, col);
}

}  // namespace cudaxx::cublas::kernels
