#pragma once

// The functions in the library behind <cudaxx/cublas/batched_solvers.hpp>.

#include <cudaxx/cublas/batch_view.hpp>
#include <cudaxx/cublas/level3.hpp>

namespace cudaxx::cublas::detail {

// clang-format off
template <class T> CUDAXX_EXPORT Result<void> getrf_batched(Context&, MatrixBatch<T>, DeviceSpan<int>, DeviceSpan<int>);
template <class T> CUDAXX_EXPORT Result<void> getrs_batched(Context&, BatchInput<MatrixInput<T>>, DeviceSpan<const int>, MatrixBatch<T>);
template <class T> CUDAXX_EXPORT Result<void> getri_batched(Context&, BatchInput<MatrixView<const T>>, DeviceSpan<const int>, MatrixBatch<T>, DeviceSpan<int>);
template <class T> CUDAXX_EXPORT Result<void> solve_batched(Context&, BatchInput<MatrixInput<T>>, MatrixBatch<T>, DeviceSpan<int>);
template <class T> CUDAXX_EXPORT Result<void> potrf_batched(Context&, const Structured<T>& first, std::int64_t count, std::int64_t batch_stride, DeviceSpan<int>);
template <class T> CUDAXX_EXPORT Result<void> gels_batched(Context&, MatrixBatch<T>, MatrixBatch<T>, DeviceSpan<int>);
template <class T> CUDAXX_EXPORT Result<void> trsm_batched(Context&, Side, Scalar<T>, BatchInput<TriangularView<const T>>, MatrixBatch<T>);
// clang-format on

template <class View>
Result<void> factor_each(Context& context, const Batch<View>& a, DeviceSpan<int> info) {
  return potrf_batched<typename View::value_type>(context, Access::state(a), a.count(), a.batch_stride(), info);
}

}  // namespace cudaxx::cublas::detail
