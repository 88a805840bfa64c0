#pragma once

/// @file
/// Conversions between views and `std::mdspan`. Needs C++23 and a standard library that has it.
///
/// ```cpp
/// cudaxx::StdMdspan<float, 2> for_a_kernel = cudaxx::to_std_mdspan(a);
/// ```

#include <cudaxx/interop/mdspan.hpp>

#include <array>
#include <mdspan>

namespace cudaxx {

/// What a view converts to. Only device code may touch its elements.
template <class T, std::size_t rank>
using StdMdspan = std::mdspan<T, std::dextents<std::int64_t, rank>, std::layout_stride>;

/// The same elements. A reversed view is `Errc::invalid_argument`, since an mdspan's strides are positive.
template <class T>
Result<StdMdspan<T, 1>> to_std_mdspan(cublas::VectorView<T> vector) {
  return detail::to_mdspan<StdMdspan<T, 1>, std::array>(vector);
}

/// The same elements, indexed by row and then column in either layout.
template <class T>
[[nodiscard]] StdMdspan<T, 2> to_std_mdspan(cublas::MatrixView<T> matrix) noexcept {
  return detail::to_mdspan<StdMdspan<T, 2>, std::array>(matrix);
}

}  // namespace cudaxx
