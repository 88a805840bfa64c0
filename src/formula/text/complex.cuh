#pragma once

// Lets a formula mix a complex number with a number of any other type, which the standard library does not.

#include <cuda/std/complex>

#include "formula/text/complex_inverses.cuh"

namespace cudaxx::mixed {

template <class T>
struct Parts {
  using Real = T;
  static constexpr bool is_complex = false;
};
template <class T>
struct Parts<cuda::std::complex<T>> {
  using Real = T;
  static constexpr bool is_complex = true;
};

template <class A, class B>
concept Unlike = (Parts<A>::is_complex || Parts<B>::is_complex) &&
                 !cuda::std::is_same_v<typename Parts<A>::Real, typename Parts<B>::Real>;

/// `value` in the wider of its own precision and `Other`'s. A real number stays real.
template <class Other, class T>
__device__ auto beside(const T& value) {
  using Real = cuda::std::common_type_t<typename Parts<T>::Real, typename Parts<Other>::Real>;
  return static_cast<cuda::std::conditional_t<Parts<T>::is_complex, cuda::std::complex<Real>, Real>>(value);
}

}  // namespace cudaxx::mixed

#define CUDAXX_MIXED_OPERATOR(op)                                      \
  template <class A, cudaxx::mixed::Unlike<A> B>                       \
  __device__ auto operator op(const A& a, const B& b) {                \
    return cudaxx::mixed::beside<B>(a) op cudaxx::mixed::beside<A>(b); \
  }

CUDAXX_MIXED_OPERATOR(+)
CUDAXX_MIXED_OPERATOR(-)
CUDAXX_MIXED_OPERATOR(*)
CUDAXX_MIXED_OPERATOR(/)
CUDAXX_MIXED_OPERATOR(==)
CUDAXX_MIXED_OPERATOR(!=)

using cuda::std::complex;

// A plain `abs(z)` is found through its argument, but `std::abs(z)` is not.
#define CUDAXX_ON_COMPLEX(name)                            \
  using ::math::name;                                      \
  template <class... A>                                    \
    requires(::cudaxx::mixed::Parts<A>::is_complex || ...) \
  __device__ auto name(const A&... a) {                    \
    return ::cuda::std::name(a...);                        \
  }

// These take real numbers too, whose type leads to no namespace.
namespace math {
using ::cuda::std::arg, ::cuda::std::conj, ::cuda::std::imag, ::cuda::std::polar, ::cuda::std::proj, ::cuda::std::real;
using ::cuda::std::norm, ::norm;
}  // namespace math

namespace math::std {

using ::cuda::std::complex;

// clang-format off
CUDAXX_ON_COMPLEX(abs) CUDAXX_ON_COMPLEX(cos) CUDAXX_ON_COMPLEX(cosh) CUDAXX_ON_COMPLEX(exp) CUDAXX_ON_COMPLEX(log)
CUDAXX_ON_COMPLEX(log10) CUDAXX_ON_COMPLEX(pow) CUDAXX_ON_COMPLEX(sin) CUDAXX_ON_COMPLEX(sinh) CUDAXX_ON_COMPLEX(sqrt)
CUDAXX_ON_COMPLEX(tan) CUDAXX_ON_COMPLEX(tanh)
// clang-format on

}  // namespace math::std
