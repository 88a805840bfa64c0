#pragma once

// Scales the columns of a batch by powers of two. That changes no pivot and no rounding, unless an element is so far
// below its column's largest that it underflows.

#include "cublas/kernels/systems/members.cuh"

namespace cudaxx::cublas::kernels {

template <class T>
__device__ T shifted(T x, int exponent) {
  if constexpr (RealNumber<T>) {
    return ldexp(x, exponent);
  } else {
    return {ldexp(x.re, exponent), ldexp(x.im, exponent)};
  }
}

/// Brings the largest element of a column as high as is safe for squares, which leaves the most room below it.
template <class T>
__device__ int exponent_for(const Team& warp, const T* column, int rows) {
  using Real = RealOf<T>;
  constexpr int top = sizeof(Real) == 4 ? 24 : 240;
  Real peak = 0;
  bool has_tiny = false;
#pragma unroll 4
  for (Index row = warp.lane; row < rows; row += warp_size) {
    const Real size = larger_part(column[row]);
    peak = fmax(peak, size);
    has_tiny |= size != 0 && size < Real{0x1p-32};
  }
  peak = warp.largest(peak);
  const bool is_moderate = !__any_sync(~0U, has_tiny) && peak < Real{0x1p24};
  return is_moderate || isinf(peak) ? 0 : top - ilogb(peak);
}

/// A warp takes a column.
template <class T>
__device__ void scale_columns(const ColumnScaling& given) {
  using enum ColumnScaling::Step;
  const Strided& a = given.a;
  const Team warp(warp_size);
  const Index number = Index{blockIdx.x} * (product_block / warp_size) + warp.number;
  const Index member = number / a.cols;
  const Index col = number - member * a.cols;
  if (member >= a.members) return;
  T* const column = address<T>(a, 0, col, member);
  const int own = given.step == finds ? exponent_for(warp, column, a.rows) : -given.exponents[number];
  if (given.step == finds && warp.lane == 0) given.exponents[number] = own;
  if (own == 0 && given.step != undoes_in_results) return;
#pragma unroll 1
  for (Index row = warp.lane; row < (given.step == undoes_in_factor ? col + 1 : a.rows); row += warp_size) {
    const bool is_unknown = given.step == undoes_in_results && row < given.cols_of_factor;
    const int exponent = own + (is_unknown ? given.exponents_of_factor[member * given.cols_of_factor + row] : 0);
    if (exponent != 0) column[row] = shifted(column[row], exponent);
  }
}

}  // namespace cudaxx::cublas::kernels
