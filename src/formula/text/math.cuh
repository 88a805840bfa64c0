#pragma once

// The everyday functions and types of <cmath> and <cstdint>. NVRTC has only the functions, and those only for arguments
// of one floating-point type. CUDA's headers have the rest, but may be missing, and are slow to compile.
//
// A formula's text is in the namespace `math`, so these names hide whatever those headers declare.

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define HUGE_VALF INFINITY
#define HUGE_VAL static_cast<double>(INFINITY)
#define INT64_C(digits) digits##LL
#define UINT64_C(digits) digits##ULL
#define INT32_C(digits) digits
#define UINT32_C(digits) digits##U

namespace cudaxx::promotion {

template <class T>
concept Number = !__is_class(T) && requires(T value) { value* value; };

__device__ float real_for(const float*);
__device__ double real_for(const void*);

/// The type in which <cmath> computes: `float` if every argument is one, and otherwise `double`.
template <class... Numbers>
using Real = decltype((real_for(static_cast<Numbers*>(nullptr)) + ...));

template <class Named, class Common>
struct Choice {
  using Type = Named;
};
template <class Common>
struct Choice<void, Common> {
  using Type = Common;
};

/// The type that a call names, as `std::min<int>` does. If that is `void`, it is the arguments' common one.
template <class Named, class Common>
using NamedOr = typename Choice<Named, Common>::Type;

}  // namespace cudaxx::promotion

namespace math {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using intmax_t = long long;
using intptr_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;
using uintmax_t = unsigned long long;
using uintptr_t = unsigned long long;
using ::ptrdiff_t, ::size_t;

enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };

#define CUDAXX_NUMBER ::cudaxx::promotion::Number
#define CUDAXX_REAL ::cudaxx::promotion::Real
#define CUDAXX_NAMED_OR ::cudaxx::promotion::NamedOr

// Every argument is promoted.
#define CUDAXX_ON_REALS(name)                                                              \
  using ::name##f;                                                                         \
  template <CUDAXX_NUMBER... A>                                                            \
  __device__ auto name(A... a) -> decltype(::name(static_cast<CUDAXX_REAL<A...>>(a)...)) { \
    return ::name(static_cast<CUDAXX_REAL<A...>>(a)...);                                   \
  }
// The first argument is promoted, and the second is an exponent or a pointer.
#define CUDAXX_ON_FIRST(name)                                                             \
  using ::name##f;                                                                        \
  template <CUDAXX_NUMBER A, class B>                                                     \
  __device__ auto name(A a, B b) -> decltype(::name(static_cast<CUDAXX_REAL<A>>(a), b)) { \
    return ::name(static_cast<CUDAXX_REAL<A>>(a), b);                                     \
  }
// NVRTC's give an `int`, which need not be 1.
#define CUDAXX_PREDICATE(name)                     \
  template <CUDAXX_NUMBER A>                       \
  __device__ bool name(A a) {                      \
    return ::name(static_cast<CUDAXX_REAL<A>>(a)); \
  }

// clang-format off
CUDAXX_ON_REALS(acos) CUDAXX_ON_REALS(acosh) CUDAXX_ON_REALS(asin) CUDAXX_ON_REALS(asinh) CUDAXX_ON_REALS(atan)
CUDAXX_ON_REALS(atan2) CUDAXX_ON_REALS(atanh) CUDAXX_ON_REALS(cbrt) CUDAXX_ON_REALS(ceil) CUDAXX_ON_REALS(copysign)
CUDAXX_ON_REALS(cos) CUDAXX_ON_REALS(cosh) CUDAXX_ON_REALS(cospi) CUDAXX_ON_REALS(erf) CUDAXX_ON_REALS(erfc)
CUDAXX_ON_REALS(erfinv) CUDAXX_ON_REALS(exp) CUDAXX_ON_REALS(exp10) CUDAXX_ON_REALS(exp2) CUDAXX_ON_REALS(expm1)
CUDAXX_ON_REALS(fabs) CUDAXX_ON_REALS(fdim) CUDAXX_ON_REALS(floor) CUDAXX_ON_REALS(fma) CUDAXX_ON_REALS(fmax)
CUDAXX_ON_REALS(fmin) CUDAXX_ON_REALS(fmod) CUDAXX_ON_REALS(hypot) CUDAXX_ON_REALS(ilogb) CUDAXX_ON_REALS(lgamma)
CUDAXX_ON_REALS(llrint) CUDAXX_ON_REALS(llround) CUDAXX_ON_REALS(log) CUDAXX_ON_REALS(log10) CUDAXX_ON_REALS(log1p)
CUDAXX_ON_REALS(log2) CUDAXX_ON_REALS(logb) CUDAXX_ON_REALS(lrint) CUDAXX_ON_REALS(lround) CUDAXX_ON_REALS(nearbyint)
CUDAXX_ON_REALS(nextafter) CUDAXX_ON_REALS(normcdf) CUDAXX_ON_REALS(pow) CUDAXX_ON_REALS(remainder)
CUDAXX_ON_REALS(rint) CUDAXX_ON_REALS(round) CUDAXX_ON_REALS(rsqrt) CUDAXX_ON_REALS(sin) CUDAXX_ON_REALS(sinh)
CUDAXX_ON_REALS(sinpi) CUDAXX_ON_REALS(sqrt) CUDAXX_ON_REALS(tan) CUDAXX_ON_REALS(tanh) CUDAXX_ON_REALS(tgamma)
CUDAXX_ON_REALS(trunc)
CUDAXX_ON_FIRST(frexp) CUDAXX_ON_FIRST(ldexp) CUDAXX_ON_FIRST(modf) CUDAXX_ON_FIRST(scalbn)
CUDAXX_PREDICATE(isfinite) CUDAXX_PREDICATE(isinf) CUDAXX_PREDICATE(isnan) CUDAXX_PREDICATE(signbit)
using ::abs, ::labs, ::llabs, ::max, ::min, ::nan, ::nanf, ::remquof;
// clang-format on

