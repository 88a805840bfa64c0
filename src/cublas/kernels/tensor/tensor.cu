// Products of any shape and alignment on the tensor cores of compute capability 9.0.

#include "cublas/kernels/tensor/feed.cuh"
#include "cublas/kernels/tensor/fragments.cuh"

#include <utility>

namespace cudaxx::cublas::kernels {

/// What a block computes.
struct Tile {
  __device__ explicit Tile(const TensorProduct& given) {
    const bool goes_down = given.goes_down;
    const auto [rest, fast] = divide(blockIdx.x, goes_down ? given.tiles_down : given.tiles_across);
    const auto [number, slow] = divide(rest, goes_down ? given.tiles_across : given.tiles_down);
    const unsigned down = goes_down ? fast : slow;
    // A triangle's longest sums start first.
    top = (given.triangle == Written::lower ? given.tiles_down - 1 - down : down) * given.height;
    left = (goes_down ? slow : fast) * given.width;
    rows = min(static_cast<int>(given.c.place.rows) - top, given.height);
    cols = min(static_cast<int>(given.c.place.cols) - left, given.width);
    result = number;
    member = given.parts > 1 ? 0 : number;
    terms = {given.triangle == Written::upper ? top : 0, given.triangle == Written::lower ? top + rows : given.terms};
    if (given.parts > 1) {
      const int stretch = ((terms.end - terms.first - 1) / given.parts / stretch_multiple + 1) * stretch_multiple;
      terms.first += number * stretch;
      terms.end = min(terms.first + stretch, terms.end);
    }
  }

