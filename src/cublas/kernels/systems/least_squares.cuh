#pragma once

// Householder's QR, on a tile that has the sides as its last columns. It works in shared memory, so the members may be
// tall.

#include "cublas/kernels/systems/panels.cuh"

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

/// Applies the reflector's adjoint to a lane's columns. Its first element stands for 1.
template <class T, int Cols, class View>
__device__ void reflect(View reflector, T tau, View own, Columns<Cols>, int length) {
  const auto each_column = [](auto visit) {
#pragma unroll
    for (int c = 0; c < Cols; ++c) visit(c);
  };
  T tops[Cols];
  T along[Cols];
  each_column([&](int c) { along[c] = tops[c] = own(0, c); });
#pragma unroll 4
  for (int i = 1; i < length; ++i)
    each_column([&](int c) { along[c] = multiply_add(conjugate(reflector(i, 0)), own(i, c), along[c]); });
  each_column([&](int c) {
    along[c] = -(conjugate(tau) * along[c]);
    own(0, c) = tops[c] + along[c];
  });
  // All that a batch of rows loads comes before its stores, which might change that for all the compiler knows.
  const auto update = [&]<int Rows>(int first, Columns<Rows>) {
    T results[Rows][Cols];
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      each_column([&](int c) {
        results[r][c] = multiply_add(reflector.from(first, 0)(r, 0), along[c], own.from(first, 0)(r, c));
      });
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) each_column([&](int c) { own.from(first, 0)(r, c) = results[r][c]; });
  };
  int i = 1;
#pragma unroll 1
  for (; i + panel <= length; i += panel) update(i, Columns<panel>());
#pragma unroll 1
  for (; i < length; ++i) update(i, Columns<1>());
}

/// A team's member, with the sides as its last columns.
template <class T, class View>
struct LeastSquares {
  using Real = RealOf<T>;
  /// Columns within this factor of overflow are scaled down by it, if they have overflowed.
  static constexpr Real headroom = sizeof(Real) == 4 ? 0x1p32 : 0x1p64;

  /// Gives `info`. Overflow is rare, so nothing looks for it beforehand. If a member has had one, the warp starts
  /// again.
  __device__ int solve() const {
    bool has_overflowed = false;
#pragma unroll 1
    for (bool is_last = false;; is_last = true) {
      const int info = factor();
      const bool is_finite = find_unknowns();
      if (!is_last) has_overflowed = !is_finite && info == 0;
      if (is_last || !__any_sync(~0U, has_overflowed)) {
        if (has_overflowed && team.lane == 0) undo_scales();
        return info;
      }
      load_again(has_overflowed);
    }
  }

  /// Gives `info`.
  __device__ int factor() const {
#pragma unroll 1
    for (int k = 0; k < unknowns; ++k) {
      const T tau = make_reflector(team, &a(k, k), rows - k);
      share_columns(team, a.from(k, k + 1), cols - k - 1,
                    [&](View own, auto count) { reflect(a.from(k, k), tau, own, count, rows - k); });
      __syncwarp();
    }
    return first_zero(team, a, unknowns);
  }

  /// Tells whether the diagonal and the solutions are finite. Any overflow on the way shows in those, and a side's
  /// first unknown has a term of each other one.
  __device__ bool find_unknowns() const {
    substitute<true, T>(team, a, unknowns, a.from(0, unknowns), cols - unknowns, false,
                        [&](int k) { return Divisor<T>(a(k, k)); });
    __syncwarp();
    bool is_finite = true;
    team.share(0, cols, [&](int col) { is_finite &= isfinite(magnitude(a(col < unknowns ? col : 0, col))); });
    __syncwarp();
    return team.smallest(is_finite);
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
  View a;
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
  const SystemsTile<T> tile(given);
  tile.a.start_load(given.a, tile.members);
  tile.b.start_load(given.b, tile.members);
  wait_for_members(given);
  tile.each_member([&](MemberView<T> a, int number) {
    const Index member = tile.a.first_member() + number;
    const int found = LeastSquares<T, MemberView<T>>{tile.team, systems, member, a, rows, unknowns, cols}.solve();
    if (int* const info = tile.a.info_of(systems, tile.team, number)) *info = found;
  });
  tile.a.store(given.a, tile.members);
  tile.b.store(given.b, tile.members);
}

}  // namespace cudaxx::cublas::kernels
