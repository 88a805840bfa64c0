#pragma once

// Products of dense matrices in which two of the three dimensions are small, so that memory sets the pace.

#include "cublas/tuned/kernels/operands.cuh"

namespace cudaxx::cublas::kernels {

/// For few terms and a whole result. A thread, or a few lanes, take `Strip` neighbouring results of one row of one
/// member.
template <class T, int Strip>
__device__ void short_sums(const SharedByLanes<DenseProduct>& given) {
  const auto& [product, lanes] = given;
  const auto rows = static_cast<unsigned>(product.rows);
  const auto cols = static_cast<unsigned>(product.cols);
  const unsigned strips = Strip == 1 ? 1 : (cols + Strip - 1) / Strip;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const unsigned number = thread_number() >> (__ffs(lanes) - 1);
  const unsigned row = number % rows;
  const unsigned col = number / rows % strips * Strip;
  const unsigned member = number / rows / strips;
  const unsigned width = member < product.members ? cols - col : 0;

  const T* left = address<T>(product.a, row, lane, member);
  const T* right = address<T>(product.b, lane, col, member);
  T sums[Strip]{};
#pragma unroll 4
  for (unsigned k = lane; k < (width > 0 ? static_cast<unsigned>(product.terms) : 0); k += lanes) {
    const T factor = conjugate_if(product.a.conjugated, *left);
#pragma unroll
    for (unsigned j = 0; j < Strip; ++j) {
      const T other = j == 0 || j < width ? right[j * product.b.col_step] : T{};
      sums[j] = multiply_add(factor, conjugate_if(product.b.conjugated, other), sums[j]);
    }
    left += lanes * product.a.col_step;
    right += lanes * product.b.row_step;
  }
  if (lanes > 1) {
#pragma unroll
    for (T& sum : sums) sum = sum_over_lanes(sum, lanes);
  }

  const Store<T> store(product.c);
  T* const place = address<T>(product.c.place, row, col, member);
#pragma unroll
  for (unsigned j = 0; j < Strip; ++j) {
    if (lane == 0 && j < width) store.at(place[j * product.c.place.col_step], sums[j]);
  }
}

/// A run of terms of each row of a thin matrix, in shared memory. The rows are padded with zeros to a power of two.
/// A thread fetches evenly spaced terms of one row, and its neighbours fetch neighbouring addresses.
template <class T>
class Stage {
 public:
  static constexpr int elements = staged_elements(sizeof(T));
  static constexpr int per_thread = elements / product_block;
  static constexpr int room = elements + product_block;

  __device__ static unsigned padded(Index rows) { return max(4U, 1U << (32 - __clz(static_cast<int>(rows) - 1))); }

  __device__ Stage(T* memory, const Strided& source, Index rows, unsigned run)
      : memory_(memory), source_(source), run_(run), spacing_(product_block / padded(rows)) {
    const bool is_row_major = rows == 1 || abs(source.col_step) < abs(source.row_step);
    row_ = is_row_major ? threadIdx.x / spacing_ : threadIdx.x % padded(rows);
    term_ = is_row_major ? threadIdx.x % spacing_ : threadIdx.x / padded(rows);
    is_padding_ = row_ >= rows;
    pitch_ = run + (is_row_major ? spacing_ : warp_size / padded(rows));  // which spreads a warp over the banks
  }

  __device__ void load(T (&loaded)[per_thread], Range terms) const {
    const unsigned count = is_padding_ ? 0 : terms.within(terms.first, run_).count;
    const T* const start = address<T>(source_, row_, terms.first + term_);
#pragma unroll
    for (unsigned i = 0; i < per_thread; ++i) {
      loaded[i] = term_ + i * spacing_ < count ? start[i * (spacing_ * source_.col_step)] : T{};
    }
  }
  __device__ void keep(const T (&loaded)[per_thread]) const {
#pragma unroll
    for (unsigned i = 0; i < per_thread; ++i) {
      const unsigned term = term_ + i * spacing_;
      if (term < run_) at(row_, term) = conjugate_if(source_.conjugated, loaded[i]);
    }
  }
  __device__ T& at(unsigned row, unsigned term) const { return memory_[row * pitch_ + term]; }

