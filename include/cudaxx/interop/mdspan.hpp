#pragma once

/// @file
/// Conversions between views and any implementation of mdspan. std_mdspan.hpp and cuda_mdspan.hpp each add one.
///
/// ```cpp
/// auto a = CUDAXX_TRY(cudaxx::from_mdspan(cuda::std::mdspan(x.data(), 10, 100)));
/// ```

#include <cudaxx/cublas/matrix_view.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace cudaxx {

/// An mdspan of that rank, with a strided layout, whose elements are plainly those behind its pointer.
template <class M, std::size_t rank>
concept StridedMdspan = M::rank() == rank && M::is_always_strided() &&
                        std::is_same_v<typename M::data_handle_type, typename M::element_type*> &&
                        std::is_same_v<typename M::reference, typename M::element_type&>;

namespace detail {

template <class M>
auto memory_of(const M& mdspan) {
  const auto size = static_cast<std::size_t>(mdspan.mapping().required_span_size());
  return DeviceSpan<typename M::element_type>::from_raw(mdspan.data_handle(), size);
}

template <class M, template <class, std::size_t> class Array, class T>
Result<M> to_mdspan(cublas::VectorView<T> vector) {
  if (vector.stride() < 0) {
    return unexpected(Error(Errc::invalid_argument, "an mdspan cannot hold a reversed view; convert its reversed()"));
  }
  return M(vector.data(), {typename M::extents_type(vector.size()), Array<std::int64_t, 1>{vector.stride()}});
}

template <class M, template <class, std::size_t> class Array, class T>
M to_mdspan(cublas::MatrixView<T> matrix) noexcept {
  const bool by_columns = matrix.layout() == cublas::Layout::column_major;
  const std::int64_t pitch = matrix.leading_dimension();
  const Array<std::int64_t, 2> strides{by_columns ? 1 : pitch, by_columns ? pitch : 1};
  return M(matrix.data(), {typename M::extents_type(matrix.rows(), matrix.cols()), strides});
}

}  // namespace detail

/// Views the elements of a rank-1 mdspan, after asking the driver about its memory as `DeviceSpan::from_raw` does.
template <StridedMdspan<1> M>
Result<cublas::VectorView<typename M::element_type>> from_mdspan(const M& vector) {
  const auto memory = CUDAXX_TRY(detail::memory_of(vector));
  return cublas::as_vector(memory, static_cast<std::int64_t>(vector.extent(0)),
                           static_cast<std::int64_t>(vector.stride(0)));
}

/// The same for rank 2. It is `Errc::invalid_argument` if neither the rows nor the columns are contiguous.
template <StridedMdspan<2> M>
Result<cublas::MatrixView<typename M::element_type>> from_mdspan(const M& matrix) {
  using cublas::Layout;
  const auto memory = CUDAXX_TRY(detail::memory_of(matrix));
  const auto rows = static_cast<std::int64_t>(matrix.extent(0));
  const auto cols = static_cast<std::int64_t>(matrix.extent(1));
  if (memory.empty()) return cublas::as_matrix(memory, rows, cols);

  const auto down = static_cast<std::int64_t>(matrix.stride(0));
  const auto across = static_cast<std::int64_t>(matrix.stride(1));
  if (down == 1 && across >= rows) return cublas::as_matrix(memory, rows, cols, Layout::column_major, across);
  if (across == 1 && down >= cols) return cublas::as_matrix(memory, rows, cols, Layout::row_major, down);
  // The stride along an extent of 1 is never taken, and may be anything.
  if (rows == 1) return cublas::as_matrix(memory, rows, cols, Layout::column_major, across);
  if (cols == 1) return cublas::as_matrix(memory, rows, cols, Layout::row_major, down);
  return unexpected(Error(Errc::invalid_argument, "from_mdspan: the strides are " + std::to_string(down) + " and " +
                                                      std::to_string(across) + ", but BLAS needs one to be 1"));
}

}  // namespace cudaxx