  int top;
  int left;
  int rows;
  int cols;
  unsigned member;  ///< Of the operands.
  unsigned result;  ///< The member of `c`.
  Range terms;
};

/// Adds the product of the matrices that start at those addresses. One stage of terms is on its way while the one
/// before is used.
template <class T>
__device__ void add_terms(const TensorProduct& given, const void* of_a, const void* of_b, const Tile& tile,
                          Fragments<T>& sums) {
  const bool shares_rows = given.shares_rows && tile.top == tile.left;
  const auto corner = [&](const StagedMatrix& a, const void* data, int top) {
    return static_cast<const T*>(data) + offset_of(a, top, tile.terms.first, tile.member);
  };
  Feed<T, held_of_a> a(given.a, corner(given.a, of_a, tile.top), tile.rows, given.stage_terms);
  Feed<T, held_of_b> b(given.b, corner(given.b, of_b, tile.left), shares_rows ? 0 : tile.cols, given.stage_terms);
  int filled = shared_start();
  int used = filled + given.stage_bytes;
  int staged = 0;
#pragma unroll 1
  for (int first = tile.terms.first; first - staged < tile.terms.end; first += staged) {
    const int count = min(tile.terms.end - first, given.stage_terms);
    const bool meets_diagonal =
        sizeof(T) > 2 && given.triangle != Written::all && first < tile.top + tile.rows && first + count > tile.top;
    if (count == given.stage_terms && !meets_diagonal) {
      a.start(filled, count);
      b.start(filled, count);
    } else if (count > 0) {
      a.start_edge(filled, count,
                   meets_diagonal ? StageOfTriangle{given.triangle, tile.top - first, given.has_unit_diagonal}
                                  : StageOfTriangle{});
      b.start_edge(filled, count);
    }
    if (staged > 0) sums.add(used, used + (shares_rows ? 0 : given.b.shared.start), staged);
    if (count > 0) {
      a.finish(filled);
      b.finish(filled);
    }
    wait_for_staged();
    used = std::exchange(filled, used);
    staged = count;
  }
}

/// A triangle's zeros turn an infinity into NaN. This is the sum without them.
template <class T>
__device__ T sum_within_triangle(const TensorProduct& given, Range terms, int row, int col) {
  const auto element = [](const StagedMatrix& a, int row, int term) {
    return conjugate_if(a.conjugated, static_cast<const T*>(a.data)[offset_of(a, row, term)]);
  };
  T sum{};
#pragma unroll 1
  for (int term = terms.first; term < terms.end; ++term) {
    if (!is_in(given.triangle, row, term)) continue;
    const T factor = element(given.b, col, term);
    sum =
        term == row && given.has_unit_diagonal ? sum + factor : multiply_add(element(given.a, row, term), factor, sum);
  }
  return sum;
}

template <class T>
__device__ T rounded(double x) {
  return static_cast<T>(x);
}
template <class T>
__device__ T rounded(c64 x) {
  return {static_cast<RealOf<T>>(x.re), static_cast<RealOf<T>>(x.im)};
}
template <class T>
__device__ T rounded(float x) {
  return x;
}

/// The sums go through shared memory, so that neighbouring threads store neighbouring results.
template <class Input>
__device__ void store_tile(const TensorProduct& given, const Tile& tile, Fragments<Input>& sums) {
  using T = Wide<Input>;
  const StagedMatrix& c = given.results;
  const int start = shared_start();
  if (sums.layer == 0) sums.each([&](auto sum, int offset) { shared_at<T>(start + offset) = rounded<T>(sum); });
  __syncthreads();
#pragma unroll 1
  for (int layer = 1; layer < given.layers.value; ++layer) {
    if (sums.layer == layer)
      sums.each(
          [&](auto sum, int offset) { shared_at<T>(start + offset) = shared_at<T>(start + offset) + rounded<T>(sum); });
    __syncthreads();
  }

  const OwnElements own(c);
  const int below = tile.top - tile.left;
  const Range written = own.within(tile.rows, tile.cols, given.c.part, below);
  const auto shared_place_of = [&](int n) { return start + own.offset() + n * c.shared.own_step; };
  if constexpr (sizeof(Input) > 2) {
#pragma unroll 1
    for (int n = 0; given.triangle != Written::all && n < written.end; ++n) {
      T& sum = shared_at<T>(shared_place_of(n));
      if (isnan(magnitude(sum)))
        sum = sum_within_triangle<T>(given, tile.terms, tile.top + own.row_of(n), tile.left + own.col_of(n));
    }
  }

  const Store<Input> store(given.c);
  const auto store_as = [&]<class Stored>(Stored) {
    Stored* const first =
        static_cast<Stored*>(c.data) + offset_of(c, tile.top + own.row, tile.left + own.col, tile.result);
    const auto place_of = [&](int n) {
      return reinterpret_cast<Stored*>(reinterpret_cast<char*>(first) + n * c.own_step);
    };
    if (!store.reads_old() && !given.c.has_real_diagonal) {
      return each_own(c, first, shared_place_of(0), written,
                      [&](Stored* place, int sum) { narrow(*place, store.scaled(shared_at<T>(sum))); });
    }
    constexpr int batch = sizeof(T) == 16 ? 4 : 8;
#pragma unroll 1
    for (int n = written.first; n < written.end; n += batch) {
      T values[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i)
        values[i] = store.reads_old() && n + i < written.end ? widen(*place_of(n + i)) : T{};
#pragma unroll
      for (int i = 0; i < batch && n + i < written.end; ++i) {
        const bool is_real = given.c.has_real_diagonal && below + own.row_of(n + i) == own.col_of(n + i);
        store.at(values[i], shared_at<T>(shared_place_of(n + i)), is_real);
        narrow(*place_of(n + i), values[i]);
      }
    }
  };
  store.element_size() == sizeof(T) ? store_as(T{}) : store_as(Input{});
}

template <class T>
__device__ void tensor_sums(const TensorProduct& given) {
  const Tile tile(given);
  if (!is_in(given.c.part, tile.top + tile.rows - 1, tile.left)) return;
  Fragments<T> sums(given, tile.rows, tile.cols, tile.top - tile.left);
  follow_previous_kernel();
#pragma unroll 1
  for (int round = sizeof(T) > 2 && given.is_mirrored ? 1 : 0; round >= 0; --round) {
    add_terms(given, round > 0 ? given.b.data : given.a.data, round > 0 ? given.a.data : given.b.data, tile, sums);
  }
  store_tile(given, tile, sums);
}

#define CUDAXX_DEFINE_KERNEL(T)                                           \
  extern "C" __global__ void __launch_bounds__(32 * most_tensor_warps, 1) \
      tensor_sums_##T(const __grid_constant__ TensorProduct given) {      \
    tensor_sums<T>(given);                                                \
  }
CUDAXX_DEFINE_KERNEL(f32)
CUDAXX_DEFINE_KERNEL(f64)
CUDAXX_DEFINE_KERNEL(c32)
CUDAXX_DEFINE_KERNEL(c64)
CUDAXX_DEFINE_KERNEL(f16)
CUDAXX_DEFINE_KERNEL(bf16)

}  // namespace cudaxx::cublas::kernels
