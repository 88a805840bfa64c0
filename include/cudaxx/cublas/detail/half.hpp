#pragma once

// The functions in the library behind <cudaxx/cublas/half.hpp>, and their operands.

#include <cudaxx/cublas/batch_view.hpp>
#include <cudaxx/cublas/detail/mixed.hpp>

namespace cudaxx::cublas::detail {

/// A `VectorView` whose element type is a value.
struct AnyVector {
  template <class T>
  AnyVector(VectorView<T> view) noexcept
      : data(const_cast<std::remove_const_t<T>*>(view.data())),
        size(view.size()),
        stride(view.size() > 1 ? view.stride() : 1),
        type(data_type_of<T>),
        device(Access::residence(view)) {}

  void* data;
  std::int64_t size;
  std::int64_t stride;
  DataType type;
  Residence device;
};

/// A `BatchInput` whose element type is a value. A vector is a matrix of one column, whose leading dimension is
/// negative if it is reversed.
struct AnyBatch {
  AnyBatch(const AnyMatrix& shared) noexcept : first(shared) {}
  AnyBatch(const AnyVector& shared) noexcept : first(column_of(shared)), is_vector(true) {}
  template <class Member>
  AnyBatch(const BatchInput<Member>& batch) noexcept
      : AnyBatch(std::conditional_t<std::is_convertible_v<Member, AnyVector>, AnyVector, AnyMatrix>(batch.first)) {
    count = batch.count;
    batch_stride = batch.batch_stride;
    is_shared = batch.is_shared;
  }

  static AnyMatrix column_of(const AnyVector& x) noexcept {
    const bool has_gaps = x.stride != 1;
    AnyMatrix column =
        Access::make<MatrixView<float>>(nullptr, x.size, 1, has_gaps ? Layout::row_major : Layout::column_major,
                                        has_gaps ? x.stride : x.size, x.device);
    column.data = x.data;
    column.type = x.type;
    return column;
  }

  AnyMatrix first;
  std::int64_t count = 1;
  std::int64_t batch_stride = 0;
  bool is_shared = true;
  bool is_vector = false;
};

CUDAXX_EXPORT Result<void> mixed_product(const char* routine, Context& context, AnyScalar alpha, const AnyBatch& a,
                                         const AnyBatch& b, AnyScalar beta, const AnyBatch& c);

CUDAXX_EXPORT Result<void> half_axpy(Context& context, Scalar<float> alpha, AnyVector x, AnyVector y);
CUDAXX_EXPORT Result<void> half_scal(Context& context, Scalar<float> alpha, AnyVector x);
CUDAXX_EXPORT Result<void> half_copy(Context& context, AnyVector x, AnyVector y);
CUDAXX_EXPORT Result<void> half_swap(Context& context, AnyVector x, AnyVector y);
CUDAXX_EXPORT Result<float> half_dot(Context& context, AnyVector x, AnyVector y);
CUDAXX_EXPORT Result<void> half_dot_into(Context& context, AnyVector x, AnyVector y, DeviceRef<float> result);
CUDAXX_EXPORT Result<float> half_nrm2(Context& context, AnyVector x);
CUDAXX_EXPORT Result<void> half_nrm2_into(Context& context, AnyVector x, DeviceRef<float> result);

}  // namespace cudaxx::cublas::detail
