#pragma once

// The square systems that would leave much of a `RowTeam` idle, or have more sides than it holds. They stay in shared
// memory, with the sides as their last columns, so each takes only the steps of its own order.

#include "cublas/kernels/systems/factors.cuh"

#include <utility>

namespace cudaxx::cublas::kernels {

/// A team's member.
template <class T>
struct TileSystem {
  /// That many rows or columns are finished together, so that each load serves several products.
  static constexpr int panel = 4;

  /// Calls `visit(i)` for the lane's share of a range.
  template <class Visit>
  __device__ void share(int first, int end, Visit visit) const {
#pragma unroll 1
    for (int i = first + team.lane; i < end; i += team.lanes) visit(i);
  }

  __device__ void conjugate_matrix(Written part) const {
#pragma unroll 1
    for (int col = 0; col < order; ++col) {
      share(part == Written::lower ? col : 0, part == Written::upper ? col + 1 : order,
            [&](int row) { a(row, col) = conjugate(a(row, col)); });
    }
    __syncwarp();
  }

  /// Takes the terms of the `known` columns from the next panel, from the diagonal down.
  __device__ void update_panel(int known) const {
    share(known, order, [&](int row) {
      T rests[panel];
#pragma unroll
      for (int c = 0; c < panel; ++c) rests[c] = a(row, known + c);
#pragma unroll 2
      for (int j = 0; j < known; ++j) {
        const T factor = -a(row, j);
#pragma unroll
        for (int c = 0; c < panel; ++c) rests[c] = multiply_add(factor, a(j, known + c), rests[c]);
      }
#pragma unroll
      for (int c = 0; c < panel; ++c) a(row, known + c) = rests[c];
    });
  }

  /// The largest of the lane's elements of a column, or the first of equal ones.
  struct Candidate {
    __device__ void consider(T element, int row) {
      place = rank_of(element) > rank ? row : place;
      rank = max(rank, rank_of(element));
    }

    decltype(rank_of(T{})) rank = -1;
    int place = 0;
  };

  /// Eliminates within those columns, but exchanges whole rows.
  __device__ void factor_panel(int first, int end, int* pivots, int& info) const {
    Candidate own;
    share(first, order, [&](int row) { own.consider(a(row, first), row); });
#pragma unroll 1
    for (int k = first; k < end; ++k) {
      const int place = label_of_highest(team, own.rank, own.place);
      if (team.lane == 0) pivots[k] = place + 1;
      __syncwarp();
      if (place != k) share(0, cols, [&](int col) { a(k, col) = std::exchange(a(place, col), a(k, col)); });
      __syncwarp();
      if (is_zero(a(k, k)) && info == 0) info = k + 1;
      const Divisor<T> pivot(is_zero(a(k, k)) ? from_real<T>(1) : a(k, k));
      T terms[panel];
#pragma unroll
      for (int c = 1; c < panel; ++c) terms[c] = k + c < end ? a(k, k + c) : T{};
      own = {};
      share(k + 1, order, [&](int row) {
        T rests[panel];
#pragma unroll
        for (int c = 0; c < panel; ++c) rests[c] = c == 0 || k + c < end ? a(row, k + c) : T{};
        rests[0] = pivot.divide(rests[0]);
#pragma unroll
        for (int c = 0; c < panel; ++c) {
          if (c > 0) rests[c] = multiply_add(-rests[0], terms[c], rests[c]);
          if (c == 0 || k + c < end) a(row, k + c) = rests[c];
        }
        own.consider(rests[1], row);
      });
    }
    __syncwarp();
  }

  /// Crout's LU, which also takes the sides through the lower triangle. Gives `info`.
  __device__ int factor_lu(int* pivots) const {
    int info = 0;
#pragma unroll 1
    for (int known = 0, end = (order - 1) % panel + 1; known < order; known = end, end += panel) {
      if (known > 0) update_panel(known);
      factor_panel(known, end, pivots, info);
      share(end, cols, [&](int col) { substitute<false>(col, {known, end}, true); });
      __syncwarp();
    }
    return info;
  }

  /// Those of the diagonal lie in two columns after the sides.
  __device__ Divisor<T>* divisors() const {
    static_assert(sizeof(Divisor<T>) <= columns_of_divisors * sizeof(T));
    return reinterpret_cast<Divisor<T>*>(&a(0, cols));
  }

  /// Finds those unknowns of a column with one triangle. They count in the order in which they are found, so the few
  /// that go singly have the fewest terms.
  template <bool is_upper>
  __device__ void substitute(int col, Range rest, bool is_unit) const {
#pragma unroll 1
    for (; (rest.end - rest.first) % panel != 0; ++rest.first) find_unknowns<is_upper, 1>(col, rest.first, is_unit);
#pragma unroll 1
    for (; rest.first < rest.end; rest.first += panel) find_unknowns<is_upper, panel>(col, rest.first, is_unit);
  }

