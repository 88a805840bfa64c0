#pragma once

// Kernels with a thread for each few elements of a dense result.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// The elements count down the columns, as if those had no gaps, so that short columns leave no thread idle.
template <class T>
__device__ void combine(const Combination& given) {
  constexpr int count = combined_by_thread(sizeof(T));
  const auto rows = static_cast<unsigned>(given.c.place.rows);
  const T alpha = value_of<T>(given.c.alpha);
  const T beta = value_of<T>(given.c.beta);
  const Division step = divide(product_block, rows);
  Division at = divide(blockIdx.x * (count * product_block) + threadIdx.x, rows);
  T* places[count];
  T firsts[count];
  T seconds[count];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    auto& [col, row] = at;
    const bool exists = col < given.c.place.cols;
    places[i] = exists ? address<T>(given.c.place, row, col) : nullptr;
    firsts[i] = exists && !is_zero(alpha) ? read<T>(given.a, row, col) : T{};
    seconds[i] = exists && (given.multiplies || !is_zero(beta)) ? read<T>(given.b, row, col) : T{};
    const bool wraps = row + step.remainder >= rows;
    col += step.quotient + (wraps ? 1 : 0);
    row += step.remainder - (wraps ? rows : 0);
  }
#pragma unroll
  for (int i = 0; i < count; ++i) {
    if (places[i] != nullptr)
      *places[i] = given.multiplies ? firsts[i] * seconds[i] : multiply_add(alpha, firsts[i], beta * seconds[i]);
  }
}

/// Adds `alpha` times the only one of the partial results to the triangle, and also its transpose or adjoint.
template <class T>
__device__ void add_mirrored(const PartialSums& given) {
  const auto [col, row] = divide(thread_number(), static_cast<unsigned>(given.partials.rows));
  if (col >= given.partials.cols || !is_in(given.c.part, row, col)) return;
  const Store<T> store(given.c);
  const T mirrored = store.scaled(read<T>(given.partials, col, row));
  store.add(*address<T>(given.c.place, row, col),
            store.scaled(read<T>(given.partials, row, col)) + conjugate_if(given.c.has_real_diagonal, mirrored),
            given.c.has_real_diagonal && row == col);
}

}  // namespace cudaxx::cublas::kernels
