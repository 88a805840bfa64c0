#pragma once

// Householder's QR, on a tile that has the sides as its last columns. It works in shared memory, so the members may be
// tall.

#include "cublas/kernels/systems/members.cuh"

namespace cudaxx::cublas::kernels {

/// The sum of the squares below a column's first element, each times a power of two that keeps it in range.
template <class T>
struct SquaresBelow {
  using Real = RealOf<T>;

  __device__ SquaresBelow(const Team& team, const T* column, int length) {
    const auto add_up = [&] {
      Real own = 0;
#pragma unroll 1
      for (int i = team.lane + 1; i < length; i += team.lanes) own += squared_modulus(scaled(column[i], scale));
      return team.merged(own, [](Real one, Real other) { return one + other; });
    };
    sum = add_up();
    const bool is_in_range = sum > Real{0x1p-80} && sum + squared_modulus(column[0]) < Real{0x1p80};
    if (__all_sync(~0U, is_in_range)) return;

    Real largest = 0;
#pragma unroll 1
    for (int i = team.lane + 1; i < length; i += team.lanes) largest = fmax(largest, larger_part(column[i]));
    largest = team.largest(largest);
    if (!is_in_range) scale = scale_for(fmax(largest, larger_part(column[0])));
    sum = add_up();
    // The squares can still underflow, and the largest leaves out a NaN.
    are_zeros = sum + largest == 0;
  }

  Real scale = 1;
  Real sum;
  bool are_zeros = false;
};

/// Replaces a column by its reflector, as LAPACK's larfg does, and gives tau.
template <class T>
__device__ T make_reflector(const Team& team, T* column, int length) {
  const SquaresBelow<T> below(team, column, length);
  const T top = scaled(column[0], below.scale);
  const bool is_reduced = below.are_zeros && is_zero(top + -real_part(top));
  const RealOf<T> beta = is_reduced ? 1 : -copysign(sqrt(squared_modulus(top) + below.sum), as_real(top));
  const T difference = top + from_real<T>(-beta);
  __syncwarp();
  if (!is_reduced) {
    const Divisor<T> divisor(difference);
#pragma unroll 1
    for (int i = team.lane + 1; i < length; i += team.lanes) column[i] = divisor.divide(scaled(column[i], below.scale));
    if (team.lane == 0) column[0] = from_real<T>(beta * reciprocal_in_range(below.scale));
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

/// A team's member, with the sides as its last columns.
template <class T, class Matrix>
struct LeastSquares {
  using Real = RealOf<T>;
  /// Columns within this factor of overflow are scaled down by it, if they have overflowed.
  static constexpr Real headroom = sizeof(Real) == 4 ? 0x1p32 : 0x1p64;

  /// Overflow is rare, so nothing looks for it beforehand. If a member has had one, the warp starts again.
  __device__ void solve() const {
    int info = factor();
    const bool has_overflowed = !substitute() && info == 0;
    if (__any_sync(~0U, has_overflowed)) {
      load_again(has_overflowed);
      info = factor();
      substitute();
    }
    if (team.lane == 0 && member < systems.a.members) systems.info[member] = info;
    if (has_overflowed && team.lane == 0) undo_scales();
  }

  /// Gives `info`.
  __device__ int factor() const {
    for (int k = 0; k < unknowns; ++k) {
      const T tau = make_reflector(team, &a(k, k), rows - k);
      for (int col = k + 1 + team.lane; col < cols; col += team.lanes) reflect(&a(k, k), tau, &a(k, col), rows - k);
      __syncwarp();
    }
    return first_zero(team, a, unknowns);
  }

  /// Tells whether the diagonal and the solutions are finite. Any overflow on the way shows in those.
  __device__ bool substitute() const {
    // The lanes stand across the sides, and the rest of them down each side.
    const int side_bits = min(32 - __clz(cols - unknowns - 1), __ffs(team.lanes) - 1);
    const int own_side = team.lane & ((1 << side_bits) - 1);
    const int own_row = team.lane >> side_bits;
    bool is_finite = true;
    for (int k = unknowns - 1; k >= 0; --k) {
      const Divisor<T> divisor(a(k, k));
      is_finite &= isfinite(magnitude(a(k, k)));
#pragma unroll 1
      for (int first = unknowns; first < cols; first += 1 << side_bits) {
        const int col = min(first + own_side, cols - 1);
        const T known = divisor.divide(a(k, col));
        is_finite &= isfinite(magnitude(known));
        __syncwarp();
        if (col != first + own_side) continue;
#pragma unroll 1
        for (int i = own_row; i < k; i += team.lanes >> side_bits) a(i, col) = multiply_add(-a(i, k), known, a(i, col));
        if (own_row == 0) a(k, col) = known;
      }
      __syncwarp();
    }
    return side_bits == 0 ? is_finite : team.smallest(is_finite);
  }

  /// From memory, which has not changed yet.
  __device__ T original(int row, int col) const {
    const bool is_side = col >= unknowns;
    return read<T>(is_side ? systems.b : systems.a, row, is_side ? col - unknowns : col,
                   min(member, systems.a.members - 1));
  }
  __device__ bool is_huge(int col) const {
    bool found = false;
#pragma unroll 1
    for (int row = 0; row < rows; ++row) found |= isinf(larger_part(original(row, col)) * headroom);
    return found;
  }

  __device__ void load_again(bool scales) const {
#pragma unroll 1
    for (int col = team.lane; col < cols; col += team.lanes) {
      const Real scale = scales && is_huge(col) ? 1 / headroom : 1;
#pragma unroll 1
      for (int row = 0; row < rows; ++row) a(row, col) = scaled(original(row, col), scale);
    }
    __syncwarp();
  }

  /// A column's scale is in its part of the triangle, and inversely in its unknown. One lane does it all.
  __device__ void undo_scales() const {
#pragma unroll 1
    for (int col = 0; col < cols; ++col) {
      if (!is_huge(col)) continue;
      const bool is_side = col >= unknowns;
#pragma unroll 1
      for (int row = 0; row < (is_side ? rows : col + 1); ++row) a(row, col) = scaled(a(row, col), headroom);
#pragma unroll 1
      for (int side = unknowns; side < cols && !is_side; ++side) a(col, side) = scaled(a(col, side), 1 / headroom);
    }
  }

  const Team& team;
  const Systems& systems;
  Index member;  ///< Its number, which may be past the end.
  const Matrix& a;
  int rows;
  int unknowns;
  int cols;
};

template <class T>
__device__ void least_squares(const SystemsLaunch& given) {
  const Systems& systems = given.systems;
  const int rows = systems.a.rows;
  const int unknowns = systems.a.cols;
  const int cols = unknowns + systems.b.cols;
  const Team team(given.lanes);
  const TileShape shape = shape_in_tile(systems, team.lanes);
  T* const memory = reinterpret_cast<T*>(warps_memory);
  const Tile<T> a(team, shape, memory);
  const Tile<T> b(team, shape, memory + unknowns * shape.pitch);
  a.clear_around(systems.a, 0);
  a.start_load(systems.a);
  b.start_load(systems.b);
  wait_for_members(given);
  LeastSquares<T, TileMember<T>>{team, systems, team.member(), TileMember<T>(a), rows, unknowns, cols}.solve();
  a.store(systems.a);
  b.store(systems.b);
}

}  // namespace cudaxx::cublas::kernels
