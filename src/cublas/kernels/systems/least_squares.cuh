#pragma once

// Householder's QR, on a tile that has the sides as its last columns. It works in shared memory, so the members may be
// tall.

#include "cublas/kernels/systems/members.cuh"

namespace cudaxx::cublas::kernels {

/// Replaces a column by its reflector, as LAPACK's larfg does, and gives tau. The scale keeps the squares in range.
template <class T>
__device__ T make_reflector(const Team& team, T* column, int length) {
  using Real = RealOf<T>;
  Real largest = 0;
#pragma unroll 1
  for (int i = team.lane; i < length; i += team.lanes) largest = fmax(largest, larger_part(column[i]));
  const Real scale = scale_for(team.largest(largest));
  Real below = 0;
#pragma unroll 1
  for (int i = team.lane + 1; i < length; i += team.lanes) below += squared_modulus(scaled(column[i], scale));
  below = team.merged(below, [](Real one, Real other) { return one + other; });
  const T top = scaled(column[0], scale);
  const bool is_reduced = below == 0 && is_zero(top + -real_part(top));
  const Real beta = is_reduced ? 1 : -copysign(sqrt(squared_modulus(top) + below), as_real(top));
  const T difference = top + from_real<T>(-beta);
  __syncwarp();
  if (!is_reduced) {
    const Divisor<T> divisor(difference);
#pragma unroll 1
    for (int i = team.lane; i < length; i += team.lanes)
      column[i] = i == 0 ? from_real<T>(beta / scale) : divisor.divide(scaled(column[i], scale));
  }
  __syncwarp();
  return is_reduced ? T{} : scaled(difference, -reciprocal_in_range(beta));
}

/// Applies the reflector's adjoint. Its first element stands for 1.
template <class T>
__device__ void reflect(const T* __restrict__ reflector, T tau, T* __restrict__ column, int length) {
  T along = column[0];
#pragma unroll 4
  for (int i = 1; i < length; ++i) along = multiply_add(conjugate(reflector[i]), column[i], along);
  along = -(conjugate(tau) * along);
  column[0] = column[0] + along;
#pragma unroll 4
  for (int i = 1; i < length; ++i) column[i] = multiply_add(reflector[i], along, column[i]);
}

template <class T>
__device__ void least_squares(const SystemsLaunch& given) {
  const Systems& systems = given.systems;
  const int rows = systems.a.rows;
  const int unknowns = systems.a.cols;
  const int cols = unknowns + systems.b.cols;
  const Team team(given.lanes);
  const TileShape shape(rows, cols, team.lanes);
  const Tile<T> a(team, shape, reinterpret_cast<T*>(warps_memory));
  const Tile<T> b(team, shape, reinterpret_cast<T*>(warps_memory) + unknowns * shape.pitch);
  a.clear_around(systems.a, 0);
  a.start_load(systems.a);
  b.start_load(systems.b);
  wait_for_members(given);

  for (int k = 0; k < unknowns; ++k) {
    const T tau = make_reflector(team, &a(k, k), rows - k);
    for (int col = k + 1 + team.lane; col < cols; col += team.lanes) reflect(&a(k, k), tau, &a(k, col), rows - k);
    __syncwarp();
  }
  const int info = first_zero(team, a, unknowns);
  if (team.lane == 0 && team.member() < systems.a.members) systems.info[team.member()] = info;
  for (int k = unknowns - 1; k >= 0; --k) {
    const Divisor<T> divisor(a(k, k));
#pragma unroll 1
    for (int col = unknowns; col < cols; ++col) {
      const T known = divisor.divide(a(k, col));
      __syncwarp();
#pragma unroll 1
      for (int i = team.lane; i <= k; i += team.lanes)
        a(i, col) = i == k ? known : multiply_add(-a(i, k), known, a(i, col));
    }
    __syncwarp();
  }
  a.store(systems.a);
  b.store(systems.b);
}

}  // namespace cudaxx::cublas::kernels
