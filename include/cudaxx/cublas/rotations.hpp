#pragma once

/// @file
/// Level 1: plane rotations.
///
/// A routine that returns a rotation waits for the context's stream; every other one only enqueues. A call is
/// `Errc::invalid_argument`, and changes nothing, if sizes differ, an operand is on another device, a plain number
/// beside a device scalar is not 0 or 1, or an output overlaps another operand.
///
/// ```cpp
/// auto rotation = CUDAXX_TRY(cublas::rotg(blas, 3.f, 4.f));
/// CUDAXX_TRY(cublas::rot(blas, x, y, rotation.c, rotation.s));
/// ```

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/rotations.hpp>
#include <cudaxx/cublas/vector_view.hpp>

namespace cudaxx::cublas {

/// The Givens rotation `[c s; -conj(s) c]` that turns a pair (`a`, `b`) into (`r`, 0).
template <Element T>
struct Rotation {
  Real<T> c;
  alignas(sizeof(T)) T s;
  T r;
  T z;  ///< For real types, BLAS's one-number encoding of `c` and `s`; otherwise 0.
};

/// The modified Givens transformation `[h11 h12; h21 h22]`, laid out as BLAS's `param`. The default is the identity.
template <RealElement T>
struct ModifiedRotation {
  /// Which entries count. -1: all. 0: `h11` and `h22` stand for 1. 1: `h12` stands for 1 and `h21` for -1. -2: none.
  T flag = -2;
  T h11 = 0;
  T h21 = 0;
  T h12 = 0;
  T h22 = 0;
};

/// Enqueues `(x, y) = (c * x + s * y, c * y - conj(s) * x)`.
template <MutableVector X>
Result<void> rot(Context& context, X&& x, OutputFor<X> y, RealScalarFor<X> c, ScalarFor<X> s) {
  return detail::on_values(detail::rot<element_t<X>>, context, x, y, c, s);
}

/// Enqueues rotating complex vectors by a real `s`.
template <MutableVector X, GivesOperand<Scalar<Real<element_t<X>>>> Sine>
  requires ComplexElement<element_t<X>>
Result<void> rot(Context& context, X&& x, OutputFor<X> y, RealScalarFor<X> c, Sine&& s) {
  return detail::on_values(detail::real_rot<element_t<X>>, context, x, y, c, s);
}

/// The rotation that zeroes `b`.
template <Element T>
Result<Rotation<T>> rotg(Context& context, T a, T b) {
  return detail::rotg<T>(context, a, b);
}

/// Enqueues `rotg` on device scalars. It sets `c` and `s`, and leaves `r` in `a` and, for real types, `z` in `b`.
template <MutableDeviceScalar A>
Result<void> rotg_into(Context& context, A&& a, DeviceRefOf<element_t<A>> b, DeviceRefOf<Real<element_t<A>>> c,
                       DeviceRefOf<element_t<A>> s) {
  return detail::on_values(detail::rotg_into<element_t<A>>, context, a, b, c, s);
}

/// Enqueues `(x, y) = (h11 * x + h12 * y, h21 * x + h22 * y)`. An unknown flag is `Errc::invalid_argument`.
template <MutableVector X, GivesOperand<ModifiedRotation<element_t<X>>> H = ModifiedRotation<element_t<X>>>
Result<void> rotm(Context& context, X&& x, OutputFor<X> y, const H& h) {
  return detail::on_values(detail::rotm<element_t<X>>, context, x, y, h);
}

/// The same with an `h` on the device, which is read when the work runs.
template <MutableVector X>
Result<void> rotm(Context& context, X&& x, OutputFor<X> y, DeviceRefOf<const ModifiedRotation<element_t<X>>> h) {
  return detail::on_values(detail::device_rotm<element_t<X>>, context, x, y, h);
}

/// The transformation that zeroes the second of (`sqrt(d1) * x1`, `sqrt(d2) * y1`). On success it updates `d1`, `d2`
/// and `x1`.
template <RealElement T>
Result<ModifiedRotation<T>> rotmg(Context& context, T& d1, T& d2, T& x1, std::type_identity_t<T> y1) {
  return detail::rotmg<T>(context, d1, d2, x1, y1);
}

/// Enqueues `h = rotmg(d1, d2, x1, y1)` on device scalars.
template <MutableDeviceScalar D>
Result<void> rotmg_into(Context& context, D&& d1, DeviceRefOf<element_t<D>> d2, DeviceRefOf<element_t<D>> x1,
                        DeviceRefOf<const element_t<D>> y1, DeviceRefOf<ModifiedRotation<element_t<D>>> h) {
  return detail::on_values(detail::rotmg_into<element_t<D>>, context, d1, d2, x1, y1, h);
}

}  // namespace cudaxx::cublas
