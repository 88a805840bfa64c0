#pragma once

/// @file
/// Level 3: matrices.
///
/// Every routine only enqueues. A call is `Errc::invalid_argument`, and changes nothing, if shapes disagree, an operand
/// is on another device, scalars are on different sides, or the output overlaps another operand.
///
/// With a host `alpha` of 0, the operands that it multiplies are not read; with a device one, their NaN may spread.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/parameters.hpp>
#include <cudaxx/cublas/structured_view.hpp>

namespace cudaxx::cublas {

/// Where the structured factor stands in a product: `a * b` or `b * a`.
enum class Side { left, right };

namespace detail {

// clang-format off
template <class T> CUDAXX_EXPORT Result<void> gemm(Context&, Scalar<T>, MatrixInput<T>, MatrixInput<T>, Scalar<T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> symm(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<const T>, Scalar<T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> syrk(Context&, Scalar<T>, MatrixView<const T>, Scalar<T>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> herk(Context&, Scalar<Real<T>>, MatrixInput<T>, Scalar<Real<T>>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> syr2k(Context&, Scalar<T>, MatrixView<const T>, MatrixView<const T>, Scalar<T>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> her2k(Context&, Scalar<T>, MatrixInput<T>, MatrixInput<T>, Scalar<Real<T>>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> trmm(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<const T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> trmm_in_place(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> trsm(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> geam(Context&, Scalar<T>, MatrixInput<T>, Scalar<T>, MatrixInput<T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> dgmm(Context&, Side, VectorView<const T>, MatrixView<const T>, MatrixView<T>);
// clang-format on

}  // namespace detail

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
  return detail::symm<T>(context, side, alpha, detail::structured(a), b, beta, c);
}

/// As `symm`, for a Hermitian matrix. A complex one must have that layout too.
template <Element T>
Result<void> hemm(Context& context, Side side, ScalarOf<T> alpha, HermitianView<const std::type_identity_t<T>> a,
                  MatrixViewOf<T> b, ScalarOf<T> beta, MatrixView<T> c) {
  return detail::symm<T>(context, side, alpha, detail::structured(a), b, beta, c);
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
