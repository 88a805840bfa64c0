#pragma once

/// @file
/// Level 3: matrices.
///
/// Every routine only enqueues. A call is `Errc::invalid_argument`, and changes nothing, if shapes disagree, an operand
/// is on another device, a plain number beside a device scalar is not 0 or 1, or the output overlaps another operand. A
/// dimension of 2^31 or more that the work cannot be cut along, such as a triangle's order, is `Errc::not_supported`.
///
/// An `alpha` of 0 hides any NaN in the operands that it multiplies.
///
/// ```cpp
/// CUDAXX_TRY(cublas::gemm(blas, 1, a, b.transposed(), 0, c));
/// ```

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/level3.hpp>
#include <cudaxx/cublas/parameters.hpp>
#include <cudaxx/cublas/structured_view.hpp>

namespace cudaxx::cublas {

/// Where the structured factor stands in a product: `a * b` or `b * a`.
enum class Side { left, right };

/// Enqueues `c = alpha * a * b + beta * c`, in any mix of layouts. With `beta` 0, `c` is only written.
///
/// The adjoint of a complex matrix whose layout is not `c`'s is `Errc::not_supported`: cuBLAS cannot conjugate without
/// transposing.
template <class T = void, OutputView<MatrixView<T>> C = const MatrixView<T>&>
Result<void> gemm(Context& context, ScalarFor<C> alpha, MatrixInputFor<C> a, MatrixInputFor<C> b, ScalarFor<C> beta,
                  C&& c) {
  return detail::on_values(detail::product, "gemm", context, alpha, a, b, beta, c);
}

/// Enqueues `c = alpha * a * b + beta * c`, or with `b * a` on the right side. With `beta` 0, `c` is only written.
///
/// `Errc::not_supported` unless `b` and `c` have one layout.
template <class T = void, OutputView<MatrixView<T>> C = const MatrixView<T>&>
Result<void> symm(Context& context, Side side, ScalarFor<C> alpha, OrResult<SymmetricView<const element_t<C>>> a,
                  MatrixViewFor<C> b, ScalarFor<C> beta, C&& c) {
  return detail::on_values(detail::symmetric_times_matrix<element_t<C>>, context, side, alpha, a, b, beta, c);
}

/// As `symm`, for a Hermitian matrix. A complex one must have that layout too.
template <class T = void, OutputView<MatrixView<T>> C = const MatrixView<T>&>
Result<void> hemm(Context& context, Side side, ScalarFor<C> alpha, OrResult<HermitianView<const element_t<C>>> a,
                  MatrixViewFor<C> b, ScalarFor<C> beta, C&& c) {
  return detail::on_values(detail::symmetric_times_matrix<element_t<C>>, context, side, alpha, a, b, beta, c);
}

/// Enqueues `c = alpha * a * transpose(a) + beta * c`. With `beta` 0, `c` is only written.
template <class T = void, OutputView<SymmetricView<T>> C = SymmetricView<T>>
Result<void> syrk(Context& context, ScalarFor<C> alpha, MatrixViewFor<C> a, ScalarFor<C> beta, const C& c) {
  return detail::on_values(detail::syrk<element_t<C>>, context, alpha, a, beta, c);
}

/// Enqueues `c = alpha * a * adjoint(a) + beta * c`. With `beta` 0, `c` is only written.
///
/// A complex `a` must be a matrix in `c`'s layout or the adjoint of one; otherwise it is `Errc::not_supported`.
template <class T = void, OutputView<HermitianView<T>> C = HermitianView<T>>
Result<void> herk(Context& context, RealScalarFor<C> alpha, MatrixInputFor<C> a, RealScalarFor<C> beta, const C& c) {
  return detail::on_values(detail::herk<element_t<C>>, context, alpha, a, beta, c);
}

/// Enqueues `c = alpha * a * transpose(b) + alpha * b * transpose(a) + beta * c`. With `beta` 0, `c` is only written.
///
/// `Errc::not_supported` unless `a` and `b` have one layout.
template <class T = void, OutputView<SymmetricView<T>> C = SymmetricView<T>>
Result<void> syr2k(Context& context, ScalarFor<C> alpha, MatrixViewFor<C> a, MatrixViewFor<C> b, ScalarFor<C> beta,
                   const C& c) {
  return detail::on_values(detail::syr2k<element_t<C>>, context, alpha, a, b, beta, c);
}

/// Enqueues `c = alpha * a * adjoint(b) + conj(alpha) * b * adjoint(a) + beta * c`, with the limits of both `herk` and
/// `syr2k`.
template <class T = void, OutputView<HermitianView<T>> C = HermitianView<T>>
Result<void> her2k(Context& context, ScalarFor<C> alpha, MatrixInputFor<C> a, MatrixInputFor<C> b,
                   RealScalarFor<C> beta, const C& c) {
  return detail::on_values(detail::her2k<element_t<C>>, context, alpha, a, b, beta, c);
}

/// Enqueues `b = alpha * a * b`, or with `b * a` on the right side.
///
/// The adjoint of a complex matrix whose layout is not `b`'s is `Errc::not_supported`.
template <class T = void, OutputView<MatrixView<T>> B = const MatrixView<T>&>
Result<void> trmm(Context& context, Side side, ScalarFor<B> alpha, OrResult<TriangularView<const element_t<B>>> a,
                  B&& b) {
  return detail::on_values(detail::trmm_in_place<element_t<B>>, context, side, alpha, a, b);
}

/// The same into `c`, which may be `b` itself. `Errc::not_supported` unless `b` and `c` have one layout.
template <class T = void, OutputView<MatrixView<T>> C = const MatrixView<T>&>
Result<void> trmm(Context& context, Side side, ScalarFor<C> alpha, OrResult<TriangularView<const element_t<C>>> a,
                  MatrixViewFor<C> b, C&& c) {
  return detail::on_values(detail::trmm<element_t<C>>, context, side, alpha, a, b, c);
}

/// Enqueues `b = alpha * inverse(a) * b`, or with `b * inverse(a)` on the right side. A singular `a` is not detected,
/// and gives infinities or NaN.
///
/// The adjoint of a complex matrix whose layout is not `b`'s is `Errc::not_supported`.
template <class T = void, OutputView<MatrixView<T>> B = const MatrixView<T>&>
Result<void> trsm(Context& context, Side side, ScalarFor<B> alpha, OrResult<TriangularView<const element_t<B>>> a,
                  B&& b) {
  return detail::on_values(detail::trsm<element_t<B>>, context, side, alpha, a, b);
}

/// Enqueues `c = alpha * a + beta * b`, in any mix of layouts; so it also transposes. `c` may be `a` or `b` itself. A
/// matrix whose host factor is 0 is not read.
///
/// The adjoint of a complex matrix whose layout is not `c`'s is `Errc::not_supported`.
template <class T = void, OutputView<MatrixView<T>> C = const MatrixView<T>&>
Result<void> geam(Context& context, ScalarFor<C> alpha, MatrixInputFor<C> a, ScalarFor<C> beta, MatrixInputFor<C> b,
                  C&& c) {
  return detail::on_values(detail::geam<element_t<C>>, context, alpha, a, beta, b, c);
}

/// Enqueues `c = diag(d) * a`, or with `a * diag(d)` on the right side. `c` may be `a` itself.
///
/// `Errc::not_supported` unless `a` and `c` have one layout.
template <class T = void, OutputView<MatrixView<T>> C = const MatrixView<T>&>
Result<void> dgmm(Context& context, Side side, InputFor<C> d, MatrixViewFor<C> a, C&& c) {
  return detail::on_values(detail::dgmm<element_t<C>>, context, side, d, a, c);
}

}  // namespace cudaxx::cublas
