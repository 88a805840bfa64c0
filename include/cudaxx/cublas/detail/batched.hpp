#pragma once

// The functions in the library behind <cudaxx/cublas/batched.hpp>.

#include <cudaxx/cublas/batch_view.hpp>
#include <cudaxx/cublas/context.hpp>

namespace cudaxx::cublas {
namespace detail {

// clang-format off
template <class T> CUDAXX_EXPORT Result<void> gemv_batched(Context&, Scalar<T>, BatchInput<MatrixInput<T>>, BatchInput<VectorView<const T>>, Scalar<T>, VectorBatch<T>);
template <class T> CUDAXX_EXPORT Result<void> gemm_batched(Context&, Scalar<T>, BatchInput<MatrixInput<T>>, BatchInput<MatrixInput<T>>, Scalar<T>, MatrixBatch<T>);
// clang-format on

}  // namespace detail
}  // namespace cudaxx::cublas
