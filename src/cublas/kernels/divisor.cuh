#pragma once

// Division that is quick, and that overflows or underflows only where its quotient does. A complex one may also
// overflow within a factor of two of that.

#include "cublas/kernels/number.cuh"

namespace cudaxx::cublas::kernels {

/// Between this and its reciprocal, a number can be squared with room to spare.
template <class T>
constexpr RealOf<T> largest_moderate = sizeof(RealOf<T>) == 4 ? 0x1p48 : 0x1p480;

/// A power of two that brings the magnitude of `x` near 1.
__device__ inline float scale_for(float x) {
  return __int_as_float(max((253 << 23) - (__float_as_int(x) & 0xff << 23), 1 << 23));
}
__device__ inline double scale_for(double x) {
  return __hiloint2double(max((2045 << 20) - (__double2hiint(x) & 0x7ff << 20), 1 << 20), 0);
}

/// As `1 / x`, with no path for subnormal numbers. One step of Newton's method follows the hardware's estimate.
__device__ inline float reciprocal_in_range(float x) {
  float estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
  return fma(estimate, fmin(fma(-x, estimate, 1.F), 1.F), estimate);  // The error is NaN for 0 and for infinity.
}
__device__ inline double reciprocal_in_range(double x) { return 1 / x; }

/// Divides by multiplying, with a scale that keeps the reciprocal in range.
template <class T>
class Divisor {
 public:
  Divisor() = default;
  __device__ explicit Divisor(T value) : scale_(scale_for(larger_part(value))) {
    const T near_one = scaled(value, scale_);
    if constexpr (RealNumber<T>) {
      reciprocal_ = reciprocal_in_range(near_one);
    } else {
      reciprocal_ = scaled(conjugate(near_one), reciprocal_in_range(squared_modulus(near_one)));
    }
  }

  __device__ static Divisor one() { return Divisor(1, from_real<T>(1)); }

  __device__ T divide(T dividend) const { return scaled(dividend, scale_) * reciprocal_; }

 private:
  __device__ Divisor(RealOf<T> scale, T reciprocal) : scale_(scale), reciprocal_(reciprocal) {}

  RealOf<T> scale_;
  T reciprocal_;
};

}  // namespace cudaxx::cublas::kernels
