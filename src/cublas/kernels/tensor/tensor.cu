// The entry points for the tensor cores of compute capability 9.0.

// cudaxx-embed also tries 8.0, and without this would keep PTX that nothing can run.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
#error "These kernels need compute capability 9.0."
#endif

#include "cublas/kernels/tensor/solve.cuh"
#include "cublas/kernels/tensor/sums.cuh"

namespace cudaxx::cublas::kernels {

#define CUDAXX_DEFINE_SUMS(name, T, has_triangle)                                                    \
  extern "C" __global__ void __launch_bounds__(32 * most_tensor_warps,                               \
                                               resident_tensor_warps(sizeof(T)) / most_tensor_warps) \
      name##_##T(const __grid_constant__ TensorProduct given) {                                      \
    TileSums<T, has_triangle>(given).run();                                                          \
  }
/// The name says how many columns a block takes.
#define CUDAXX_DEFINE_SOLVE(T, width)                                                                   \
  extern "C" __global__ void __launch_bounds__(solve_threads(sizeof(T), width), sizeof(T) == 4 ? 4 : 2) \
      tensor_solve_##width##_##T(const __grid_constant__ TensorSolve given) {                           \
    follow_previous_kernel();                                                                           \
    TensorSolver<T, width>(given, divide(take_ticket(given.tickets), given.groups)).run();              \
  }
#define CUDAXX_DEFINE_KERNELS(T)                                                                          \
  CUDAXX_DEFINE_SUMS(tensor_sums, T, false)                                                               \
  CUDAXX_DEFINE_SUMS(triangular_sums, T, true)                                                            \
  CUDAXX_DEFINE_SOLVE(T, 8)                                                                               \
  extern "C" __global__ void __launch_bounds__(product_block) invert_tiles_##T(const TensorSolve given) { \
    follow_previous_kernel();                                                                             \
    invert_tiles<T>(given);                                                                               \
  }

CUDAXX_DEFINE_KERNELS(f32)
CUDAXX_DEFINE_KERNELS(f64)
CUDAXX_DEFINE_KERNELS(c32)
CUDAXX_DEFINE_KERNELS(c64)
CUDAXX_DEFINE_SUMS(tensor_sums, f16, false)
CUDAXX_DEFINE_SUMS(tensor_sums, bf16, false)

CUDAXX_DEFINE_SOLVE(f32, 16)
CUDAXX_DEFINE_SOLVE(f64, 16)
CUDAXX_DEFINE_SOLVE(c32, 16)
CUDAXX_DEFINE_SOLVE(f32, 32)
CUDAXX_DEFINE_SOLVE(f64, 32)
CUDAXX_DEFINE_SOLVE(c64, 32)

}  // namespace cudaxx::cublas::kernels
