#pragma once

// The steps on members that stay in shared memory. A lane finishes a panel of a few rows at a time, for one or two
// columns of its own, so that each load serves several products.

#include "cublas/kernels/systems/members.cuh"

#include <type_traits>

namespace cudaxx::cublas::kernels {

/// A member from some element on. Its place is a number in shared memory, or a pointer into global memory. A loop that
/// moves a view along needs no multiplication for its addresses.
template <class T, class Place = unsigned>
struct MemberView {
  static constexpr bool is_shared = std::same_as<Place, unsigned>;
  using Step = std::conditional_t<is_shared, int, Index>;

  __device__ T& operator()(int row, int col) const {
    if constexpr (is_shared) {
      return shared_at<T>(from(row, col).place);
    } else {
      return *reinterpret_cast<T*>(from(row, col).place);
    }
  }
  __device__ MemberView from(int row, int col) const {
    return {place + row * row_bytes + col * col_bytes, row_bytes, col_bytes};
  }
  /// Every that many rows and columns of it. A negative number goes backwards.
  __device__ MemberView every(int rows, int cols) const { return {place, rows * row_bytes, cols * col_bytes}; }
  __device__ MemberView transposed() const { return {place, col_bytes, row_bytes}; }

  Place place;
  Step row_bytes;
  Step col_bytes;
};

/// Of what lies by columns in shared memory. With the shuffle, the compiler keeps the place in a register.
template <class T>
__device__ MemberView<T> view_of(T* first, int pitch) {
  return {__shfl_sync(~0U, static_cast<unsigned>(__cvta_generic_to_shared(first)), threadIdx.x), sizeof(T),
          pitch * int{sizeof(T)}};
}

/// A tile of `a`, with the sides as its last columns. Members that do not exist are zeros.
template <class T>
struct SystemsTile {
  __device__ explicit SystemsTile(const SystemsLaunch& launch)
      : given(launch),
        team(launch.lanes, sizeof(T)),
        a(team, launch.shape, reinterpret_cast<T*>(warps_memory), blockIdx.x),
        b(team, launch.shape, reinterpret_cast<T*>(warps_memory) + launch.systems.a.cols * launch.shape.pitch,
          blockIdx.x),
        members(a.count(launch.systems)) {
    if (members < given.shape.members) a.clear();
  }

  /// Calls `work(member, number)` for each of the team's. Only the smallest are worth more than one to a team.
  template <class Work>
  __device__ void each_member(Work work) const {
    const int teams = warp_size >> (__ffs(team.lanes) - 1);
#pragma unroll 1
    for (int earlier = 0; earlier < members; earlier += teams)
      work(view_of(a.later_member(earlier), given.shape.pitch), earlier + team.number);
  }

  const SystemsLaunch& given;
  const Team team;
  const Tile<T> a;
  const Tile<T> b;
  const int members;
};

constexpr int panel = 4;

/// Only the first panel of a matrix may be short, since it has no terms.
__device__ inline int rows_of_first_panel(int rows) { return (rows - 1) % unsigned{panel} + 1; }

/// Calls `visit(first, count)` for each panel of that many rows.
template <class Visit>
__device__ void each_panel(int rows, Visit visit) {
#pragma unroll 1
  for (int first = 0, count = rows_of_first_panel(rows); first < rows; first += count, count = panel)
    visit(first, count);
}

template <int Count>
using Columns = std::integral_constant<int, Count>;

/// Calls `visit(own, Columns<1 or 2>())` for the lane's share of the first `count` columns. The two may be the same.
template <class View, class Visit>
__device__ void share_columns(const Team& team, View all, int count, Visit visit) {
  int col = team.lane;
  if constexpr (View::is_shared) {
#pragma unroll 1
    for (; count > team.lanes; count -= 2 * team.lanes, all = all.from(0, 2 * team.lanes))
      visit(all.from(0, col).every(1, col + team.lanes < count ? team.lanes : 0), Columns<2>());
    if (col < count) visit(all.from(0, col), Columns<1>());
  } else {
#pragma unroll 1
    for (; col < count; col += team.lanes) visit(all.from(0, col), Columns<1>());
  }
}

/// A panel of a lane's columns, in registers.
template <class T, class Place, int Cols>
struct Panel {
  using View = MemberView<T, Place>;

