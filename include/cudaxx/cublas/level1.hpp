#pragma once

/// @file
/// Level 1: vectors.
///
/// A routine that returns a number waits for the context's stream; every other one only enqueues. A call is
/// `Errc::invalid_argument`, and changes nothing, if sizes differ, an operand is on another device, or an output
/// overlaps another operand. An elementwise routine does take one view as both of its vectors.
///
/// ```cpp
/// CUDAXX_TRY(cublas::axpy(blas, 2, x, y));
/// float product = CUDAXX_TRY(cublas::dot(blas, x, y));
/// ```

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/level1.hpp>
#include <cudaxx/cublas/vector_view.hpp>

#include <cstdint>

namespace cudaxx::cublas {

/// Enqueues `y += alpha * x`. With `alpha` 0, `y` is unchanged even if `x` holds NaN.
template <MutableVector Y>
Result<void> axpy(Context& context, ScalarFor<Y> alpha, InputFor<Y> x, Y&& y) {
  return detail::on_values(detail::axpy<element_t<Y>>, context, alpha, x, y);
}

/// Enqueues `x *= alpha`. Scaling NaN by 0 gives NaN, so clear memory with `fill` instead.
template <MutableVector X>
Result<void> scal(Context& context, ScalarFor<X> alpha, X&& x) {
  return detail::on_values(detail::scal<element_t<X>>, context, alpha, x);
}

/// Enqueues scaling both parts of each complex element by a real `alpha`.
template <class Alpha, MutableVector X>
  requires ComplexElement<element_t<X>> && GivesOperand<Alpha, Scalar<Real<element_t<X>>>>
Result<void> scal(Context& context, Alpha&& alpha, X&& x) {
  return detail::on_values(detail::real_scal<element_t<X>>, context, alpha, x);
}

/// Enqueues `y = x`.
template <MutableVector Y>
Result<void> copy(Context& context, InputFor<Y> x, Y&& y) {
  return detail::on_values(detail::copy<element_t<Y>>, context, x, y);
}

/// Enqueues exchanging the elements of `x` and `y`.
template <MutableVector X>
Result<void> swap(Context& context, X&& x, OutputFor<X> y) {
  return detail::on_values(detail::swap<element_t<X>>, context, x, y);
}

/// The sum of `|re| + |im|` over `x`.
template <Vector X>
Result<Real<element_t<X>>> asum(Context& context, X&& x) {
  return detail::on_values(detail::asum<element_t<X>>, context, x);
}

/// Enqueues `result = asum(x)`.
template <Vector X>
Result<void> asum_into(Context& context, X&& x, DeviceRefOf<Real<element_t<X>>> result) {
  return detail::on_values(detail::asum_into<element_t<X>>, context, x, result);
}

/// The Euclidean norm, with no needless overflow or underflow. It is infinite if any element is, even beside a NaN.
template <Vector X>
Result<Real<element_t<X>>> nrm2(Context& context, X&& x) {
  return detail::on_values(detail::nrm2<element_t<X>>, context, x);
}

/// Enqueues `result = nrm2(x)`.
template <Vector X>
Result<void> nrm2_into(Context& context, X&& x, DeviceRefOf<Real<element_t<X>>> result) {
  return detail::on_values(detail::nrm2_into<element_t<X>>, context, x, result);
}

/// The sum of `x[i] * y[i]`.
template <Vector X>
Result<element_t<X>> dot(Context& context, X&& x, InputFor<X> y) {
  return detail::on_values(detail::dot<element_t<X>>, context, detail::Conjugate::no, x, y);
}

/// Enqueues `result = dot(x, y)`.
template <Vector X>
Result<void> dot_into(Context& context, X&& x, InputFor<X> y, DeviceRefOf<element_t<X>> result) {
  return detail::on_values(detail::dot_into<element_t<X>>, context, detail::Conjugate::no, x, y, result);
}

/// The sum of `conj(x[i]) * y[i]`; for real vectors, `dot`.
template <Vector X>
Result<element_t<X>> dotc(Context& context, X&& x, InputFor<X> y) {
  return detail::on_values(detail::dot<element_t<X>>, context, detail::Conjugate::yes, x, y);
}

/// Enqueues `result = dotc(x, y)`.
template <Vector X>
Result<void> dotc_into(Context& context, X&& x, InputFor<X> y, DeviceRefOf<element_t<X>> result) {
  return detail::on_values(detail::dot_into<element_t<X>>, context, detail::Conjugate::yes, x, y, result);
}

/// The 0-based index of the first element with the largest `|re| + |im|`. NaN is skipped; if none is above 0, it is 0.
/// An empty `x` is `Errc::invalid_argument`.
template <Vector X>
Result<std::int64_t> iamax(Context& context, X&& x) {
  return detail::on_values(detail::find<element_t<X>>, context, detail::Extreme::largest, x);
}

/// Enqueues `index = iamax(x)`.
template <Vector X>
Result<void> iamax_into(Context& context, X&& x, DeviceRefOf<std::int64_t> index) {
  return detail::on_values(detail::find_into<element_t<X>>, context, detail::Extreme::largest, x, index);
}

/// As `iamax`, for the smallest.
template <Vector X>
Result<std::int64_t> iamin(Context& context, X&& x) {
  return detail::on_values(detail::find<element_t<X>>, context, detail::Extreme::smallest, x);
}

/// Enqueues `index = iamin(x)`.
template <Vector X>
Result<void> iamin_into(Context& context, X&& x, DeviceRefOf<std::int64_t> index) {
  return detail::on_values(detail::find_into<element_t<X>>, context, detail::Extreme::smallest, x, index);
}

/// Enqueues `quotient = a / b` on device scalars, any of which may be the same.
template <MutableDeviceScalar Q>
Result<void> divide(Context& context, DeviceRefOf<const element_t<Q>> a, DeviceRefOf<const element_t<Q>> b,
                    Q&& quotient) {
  return detail::on_values(detail::divide<element_t<Q>>, context, a, b, quotient);
}

/// Enqueues `result = -a` on device scalars, which may be the same.
template <MutableDeviceScalar R>
Result<void> negate(Context& context, DeviceRefOf<const element_t<R>> a, R&& result) {
  return detail::on_values(detail::negate<element_t<R>>, context, a, result);
}

}  // namespace cudaxx::cublas
