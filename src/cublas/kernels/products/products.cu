// The entry points of levels 2 and 3. Each is named by its routine and element type, like `band_sums_f32`.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/products/banded.cuh"
#include "cublas/kernels/products/dense_sums.cuh"
#include "cublas/kernels/products/elementwise.cuh"
#include "cublas/kernels/products/many_columns.cuh"
#include "cublas/kernels/products/narrow_rows.cuh"
#include "cublas/kernels/products/panel_sums.cuh"
#include "cublas/kernels/products/strip_solve.cuh"
#include "cublas/kernels/products/strips.cuh"

namespace cudaxx::cublas::kernels {

/// The bound under which a thread has that many bytes of loads under way. Left to choose, the compiler would save
/// registers by waiting for each wide element in turn.
constexpr int blocks_holding(std::size_t bytes) { return bytes < 128 ? 0 : static_cast<int>(512 / bytes); }

/// A kernel gets few enough registers that a multiprocessor runs that many `blocks`. With 0, the compiler chooses.
#define CUDAXX_DEFINE_KERNEL(name, blocks, Arguments, ...)                                          \
  extern "C" __global__ void __launch_bounds__(product_block, blocks) name(const Arguments given) { \
    follow_previous_kernel();                                                                       \
    __VA_ARGS__(given);                                                                             \
  }
#define CUDAXX_DEFINE_SHORT_COLUMNS(T, order) \
  CUDAXX_DEFINE_KERNEL(short_columns_##order##_##T, 0, StructuredColumns, short_columns<T, order>)
#define CUDAXX_DEFINE_SHORT_SUMS(T, terms) \
  CUDAXX_DEFINE_KERNEL(short_sums_##terms##_##T, 0, TiledProduct, short_sums<T, terms>)
#define CUDAXX_DEFINE_DENSE_KERNELS(T)                                                                            \
  CUDAXX_DEFINE_KERNEL(row_sums_4_##T, blocks_holding(8 * sizeof(T)), SharedByLanes<CutProduct>, row_sums<T, 4>)  \
  CUDAXX_DEFINE_KERNEL(row_sums_8_##T, blocks_holding(16 * sizeof(T)), SharedByLanes<CutProduct>, row_sums<T, 8>) \
  CUDAXX_DEFINE_KERNEL(few_columns_##T, sizeof(T) < 16 ? 4 : 3, SharedByLanes<CutProduct>, few_columns<T>)        \
  CUDAXX_DEFINE_SHORT_SUMS(T, 4)                                                                                  \
  CUDAXX_DEFINE_SHORT_SUMS(T, 8)                                                                                  \
  CUDAXX_DEFINE_KERNEL(panel_sums_4_##T, 0, CutProduct, panel_sums<T, 4>)                                         \
  CUDAXX_DEFINE_KERNEL(add_partials_##T, 4, SharedByLanes<PartialSums>, add_partials<T>)
#define CUDAXX_DEFINE_KERNELS(T)                                                                                 \
  CUDAXX_DEFINE_DENSE_KERNELS(T)                                                                                 \
  CUDAXX_DEFINE_KERNEL(band_sums_##T, blocks_holding(8 * sizeof(T)), SharedByLanes<BandedProduct>, band_sums<T>) \
  CUDAXX_DEFINE_KERNEL(triangle_sums_##T, sizeof(T) == 4 ? 4 : 3, TriangleProduct, triangle_sums<T>)             \
  CUDAXX_DEFINE_KERNEL(expand_##T, 0, Expansion, expand<T>)                                                      \
  CUDAXX_DEFINE_KERNEL(rank_one_##T, 0, RankOne, rank_one<T, false>)                                             \
  CUDAXX_DEFINE_KERNEL(rank_two_##T, 0, RankOne, rank_one<T, true>)                                              \
  CUDAXX_DEFINE_KERNEL(strip_sums_##T, sizeof(T) < 16 ? 4 : 2, StripProduct, strip_sums<T>)                      \
  CUDAXX_DEFINE_KERNEL(strip_solve_##T, 1, StripSolve, strip_solve<T>)                                           \
  CUDAXX_DEFINE_KERNEL(panel_solve_##T, 2, Systems, panel_solve<T>)                                              \
  CUDAXX_DEFINE_SHORT_COLUMNS(T, 8)                                                                              \
  CUDAXX_DEFINE_KERNEL(combine_##T, 4, Combination, combine<T>)                                                  \
  CUDAXX_DEFINE_KERNEL(add_mirrored_##T, 0, PartialSums, add_mirrored<T>)

CUDAXX_DEFINE_KERNELS(f32)
CUDAXX_DEFINE_KERNELS(f64)
CUDAXX_DEFINE_KERNELS(c32)
CUDAXX_DEFINE_KERNELS(c64)
CUDAXX_DEFINE_DENSE_KERNELS(f16)
CUDAXX_DEFINE_DENSE_KERNELS(bf16)

// As far as `most_short_bytes` allows.
CUDAXX_DEFINE_SHORT_SUMS(f32, 16)
CUDAXX_DEFINE_SHORT_SUMS(f64, 16)
CUDAXX_DEFINE_SHORT_SUMS(c32, 16)
CUDAXX_DEFINE_SHORT_SUMS(f16, 16)
CUDAXX_DEFINE_SHORT_SUMS(bf16, 16)
CUDAXX_DEFINE_SHORT_SUMS(f32, 32)
CUDAXX_DEFINE_SHORT_SUMS(f16, 32)
CUDAXX_DEFINE_SHORT_SUMS(bf16, 32)
CUDAXX_DEFINE_SHORT_COLUMNS(f32, 16)
CUDAXX_DEFINE_SHORT_COLUMNS(f64, 16)
CUDAXX_DEFINE_SHORT_COLUMNS(c32, 16)
CUDAXX_DEFINE_SHORT_COLUMNS(f32, 32)

CUDAXX_DEFINE_KERNEL(tiny_sums_f32, 4, NumberedProduct, tiny_sums<f32>)
CUDAXX_DEFINE_KERNEL(tiny_sums_f16, 4, NumberedProduct, tiny_sums<f16>)
CUDAXX_DEFINE_KERNEL(tiny_sums_bf16, 4, NumberedProduct, tiny_sums<bf16>)

// A tile of 8 x 8 wider numbers would take too many registers.
CUDAXX_DEFINE_KERNEL(panel_sums_8_f32, 2, CutProduct, panel_sums<f32, 8>)

// These have work to do before they follow the previous kernel.
#define CUDAXX_DEFINE_NARROW_ROWS(T)                                                    \
  extern "C" __global__ void __launch_bounds__(product_block, narrow_batch > 4 ? 3 : 4) \
      narrow_rows_##T(const NarrowProduct given) {                                      \
    narrow_rows<T>(given);                                                              \
  }
CUDAXX_DEFINE_NARROW_ROWS(f16)
CUDAXX_DEFINE_NARROW_ROWS(bf16)

}  // namespace cudaxx::cublas::kernels
