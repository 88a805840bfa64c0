#pragma once

/// @file
/// Many products of one shape in one call.
///
/// Every routine only enqueues. It fails as its unbatched form does, and also with `Errc::invalid_argument` if the
/// counts differ or the output's members overlap each other. A plain view as an input is shared by the whole batch.
///
/// ```cpp
/// auto inputs = CUDAXX_TRY(cublas::as_vector_batch(x, 10, a.cols()));
/// auto outputs = CUDAXX_TRY(cublas::as_vector_batch(y, 10, a.rows()));
/// CUDAXX_TRY(cublas::gemv_batched(blas, 1, a, inputs, 0, outputs));
/// ```

#include <cudaxx/cublas/batch_view.hpp>
#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/batched.hpp>
#include <cudaxx/cublas/parameters.hpp>

namespace cudaxx::cublas {

/// A read-only batch of matrices, or one shared matrix.
template <class T>
using MatrixBatchInputOf = BatchInput<MatrixInputOf<T>>;
/// A read-only batch of vectors, or one shared vector.
template <class T>
using VectorBatchInputOf = BatchInput<InputOf<T>>;

/// Enqueues `y[i] = alpha * a[i] * x[i] + beta * y[i]` for each member, as `gemv` would.
template <Element T>
Result<void> gemv_batched(Context& context, ScalarOf<T> alpha, MatrixBatchInputOf<T> a, VectorBatchInputOf<T> x,
                          ScalarOf<T> beta, VectorBatch<T> y) {
  return detail::gemv_batched<T>(context, alpha, a, x, beta, y);
}

/// Enqueues `c[i] = alpha * a[i] * b[i] + beta * c[i]` for each member, as `gemm` would.
template <Element T>
Result<void> gemm_batched(Context& context, ScalarOf<T> alpha, MatrixBatchInputOf<T> a, MatrixBatchInputOf<T> b,
                          ScalarOf<T> beta, MatrixBatch<T> c) {
  return detail::gemm_batched<T>(context, alpha, a, b, beta, c);
}

}  // namespace cudaxx::cublas
