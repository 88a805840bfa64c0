#pragma once

// Operands whose element type is a value, and the function in the library that takes them.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/matrix_view.hpp>
#include <cudaxx/detail/data_type.hpp>

namespace cudaxx::cublas {
namespace detail {

using cudaxx::detail::data_type_of;
using cudaxx::detail::DataType;

/// A `MatrixView` whose element type is a value.
struct AnyMatrix {
  template <class T>
  AnyMatrix(MatrixView<T> view) noexcept
      : data(const_cast<std::remove_const_t<T>*>(view.data())),
        rows(view.rows()),
        cols(view.cols()),
        leading_dimension(view.leading_dimension()),
        layout(view.layout()),
        type(data_type_of<T>),
        device(Access::residence(view)) {}

  void* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t leading_dimension;
  Layout layout;
  DataType type;
  Residence device;
};

/// Refers to a `Scalar` whose type is a value.
struct AnyScalar {
  template <class T>
  AnyScalar(const Scalar<T>& scalar) noexcept
      : address(scalar.address()), mode(scalar.mode()), type(data_type_of<T>), device(Access::residence(scalar)) {}

  const void* address;
  PointerMode mode;
  DataType type;
  Residence device;
};

CUDAXX_EXPORT Result<void> mixed_gemm(Context& context, AnyScalar alpha, const AnyMatrix& a, const AnyMatrix& b,
                                      AnyScalar beta, const AnyMatrix& c);

}  // namespace detail
}  // namespace cudaxx::cublas
