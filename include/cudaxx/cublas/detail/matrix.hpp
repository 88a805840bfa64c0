#pragma once

// The functions in the library behind <cudaxx/cublas/matrix.hpp>.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/matrix_view.hpp>

namespace cudaxx::cublas::detail {

/// A `MatrixView` of whose elements only the size is known.
struct OpaqueMatrix {
  template <class T>
  OpaqueMatrix(MatrixView<T> view) noexcept
      : data(view.data()),
        rows(view.rows()),
        cols(view.cols()),
        leading_dimension(view.leading_dimension()),
        element_size(sizeof(T)),
        layout(view.layout()),
        device(Access::residence(view)) {}

  const void* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t leading_dimension;
  std::int64_t element_size;
  Layout layout;
  Residence device;
};

CUDAXX_EXPORT Result<std::size_t> count_elements(const char* routine, std::int64_t rows, std::int64_t cols);
CUDAXX_EXPORT Result<void> fill_matrix(Context& context, const void* value, const OpaqueMatrix& a);
CUDAXX_EXPORT Result<void> copy_matrix(Context& context, const OpaqueMatrix& a, const OpaqueMatrix& b);

}  // namespace cudaxx::cublas::detail
