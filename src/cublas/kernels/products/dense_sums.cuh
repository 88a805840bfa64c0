#pragma once

// Products of dense matrices in which two of the three dimensions are small, so that memory sets the pace.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// A thread, or a few lanes, take one row of one member.
template <class T, int Batch>
__device__ void row_sums(const SharedByLanes<CutProduct>& given) {
  const auto& [product, terms_of_last_member] = given.work;
  const unsigned lanes = given.lanes;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const auto [member, row] = divide(thread_number() >> (__ffs(lanes) - 1), static_cast<unsigned>(product.rows()));
  const auto last = static_cast<unsigned>(product.members() - 1);
  const int terms = static_cast<int>(member < last ? product.terms() : member == last ? terms_of_last_member : 0);
  const T own = sum_of_products<Batch>(along_row<T>(product.a, row, lane, member, lanes),
                                       along_row<T>(product.b.transposed(), 0, lane, member, lanes),
                                       terms_of_lane(lane, terms, lanes));
  const T sum = sum_over_lanes(own, lanes);
  if (lane == 0 && terms > 0) Store<T>{product.c}.at(*address<T>(product.c.place, row, 0, member), sum);
}

/// For several columns of results with at most `Terms` terms each. A block takes as many tiles of the result as it has
/// threads for their rows. A thread keeps its row of a in registers, and a tile's threads share its columns of b.
template <class T, int Terms>
__device__ void short_sums(const TiledProduct& given) {
  const DenseProduct& product = given.product;
  const auto [own_tile, tile_row] = divide(threadIdx.x, given.height);
  const auto [band, across] = divide(blockIdx.x * given.tiles_of_block + own_tile, given.tiles_across);
  const auto [member, down] = divide(band, given.tiles_down);
  const unsigned row = down * given.height + tile_row;
  const unsigned col = across * given.width;
  const bool has_tile = own_tile < given.tiles_of_block && member < product.members();
  const unsigned width = has_tile ? min(given.width, static_cast<unsigned>(product.cols()) - col) : 0;
  const auto terms = static_cast<unsigned>(product.terms());

  // b is staged as it is stored. To conjugate it is to conjugate a and the sum.
  const bool has_row = has_tile && row < product.rows();
  Line<T> line = along_row<T>(product.a, row, 0, member);
  line.conjugated = product.a.conjugated != product.b.conjugated;
  T own[Terms];
#pragma unroll
  for (unsigned k = 0; k < Terms; ++k) own[k] = line.next(has_row && k < terms);

  __shared__ Pack<T, Terms> staged[product_block];
  Pack<T, Terms>* const columns = &staged[own_tile * given.width];
#pragma unroll 1
  for (unsigned k = tile_row; k < Terms; k += given.height) {
    const T* source = address<T>(product.b, k, col, member);
#pragma unroll 1
    for (unsigned j = 0; j < width; ++j, move_by(source, product.b.col_step)) {
      if (k < terms) {
        stage(columns[j].element[k], source);
      } else {
        columns[j].element[k] = T{};
      }
    }
  }
  const Store<T> store(product.c);
  wait_for_staged();
  if (!has_row) return;

  T* place = address<T>(product.c.place, row, col, member);
#pragma unroll 2
  for (unsigned j = 0; j < width; ++j, move_by(place, product.c.place.col_step)) {
    const Pack<T, Terms> column = columns[j];
    T sum{};
#pragma unroll
    for (unsigned k = 0; k < Terms; ++k) sum = multiply_add(own[k], column.element[k], sum);
    store.at(*place, conjugate_if(product.b.conjugated, sum));
  }
}

/// Adds partial results in a fixed order, so that the whole repeats bit for bit.
template <class T>
__device__ void add_partials(const SharedByLanes<PartialSums>& given) {
  constexpr int batch = 64 / sizeof(T);
  const auto& [sums, lanes] = given;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const auto [col, row] = divide(thread_number() >> (__ffs(lanes) - 1), static_cast<unsigned>(sums.partials.rows));
  const Store<T> store(sums.c);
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
  sum = sum_over_lanes(sum, lanes);
  if (lane == 0 && has_result) store(sum, row, col);
}

}  // namespace cudaxx::cublas::kernels
