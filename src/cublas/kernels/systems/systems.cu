// The entry points for batches of small systems. Each is named by its work and element type, like `solve_8_f32`.

#include "cublas/kernels/systems/in_tiles.cuh"
#include "cublas/kernels/systems/least_squares.cuh"
#include "cublas/kernels/systems/redo_factors.cuh"
#include "cublas/kernels/systems/redo_solves.cuh"
#include "cublas/kernels/systems/solves.cuh"

namespace cudaxx::cublas::kernels {

template <class T>
__device__ void copy_members(const MemberCopy& given) {
  for_each_element(given.to, [&](Index row, Index col, Index member) {
    if (given.skips != nullptr && given.skips[member] != 0) return;
    *address<T>(given.to, row, col, member) = conjugate_if(given.to.conjugated, read<T>(given.from, row, col, member));
  });
}

#define CUDAXX_DEFINE_KERNEL(name, Arguments, ...)                                          \
  extern "C" __global__ void __launch_bounds__(product_block) name(const Arguments given) { \
    follow_previous_kernel();                                                               \
    __VA_ARGS__(given);                                                                     \
  }
/// A block is one warp. In float it gets 64 registers, so that 32 fit. Not all GPUs take that number as a bound, so the
/// bound is on 16 blocks of two warps.
#define CUDAXX_DEFINE_ON_MEMBERS(name, T, ...)                                         \
  extern "C" __global__ void __launch_bounds__(2 * warp_size, sizeof(T) == 4 ? 16 : 0) \
      name(const SystemsLaunch given) {                                                \
    __builtin_assume(threadIdx.x < warp_size);                                         \
    begin_with_members(given);                                                         \
    __VA_ARGS__(given);                                                                \
  }
#define CUDAXX_DEFINE_ORDER(T, order)                                       \
  CUDAXX_DEFINE_ON_MEMBERS(solve_##order##_##T, T, solve_systems<T, order>) \
  CUDAXX_DEFINE_ON_MEMBERS(cholesky_##order##_##T, T, cholesky<T, order>)
#define CUDAXX_DEFINE_KERNELS(T)                                        \
  CUDAXX_DEFINE_ON_MEMBERS(solve_2_##T, T, solve_systems<T, 2>)         \
  CUDAXX_DEFINE_ORDER(T, 4)                                             \
  CUDAXX_DEFINE_ORDER(T, 8)                                             \
  CUDAXX_DEFINE_ORDER(T, 16)                                            \
  CUDAXX_DEFINE_ORDER(T, 32)                                            \
  CUDAXX_DEFINE_ON_MEMBERS(in_tiles_##T, T, systems_in_tiles<T>)        \
  CUDAXX_DEFINE_ON_MEMBERS(least_squares_##T, T, least_squares<T>)      \
  CUDAXX_DEFINE_KERNEL(redo_factors_##T, SavedSystems, redo_factors<T>) \
  CUDAXX_DEFINE_KERNEL(redo_solves_##T, DoubtfulSolves, redo_solves<T>) \
  CUDAXX_DEFINE_KERNEL(copy_members_##T, MemberCopy, copy_members<T>)

CUDAXX_DEFINE_KERNELS(f32)
CUDAXX_DEFINE_KERNELS(f64)
CUDAXX_DEFINE_KERNELS(c32)
CUDAXX_DEFINE_KERNELS(c64)

}  // namespace cudaxx::cublas::kernels
