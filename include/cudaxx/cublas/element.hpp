#pragma once

/// @file
/// The element types of BLAS.
///
/// ```cpp
/// static_assert(std::same_as<cublas::Real<std::complex<float>>, float>);
/// ```

#include <cudaxx/cublas/results.hpp>

#include <complex>
#include <concepts>
#include <type_traits>

namespace cudaxx::cublas {

/// The two real types of BLAS.
template <class T>
concept RealElement = std::same_as<T, float> || std::same_as<T, double>;

/// The two complex types of BLAS.
template <class T>
concept ComplexElement = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// The four types of BLAS.
template <class T>
concept Element = RealElement<T> || ComplexElement<T>;

namespace detail {

template <class T>
struct RealOf {
  using type = T;
};
template <class T>
struct RealOf<std::complex<T>> {
  using type = T;
};

}  // namespace detail

/// The type of `T`'s magnitude: `float` for `float` and for `std::complex<float>`.
template <class T>
using Real = typename detail::RealOf<T>::type;

/// The element type of a buffer, span, view or device scalar, without `const`. It may be in a `Result`.
template <class Operand>
using element_t = typename detail::Plain<Operand>::value_type;

}  // namespace cudaxx::cublas
