#pragma once

/// @file
/// Level 2: a matrix and vectors.
///
/// Every routine only enqueues. A call is `Errc::invalid_argument`, and changes nothing, if shapes disagree, an operand
/// is on another device, scalars are on different sides, or the output overlaps another operand.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/matrix_view.hpp>

namespace cudaxx::cublas {
namespace detail {

// clang-format off
template <Element T> CUDAXX_EXPORT Result<void> gemv(Context&, Scalar<T>, MatrixInput<T>, VectorView<const T>, Scalar<T>, VectorView<T>);
// clang-format on

}  // namespace detail

/// Enqueues `y = alpha * a * x + beta * y`. With `beta` 0, `y` is only written; with an empty `x`, it is only scaled.
///
/// The adjoint of a complex row-major matrix with a reversed vector is `Errc::not_supported`.
template <MutableVector Y>
Result<void> gemv(Context& context, ScalarFor<Y> alpha, MatrixInputFor<Y> a, InputFor<Y> x, ScalarFor<Y> beta, Y&& y) {
  return detail::gemv<element_t<Y>>(context, alpha, a, x, beta, y);
}

}  // namespace cudaxx::cublas
