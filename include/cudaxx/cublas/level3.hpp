#pragma once

/// @file
/// Level 3: matrices.
///
/// Every routine only enqueues. A call is `Errc::invalid_argument`, and changes nothing, if shapes disagree, an operand
/// is on another device, scalars are on different sides, or the output overlaps another operand.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/matrix_view.hpp>

namespace cudaxx::cublas {
namespace detail {

// clang-format off
template <Element T> CUDAXX_EXPORT Result<void> gemm(Context&, Scalar<T>, MatrixInput<T>, MatrixInput<T>, Scalar<T>, MatrixView<T>);
// clang-format on

}  // namespace detail

/// Enqueues `c = alpha * a * b + beta * c`, in any mix of layouts. With `beta` 0, `c` is only written.
///
/// With a host `alpha` of 0, `a` and `b` are not read; with a device `alpha` of 0 their NaNs do reach `c`. The adjoint
/// of a complex matrix whose layout is not `c`'s is `Errc::not_supported`: cuBLAS cannot conjugate without transposing.
template <Element T>
Result<void> gemm(Context& context, ScalarFor<MatrixView<T>> alpha, MatrixInputFor<MatrixView<T>> a,
                  MatrixInputFor<MatrixView<T>> b, ScalarFor<MatrixView<T>> beta, MatrixView<T> c) {
  return detail::gemm<T>(context, alpha, a, b, beta, c);
}

}  // namespace cudaxx::cublas
