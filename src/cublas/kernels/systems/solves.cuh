#pragma once

// getrf, getrs, getri, solve and trsm. Each is some of the same steps: pivots, a lower triangle and an upper one.

#include "cublas/kernels/systems/factors.cuh"

namespace cudaxx::cublas::kernels {

/// Replaces the sides in `b` by the solutions with one triangle of `a`.
template <class T, int Order, bool is_upper>
struct TileSolve {
  using Own = RowTeam<T, Order>;

  /// A lane keeps its rows of one side. Beyond the order, the tile holds zeros.
  __device__ void by_rows(int side) const {
    T x[Own::rows];
    Divisor<T> divisors[Own::rows];
    team.each_row([&](int r, int row) {
      x[r] = row < order ? b(row, side) : T{};
      divisors[r] = Divisor<T>::one();
    });
    if (!is_unit)
      team.each_row([&](int r, int row) { divisors[r] = Divisor<T>(row < order ? a(row, row) : from_real<T>(1)); });
    const auto unknown = [&](int r) { return !RealNumber<T> && is_unit ? x[r] : divisors[r].divide(x[r]); };
#pragma unroll
    for (int step = 0; step + 1 < Order; ++step) {
      const int k = is_upper ? Order - 1 - step : step;
      const int own = k / Own::size;
      const T known = team.of_lane(unknown(own), k % Own::size);
      team.each_row([&](int r, int row) {
        if (r == own ? (is_upper ? row < k : row > k) : (r < own) == is_upper)
          x[r] = multiply_add(-a(row, k), known, x[r]);
      });
    }
    team.each_row([&](int r, int row) { b(row, side) = unknown(r); });
  }

  /// A lane keeps whole sides.
  __device__ void by_sides() const {
    const auto index = [&](int step) { return is_upper ? order - 1 - step : step; };
    Window<T, Order> rest([&](int r, int i) { return i < order ? b(index(i), team.row(r)) : T{}; });
    const auto find_unknown = [&](int step) {
      auto& known = rest.at[0];
      if (!is_unit) {
        const Divisor<T> divisor(a(index(step), index(step)));
        team.each_row([&](int r, int) { known[r] = divisor.divide(known[r]); });
      }
      team.each_row([&](int r, int side) { b(index(step), side) = known[r]; });
    };
    rest.eliminate(order, find_unknown, [&](int step, int i) { return a(index(step + i), index(step)); });
  }

  __device__ void run(int all_sides, int sides) const {
    if (!has_few_sides(all_sides, Order)) return by_sides();
#pragma unroll 1
    for (int side = 0; side < sides; ++side) by_rows(side);
  }

