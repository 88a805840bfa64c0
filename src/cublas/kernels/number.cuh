#pragma once

// Arithmetic that reads the same for real and complex elements.

#include <concepts>

namespace cudaxx::cublas::kernels {

template <class T>
concept RealNumber = std::floating_point<T>;

template <RealNumber R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;
};

using f32 = float;
using f64 = double;
using c32 = Complex<float>;
using c64 = Complex<double>;

// clang-format off
template <RealNumber R> __device__ bool is_zero(R a) { return a == 0; }
template <RealNumber R> __device__ R magnitude(R a) { return fabs(a); }
template <RealNumber R> __device__ R larger_part(R a) { return fabs(a); }
template <RealNumber R> __device__ R squared_modulus(R a) { return a * a; }
template <RealNumber R> __device__ R as_real(R a) { return a; }
template <RealNumber R> __device__ R conjugate(R a) { return a; }
template <RealNumber R> __device__ R real_part(R a) { return a; }
template <RealNumber R> __device__ R scaled(R a, R by) { return a * by; }
template <RealNumber R> __device__ R multiply_add(R a, R b, R c) { return fma(a, b, c); }

template <class R> __device__ bool is_zero(Complex<R> a) { return a.re == 0 && a.im == 0; }
template <class R> __device__ R magnitude(Complex<R> a) { return fabs(a.re) + fabs(a.im); }
template <class R> __device__ R larger_part(Complex<R> a) { return fmax(fabs(a.re), fabs(a.im)); }
template <class R> __device__ R squared_modulus(Complex<R> a) { return fma(a.re, a.re, a.im * a.im); }
template <class R> __device__ R as_real(Complex<R> a) { return a.re; }
template <class R> __device__ Complex<R> conjugate(Complex<R> a) { return {a.re, -a.im}; }
template <class R> __device__ Complex<R> real_part(Complex<R> a) { return {a.re, 0}; }
template <class R> __device__ Complex<R> scaled(Complex<R> a, R by) { return {a.re * by, a.im * by}; }
template <class R> __device__ Complex<R> operator-(Complex<R> a) { return {-a.re, -a.im}; }
template <class R> __device__ Complex<R> operator+(Complex<R> a, Complex<R> b) { return {a.re + b.re, a.im + b.im}; }
// clang-format on

template <class T>
using RealOf = decltype(magnitude(T{}));

/// `T{x}` would say the same, but in a conditional expression nvcc 13 leaves its imaginary part unset.
template <class T>
__device__ T from_real(RealOf<T> x) {
  if constexpr (RealNumber<T>) {
    return x;
  } else {
    return {x, 0};
  }
}

template <class R>
__device__ Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}

template <class R>
__device__ Complex<R> multiply_add(Complex<R> a, Complex<R> b, Complex<R> c) {
  return {fma(-a.im, b.im, fma(a.re, b.re, c.re)), fma(a.im, b.re, fma(a.re, b.im, c.im))};
}

/// Both are scaled first, so that the divisor's squared modulus neither overflows nor underflows.
template <class R>
__device__ Complex<R> operator/(Complex<R> a, Complex<R> b) {
  const R scale = larger_part(b);
  const Complex<R> divisor{b.re / scale, b.im / scale};
  const Complex<R> product = Complex<R>{a.re / scale, a.im / scale} * conjugate(divisor);
  const R squared = squared_modulus(divisor);
  return {product.re / squared, product.im / squared};
}

}  // namespace cudaxx::cublas::kernels