/// A small exponent takes a few multiplications, where the general form takes a logarithm. More would add up their
/// rounding errors.
template <CUDAXX_NUMBER A>
__device__ double pow(A base, int exponent) {
  const double x = base;
  return exponent >= -1 && exponent <= 4 ? ::pow(x, exponent) : ::pow(x, static_cast<double>(exponent));
}

template <CUDAXX_NUMBER A, CUDAXX_NUMBER B>
__device__ auto remquo(A a, B b, int* quotient) {
  return ::remquo(CUDAXX_REAL<A, B>(a), CUDAXX_REAL<A, B>(b), quotient);
}

template <CUDAXX_NUMBER A, CUDAXX_NUMBER B, CUDAXX_NUMBER C>
__device__ auto hypot(A a, B b, C c) {
  return hypot(hypot(CUDAXX_REAL<A, B, C>(a), b), c);
}

template <CUDAXX_NUMBER A>
__device__ int fpclassify(A a) {
  if (!isfinite(a)) return isnan(a) ? FP_NAN : FP_INFINITE;
  if (a == 0) return FP_ZERO;
  return fabs(a) < (sizeof(CUDAXX_REAL<A>) == sizeof(float) ? 0x1p-126 : 0x1p-1022) ? FP_SUBNORMAL : FP_NORMAL;
}
template <CUDAXX_NUMBER A>
__device__ bool isnormal(A a) {
  return fpclassify(a) == FP_NORMAL;
}

// CUDA's `max` and `min`, which pass over a NaN, for the pairs of types that it lacks.
template <class Named = void, CUDAXX_NUMBER... A>
__device__ auto max(A... a) -> CUDAXX_NAMED_OR<Named, decltype(::max(static_cast<decltype((+a + ...))>(a)...))> {
  return ::max(static_cast<CUDAXX_NAMED_OR<Named, decltype((+a + ...))>>(a)...);
}
template <class Named = void, CUDAXX_NUMBER... A>
__device__ auto min(A... a) -> CUDAXX_NAMED_OR<Named, decltype(::min(static_cast<decltype((+a + ...))>(a)...))> {
  return ::min(static_cast<CUDAXX_NAMED_OR<Named, decltype((+a + ...))>>(a)...);
}

namespace std {

using namespace ::math;
using namespace ::std;

// C++'s `max` and `min`, which keep a NaN in `a`.
template <class Named = void, CUDAXX_NUMBER A, CUDAXX_NUMBER B>
__device__ auto max(A a, B b) {
  using T = CUDAXX_NAMED_OR<Named, decltype(true ? A() : B())>;
  return T(a) < T(b) ? T(b) : T(a);
}
template <class Named = void, CUDAXX_NUMBER A, CUDAXX_NUMBER B>
__device__ auto min(A a, B b) {
  using T = CUDAXX_NAMED_OR<Named, decltype(true ? A() : B())>;
  return T(b) < T(a) ? T(b) : T(a);
}

}  // namespace std

template <class Named = void, CUDAXX_NUMBER A, CUDAXX_NUMBER Low, CUDAXX_NUMBER High>
__device__ auto clamp(A a, Low low, High high) {
  return std::min<Named>(std::max<Named>(a, low), high);
}

}  // namespace math
