#pragma once

// Factors a member again if cuBLAS may have overflowed or underflowed in it. A warp does that, in global memory, so it
// takes any size, but slowly.

#include "cublas/kernels/systems/factors.cuh"
#include "cublas/kernels/systems/least_squares.cuh"

namespace cudaxx::cublas::kernels {

/// One member of a batch that lies by columns.
template <class T>
using Member = MemberView<T, char*>;
template <class T>
__device__ Member<T> member_of(const Strided& batch, Index number) {
  return {reinterpret_cast<char*>(address<T>(batch, 0, 0, number)), sizeof(T), batch.col_step * Index{sizeof(T)}};
}

/// Each pivot, and each column's norm, ends on the diagonal. Any other overflow shows in the solutions.
template <class T>
__device__ bool is_trustworthy(const Team& warp, const Systems& systems, Index member) {
  const bool is_squared = !RealNumber<T> || systems.task == Systems::Task::gels;
  const RealOf<T> limit = is_squared ? largest_moderate<T> : largest_moderate<T> * largest_moderate<T>;
  const Member<T> a = member_of<T>(systems.a, member);
  const Member<T> b = member_of<T>(systems.b, member);
  bool is_moderate = true;
#pragma unroll 1
  for (int i = warp.lane; i < systems.a.cols; i += warp_size) {
    is_moderate &= magnitude(a(i, i)) < limit && magnitude(a(i, i)) > 1 / limit;
    for (int side = 0; side < systems.b.cols; ++side) is_moderate &= isfinite(magnitude(b(i, side)));
  }
  return __all_sync(~0U, is_moderate);
}

/// As LAPACK's getf2. Gives `info`.
template <class T>
__device__ int factor_lu_in_memory(const Team& warp, const Member<T>& a, int order, int* pivots) {
  for (int k = 0; k < order; ++k) {
    decltype(rank_of(T{})) best = -1;
    int place = order;
#pragma unroll 1
    for (int row = k + warp.lane; row < order; row += warp_size) {
      if (rank_of(a(row, k)) > best) place = row;
      best = max(best, rank_of(a(row, k)));
    }
    const auto best_of_all = warp.largest(best);
    place = warp.smallest(best == best_of_all ? place : order);
    if (warp.lane == 0) pivots[k] = place + 1;
    if (best_of_all == 0) continue;

    __syncwarp();
#pragma unroll 1
    for (int col = warp.lane; col < order; col += warp_size) a(k, col) = std::exchange(a(place, col), a(k, col));
    __syncwarp();
    const Divisor<T> pivot(a(k, k));
#pragma unroll 1
    for (int row = k + 1 + warp.lane; row < order; row += warp_size) {
      const T factor = a(row, k) = pivot.divide(a(row, k));
#pragma unroll 4
      for (int col = k + 1; col < order; ++col) a(row, col) = multiply_add(-factor, a(k, col), a(row, col));
    }
    __syncwarp();
  }
  return first_zero(warp, a, order);
}

template <class T>
__device__ void redo_factors(const SavedSystems& given) {
  const Systems& systems = given.systems;
  const Team warp(warp_size, sizeof(T));
  const Index member = Index{blockIdx.x} * (product_block / warp_size) + warp.number;
  if (member >= systems.a.members || is_trustworthy<T>(warp, systems, member)) return;

  const int rows = systems.a.rows;
  const int unknowns = systems.a.cols;
  const int cols = given.saved.cols;
  const Member<T> saved = member_of<T>(given.saved, member);
  const auto write_operands = [&] {
    __syncwarp();
#pragma unroll 1
    for (int col = 0; col < cols; ++col) {
      const Member<T> operand = member_of<T>(col < unknowns ? systems.a : systems.b, member);
#pragma unroll 1
      for (int row = warp.lane; row < rows; row += warp_size)
        operand(row, col < unknowns ? col : col - unknowns) = saved(row, col);
    }
    __syncwarp();
  };
  const bool is_gels = systems.task == Systems::Task::gels;
  if (is_gels) write_operands();  // It may have to start again from those.
  const int info = is_gels ? LeastSquares<T, Member<T>>{warp, systems, member, saved, rows, unknowns, cols}.solve()
                           : factor_lu_in_memory(warp, saved, rows, systems.pivots + member * rows);
  if (warp.lane == 0) systems.info[member] = info;
  write_operands();
}

}  // namespace cudaxx::cublas::kernels
