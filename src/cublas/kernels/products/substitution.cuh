#pragma once

// Substitution in registers, with a lower triangle that is in shared memory.

#include "cublas/kernels/divisor.cuh"
#include "cublas/kernels/operands.cuh"

namespace cudaxx::cublas::kernels {

extern __shared__ Pack<double, 8> solves_memory[];

/// A team of neighbouring lanes keeps `Cols` columns. Each round of rows has one for each lane.
template <class T, int Order, int Cols>
struct Substitution {
  static constexpr int rounds = Order / substitution_lanes;

  __device__ static int lane() { return threadIdx.x % substitution_lanes; }
  __device__ static int team() { return threadIdx.x / substitution_lanes; }

  /// Calls `visit(value, row, c)` for the lane's values, a column at a time.
  template <class Visit>
  __device__ void each(Visit visit) {
#pragma unroll
    for (int n = 0; n < rounds * Cols; ++n)
      visit(values[n % rounds][n / rounds], n % rounds * substitution_lanes + lane(), n / rounds);
  }

  /// Replaces the values by the unknowns. Those before row `first` must be zeros. `column(round, turn)` points to where
  /// that column's row 0 would be; it is read from its round's first row on. The whole warp must call it.
  template <class Column>
  __device__ void run(int first, Column column, const Divisor<T>* diagonal) {
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      if ((round + 1) * substitution_lanes <= first) continue;
      const Divisor<T> divisor = diagonal[round * substitution_lanes + lane()];
#pragma unroll(Cols == 1 ? substitution_lanes : 1)
      for (int turn = 0; turn < substitution_lanes; ++turn) {
        T factors[rounds];  // Their loads pass while the unknowns are found.
#pragma unroll
        for (int later = round; later < rounds; ++later)
          factors[later] = column(round, turn)[later * substitution_lanes + lane()];
        T known[Cols];
#pragma unroll
        for (int c = 0; c < Cols; ++c) known[c] = from_lane(divisor.divide(values[round][c]), turn, substitution_lanes);
#pragma unroll
        for (int later = round; later < rounds; ++later) {
#pragma unroll
          for (int c = 0; c < Cols; ++c) {
            const T rest = multiply_add(-factors[later], known[c], values[later][c]);
            values[later][c] = later > round || lane() > turn ? rest : values[later][c];
          }
        }
      }
#pragma unroll
      for (T& value : values[round]) value = divisor.divide(value);
    }
  }

  T values[rounds][Cols];
};

}  // namespace cudaxx::cublas::kernels
