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
#include <cudaxx/cublas/detail/product.hpp>
#include <cudaxx/cublas/parameters.hpp>

namespace cudaxx::cublas {

/// A read-only batch of matrices, or one shared matrix.
template <class T>
using MatrixBatchInputOf = std::type_identity_t<OrResult<BatchInput<MatrixInput<T>>>>;
/// A read-only batch of vectors, or one shared vector.
template <class T>
using VectorBatchInputOf = std::type_identity_t<OrResult<BatchInput<VectorView<const T>>>>;
/// The first, of `Operand`'s element type.
template <class Operand>
using MatrixBatchInputFor = MatrixBatchInputOf<element_t<Operand>>;
/// The second, likewise.
template <class Operand>
using VectorBatchInputFor = VectorBatchInputOf<element_t<Operand>>;

/// Enqueues `y[i] = alpha * a[i] * x[i] + beta * y[i]` for each member, as `gemv` would.
template <class T = void, OutputView<VectorBatch<T>> Y = VectorBatch<T>>
Result<void> gemv_batched(Context& context, ScalarFor<Y> alpha, MatrixBatchInputFor<Y> a, VectorBatchInputFor<Y> x,
                          ScalarFor<Y> beta, const Y& y) {
  return detail::on_values(detail::product, "gemv_batched", context, alpha, a, x, beta, y);
}

/// Enqueues `c[i] = alpha * a[i] * b[i] + beta * c[i]` for each member, as `gemm` would.
template <class T = void, OutputView<MatrixBatch<T>> C = MatrixBatch<T>>
Result<void> gemm_batched(Context& context, ScalarFor<C> alpha, MatrixBatchInputFor<C> a, MatrixBatchInputFor<C> b,
                          ScalarFor<C> beta, const C& c) {
  return detail::on_values(detail::product, "gemm_batched", context, alpha, a, b, beta, c);
}

}  // namespace cudaxx::cublas
