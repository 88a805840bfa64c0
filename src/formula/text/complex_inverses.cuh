#pragma once

// The inverse circular and hyperbolic functions of complex numbers. libcu++ takes the logarithm of a sum, which cancels
// far from 0 and rounds to 1 near it. These follow Kahan's formulas instead, and leave it the infinities and NaN.
//
// libcu++'s are found too, through the argument. The constraint makes these the better match.

#include <cuda/std/complex>

#include "formula/text/math.cuh"

namespace math {

template <CUDAXX_NUMBER T>
__device__ ::cuda::std::complex<T> acosh(const ::cuda::std::complex<T>& z) {
  if (!isfinite(z.real()) || !isfinite(z.imag())) return ::cuda::std::acosh(z);
  const auto below = ::cuda::std::sqrt(z - T(1));
  const auto above = ::cuda::std::sqrt(z + T(1));
  return {asinh(below.real() * above.real() + below.imag() * above.imag()), 2 * atan2(below.imag(), above.real())};
}

template <CUDAXX_NUMBER T>
__device__ ::cuda::std::complex<T> acos(const ::cuda::std::complex<T>& z) {
  if (!isfinite(z.real()) || !isfinite(z.imag())) return ::cuda::std::acos(z);
  const auto turned = math::acosh(z);
  return {fabs(turned.imag()), -copysign(turned.real(), z.imag())};
}

template <CUDAXX_NUMBER T>
__device__ ::cuda::std::complex<T> asin(const ::cuda::std::complex<T>& z) {
  if (!isfinite(z.real()) || !isfinite(z.imag())) return ::cuda::std::asin(z);
  const auto below = ::cuda::std::sqrt(-(z - T(1)));
  const auto above = ::cuda::std::sqrt(z + T(1));
  return {atan2(z.real(), below.real() * above.real() - below.imag() * above.imag()),
          asinh(below.real() * above.imag() - below.imag() * above.real())};
}

template <CUDAXX_NUMBER T>
__device__ ::cuda::std::complex<T> asinh(const ::cuda::std::complex<T>& z) {
  const auto turned = math::asin(::cuda::std::complex<T>(-z.imag(), z.real()));
  return {turned.imag(), -turned.real()};
}

/// libcu++'s loses digits only near 0.
template <CUDAXX_NUMBER T>
__device__ ::cuda::std::complex<T> atanh(const ::cuda::std::complex<T>& z) {
  if (!(::cuda::std::abs(z) < T(0.5))) return ::cuda::std::atanh(z);
  const T x = z.real();
  const T y = z.imag();
  return {log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <CUDAXX_NUMBER T>
__device__ ::cuda::std::complex<T> atan(const ::cuda::std::complex<T>& z) {
  const auto turned = math::atanh(::cuda::std::complex<T>(-z.imag(), z.real()));
  return {turned.imag(), -turned.real()};
}

}  // namespace math
