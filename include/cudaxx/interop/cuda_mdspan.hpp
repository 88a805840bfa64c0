#pragma once

/// @file
/// Conversions between views and `cuda::std::mdspan`, which kernels can take. Needs the toolkit's headers.
///
/// ```cpp
/// cudaxx::CudaMdspan<float, 2> for_a_kernel = cudaxx::to_cuda_mdspan(a);
/// ```

#include <cudaxx/interop/mdspan.hpp>

#include <cuda/std/array>
#include <cuda/std/mdspan>

namespace cudaxx {

/// What a view converts to. Only device code may touch its elements.
template <class T, std::size_t rank>
using CudaMdspan = cuda::std::mdspan<T, cuda::std::dextents<std::int64_t, rank>, cuda::std::layout_stride>;

/// The same elements. A reversed view is `Errc::invalid_argument`, since an mdspan's strides are positive.
template <class T>
Result<CudaMdspan<T, 1>> to_cuda_mdspan(cublas::VectorView<T> vector) {
  return detail::to_mdspan<CudaMdspan<T, 1>, cuda::std::array>(vector);
}

/// The same elements, indexed by row and then column in either layout.
template <class T>
[[nodiscard]] CudaMdspan<T, 2> to_cuda_mdspan(cublas::MatrixView<T> matrix) noexcept {
  return detail::to_mdspan<CudaMdspan<T, 2>, cuda::std::array>(matrix);
}

}  // namespace cudaxx