 private:
  T* memory_;
  const Strided source_;
  unsigned run_;
  unsigned spacing_;
  unsigned pitch_;
  unsigned row_;
  unsigned term_;
  bool is_padding_;
};

/// For a small result and many terms. The blocks take runs of terms in turn, and each leaves a column-major partial
/// result. Within a block, a group of threads shares each 4 x 4 tile of the result.
template <class T>
__device__ void long_sums(const LeavingPartials<DenseProduct>& given) {
  constexpr int side = 4;
  const DenseProduct& product = given.work;
  const unsigned tiles_down = Stage<T>::padded(product.rows) / side;
  const unsigned tiles_across = Stage<T>::padded(product.cols) / side;
  const unsigned run = Stage<T>::elements / (side * max(tiles_down, tiles_across));
  const unsigned group = product_block / (tiles_down * tiles_across);
  const unsigned top = threadIdx.x / group % tiles_down * side;
  const unsigned left = threadIdx.x / group / tiles_down * side;

  __shared__ T memory[2][Stage<T>::room];
  const bool is_gram = product.c.part != Written::all;  // Then b is a's transpose or adjoint, and is staged already.
  const Stage<T> a(memory[0], product.a, product.rows, run);
  const Stage<T> b(memory[is_gram ? 0 : 1], product.b.transposed(), product.cols, run);

  T sums[side][side]{};
  for (Index first = Index{blockIdx.x} * run; first < product.terms; first += Index{gridDim.x} * run) {
    T loaded[2][Stage<T>::per_thread];
    a.load(loaded[0], {first, product.terms});
    if (!is_gram) b.load(loaded[1], {first, product.terms});
    a.keep(loaded[0]);
    if (!is_gram) b.keep(loaded[1]);
    __syncthreads();
#pragma unroll 1
    for (unsigned term = threadIdx.x % group; term < run; term += group) {
#pragma unroll
      for (int j = 0; j < side; ++j) {
        const T right = conjugate_if(product.c.has_real_diagonal, b.at(left + j, term));
#pragma unroll
        for (int i = 0; i < side; ++i) sums[i][j] = multiply_add(a.at(top + i, term), right, sums[i][j]);
      }
    }
    __syncthreads();
  }

  // A group is summed within its warps first, and then across them through shared memory.
  const unsigned lanes = min(group, unsigned{warp_size});
  const auto warps_sum = [&](unsigned thread, int i, int j) -> T& {
    return memory[0][(thread / lanes * side + j) * side + i];
  };
#pragma unroll
  for (int n = 0; n < side * side; ++n) {
    const T sum = sum_over_lanes(sums[n % side][n / side], lanes);
    if (threadIdx.x % lanes == 0) warps_sum(threadIdx.x, n % side, n / side) = sum;
  }
  __syncthreads();
  const auto rows = static_cast<unsigned>(product.rows);
  const unsigned results = rows * static_cast<unsigned>(product.cols);
  for (unsigned n = threadIdx.x; n < results; n += product_block) {
    const unsigned row = n % rows;
    const unsigned col = n / rows;
    const unsigned leader = (col / side * tiles_down + row / side) * group;
    T sum{};
    for (unsigned other = 0; other < group; other += lanes)
      sum = sum + warps_sum(leader + other, row % side, col % side);
    static_cast<T*>(given.partials)[blockIdx.x * results + n] = sum;
  }
}

/// Adds partial results in a fixed order, so that the whole repeats bit for bit.
template <class T>
__device__ void add_partials(const SharedByLanes<PartialSums>& given) {
  const auto& [sums, lanes] = given;
  const unsigned lane = threadIdx.x & (lanes - 1);
  const unsigned row = thread_number() / lanes % static_cast<unsigned>(sums.rows);
  const unsigned col = thread_number() / lanes / static_cast<unsigned>(sums.rows);
  T sum{};
  in_batches<8>(
      {lane, col < sums.cols ? sums.members : 0}, lanes,
      [&](Index member) { return read<T>(sums.partials, row, col, member); }, [&](T part) { sum = sum + part; });
  sum = sum_over_lanes(sum, lanes);
  if (lane == 0 && col < sums.cols) Store<T>{sums.c}(sum, row, col);
}

}  // namespace cudaxx::cublas::kernels
