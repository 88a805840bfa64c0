#pragma once

// LU, by rows in registers.

#include "cublas/kernels/systems/rows.cuh"

#include <climits>

namespace cudaxx::cublas::kernels {

/// Where the pivots have moved each of a lane's rows. Those beyond the order have the place -1.
template <class T, int Order>
struct Places {
  __device__ Places(const RowTeam<T, Order>& team, int order) {
    team.each_row([&](int r, int row) { of[r] = row < order ? row : -1; });
  }

  __device__ void exchange(int one, int other) {
#pragma unroll
    for (int& place : of) place = place == one ? other : place == other ? one : place;
  }

  int of[RowTeam<T, Order>::rows];
};

/// Moves the rows of a tile's first columns to their places, or back from there, and applies `change` on the way.
template <class T, int Order, class Change>
__device__ void permute(const RowTeam<T, Order>& team, const Tile<T>& tile, int cols, const Places<T, Order>& places,
                        bool is_back, Change change) {
  const T* from[team.rows];
  T* to[team.rows];
  team.each_row([&](int r, int row) {
    const int place = places.of[r] >= 0 ? places.of[r] : row;
    from[r] = &tile(is_back ? place : row, 0);
    to[r] = &tile(is_back ? row : place, 0);
  });
  __syncwarp();
#pragma unroll 4
  for (int col = 0; col < cols; ++col) {
    T moved[team.rows];
    team.each_row([&](int r, int) { moved[r] = change(from[r][col * tile.pitch()]); });
    __syncwarp();
    team.each_row([&](int r, int) { to[r][col * tile.pitch()] = moved[r]; });
  }
  __syncwarp();
}

/// Those of a tile's members follow each other in shared memory, so that they can go out in order.
template <class T>
__device__ void store_pivots(const Systems& systems, const Tile<T>& tile, const int* pivots) {
  const int order = systems.a.rows;
  int* const to = systems.pivots + tile.first_member() * order;
#pragma unroll 1
  for (int i = threadIdx.x; i < tile.count(systems) * order; i += warp_size) to[i] = pivots[i];
}

/// An integer that orders magnitudes, with NaN above all.
__device__ inline int rank_of(float x) { return __float_as_int(x) & 0x7fffffff; }
__device__ inline long long rank_of(double x) { return __double_as_longlong(x) & 0x7fffffffffffffff; }
template <class R>
__device__ auto rank_of(Complex<R> x) {
  return rank_of(magnitude(x));
}

/// Each lane offers a rank, with a label that no other has. This gives the label of the highest, or of equal ones the
/// smallest, as LAPACK gives a tie to the first. A lane with nothing to offer has the rank -1.
template <class Rank>
__device__ int label_of_highest(const Team& team, Rank rank, int label) {
  constexpr int labels = most_held_order * warp_size;
  // The leading bits nearly always decide, and then one pass over the lanes will do. Some teams' passes are too quick
  // for that to pay.
  if (team.lanes > 2 && (team.lanes < warp_size || sizeof(Rank) > sizeof(int))) {
    const int rough = (static_cast<int>(rank >> 8 * (sizeof(Rank) - sizeof(int))) & -labels) | (label & (labels - 1));
    const int highest = team.largest(rough);
    if (!__any_sync(~0U, rough != highest && (rough & -labels) == (highest & -labels))) return highest & (labels - 1);
  }
  return team.smallest(rank == team.largest(rank) ? label : labels);
}

/// Gives all of a team's lanes one row of a window, an element at a time and in order.
template <class T, int Order>
struct ChosenRow {
  using Own = RowTeam<T, Order>;
  static constexpr int of_pack = 16 / sizeof(T);

  __device__ T element(const Window<T, Order>& window, int i) {
    if constexpr (Own::size == 1 || Own::rows == 1) {
      // To multiply takes half as long as to select.
      T own = Own::rows == 1 ? window.at[i][0] : scaled(window.at[i][0], weights[0]);
#pragma unroll
      for (int r = 1; r < Own::rows; ++r) own = own + scaled(window.at[i][r], weights[r]);
      return team.of_lane(own, holder);
    } else {
      // Shared memory does the choosing and the passing on for a whole pack.
      __shared__ Pack<T, of_pack> passed[Order / of_pack][warp_size / Own::size];
      if (i % of_pack == 0) {
        __syncwarp();
        team.each_row([&](int r, int) {
          Pack<T, of_pack> own;
#pragma unroll
          for (int j = 0; j < of_pack; ++j) own.element[j] = window.at[i + j][r];
          if (weights[r] != 0) passed[i / of_pack][team.number] = own;
        });
        __syncwarp();
        received = passed[i / of_pack][team.number];
      }
      return received.element[i % of_pack];
    }
  }

  const Own& team;
  int holder;                    ///< The lane that has the row.
  RealOf<T> weights[Own::rows];  ///< 1 for that row, and 0 for the others.
  Pack<T, of_pack> received;
};

/// With partial pivoting. A row stays in its lane, and goes to its place only at the end. Gives `info`.
template <class T, int Order>
__device__ int factor_lu(const RowTeam<T, Order>& team, const Tile<T>& tile, int order, Places<T, Order>& places,
                         int* pivots) {
  using Rank = decltype(rank_of(T{}));
  Window<T, Order> rest([&](int r, int col) { return tile(team.row(r), col); });
  int info = 0;
  ChosenRow<T, Order> pivot_row{team};
  const auto of_pivot_row = [&](int, int i) { return pivot_row.element(rest, i); };
  const auto choose_pivot = [&](int k) {
    auto& column = rest.at[0];
    Rank ranks[team.rows];
    Rank best = -1;
    team.each_row([&](int r, int) {
      ranks[r] = places.of[r] >= k ? rank_of(column[r]) : -1;
      best = max(best, ranks[r]);
    });
    int first = INT_MAX;
    team.each_row([&](int r, int) { first = min(first, ranks[r] == best ? places.of[r] : INT_MAX); });
    const unsigned chosen = label_of_highest(team, best, first * warp_size + team.lane);
    const int place = chosen / warp_size;
    pivot_row.holder = chosen % warp_size;
    team.each_row([&](int r, int) { pivot_row.weights[r] = places.of[r] == place ? RealOf<T>{1} : RealOf<T>{0}; });
    places.exchange(k, place);
    if (team.lane == 0) pivots[k] = place + 1;

    const T diagonal = of_pivot_row(k, 0);
    if (is_zero(diagonal) && info == 0) info = k + 1;
    const Divisor<T> pivot(is_zero(diagonal) ? from_real<T>(1) : diagonal);
    team.each_row([&](int r, int row) {
      const bool is_below = places.of[r] > k;
      const T factor = is_below ? pivot.divide(column[r]) : T{};
      tile(row, k) = is_below ? factor : column[r];
      column[r] = factor;
    });
  };
  rest.eliminate(order, choose_pivot, of_pivot_row);
  permute(team, tile, order, places, false, [](T element) { return element; });
  return info;
}

}  // namespace cudaxx::cublas::kernels
