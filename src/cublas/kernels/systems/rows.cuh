#pragma once

// How a team holds a member in its registers.

#include "cublas/kernels/systems/members.cuh"

namespace cudaxx::cublas::kernels {

/// A team for systems of order `Order` at most. Each lane has some of the rows, dealt in turn, in its registers.
template <class T, int Order>
struct RowTeam : Team {
  static constexpr int rows = rows_of_lane(sizeof(T), Order);
  static constexpr int size = Order / rows;

  __device__ RowTeam() : Team(size, sizeof(T)) {}

  __device__ int row(int r) const { return r * size + lane; }
  /// Calls `visit(r, row)` for each of the lane's rows, where `r` counts those from 0.
  template <class Visit>
  __device__ void each_row(Visit visit) const {
#pragma unroll
    for (int r = 0; r < rows; ++r) visit(r, row(r));
  }
};

/// What an elimination has yet to reach of each of a lane's rows, or of its sides. Each step drops the first element
/// and moves the others up, so that one loop serves for many steps, though registers cannot be indexed.
template <class T, int Order>
struct Window {
  static constexpr int lines = RowTeam<T, Order>::rows;
  /// After that many steps, a narrower loop takes over.
  static constexpr int shrink = Order <= 8 ? Order / 2 : Order / 4;

  /// Starts as `element(r, i)`.
  template <class Element>
  __device__ explicit Window(Element element) {
#pragma unroll
    for (int n = 0; n < Order * lines; ++n) at[n / lines][n % lines] = element(n % lines, n / lines);
  }

  /// Runs `order` steps. Step k calls `begin(k)`, which may change the first elements. It then takes those, times
  /// `across(k, i)`, from each later element i. The last few i may be beyond the order.
  template <int Width = Order, class Begin, class Across>
  __device__ void eliminate(int order, Begin begin, Across across, int k = 0) {
#pragma unroll 1
    for (; order - k > Width - shrink; ++k) {
      begin(k);
      T factors[lines];
#pragma unroll
      for (int r = 0; r < lines; ++r) factors[r] = -at[0][r];
#pragma unroll
      for (int i = 1; i < Width; ++i) {
        const T term = across(k, i);
#pragma unroll
        for (int r = 0; r < lines; ++r) at[i - 1][r] = multiply_add(factors[r], term, at[i][r]);
      }
    }
    if constexpr (Width > shrink) eliminate<Width - shrink>(order, begin, across, k);
  }

  T at[Order][lines];
};

}  // namespace cudaxx::cublas::kernels