  const Own& team;
  const Tile<T>& a;
  const Tile<T>& b;
  int order;
  bool is_unit;
};

/// Makes the exchanges that the member's pivots list. A pivot that is no row exchanges nothing, and is reported.
template <class T, int Order>
__device__ void follow_pivots(const RowTeam<T, Order>& team, const SystemsLaunch& given, Index member,
                              Places<T, Order>& places) {
  const int order = given.systems.a.rows;
  const int* const pivots = given.systems.pivots + min(member, given.systems.a.members - 1) * order;
  bool are_rows = true;
#pragma unroll 4
  for (int k = 0; k < order; ++k) {
    const unsigned row = pivots[k] - 1U;
    are_rows &= row < order;
    places.exchange(k, row < order ? row : k);
  }
  if (!are_rows) report_bad_pivot(given);
}

/// For the tile of that number, and the block's group of the sides.
template <class T, int Order>
__device__ void solve_tile(const SystemsLaunch& given, unsigned number) {
  using Task = Systems::Task;
  const Systems& systems = given.systems;
  const Task task = systems.task;
  const int order = systems.a.rows;
  const RowTeam<T, Order> team;
  int* const pivots = reinterpret_cast<int*>(warps_memory);
  const Tile<T> a(team, {sizeof(T), Order, Order, team.size}, reinterpret_cast<T*>(pivots + warp_size * team.rows),
                  number);
  const Tile<T> b(team, shape_of_sides(sizeof(T), systems.b.cols, Order, team.size), a.end(), number);
  const Strided sides = block_of(systems.b, 0, Index{blockIdx.y} * Order, order, Order);
  const int members = a.count(systems);
  const Index member = a.first_member() + team.number;
  const bool is_a_plain = number < given.plain_blocks[0];
  const bool is_b_plain = number < given.plain_blocks[1];
  if (is_a_plain) {
    a.template start_plain_load<Order>(systems.a);
  } else {
    if (order < Order || members < warp_size / team.size) a.clear();
    task == Task::trsm ? a.start_load(given.triangle, members) : a.start_load(given.a, members);
  }
  if (task == Task::getri) b.clear();
  if (task != Task::getrf && task != Task::getri)
    is_b_plain ? b.template start_plain_load<Order>(systems.b) : b.start_load(given.b.of_group(sides), members);
  Places<T, Order> places(team, order);
  if (task == Task::getrs || task == Task::getri) follow_pivots(team, given, member, places);
  wait_for_members(given, number % turns_of_block(sizeof(T), Order) == 0);

  int info = 0;
  if (task == Task::getrf || task == Task::solve)
    info = factor_lu(team, a, order, places, pivots + team.number * order);
  if (task == Task::getri) info = first_zero(team, a, order);
  if (int* const stored = a.info_of(systems, team, team.number); stored != nullptr && blockIdx.y == 0) *stored = info;
  if (task == Task::getrf) {
    is_a_plain ? a.template store_plain<Order>(systems.a) : a.store(given.a, members);
    store_pivots(systems, a, pivots);
    return;
  }

  // The factors in a row-major matrix are those of its transpose, so their parts come in the other order.
  const bool is_transposed = task == Task::getrs && !systems.a.by_columns();
  // To solve with the conjugate is to conjugate the sides and the results.
  const bool conjugates = !RealNumber<T> && systems.a.conjugated;
  const T alpha = task == Task::trsm ? value_of<T>(systems.alpha) : from_real<T>(1);
  const bool scales = !is_zero(alpha + -T{1});
  const Places<T, Order> first = is_transposed ? Places<T, Order>(team, order) : places;
  if (task == Task::getri) {
    team.each_row([&](int r, int row) {
      if (row < order) b(first.of[r], row) = T{1};
    });
    __syncwarp();
  } else if (conjugates || (task == Task::trsm ? scales : !is_transposed)) {
    permute(team, b, sides.cols, first, false, [&](T x) { return conjugate_if(conjugates, scales ? alpha * x : x); });
  }
  const auto is_unit = [&](bool is_upper) {
    return task == Task::trsm ? systems.has_unit_diagonal : is_upper == is_transposed;
  };
  if (systems.part != Written::upper)
    TileSolve<T, Order, false>{team, a, b, order, is_unit(false)}.run(systems.b.cols, sides.cols);
  if (systems.part != Written::lower)
    TileSolve<T, Order, true>{team, a, b, order, is_unit(true)}.run(systems.b.cols, sides.cols);
  if (conjugates || (task == Task::trsm ? is_zero(alpha) : is_transposed)) {
    permute(team, b, sides.cols, is_transposed ? places : Places<T, Order>(team, order), true,
            [&](T x) { return is_zero(alpha) ? T{} : conjugate_if(conjugates, x); });
  }
  __syncwarp();
  if (task == Task::solve && info != 0 && team.number < members) {  // As in LAPACK, its sides stay.
#pragma unroll 1
    for (int i = team.lane; i < order * sides.cols; i += team.size)
      b(i % order, i / order) = read<T>(sides, i % order, i / order, member);
  }
  is_b_plain ? b.template store_plain<Order>(systems.b) : b.store(given.b.of_group(sides), members);
}

/// Block (x, y) takes group y of the sides of some members.
template <class T, int Order>
__device__ void solve_systems(const SystemsLaunch& given) {
  constexpr unsigned turns = turns_of_block(sizeof(T), Order);
#pragma unroll 1
  for (unsigned number = blockIdx.x * turns;; __syncwarp()) {
    solve_tile<T, Order>(given, number);
    if (++number % turns == 0 || number * given.shape.members >= given.systems.a.members) return;
  }
}

}  // namespace cudaxx::cublas::kernels