  /// The first `count` rows of `own`.
  __device__ Panel(MemberView<T, Place> own, int count, Columns<Cols>) : place(own), rows(count) {
#pragma unroll
    for (int n = 0; n < panel * Cols; ++n)
      at[n / Cols][n % Cols] = n < Cols || n / Cols < rows ? place(n / Cols, n % Cols) : T{};
  }

  /// Takes from it the product of `left`, or its conjugate, and `right`, which has that many terms.
  template <bool conjugates = false>
  __device__ void subtract(View left, View right, int terms) {
#pragma unroll(sizeof(T) == 16 ? 2 : 4)
    for (int j = 0; j < terms; ++j, left = left.from(0, 1), right = right.from(1, 0)) {
#pragma unroll
      for (int n = 0; n < panel * Cols; ++n) {
        T& rest = at[n / Cols][n % Cols];
        rest = multiply_add(-conjugate_if(conjugates, left(n / Cols, 0)), right(0, n % Cols), rest);
      }
    }
  }

  /// Solves with a lower triangle, and stores the unknowns. `finish(r, row)` divides by its diagonal.
  template <class Triangle, class Finish>
  __device__ void solve(Triangle triangle, Finish finish) {
#pragma unroll
    for (int r = 0; r < panel; ++r) {
      if (r > 0 && r >= rows) break;
#pragma unroll
      for (int n = 0; n < r * Cols; ++n)
        at[r][n % Cols] = multiply_add(-triangle(r, n / Cols), at[n / Cols][n % Cols], at[r][n % Cols]);
      finish(r, at[r]);
    }
    store();
  }

  __device__ void store() const {
#pragma unroll
    for (int n = 0; n < panel * Cols; ++n) {
      if (n < Cols || n / Cols < rows) place(n / Cols, n % Cols) = at[n / Cols][n % Cols];
    }
  }

  const View place;
  const int rows;
  T at[panel][Cols];
};

/// Finds a panel of the unknowns of a lane's sides with a lower triangle, after the `known` ones. `divisor_of(i)` has
/// its diagonal, unless it `is_unit`.
template <class T, int Cols, class View, class DivisorOf>
__device__ void find_unknowns(View triangle, View sides, Columns<Cols> cols, int known, int count, bool is_unit,
                              DivisorOf divisor_of) {
  Panel rests(sides.from(known, 0), count, cols);
  rests.subtract(triangle.from(known, 0), sides, known);
  rests.solve(triangle.from(known, known), [&](int r, T(&row)[Cols]) {
    if (is_unit) return;
    const Divisor<T> divisor = divisor_of(known + r);
#pragma unroll
    for (T& unknown : row) unknown = divisor.divide(unknown);
  });
}

/// Solves with one triangle of a square of that order, for the lane's share of `count` sides. An upper triangle is a
/// lower one whose rows and columns count from the end.
template <bool is_upper, class T, class View, class DivisorOf>
__device__ void substitute(const Team& team, View square, int order, View sides, int count, bool is_unit,
                           DivisorOf divisor_of) {
  constexpr int step = is_upper ? -1 : 1;
  const int first = is_upper ? order - 1 : 0;
  share_columns(team, sides.from(first, 0).every(step, 1), count, [&](View own, auto cols) {
    const auto find = [&](int known, int rows) {
      find_unknowns<T>(square.from(first, first).every(step, step), own, cols, known, rows, is_unit,
                       [&](int i) { return divisor_of(first + step * i); });
    };
    // Apart from the first, the whole panels need no test for their ends.
    find(0, rows_of_first_panel(order));
#pragma unroll 1
    for (int known = rows_of_first_panel(order); known < order; known += panel) find(known, panel);
  });
}

/// Takes the terms of the `known` columns from the next panel of columns, from the diagonal down. Those terms' other
/// factors are in `above`, or its conjugate, with a row for each column of the panel.
template <bool conjugates, class T>
__device__ void update_columns(const Team& team, MemberView<T> a, MemberView<T> above, int order, int known) {
  share_columns(team, a.transposed().from(0, known), order - known, [&](MemberView<T> own, auto cols) {
    Panel rests(own.from(known, 0), panel, cols);
    rests.template subtract<conjugates>(above, own, known);
    rests.store();
  });
}

}  // namespace cudaxx::cublas::kernels
