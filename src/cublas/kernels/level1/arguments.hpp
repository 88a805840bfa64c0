#pragma once

// What the kernels of level 1 and the code that launches them agree on.

#include "cublas/kernels/fused/arguments.hpp"
#include "cublas/plan/kernel.hpp"

namespace cudaxx::cublas::kernels {

/// The operands are alpha or the result, x, and y.
using Level1Arguments = FusedArguments<3>;

constexpr bool is_dot(Kernel kernel) { return kernel == Kernel::dot || kernel == Kernel::dotc; }
constexpr bool is_on_scalars(Kernel kernel) { return kernel == Kernel::divide || kernel == Kernel::negate; }
constexpr bool is_search(Kernel kernel) { return kernel == Kernel::iamax || kernel == Kernel::iamin; }
constexpr bool is_reduction(Kernel kernel) {
  return is_dot(kernel) || kernel == Kernel::asum || kernel == Kernel::nrm2 || is_search(kernel);
}

constexpr FusedShape level1_shape(Kernel kernel, unsigned element_size) {
  if (is_on_scalars(kernel)) return {1, 1, 1};
  return fused_shape(static_cast<int>(element_size), is_dot(kernel) ? 2 : 1, is_reduction(kernel));
}

}  // namespace cudaxx::cublas::kernels

/// Every kernel: X(routine, element type). Where a complex one is missing, the parts count as twice as many reals.
#define CUDAXX_COMMON_LEVEL1(X, T) X(axpy, T) X(scal, T) X(dot, T) X(nrm2, T)
#define CUDAXX_BLAS_LEVEL1(X, T) CUDAXX_COMMON_LEVEL1(X, T) X(iamax, T) X(iamin, T) X(divide, T) X(negate, T)
#define CUDAXX_REAL_LEVEL1(X, T) CUDAXX_BLAS_LEVEL1(X, T) X(copy, T) X(swap, T) X(asum, T)
#define CUDAXX_COMPLEX_LEVEL1(X, T) CUDAXX_BLAS_LEVEL1(X, T) X(dotc, T)
#define CUDAXX_LEVEL1(X)        \
  CUDAXX_REAL_LEVEL1(X, f32)    \
  CUDAXX_REAL_LEVEL1(X, f64)    \
  CUDAXX_COMPLEX_LEVEL1(X, c32) \
  CUDAXX_COMPLEX_LEVEL1(X, c64) CUDAXX_COMMON_LEVEL1(X, f16) CUDAXX_COMMON_LEVEL1(X, bf16) X(copy, u16) X(swap, u16)
