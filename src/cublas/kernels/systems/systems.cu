// The entry points for batches of small systems. Each is named by its work and element type, like `solve_8_f32`.

#include "cublas/kernels/systems/cholesky.cuh"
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
/// A block is one warp, and the registers leave room for at least that many. Not all GPUs take 32 blocks as a bound, so
/// the bound is on half as many blocks of two warps.
#define CUDAXX_DEFINE_ON_MEMBERS(name, blocks, ...)                                                           \
  extern "C" __global__ void __launch_bounds__(2 * warp_size, (blocks) / 2) name(const SystemsLaunch given) { \
    __builtin_assume(threadIdx.x < warp_size);                                                                \
    begin_with_members(given);                                                                                \
    __VA_ARGS__(given);                                                                                       \
  }
#define CUDAXX_DEFINE_IN_REGISTERS(name, T, work, order) \
  CUDAXX_DEFINE_ON_MEMBERS(name##_##order##_##T, sizeof(T) == 4 ? 32 : 0, work<T, order>)
/// Shared memory limits these, so they may as well have the registers to load ahead.
#define CUDAXX_DEFINE_IN_TILES(name, T, work) \
  CUDAXX_DEFINE_ON_MEMBERS(name##_##T, sizeof(T) == 4 ? 32 : sizeof(T) == 8 ? 24 : 16, work<T>)
#define CUDAXX_DEFINE_KERNELS(T)                                        \
  CUDAXX_DEFINE_IN_REGISTERS(solve, T, solve_systems, 2)                \
  CUDAXX_DEFINE_IN_REGISTERS(solve, T, solve_systems, 4)                \
  CUDAXX_DEFINE_IN_REGISTERS(solve, T, solve_systems, 8)                \
  CUDAXX_DEFINE_IN_REGISTERS(solve, T, solve_systems, 16)               \
  CUDAXX_DEFINE_IN_REGISTERS(solve, T, solve_systems, 32)               \
  CUDAXX_DEFINE_IN_TILES(in_tiles, T, systems_in_tiles)                 \
  CUDAXX_DEFINE_IN_REGISTERS(cholesky, T, cholesky, 16)                 \
  CUDAXX_DEFINE_IN_REGISTERS(cholesky, T, cholesky, 32)                 \
  CUDAXX_DEFINE_IN_TILES(cholesky_in_tiles, T, cholesky_in_tiles)       \
  CUDAXX_DEFINE_IN_TILES(least_squares, T, least_squares)               \
  CUDAXX_DEFINE_KERNEL(redo_factors_##T, SavedSystems, redo_factors<T>) \
  CUDAXX_DEFINE_KERNEL(redo_solves_##T, DoubtfulSolves, redo_solves<T>) \
  CUDAXX_DEFINE_KERNEL(copy_members_##T, MemberCopy, copy_members<T>)

CUDAXX_DEFINE_KERNELS(f32)
CUDAXX_DEFINE_KERNELS(f64)
CUDAXX_DEFINE_KERNELS(c32)
CUDAXX_DEFINE_KERNELS(c64)

}  // namespace cudaxx::cublas::kernels
