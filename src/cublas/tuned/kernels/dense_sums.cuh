#pragma once

// Products of dense matrices in which two of the three dimensions are small, so that memory sets the pace.

#include "cublas/tuned/kernels/basics.cuh"
#include "cublas/tuned/kernels/operands.cuh"

#include <cuda_pipeline_primitives.h>

namespace cudaxx::cublas::kernels {

/// Starts to copy an element into shared memory. It takes no register, so any number can be under way.
template <class T>
__device__ void stage(T& place, const T* source) {
  __pipeline_memcpy_async(&place, source, sizeof(T));
}

/// Waits until all that the block has staged is there.
__device__ inline void wait_for_staged() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

/// A thread, or a few lanes, take one row of one member.
template <class T, int Batch>
__device__ void row_sums(const RowSums& given) {
  const auto& [product, lanes, terms_of_last_member] = given;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const auto [member, row] = divide(thread_number() >> (__ffs(lanes) - 1), static_cast<unsigned>(product.rows));
  const auto last = static_cast<unsigned>(product.members - 1);
  const int terms = member < last ? static_cast<int>(product.terms) : member == last ? terms_of_last_member : 0;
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
  const bool has_tile = own_tile < given.tiles_of_block && member < product.members;
  const unsigned width = has_tile ? min(given.width, static_cast<unsigned>(product.cols) - col) : 0;
  const auto terms = static_cast<unsigned>(product.terms);

  // b is staged as it is stored. To conjugate it is to conjugate a and the sum.
  const bool has_row = has_tile && row < product.rows;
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

/// A run of terms of each row of a thin matrix, in shared memory. Neighbouring rows share a line of packs, with a pack
/// for each term. What is beyond the last row stays unwritten, and enters only results that do not exist.
template <class T>
struct Staged {
  static constexpr int rows_of_line = 16 / sizeof(T);
  using Term = Pack<T, rows_of_line>;

  /// Starts to fetch `count` terms of `a`, from term `first` on. Neighbouring threads take neighbouring addresses.
  __device__ void fetch(const Strided& a, unsigned rows, Index first, unsigned count) const {
    const bool is_row_major = abs(a.col_step) < abs(a.row_step) || rows == 1;
    const int row_bits = min(32 - __clz(rows - 1), is_row_major ? 3 : 5);
    const unsigned spacing = product_block >> row_bits;
    const unsigned own_row = is_row_major ? threadIdx.x / spacing : threadIdx.x & ((1U << row_bits) - 1);
    const unsigned own_term = is_row_major ? threadIdx.x & (spacing - 1) : threadIdx.x >> row_bits;
#pragma unroll 1
    for (unsigned row = own_row; row < rows; row += 1U << row_bits) {
      const T* source = address<T>(a, row, first + own_term);
      Term* const line = lines + row / rows_of_line * pitch;
#pragma unroll 4
      for (unsigned term = own_term; term < count; term += spacing, move_by(source, spacing * a.col_step)) {
        stage(line[term].element[row % rows_of_line], source);
      }
    }
  }

  /// One term of the four rows of a tile.
  __device__ void read(T (&elements)[4], unsigned tile, unsigned term) const {
#pragma unroll
    for (int i = 0; i < 4; i += rows_of_line) {
      const Term pack = lines[(4 / rows_of_line * tile + i / rows_of_line) * pitch + term];
#pragma unroll
      for (int j = 0; j < rows_of_line; ++j) elements[i + j] = pack.element[j];
    }
  }

  Term* lines;
  unsigned pitch;
};

/// For a small result and many terms. Each block takes a stretch of the terms, and leaves a column-major partial
/// result. A thread sums some of those terms for a 4 x 4 tile of the result.
template <class T>
__device__ void long_sums(const LeavingPartials<DenseProduct>& given) {
  using Term = Staged<T>::Term;
  constexpr unsigned room = 2048;
  constexpr unsigned lines_of_tile = 4 / Staged<T>::rows_of_line;
  const DenseProduct& product = given.work;
  const auto rows = static_cast<unsigned>(product.rows);
  const auto cols = static_cast<unsigned>(product.cols);
  const bool is_gram = product.c.part != Written::all;  // Then b is a's transpose or adjoint, and is staged already.
  const unsigned tiles_down = (rows + 3) / 4;
  const unsigned tiles_across = (cols + 3) / 4;
  const unsigned tiles = 1U << (32 - __clz(tiles_down * tiles_across - 1));  // The spare ones repeat the first.
  const auto [across, down] = divide((threadIdx.x & (tiles - 1)) % (tiles_down * tiles_across), tiles_down);

  __shared__ Term memory[room + 2 * most_long_sums / Staged<T>::rows_of_line];
  const unsigned run = room / (lines_of_tile * (tiles_down + (is_gram ? 0 : tiles_across))) / 32 * 32;
  const Staged<T> a{memory, run + 1};  // An odd pitch spreads the lines over the banks.
  const Staged<T> b{is_gram ? memory : memory + lines_of_tile * tiles_down * a.pitch, a.pitch};

  T sums[16]{};
  const Index stretch = (product.terms + 32 * gridDim.x - 1) / (32 * gridDim.x) * 32;
  const Index end = min((blockIdx.x + 1) * stretch, product.terms);
  for (Index first = blockIdx.x * stretch; first < end; first += run) {
    const auto count = static_cast<unsigned>(min(end - first, Index{run}));
    a.fetch(product.a, rows, first, count);
    if (!is_gram) b.fetch(product.b.transposed(), cols, first, count);
    wait_for_staged();
#pragma unroll 2
    for (unsigned term = threadIdx.x / tiles; term < count; term += product_block / tiles) {
      T left[4];
      T right[4];
      a.read(left, down, term);
      b.read(right, across, term);
#pragma unroll
      for (int n = 0; n < 16; ++n) {
        sums[n] = multiply_add(conjugate_if(product.a.conjugated, left[n % 4]),
                               conjugate_if(product.b.conjugated, right[n / 4]), sums[n]);
      }
    }
    __syncthreads();
  }

  // The upper half of the threads hand their sums to the lower half, until each tile is left with one.
  for (unsigned half = product_block / 2; half >= tiles; half /= 2) {
    const auto handed = [&](int n) -> T& {
      return memory[n / a.rows_of_line * half + (threadIdx.x & (half - 1))].element[n % a.rows_of_line];
    };
    if (threadIdx.x >= half && threadIdx.x < 2 * half) {
#pragma unroll
      for (int n = 0; n < 16; ++n) handed(n) = sums[n];
    }
    __syncthreads();
    if (threadIdx.x < half) {
#pragma unroll
      for (int n = 0; n < 16; ++n) sums[n] = sums[n] + handed(n);
    }
    __syncthreads();
  }
  if (threadIdx.x >= tiles_down * tiles_across) return;
  T* const partials = static_cast<T*>(given.partials) + blockIdx.x * rows * cols;
#pragma unroll
  for (int n = 0; n < 16; ++n) {
    const unsigned row = 4 * down + n % 4;
    const unsigned col = 4 * across + n / 4;
    if (row < rows && col < cols) partials[row + col * rows] = sums[n];
  }
}

/// Adds partial results in a fixed order, so that the whole repeats bit for bit.
template <class T>
__device__ void add_partials(const SharedByLanes<PartialSums>& given) {
  constexpr int batch = 64 / sizeof(T);
  const auto& [sums, lanes] = given;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const auto [col, row] = divide(thread_number() >> (__ffs(lanes) - 1), static_cast<unsigned>(sums.rows));
  const Store<T> store(sums.c);
  Line<T> parts{address<T>(sums.partials, row, col, lane), sums.partials.member_step * lanes, false};
  int count = col < sums.cols ? terms_of_lane(lane, sums.members, lanes) : 0;
  T sum{};
  if (sums.members == 1) sum = parts.next(count-- > 0);
#pragma unroll 1
  for (; count > 0; count -= batch) {
    T loaded[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) loaded[i] = parts.next(i < count);
#pragma unroll
    for (const T& part : loaded) sum = sum + part;
  }
  sum = sum_over_lanes(sum, lanes);
  if (lane == 0 && col < sums.cols) store(sum, row, col);
}

}  // namespace cudaxx::cublas::kernels
