#pragma once

// The square systems that would leave much of a `RowTeam` idle, or have more sides than it holds. They stay in shared
// memory, with the sides as their last columns, so each takes only the steps of its own order.

#include "cublas/kernels/systems/factors.cuh"
#include "cublas/kernels/systems/panels.cuh"

#include <utility>

namespace cudaxx::cublas::kernels {

/// A team's member.
template <class T>
struct TileSystem {
  using Task = Systems::Task;
  using View = MemberView<T>;

  __device__ void conjugate_matrix() const {
#pragma unroll 1
    for (int col = 0; col < order; ++col) {
      team.share(systems.part == Written::lower ? col : 0, systems.part == Written::upper ? col + 1 : order,
                 [&](int row) { a(row, col) = conjugate(a(row, col)); });
    }
    __syncwarp();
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

  /// Takes row k from those below it, in `width` columns from the diagonal on. Gives the candidate for the next pivot.
  template <int Width = panel>
  __device__ Candidate eliminate(int k, const Divisor<T>& pivot, int width) const {
    if constexpr (Width > 1) {
      if (width < Width) return eliminate<Width - 1>(k, pivot, width);
    }
    T terms[Width];
#pragma unroll
    for (int c = 1; c < Width; ++c) terms[c] = a.from(k, k)(0, c);
    Candidate own;
    team.share(k + 1, order, [&](int row) {
      const View rest = a.from(row, k);
      T rests[Width]{pivot.divide(rest(0, 0))};
#pragma unroll
      for (int c = 1; c < Width; ++c) rests[c] = multiply_add(-rests[0], terms[c], rest(0, c));
#pragma unroll
      for (int c = 0; c < Width; ++c) rest(0, c) = rests[c];
      if constexpr (Width > 1) own.consider(rests[1], row);
    });
    return own;
  }

  /// Eliminates within those columns, but exchanges whole rows.
  __device__ void factor_panel(int first, int end, int& info) const {
    Candidate own;
    team.share(first, order, [&](int row) { own.consider(a(row, first), row); });
#pragma unroll 1
    for (int k = first; k < end; ++k) {
      const int place = label_of_highest(team, own.rank, own.place);
      if (team.lane == 0) pivots(k, 0) = place + 1;
      __syncwarp();
      if (place != k) {
        team.share(0, order + sides, [&](int col) { a(k, col) = std::exchange(a(place, col), a(k, col)); });
      }
      __syncwarp();
      if (is_zero(a(k, k)) && info == 0) info = k + 1;
      own = eliminate(k, Divisor<T>(is_zero(a(k, k)) ? from_real<T>(1) : a(k, k)), end - k);
    }
    __syncwarp();
  }

  /// Crout's LU, which also takes the sides through the lower triangle. Gives `info`.
  __device__ int factor_lu() const {
    int info = 0;
    each_panel(order, [&](int known, int count) {
      const int end = known + count;
      if (known > 0) update_columns<false>(team, a, a.from(0, known).transposed(), order, known);
      factor_panel(known, end, info);
      share_columns(team, a.from(0, end), order + sides - end, [&](View own, auto cols) {
        find_unknowns<T>(a, own, cols, known, count, true, [](int) { return Divisor<T>::one(); });
      });
      __syncwarp();
    });
    return info;
  }

  /// Those of the diagonal lie in two columns after the sides.
  __device__ Divisor<T>& divisor(int k) const {
    static_assert(sizeof(Divisor<T>) <= columns_of_divisors * sizeof(T));
    return shared_at<Divisor<T>>(a.from(0, order + sides).place + k * unsigned{sizeof(Divisor<T>)});
  }

  /// Calls `visit(k, side)` for each row of the lane's sides, where `side` has that one as its first column.
  template <class Visit>
  __device__ void each_element(Visit visit) const {
    team.share(order, order + sides, [&](int col) {
#pragma unroll 1
      for (int k = 0; k < order; ++k) visit(k, a.from(0, col));
    });
  }

  /// Makes the exchanges that the pivots list, or undoes them.
  __device__ void exchange_sides(bool is_back) const {
    each_element([&](int step, View side) {
      const int k = is_back ? order - 1 - step : step;
      side(k, 0) = std::exchange(side(pivots(k, 0) - 1, 0), side(k, 0));
    });
  }

  /// The sides become the identity, with those exchanges made.
  __device__ void start_inverse() const {
    team.share(0, order, [&](int number) {
      const View side = a.from(0, order + number);
      int place = number + 1;
#pragma unroll 4
      for (int k = 1; k <= order; ++k) {
        const int pivot = pivots(k - 1, 0);
        place = place == k ? pivot : place == pivot ? k : place;
        side(k - 1, 0) = T{};
      }
      side(place - 1, 0) = from_real<T>(1);
    });
  }

  /// What is left after any factoring. A side stays with one lane throughout.
  __device__ void solve() const {
    const Task task = systems.task;
    // The factors in a row-major matrix are those of its transpose, so their parts come in the other order.
    const bool is_transposed = task == Task::getrs && !systems.a.by_columns();
    const T alpha = task == Task::trsm ? value_of<T>(systems.alpha) : from_real<T>(1);
    const auto with_triangle = [&]<bool is_upper>(std::bool_constant<is_upper>) {
      substitute<is_upper, T>(team, a, order, a.from(0, order), sides,
                              task == Task::trsm ? systems.has_unit_diagonal : is_upper == is_transposed,
                              [&](int k) { return divisor(k); });
    };
    if (task == Task::getri) start_inverse();
    if (task == Task::getrs && !is_transposed) exchange_sides(false);
    if (!is_zero(alpha + -T{1})) each_element([&](int k, View side) { side(k, 0) = alpha * side(k, 0); });
    if (task != Task::solve && systems.part != Written::upper) with_triangle(std::false_type());
    if (systems.part != Written::lower) with_triangle(std::true_type());
    if (is_transposed) exchange_sides(true);
    if (is_zero(alpha)) each_element([](int k, View side) { side(k, 0) = T{}; });
  }

  const Team& team;
  const Systems& systems;
  View a;
  MemberView<int> pivots;
  int order;
  int sides;
};

template <class T>
__device__ void systems_in_tiles(const SystemsLaunch& given) {
  using Task = Systems::Task;
  const Systems& systems = given.systems;
  const Task task = systems.task;
  const int order = systems.a.rows;
  const bool reads_pivots = task == Task::getrs || task == Task::getri;
  const SystemsTile<T> tile(given);
  const Team& team = tile.team;
  int* const pivots = reinterpret_cast<int*>(tile.a.end());
  task == Task::trsm ? tile.a.start_load(given.triangle, tile.members) : tile.a.start_load(given.a, tile.members);
  if (task != Task::getrf && task != Task::getri) tile.b.start_load(given.b, tile.members);
  if (reads_pivots) {
    const int* const stored = systems.pivots + tile.a.first_member() * order;
#pragma unroll 1
    for (int i = threadIdx.x; i < tile.members * order; i += warp_size) stage(pivots[i], stored + i);
  }
  wait_for_members(given);

  tile.each_member([&](MemberView<T> a, int number) {
    const TileSystem<T> system{
        team, systems, a, view_of(pivots + number * order, 0), order, static_cast<int>(systems.b.cols)};
    const bool exists = number < tile.members;
    if (!RealNumber<T> && systems.a.conjugated) system.conjugate_matrix();
    int info = 0;
    if (task == Task::getrf || task == Task::solve) info = system.factor_lu();
    if (task == Task::getri) info = first_zero(team, a, order);
    if (int* const stored = tile.a.info_of(systems, team, number)) *stored = info;
    if (task == Task::getrf) return;

    team.share(0, order, [&](int k) {
      system.divisor(k) = Divisor<T>(a(k, k));
      if (int& pivot = system.pivots(k, 0); reads_pivots && exists && (pivot < 1 || pivot > order)) {
        pivot = k + 1;  // It exchanges nothing.
        report_bad_pivot(given);
      }
    });
    __syncwarp();
    if (!exists) return;
    if (task != Task::solve || info == 0) return system.solve();
    team.share(0, system.sides, [&](int side) {  // As in LAPACK, its sides stay.
#pragma unroll 1
      for (int row = 0; row < order; ++row)
        a(row, order + side) = read<T>(systems.b, row, side, tile.a.first_member() + number);
    });
  });
  if (task != Task::getrf) return tile.b.store(given.b, tile.members);
  tile.a.store(given.a, tile.members);
  store_pivots(systems, tile.a, pivots);
}

}  // namespace cudaxx::cublas::kernels
