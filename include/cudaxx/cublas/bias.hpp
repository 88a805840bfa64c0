#pragma once

/// @file
/// A vector with an element for each row of a matrix, or for each column. `matmul` and formulas take it.
///
/// ```cpp
/// CUDAXX_TRY(cublas::matmul(blas, a, b, c, {.bias = cublas::per_column(x)}));
/// ```

#include <cudaxx/cublas/element.hpp>
#include <cudaxx/cublas/vector_view.hpp>

namespace cudaxx::cublas {

/// Which index of a matrix picks an element of the vector.
enum class BiasAxis { per_row, per_column };

/// What `per_row` and `per_column` give.
template <class T>
struct Bias {
  /// @cond
  template <class Out>
  operator Bias<Out>() const {
    static_assert(std::is_same_v<Out, T>, "matmul's bias must have the element type of the result; convert the bias");
    return *this;
  }
  /// @endcond

  VectorView<const T> values;
  BiasAxis axis;
};

namespace detail {

/// One whose vector was not const, and so can take a formula's sums.
template <class T>
struct WritableBias : Bias<T> {};

template <class Values, class T = element_t<Values>>
auto bias_of(Values& values, BiasAxis axis) noexcept {
  using Made = std::conditional_t<GivesOperand<Values&, VectorView<T>>, WritableBias<T>, Bias<T>>;
  return made_from(values, [axis](VectorView<const T> view) { return Made{Bias<T>{view, axis}}; });
}

}  // namespace detail

/// Stands for `values[i]` at each element (i, j), whatever the matrix's layout.
template <class Values, class T = element_t<Values>>
  requires GivesOperand<Values, VectorView<const T>>
auto per_row(Values&& values) noexcept {
  return detail::bias_of(values, BiasAxis::per_row);
}

/// Stands for `values[j]` at each element (i, j), whatever the matrix's layout.
template <class Values, class T = element_t<Values>>
  requires GivesOperand<Values, VectorView<const T>>
auto per_column(Values&& values) noexcept {
  return detail::bias_of(values, BiasAxis::per_column);
}

}  // namespace cudaxx::cublas
