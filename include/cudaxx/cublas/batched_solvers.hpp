#pragma once

/// @file
/// Many small linear systems in one call.
///
/// Every routine only enqueues. A call is `Errc::invalid_argument`, and changes nothing, if shapes or counts disagree,
/// an operand is on another device, or an output overlaps another operand or itself. A member that spans 2^31 elements
/// is `Errc::not_supported`. Operands may have any layouts.
///
/// `pivots` has `order` elements for each member, and `info` has one: 0, or the 1-based place of the first zero on the
/// diagonal of a singular member's factor. That member's results mean nothing, and the others' are not affected.
/// A pivot that is not from 1 to `order` spoils its member likewise, and makes the next wait for that work
/// `Errc::invalid_argument`.
///
/// ```cpp
/// auto systems = CUDAXX_TRY(cublas::as_matrix_batch(x, 10, 4, 4));
/// auto sides = CUDAXX_TRY(cublas::as_matrix_batch(y, 10, 4, 1));
/// auto pivots = CUDAXX_TRY(cudaxx::DeviceBuffer<int>::allocate(stream, 10 * 4));
/// auto info = CUDAXX_TRY(cudaxx::DeviceBuffer<int>::allocate(stream, 10));
/// CUDAXX_TRY(cublas::getrf_batched(blas, systems, pivots, info));
/// CUDAXX_TRY(cublas::getrs_batched(blas, systems, pivots, sides));
/// ```

#include <cudaxx/cublas/batched.hpp>
#include <cudaxx/cublas/detail/batched_solvers.hpp>
#include <cudaxx/cublas/level3.hpp>

namespace cudaxx::cublas {

/// Enqueues replacing each square `a[i]` by its LU factors, with partial pivoting, in LAPACK's form: the pivots count
/// from 1. A row-major member gets the factors of its transpose, which the routines below expect, so the
/// factors must keep their layout.
template <class T = void, OutputView<MatrixBatch<T>> A = MatrixBatch<T>>
Result<void> getrf_batched(Context& context, const A& a, OrResult<DeviceSpan<int>> pivots,
                           OrResult<DeviceSpan<int>> info) {
  return detail::on_values(detail::getrf_batched<element_t<A>>, context, a, pivots, info);
}

/// Enqueues `b[i] = inverse(a[i]) * b[i]`, from what `getrf_batched` left. To solve with the transpose or the adjoint,
/// pass `a.transposed()` or `a.adjoint()`.
template <class T = void, OutputView<MatrixBatch<T>> B = MatrixBatch<T>>
Result<void> getrs_batched(Context& context, MatrixBatchInputFor<B> a, OrResult<DeviceSpan<const int>> pivots,
                           const B& b) {
  return detail::on_values(detail::getrs_batched<element_t<B>>, context, a, pivots, b);
}

/// Enqueues `inverse[i] = inverse(a[i])`, from what `getrf_batched` left.
template <class T = void, OutputView<MatrixBatch<T>> Inverse = MatrixBatch<T>>
Result<void> getri_batched(Context& context, OrResult<BatchInput<MatrixView<const element_t<Inverse>>>> a,
                           OrResult<DeviceSpan<const int>> pivots, const Inverse& inverse,
                           OrResult<DeviceSpan<int>> info) {
  return detail::on_values(detail::getri_batched<element_t<Inverse>>, context, a, pivots, inverse, info);
}

/// Enqueues `b[i] = inverse(a[i]) * b[i]`, with partial pivoting. `a` is only read, and may be one matrix that all
/// share. The `b` of a singular member stays as it is.
template <class T = void, OutputView<MatrixBatch<T>> B = MatrixBatch<T>>
Result<void> solve_batched(Context& context, MatrixBatchInputFor<B> a, const B& b, OrResult<DeviceSpan<int>> info) {
  return detail::on_values(detail::solve_batched<element_t<B>>, context, a, b, info);
}

/// Enqueues replacing each stored triangle by its Cholesky factor: `a[i]` is `l * adjoint(l)` for a lower one, and
/// `adjoint(u) * u` for an upper one. `a` is `as_hermitian` of a batch, or `as_symmetric` of a real one. `info` gets 0,
/// or the order of the first leading minor that is not positive.
template <class A, class T = element_t<A>>
  requires Element<T> && (std::is_same_v<detail::Plain<A>, Batch<HermitianView<T>>> ||
                          (RealElement<T> && std::is_same_v<detail::Plain<A>, Batch<SymmetricView<T>>>))
Result<void> potrf_batched(Context& context, const A& a, OrResult<DeviceSpan<int>> info) {
  using View = detail::Plain<decltype(std::declval<detail::Plain<A>>().at(0))>;
  return detail::on_values(detail::factor_each<View>, context, a, info);
}

/// Enqueues finding the `x` that makes `a[i] * x - b[i]` shortest, column by column. It replaces the first rows of
/// `b[i]`, and QR factors replace `a[i]`. An `a` with more columns than rows is `Errc::not_supported`.
template <class T = void, OutputView<MatrixBatch<T>> B = MatrixBatch<T>>
Result<void> gels_batched(Context& context, OrResult<MatrixBatch<element_t<B>>> a, const B& b,
                          OrResult<DeviceSpan<int>> info) {
  return detail::on_values(detail::gels_batched<element_t<B>>, context, a, b, info);
}

/// Enqueues `trsm` for each member. `a` is `as_triangular` of a batch, or one triangle that all share.
template <class T = void, OutputView<MatrixBatch<T>> B = MatrixBatch<T>>
Result<void> trsm_batched(Context& context, Side side, ScalarFor<B> alpha,
                          OrResult<BatchInput<TriangularView<const element_t<B>>>> a, const B& b) {
  return detail::on_values(detail::trsm_batched<element_t<B>>, context, side, alpha, a, b);
}

}  // namespace cudaxx::cublas
