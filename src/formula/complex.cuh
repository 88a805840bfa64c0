#pragma once

// Lets a formula mix a complex number with a number of any other type, which the standard library does not.

#include <cuda/std/complex>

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
