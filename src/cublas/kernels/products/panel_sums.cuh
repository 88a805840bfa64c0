#pragma once

// Dense products that are too small to fill the device with cuBLAS's large tiles.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// A run of terms of some rows of a matrix, in shared memory. Neighbouring rows share a line of packs, with a pack for
/// each term. What is beyond the last row stays unwritten, and enters only results that do not exist.
template <class Input, int Side>
struct Staged {
  using T = Wide<Input>;
  static constexpr int rows_of_line = 16 / sizeof(T);
  static constexpr int lines_of_tile = Side / rows_of_line;
  using Term = Pack<T, rows_of_line>;

  /// Starts to fetch `count` terms of the block's member of `a`, from term `first` on. Neighbouring threads take
  /// neighbouring addresses.
  __device__ void fetch(const Strided& a, Index first, unsigned count) const {
    const bool is_row_major = abs(a.col_step) < abs(a.row_step) || rows == 1;
    const int row_bits = min(32 - __clz(rows - 1), is_row_major ? 3 : 5);
    const unsigned spacing = product_block >> row_bits;
    const unsigned own_row = is_row_major ? threadIdx.x / spacing : threadIdx.x & ((1U << row_bits) - 1);
    const unsigned own_term = is_row_major ? threadIdx.x & (spacing - 1) : threadIdx.x >> row_bits;
#pragma unroll 1
    for (unsigned row = own_row; row < rows; row += 1U << row_bits) {
      const Input* source = address<Input>(a, top + row, first + own_term, blockIdx.x);
      Term* const line = lines + row / rows_of_line * pitch;
#pragma unroll 4
      for (unsigned term = own_term; term < count; term += spacing, move_by(source, spacing * a.col_step)) {
        stage(line[term].element[row % rows_of_line], source);
      }
    }
  }

  __device__ unsigned tiles() const { return (rows + Side - 1) / Side; }
  /// Row `i` of a tile. The tiles take the lines in turn, so that neighbouring threads read from different banks.
  __device__ unsigned row_of(unsigned tile, int i) const {
    return (i / rows_of_line * tiles() + tile) * rows_of_line + i % rows_of_line;
  }

  /// One term of each row of a tile.
  __device__ Pack<T, Side> read(unsigned tile, unsigned term, bool conjugates) const {
    Pack<T, Side> terms;
#pragma unroll
    for (int i = 0; i < Side; i += rows_of_line) {
      const Term pack = lines[row_of(tile, i) / rows_of_line * pitch + term];
#pragma unroll
      for (int j = 0; j < rows_of_line; ++j) terms.element[i + j] = conjugate_if(conjugates, pack.element[j]);
    }
    return terms;
  }

  unsigned top;  ///< The first of the rows, in the matrix.
  unsigned rows;
  Term* lines = nullptr;
  unsigned pitch = 0;
};

/// Adds the sums of all threads whose numbers differ by a multiple of `kept`, a power of two, into the first of them.
/// Each time, the upper half of the threads hand theirs to the lower half through `memory`.
template <class T, int Count>
__device__ void sum_over_block(T (&sums)[Count], unsigned kept, T* memory) {
  for (unsigned half = product_block / 2; half >= kept; half /= 2) {
    T* const handed = memory + (threadIdx.x & (half - 1));
    if (threadIdx.x >= half && threadIdx.x < 2 * half) {
#pragma unroll
      for (int n = 0; n < Count; ++n) handed[n * (product_block / 2)] = sums[n];
    }
    __syncthreads();
    if (threadIdx.x < half) {
#pragma unroll
      for (int n = 0; n < Count; ++n) sums[n] = sums[n] + handed[n * (product_block / 2)];
    }
    __syncthreads();
  }
}

/// Block (x, y, z) computes panel (y, z) of member x's result. A thread sums some of the terms for a square tile of it.
template <class Input, int Side>
__device__ void panel_sums(const CutProduct& given) {
  using T = Wide<Input>;
  const DenseProduct& product = given.product;
  using Rows = Staged<Input, Side>;
  constexpr unsigned panel = tiles_of_panel * Side;
  constexpr unsigned room = staged_bytes / sizeof(typename Rows::Term);
  if (!is_in(product.c.part, blockIdx.y, blockIdx.z)) return;
  Rows a{blockIdx.y * panel, min(static_cast<unsigned>(product.rows()) - blockIdx.y * panel, panel)};
  Rows b{blockIdx.z * panel, min(static_cast<unsigned>(product.cols()) - blockIdx.z * panel, panel)};
  // For a triangle, b is a's transpose or adjoint. So on the diagonal, it is staged already.
  const bool shares_rows = product.c.part != Written::all && a.top == b.top;
  const unsigned tiles = a.tiles() * b.tiles();
  const unsigned threads_of_term = 1U << (32 - __clz(tiles - 1));  // The spare ones repeat the first tiles.
  const auto [across, down] = divide((threadIdx.x & (threads_of_term - 1)) % tiles, a.tiles());

  __shared__ typename Rows::Term memory[room + 2 * tiles_of_panel * Rows::lines_of_tile];
  const unsigned run = room / (Rows::lines_of_tile * (a.tiles() + (shares_rows ? 0 : b.tiles()))) / 32 * 32;
  a.pitch = b.pitch = run + 1;  // An odd pitch spreads the lines over the banks.
  a.lines = memory;
  b.lines = shares_rows ? memory : memory + Rows::lines_of_tile * a.tiles() * a.pitch;

  T sums[Side * Side]{};
  const Index end = blockIdx.x + 1 < gridDim.x ? product.terms() : given.terms_of_last_member;
  for (Index first = 0; first < end; first += run) {
    const auto count = static_cast<unsigned>(min(end - first, Index{run}));
    a.fetch(product.a, first, count);
    if (!shares_rows) b.fetch(product.b.transposed(), first, count);
    wait_for_staged();
#pragma unroll 2
    for (unsigned term = threadIdx.x / threads_of_term; term < count; term += product_block / threads_of_term) {
      const auto left = a.read(down, term, product.a.conjugated);
      const auto right = b.read(across, term, product.b.conjugated);
#pragma unroll
      for (int n = 0; n < Side * Side; ++n)
        sums[n] = multiply_add(left.element[n % Side], right.element[n / Side], sums[n]);
    }
    __syncthreads();
  }

  // The few threads that are left with the results spread them out, so that the whole block stores them in order.
  T* const results = reinterpret_cast<T*>(memory);
  sum_over_block(sums, threads_of_term, results);
  if (threadIdx.x < tiles) {
#pragma unroll
    for (int n = 0; n < Side * Side; ++n)
      results[a.row_of(down, n % Side) + b.row_of(across, n / Side) * panel] = sums[n];
  }
  const Store<Input> store(product.c);
  __syncthreads();
  const unsigned row = threadIdx.x % panel;
  for (unsigned col = threadIdx.x / panel; row < a.rows && col < b.rows; col += product_block / panel) {
    if (is_in(product.c.part, a.top + row, b.top + col))
      store(results[row + col * panel], a.top + row, b.top + col, blockIdx.x);
  }
}

}  // namespace cudaxx::cublas::kernels