  /// Finds the next `Rows`, after that many `known` ones.
  template <bool is_upper, int Rows>
  __device__ void find_unknowns(int col, int known, bool is_unit) const {
    const auto index = [&](int i) { return is_upper ? order - 1 - i : i; };
    T rests[Rows];
#pragma unroll
    for (int r = 0; r < Rows; ++r) rests[r] = a(index(known + r), col);
    const auto subtract = [&](int j, T unknown, int first) {
#pragma unroll
      for (int r = first; r < Rows; ++r) rests[r] = multiply_add(-a(index(known + r), index(j)), unknown, rests[r]);
    };
#pragma unroll 2
    for (int j = 0; j < known; ++j) subtract(j, a(index(j), col), 0);
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if (!is_unit) rests[r] = divisors()[index(known + r)].divide(rests[r]);
      subtract(known + r, rests[r], r + 1);
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) a(index(known + r), col) = rests[r];
  }

  /// Makes the exchanges that the pivots list, or undoes them.
  __device__ void exchange(int col, const int* pivots, bool is_back) const {
#pragma unroll 1
    for (int step = 0; step < order; ++step) {
      const int k = is_back ? order - 1 - step : step;
      a(k, col) = std::exchange(a(pivots[k] - 1, col), a(k, col));
    }
  }

  /// One lane does all that getrs, getri or trsm asks for a side.
  __device__ void solve(const Systems& systems, int number, const int* pivots) const {
    using Task = Systems::Task;
    const int side = order + number;
    const auto change = [&](auto changed) {
#pragma unroll 1
      for (int row = 0; row < order; ++row) a(row, side) = changed(row);
    };
    const bool is_trsm = systems.task == Task::trsm;
    // The factors in a row-major matrix are those of its transpose, so their parts come in the other order.
    const bool is_transposed = !is_trsm && !systems.a.by_columns();
    const T alpha = is_trsm ? value_of<T>(systems.alpha) : from_real<T>(1);
    if (systems.task == Task::getri) change([&](int row) { return from_real<T>(row == number); });
    if (!is_zero(alpha + -T{1})) change([&](int row) { return alpha * a(row, side); });
    if (!is_trsm && !is_transposed) exchange(side, pivots, false);
    if (systems.part != Written::upper)
      substitute<false>(side, {0, order}, is_trsm ? systems.has_unit_diagonal : !is_transposed);
    if (systems.part != Written::lower)
      substitute<true>(side, {0, order}, is_trsm ? systems.has_unit_diagonal : is_transposed);
    if (is_transposed) exchange(side, pivots, true);
    if (is_zero(alpha)) change([](int) { return T{}; });
  }

  const Team& team;
  TileMember<T> a;
  int order;
  int cols;
};

template <class T>
__device__ void systems_in_tiles(const SystemsLaunch& given) {
  using Task = Systems::Task;
  const Systems& systems = given.systems;
  const Task task = systems.task;
  const int order = systems.a.rows;
  const int sides = systems.b.cols;
  const Team team(given.lanes);
  const TileShape shape = shape_in_tile(systems, team.lanes);
  T* const memory = reinterpret_cast<T*>(warps_memory);
  const Tile<T> a(team, shape, memory);
  const Tile<T> b(team, shape, memory + order * shape.pitch);
  const TileSystem<T> system{team, TileMember<T>(a), order, order + sides};
  // The warp's pivots follow each other, as in memory.
  int* const all_pivots = reinterpret_cast<int*>(a.end());
  int* const pivots = all_pivots + team.number * order;
  const Index before = team.member() - team.number;
  const int pivot_count = min(systems.a.members - before, Index{shape.members}) * order;
  const bool has_member = team.member() < systems.a.members;

  a.clear_around(systems.a, 0);
  a.start_load(systems.a, systems.part);
  if (task != Task::getrf && task != Task::getri) b.start_load(systems.b);
  if (task == Task::getrs || task == Task::getri) {
#pragma unroll 4
    for (int i = threadIdx.x; i < pivot_count; i += warp_size)
      stage(all_pivots[i], systems.pivots + before * order + i);
  }
  wait_for_members(given);
  if (!RealNumber<T> && systems.a.conjugated) system.conjugate_matrix(systems.part);

  int info = 0;
  if (task == Task::getrf || task == Task::solve) info = system.factor_lu(pivots);
  if (task == Task::getri) info = first_zero(team, a, order);
  if (systems.info != nullptr && team.lane == 0 && has_member) systems.info[team.member()] = info;
  if (task == Task::getrf) {
    a.store(systems.a);
#pragma unroll 1
    for (int i = threadIdx.x; i < pivot_count; i += warp_size) systems.pivots[before * order + i] = all_pivots[i];
    return;
  }

  system.share(0, has_member ? order : 0, [&](int k) {
    system.divisors()[k] = Divisor<T>(a(k, k));
    if (task != Task::getrs && task != Task::getri) return;
    if (pivots[k] < 1 || pivots[k] > order) {  // It exchanges nothing.
      pivots[k] = k + 1;
      report_bad_pivot(given);
    }
  });
  __syncwarp();
  system.share(0, has_member ? sides : 0, [&](int side) {
    if (task != Task::solve) return system.solve(systems, side, pivots);
    if (info == 0) return system.template substitute<true>(order + side, {0, order}, false);
#pragma unroll 1
    for (int row = 0; row < order; ++row)  // As in LAPACK, its sides stay.
      b(row, side) = read<T>(systems.b, row, side, team.member());
  });
  b.store(systems.b);
}

}  // namespace cudaxx::cublas::kernels
