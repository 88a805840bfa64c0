// The entry points of levels 2 and 3. Each is named by its routine and element type, like `band_sums_f32`.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/products/banded.cuh"
#include "cublas/kernels/products/dense_sums.cuh"
#include "cublas/kernels/products/panel_sums.cuh"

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
#define CUDAXX_DEFINE_SHORT_SUMS(T, terms) \
  CUDAXX_DEFINE_KERNEL(short_sums_##terms##_##T, 0, TiledProduct, short_sums<T, terms>)
#define CUDAXX_DEFINE_KERNELS(T)                                                                                  \
  CUDAXX_DEFINE_KERNEL(row_sums_4_##T, blocks_holding(8 * sizeof(T)), SharedByLanes<CutProduct>, row_sums<T, 4>)  \
  CUDAXX_DEFINE_KERNEL(row_sums_8_##T, blocks_holding(16 * sizeof(T)), SharedByLanes<CutProduct>, row_sums<T, 8>) \
  CUDAXX_DEFINE_SHORT_SUMS(T, 4)                                                                                  \
  CUDAXX_DEFINE_SHORT_SUMS(T, 8)                                                                                  \
  CUDAXX_DEFINE_KERNEL(panel_sums_4_##T, 0, CutProduct, panel_sums<T, 4>)                                         \
  CUDAXX_DEFINE_KERNEL(add_partials_##T, 4, SharedByLanes<PartialSums>, add_partials<T>)                          \
  CUDAXX_DEFINE_KERNEL(band_sums_##T, blocks_holding(8 * sizeof(T)), SharedByLanes<BandedProduct>, band_sums<T>)  \
  CUDAXX_DEFINE_KERNEL(triangle_sums_##T, sizeof(T) == 4 ? 4 : 3, TriangleProduct, triangle_sums<T>)              \
  CUDAXX_DEFINE_KERNEL(rank_one_##T, 0, RankOne, rank_one<T>)

CUDAXX_DEFINE_KERNELS(f32)
CUDAXX_DEFINE_KERNELS(f64)
CUDAXX_DEFINE_KERNELS(c32)
CUDAXX_DEFINE_KERNELS(c64)

// As far as `most_short_bytes` allows.
CUDAXX_DEFINE_SHORT_SUMS(f32, 16)
CUDAXX_DEFINE_SHORT_SUMS(f64, 16)
CUDAXX_DEFINE_SHORT_SUMS(c32, 16)
CUDAXX_DEFINE_SHORT_SUMS(f32, 32)

// A tile of 8 x 8 wider numbers would take too many registers.
CUDAXX_DEFINE_KERNEL(panel_sums_8_f32, 2, CutProduct, panel_sums<f32, 8>)

}  // namespace cudaxx::cublas::kernels
