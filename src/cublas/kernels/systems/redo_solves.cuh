#pragma once

// Solves again if cuBLAS may have overflowed or underflowed in the reciprocal of a diagonal element. A warp takes one
// side at a time, in global memory, so it takes any size, but slowly.

#include "cublas/kernels/systems/members.cuh"

namespace cudaxx::cublas::kernels {

template <class T>
struct SolveInMemory {
  __device__ T a(Index row, Index col) const {
    const Strided& all = given.systems.a;
    const Index line = all.by_columns() ? col : row;
    return conjugate_if(all.conjugated, address<T>(all, row, col, member)[given.curve * (line * (line + 1) >> 1)]);
  }
  __device__ T& x(Index row) const { return *address<T>(given.systems.b, row, side, member); }

  /// A zero or an infinity is no better in another method.
  __device__ bool has_extreme_diagonal() const {
    constexpr RealOf<T> limit = largest_moderate<T> * largest_moderate<T>;
    bool is_extreme = false;
#pragma unroll 8
    for (Index i = lane; i < order; i += warp_size) {
      const RealOf<T> size = larger_part(a(i, i));
      is_extreme |= (size > 0 && size < 1 / limit) || (size > limit && isfinite(size));
    }
    return __any_sync(~0U, is_extreme);
  }

  __device__ void follow_pivots(bool is_back) const {
#pragma unroll 1
    for (Index step = 0; step < order && lane == 0; ++step) {
      const Index k = is_back ? order - 1 - step : step;
      x(k) = std::exchange(x(given.systems.pivots[member * order + k] - 1), x(k));
    }
    __syncwarp();
  }

  __device__ void substitute(bool is_upper, bool is_unit) const {
    const auto index = [&](Index step) { return is_upper ? order - 1 - step : step; };
#pragma unroll 1
    for (Index step = 0; step < order; ++step) {
      const Index k = index(step);
      const T known = is_unit ? x(k) : Divisor<T>(a(k, k)).divide(x(k));
      __syncwarp();
#pragma unroll 1
      for (Index i = step + lane; i < min(order, step + 1 + given.bandwidth); i += warp_size)
        x(index(i)) = i == step ? known : multiply_add(-a(index(i), k), known, x(index(i)));
      __syncwarp();
    }
  }

  __device__ void run() const {
    const Systems& systems = given.systems;
    const bool is_triangle = systems.task == Systems::Task::trsm;
#pragma unroll 1
    for (Index i = lane; i < order; i += warp_size) {
      x(i) = systems.task == Systems::Task::getri ? from_real<T>(i == side) : read<T>(given.saved, i, side, member);
      if (is_triangle) x(i) = value_of<T>(systems.alpha) * x(i);
    }
    __syncwarp();
    // The factors in a row-major matrix are those of its transpose, so their parts come in the other order.
    const bool is_transposed = !systems.a.by_columns();
#pragma unroll 1
    for (int is_upper = 0; is_upper < 2; ++is_upper) {
      if (systems.part == (is_upper ? Written::lower : Written::upper)) continue;
      const bool is_unit = !is_triangle && is_upper == is_transposed;
      if (is_unit && !is_transposed) follow_pivots(false);
      substitute(is_upper, is_unit);
      if (is_unit && is_transposed) follow_pivots(true);
    }
  }

  const DoubtfulSolves& given;
  Index member;
  Index side;
  Index order = given.systems.a.rows;
  int lane = threadIdx.x % warp_size;
};

template <class T>
__device__ void redo_solves(const DoubtfulSolves& given) {
  using Step = DoubtfulSolves::Step;
  const auto [member, first] = divide(blockIdx.x * (product_block / warp_size) + threadIdx.x / warp_size, given.warps);
  SolveInMemory<T> solve{given, member, first};
  if (member >= given.systems.b.members || (given.step != Step::solve_all && !solve.has_extreme_diagonal())) return;
#pragma unroll 1
  for (; solve.side < given.systems.b.cols; solve.side += given.warps) {
    if (given.step != Step::save) {
      solve.run();
      continue;
    }
#pragma unroll 1
    for (Index i = solve.lane; i < solve.order; i += warp_size)
      *address<T>(given.saved, i, solve.side, member) = solve.x(i);
  }
}

}  // namespace cudaxx::cublas::kernels
