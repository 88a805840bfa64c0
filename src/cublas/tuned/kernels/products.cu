// The entry points of levels 2 and 3. Each is named by its routine and element type, like `band_sums_f32`.

#include "cublas/tuned/kernels/banded.cuh"
#include "cublas/tuned/kernels/basics.cuh"
#include "cublas/tuned/kernels/dense_sums.cuh"

namespace cudaxx::cublas::kernels {

#define CUDAXX_DEFINE_KERNEL(name, Arguments, ...)                                          \
  extern "C" __global__ void __launch_bounds__(product_block) name(const Arguments given) { \
    follow_previous_kernel();                                                               \
    __VA_ARGS__(given);                                                                     \
  }
#define CUDAXX_DEFINE_KERNELS(T)                                                            \
  CUDAXX_DEFINE_KERNEL(short_sums_1_##T, SharedByLanes<DenseProduct>, short_sums<T, 1>)     \
  CUDAXX_DEFINE_KERNEL(short_sums_4_##T, SharedByLanes<DenseProduct>, short_sums<T, 4>)     \
  CUDAXX_DEFINE_KERNEL(short_sums_8_##T, SharedByLanes<DenseProduct>, short_sums<T, 8>)     \
  CUDAXX_DEFINE_KERNEL(long_sums_##T, LeavingPartials<DenseProduct>, long_sums<T>)          \
  CUDAXX_DEFINE_KERNEL(add_partials_##T, SharedByLanes<PartialSums>, add_partials<T>)       \
  CUDAXX_DEFINE_KERNEL(band_sums_##T, SharedByLanes<BandedProduct>, band_sums<T>)           \
  CUDAXX_DEFINE_KERNEL(triangle_sums_##T, LeavingPartials<BandedProduct>, triangle_sums<T>) \
  CUDAXX_DEFINE_KERNEL(rank_one_##T, RankOne, rank_one<T>)

CUDAXX_DEFINE_KERNELS(f32)
CUDAXX_DEFINE_KERNELS(f64)
CUDAXX_DEFINE_KERNELS(c32)
CUDAXX_DEFINE_KERNELS(c64)

}  // namespace cudaxx::cublas::kernels
