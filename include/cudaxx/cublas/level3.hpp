#pragma once

/// @file
/// Level 3: matrices.
///
/// Every routine only enqueues. A call is `Errc::invalid_argument`, and changes nothing, if shapes disagree, an operand
/// is on another device, a plain number beside a device scalar is not 0 or 1, or the output overlaps another operand. A
/// dimension of 2^31 or more that the work cannot be cut along, such as a triangle's order, is `Errc::not_supported`.
///
/// With a host `alpha` of 0, the operands that it multiplies are not read; with a device one, their NaN may spread.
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
/// With a host `alpha` of 0, `a` and `b` are not read; with a device `alpha` of 0 their NaNs do reach `c`. The adjoint
/// of a complex matrix whose layout is not `c`'s is `Errc::not_supported`: cuBLAS cannot conjugate without transposing.
template <Element T>
Result<void> gemm(Context& context, ScalarOf<T> alpha, MatrixInputOf<T> a, MatrixInputOf<T> b, ScalarOf<T> beta,
                  MatrixView<T> c) {
  return detail::gemm<T>(context, alpha, a, b, beta, c);
}

/// Enqueues `c = alpha * a * b + beta * c`, or with `b * a` on the right side. With `beta` 0, `c` is only written.
///
/// `Errc::not_supported` unless `b` and `c` have one layout.
template <Element T>
Result<void> symm(Context& context, Side side, ScalarOf<T> alpha, SymmetricView<const std::type_identity_t<T>> a,
                  MatrixViewOf<T> b, ScalarOf<T> beta, MatrixView<T> c) {
  return detail::symmetric_times_matrix<T>(context, side, alpha, detail::structured(a), b, beta, c);
}

/// As `symm`, for a Hermitian matrix. A complex one must have that layout too.
template <Element T>
Result<void> hemm(Context& context, Side side, ScalarOf<T> alpha, HermitianView<const std::type_identity_t<T>> a,
                  MatrixViewOf<T> b, ScalarOf<T> beta, MatrixView<T> c) {
  return detail::symmetric_times_matrix<T>(context, side, alpha, detail::structured(a), b, beta, c);
}

/// Enqueues `c = alpha * a * transpose(a) + beta * c`. With `beta` 0, `c` is only written.
template <Element T>
Result<void> syrk(Context& context, ScalarOf<T> alpha, MatrixViewOf<T> a, ScalarOf<T> beta, SymmetricView<T> c) {
  return detail::syrk<T>(context, alpha, a, beta, detail::structured(c));
}

/// Enqueues `c = alpha * a * adjoint(a) + beta * c`. With `beta` 0, `c` is only written.
///
/// A complex `a` must be a matrix in `c`'s layout or the adjoint of one; otherwise it is `Errc::not_supported`.
template <Element T>
Result<void> herk(Context& context, RealScalarOf<T> alpha, MatrixInputOf<T> a, RealScalarOf<T> beta,
                  HermitianView<T> c) {
  return detail::herk<T>(context, alpha, a, beta, detail::structured(c));
}

/// Enqueues `c = alpha * a * transpose(b) + alpha * b * transpose(a) + beta * c`. With `beta` 0, `c` is only written.
///
/// `Errc::not_supported` unless `a` and `b` have one layout.
template <Element T>
Result<void> syr2k(Context& context, ScalarOf<T> alpha, MatrixViewOf<T> a, MatrixViewOf<T> b, ScalarOf<T> beta,
                   SymmetricView<T> c) {
  return detail::syr2k<T>(context, alpha, a, b, beta, detail::structured(c));
}

/// Enqueues `c = alpha * a * adjoint(b) + conj(alpha) * b * adjoint(a) + beta * c`, with the limits of both `herk` and
/// `syr2k`.
template <Element T>
Result<void> her2k(Context& context, ScalarOf<T> alpha, MatrixInputOf<T> a, MatrixInputOf<T> b, RealScalarOf<T> beta,
                   HermitianView<T> c) {
  return detail::her2k<T>(context, alpha, a, b, beta, detail::structured(c));
}

/// Enqueues `b = alpha * a * b`, or with `b * a` on the right side.
///
/// The adjoint of a complex matrix whose layout is not `b`'s is `Errc::not_supported`.
template <Element T>
Result<void> trmm(Context& context, Side side, ScalarOf<T> alpha, TriangularView<const std::type_identity_t<T>> a,
                  MatrixView<T> b) {
  return detail::trmm_in_place<T>(context, side, alpha, detail::structured(a), b);
}

/// The same into `c`, which may be `b` itself. `Errc::not_supported` unless `b` and `c` have one layout.
template <Element T>
Result<void> trmm(Context& context, Side side, ScalarOf<T> alpha, TriangularView<const std::type_identity_t<T>> a,
                  MatrixViewOf<T> b, MatrixView<T> c) {
  return detail::trmm<T>(context, side, alpha, detail::structured(a), b, c);
}

/// Enqueues `b = alpha * inverse(a) * b`, or with `b * inverse(a)` on the right side. A singular `a` is not detected,
/// and gives infinities or NaN.
///
/// The adjoint of a complex matrix whose layout is not `b`'s is `Errc::not_supported`.
template <Element T>
Result<void> trsm(Context& context, Side side, ScalarOf<T> alpha, TriangularView<const std::type_identity_t<T>> a,
                  MatrixView<T> b) {
  return detail::trsm<T>(context, side, alpha, detail::structured(a), b);
}

/// Enqueues `c = alpha * a + beta * b`, in any mix of layouts; so it also transposes. `c` may be `a` or `b` itself. A
/// matrix whose host factor is 0 is not read.
///
/// The adjoint of a complex matrix whose layout is not `c`'s is `Errc::not_supported`.
template <Element T>
Result<void> geam(Context& context, ScalarOf<T> alpha, MatrixInputOf<T> a, ScalarOf<T> beta, MatrixInputOf<T> b,
                  MatrixView<T> c) {
  return detail::geam<T>(context, alpha, a, beta, b, c);
}

/// Enqueues `c = diag(d) * a`, or with `a * diag(d)` on the right side. `c` may be `a` itself.
///
/// `Errc::not_supported` unless `a` and `c` have one layout.
template <Element T>
Result<void> dgmm(Context& context, Side side, InputOf<T> d, MatrixViewOf<T> a, MatrixView<T> c) {
  return detail::dgmm<T>(context, side, d, a, c);
}

}  // namespace cudaxx::cublas
