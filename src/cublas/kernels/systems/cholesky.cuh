#pragma once

// Cholesky's factor of a lower triangle. It goes on past a minor that is not positive, whose order `info` gets. The
// diagonal holds its squares until the end, since only the reciprocals of their roots are in the way.

#include "cublas/kernels/systems/panels.cuh"
#include "cublas/kernels/systems/rows.cuh"

namespace cudaxx::cublas::kernels {

/// To one unit in the last place. `rsqrt` in float has twice that error.
__device__ inline float reciprocal_root(float x) { return reciprocal_in_range(sqrt(x)); }
__device__ inline double reciprocal_root(double x) { return rsqrt(x); }

/// The factor of a panel's top square. Each lane finds all of it, which is quicker than to share it.
template <class T>
struct SquareFactor {
  __device__ SquareFactor(MemberView<T> square, int order) {
#pragma unroll
    for (int r = 0; r < panel; ++r) {
      if (r > 0 && r >= order) break;
      RealOf<T> rest = as_real(square(r, r));
#pragma unroll
      for (int c = 0; c < r; ++c) {
        T element = square(r, c);
#pragma unroll
        for (int k = 0; k < c; ++k) element = multiply_add(-below[r][k], conjugate(below[c][k]), element);
        below[r][c] = scaled(element, reciprocals[c]);
        rest = as_real(multiply_add(-below[r][c], conjugate(below[r][c]), from_real<T>(rest)));
      }
      if (info == 0 && !(rest > 0)) info = r + 1;
      squares[r] = rest > 0 ? rest : 1;
      reciprocals[r] = reciprocal_root(squares[r]);
    }
  }

  __device__ void store(MemberView<T> square, int order) const {
#pragma unroll
    for (int r = 0; r < panel; ++r) {
      if (r > 0 && r >= order) break;
      square(r, r) = from_real<T>(squares[r]);
#pragma unroll
      for (int c = 0; c < r; ++c) square(r, c) = below[r][c];
    }
  }

  T below[panel][panel];
  RealOf<T> squares[panel];      ///< Of the diagonal.
  RealOf<T> reciprocals[panel];  ///< Of their roots.
  int info = 0;                  ///< The order of the first minor that is not positive.
};

/// In shared memory, a panel of columns at a time. Gives `info`.
template <class T>
__device__ int factor_in_tile(const Team& team, MemberView<T> a, int order) {
  int info = 0;
  each_panel(order, [&](int known, int count) {
    if (known > 0) update_columns<true>(team, a, a.from(known, 0), order, known);
    __syncwarp();
    const SquareFactor<T> top(a.from(known, known), count);
    if (info == 0 && top.info != 0) info = known + top.info;
    __syncwarp();
    if (team.lane == 0) top.store(a.from(known, known), count);
    team.share(known + count, order, [&](int row) {
      Panel(a.from(row, known).transposed(), count, Columns<1>())
          .solve([&](int r, int c) { return conjugate(top.below[r][c]); },
                 [&](int r, T(&own)[1]) { own[0] = scaled(own[0], top.reciprocals[r]); });
    });
    __syncwarp();
  });
  return info;
}

/// By rows in registers. Gives `info`.
template <class T, int Order>
__device__ int factor_in_registers(const RowTeam<T, Order>& team, const Tile<T>& tile, int order) {
  Window<T, Order> rest([&](int r, int col) { return tile(team.row(r), col); });
  int info = 0;
  const auto finish_column = [&](int k) {
    auto& column = rest.at[0];
    RealOf<T> square = as_real(column[0]);
    team.each_row([&](int r, int row) { square = row == k ? as_real(column[r]) : square; });
    square = team.of_lane(square, k % team.size);
    if (info == 0 && !(square > 0)) info = k + 1;
    if (!(square > 0)) square = 1;
    const auto reciprocal = reciprocal_root(square);
    team.each_row([&](int r, int row) {
      column[r] = scaled(column[r], reciprocal);
      if (row >= k) tile(row, k) = row == k ? from_real<T>(square) : column[r];
    });
    __syncwarp();
  };
  rest.eliminate(order, finish_column, [&](int k, int i) { return conjugate(tile(k + i, k)); });
  __syncwarp();
  return info;
}

/// Takes the roots on the diagonal. A larger matrix keeps the `info` of an earlier block, if that has one.
template <class T, class Matrix>
__device__ void finish_cholesky(const Team& team, const Systems& systems, const Matrix& a, int found, int* info) {
  team.share(0, systems.a.rows, [&](int i) { a(i, i) = from_real<T>(sqrt(as_real(a(i, i)))); });
  if (info != nullptr && (systems.rows_before == 0 || *info == 0)) *info = found == 0 ? 0 : systems.rows_before + found;
}

template <class T>
__device__ void cholesky_in_tiles(const SystemsLaunch& given) {
  const SystemsTile<T> tile(given);
  tile.a.start_load(given.triangle, tile.members);
  wait_for_members(given);
  tile.each_member([&](MemberView<T> a, int number) {
    const int found = factor_in_tile(tile.team, a, given.systems.a.rows);
    finish_cholesky<T>(tile.team, given.systems, a, found, tile.a.info_of(given.systems, tile.team, number));
  });
  tile.a.store(given.triangle, tile.members);
}

template <class T, int Order>
__device__ void cholesky(const SystemsLaunch& given) {
  const Systems& systems = given.systems;
  const RowTeam<T, Order> team;
  const Tile<T> tile(team, {sizeof(T), Order, Order, team.size}, reinterpret_cast<T*>(warps_memory), blockIdx.x);
  const int members = tile.count(systems);
  if (members < warp_size / team.size) tile.clear();
  tile.start_load(given.triangle, members);
  wait_for_members(given);
  const int found = factor_in_registers(team, tile, systems.a.rows);
  finish_cholesky<T>(team, systems, tile, found, tile.info_of(systems, team, team.number));
  tile.store(given.triangle, members);
}

}  // namespace cudaxx::cublas::kernels
