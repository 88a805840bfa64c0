#pragma once

/// @file
/// Level 2: a matrix and vectors.
///
/// Every routine only enqueues. A call is `Errc::invalid_argument`, and changes nothing, if shapes disagree, an operand
/// is on another device, a plain number beside a device scalar is not 0 or 1, or the output overlaps another operand. A
/// dimension of 2^31 or more that the work cannot be cut along, such as a triangle's order, is `Errc::not_supported`.
///
/// With a host `alpha` of 0, the operands that it multiplies are not read; with a device one, their NaN may spread.
///
/// ```cpp
/// CUDAXX_TRY(cublas::gemv(blas, 1, a.transposed(), x, 0, y));
/// ```

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/level2.hpp>
#include <cudaxx/cublas/parameters.hpp>
#include <cudaxx/cublas/structured_view.hpp>

namespace cudaxx::cublas {

/// Enqueues `y = alpha * a * x + beta * y`. With `beta` 0, `y` is only written; with an empty `x`, it is only scaled.
///
/// The adjoint of a complex row-major matrix with a reversed vector is `Errc::not_supported`.
template <MutableVector Y>
Result<void> gemv(Context& context, ScalarFor<Y> alpha, MatrixInputFor<Y> a, InputFor<Y> x, ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::product, "gemv", context, alpha, a, x, beta, y);
}

/// As `gemv`, for a band matrix. The adjoint of a complex row-major one is `Errc::not_supported`.
template <MutableVector Y>
Result<void> gbmv(Context& context, ScalarFor<Y> alpha, OrResult<BandInput<element_t<Y>>> a, InputFor<Y> x,
                  ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::gbmv<element_t<Y>>, context, alpha, a, x, beta, y);
}

/// As `gemv`, for a symmetric matrix.
template <MutableVector Y>
Result<void> symv(Context& context, ScalarFor<Y> alpha, OrResult<SymmetricView<const element_t<Y>>> a, InputFor<Y> x,
                  ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::symmetric_times_vector<element_t<Y>>, "symv", context, alpha, a, x, beta, y);
}

/// As `gemv`, for a real symmetric band matrix.
template <MutableVector Y>
  requires RealElement<element_t<Y>>
Result<void> sbmv(Context& context, ScalarFor<Y> alpha, OrResult<SymmetricView<const element_t<Y>, Storage::band>> a,
                  InputFor<Y> x, ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::symmetric_times_vector<element_t<Y>>, "sbmv", context, alpha, a, x, beta, y);
}

/// As `gemv`, for a real symmetric packed matrix.
template <MutableVector Y>
  requires RealElement<element_t<Y>>
Result<void> spmv(Context& context, ScalarFor<Y> alpha, OrResult<SymmetricView<const element_t<Y>, Storage::packed>> a,
                  InputFor<Y> x, ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::symmetric_times_vector<element_t<Y>>, "spmv", context, alpha, a, x, beta, y);
}

/// As `gemv`, for a Hermitian matrix. A complex row-major one with a reversed vector is `Errc::not_supported`.
template <MutableVector Y>
Result<void> hemv(Context& context, ScalarFor<Y> alpha, OrResult<HermitianView<const element_t<Y>>> a, InputFor<Y> x,
                  ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::symmetric_times_vector<element_t<Y>>, "hemv", context, alpha, a, x, beta, y);
}

/// As `gemv`, for a Hermitian band matrix. A complex row-major one is `Errc::not_supported`.
template <MutableVector Y>
Result<void> hbmv(Context& context, ScalarFor<Y> alpha, OrResult<HermitianView<const element_t<Y>, Storage::band>> a,
                  InputFor<Y> x, ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::symmetric_times_vector<element_t<Y>>, "hbmv", context, alpha, a, x, beta, y);
}

/// As `gemv`, for a Hermitian packed matrix. A complex row-major one is `Errc::not_supported`.
template <MutableVector Y>
Result<void> hpmv(Context& context, ScalarFor<Y> alpha, OrResult<HermitianView<const element_t<Y>, Storage::packed>> a,
                  InputFor<Y> x, ScalarFor<Y> beta, Y&& y) {
  return detail::on_values(detail::symmetric_times_vector<element_t<Y>>, "hpmv", context, alpha, a, x, beta, y);
}

/// Enqueues `x = a * x`.
///
/// The adjoint of a complex row-major matrix with a reversed vector is `Errc::not_supported`.
template <MutableVector X>
Result<void> trmv(Context& context, OrResult<TriangularView<const element_t<X>>> a, X&& x) {
  return detail::on_values(detail::triangle_times_vector<element_t<X>>, "trmv", context, a, x);
}

/// As `trmv`, for a band matrix. The adjoint of a complex row-major one is `Errc::not_supported`.
template <MutableVector X>
Result<void> tbmv(Context& context, OrResult<TriangularView<const element_t<X>, Storage::band>> a, X&& x) {
  return detail::on_values(detail::triangle_times_vector<element_t<X>>, "tbmv", context, a, x);
}

/// As `trmv`, for a packed matrix. The adjoint of a complex row-major one is `Errc::not_supported`.
template <MutableVector X>
Result<void> tpmv(Context& context, OrResult<TriangularView<const element_t<X>, Storage::packed>> a, X&& x) {
  return detail::on_values(detail::triangle_times_vector<element_t<X>>, "tpmv", context, a, x);
}

/// Enqueues `x = inverse(a) * x`. A singular `a` is not detected, and gives infinities or NaN.
///
/// The adjoint of a complex row-major matrix with a reversed vector is `Errc::not_supported`.
template <MutableVector X>
Result<void> trsv(Context& context, OrResult<TriangularView<const element_t<X>>> a, X&& x) {
  return detail::on_values(detail::solve_triangle<element_t<X>>, "trsv", context, a, x);
}

/// As `trsv`, for a band matrix. The adjoint of a complex row-major one is `Errc::not_supported`.
template <MutableVector X>
Result<void> tbsv(Context& context, OrResult<TriangularView<const element_t<X>, Storage::band>> a, X&& x) {
  return detail::on_values(detail::solve_triangle<element_t<X>>, "tbsv", context, a, x);
}

/// As `trsv`, for a packed matrix. The adjoint of a complex row-major one is `Errc::not_supported`, and so is an upper
/// triangle of order 46341 or more.
template <MutableVector X>
Result<void> tpsv(Context& context, OrResult<TriangularView<const element_t<X>, Storage::packed>> a, X&& x) {
  return detail::on_values(detail::solve_triangle<element_t<X>>, "tpsv", context, a, x);
}

/// Enqueues `a += alpha * x * transpose(y)`.
template <class T = void, OutputView<MatrixView<T>> A = const MatrixView<T>&>
Result<void> ger(Context& context, ScalarFor<A> alpha, InputFor<A> x, InputFor<A> y, A&& a) {
  return detail::on_values(detail::ger<element_t<A>>, context, alpha, x, y, a);
}

/// Enqueues `a += alpha * x * adjoint(y)`; for real elements, `ger`.
///
/// A complex row-major matrix with a reversed vector is `Errc::not_supported`.
template <class T = void, OutputView<MatrixView<T>> A = const MatrixView<T>&>
Result<void> gerc(Context& context, ScalarFor<A> alpha, InputFor<A> x, InputFor<A> y, A&& a) {
  return detail::on_values(detail::gerc<element_t<A>>, context, alpha, x, y, a);
}

/// Enqueues `a += alpha * x * transpose(x)`.
template <class T = void, OutputView<SymmetricView<T>> A = SymmetricView<T>>
Result<void> syr(Context& context, ScalarFor<A> alpha, InputFor<A> x, const A& a) {
  return detail::on_values(detail::syr<element_t<A>>, context, alpha, x, a);
}

/// As `syr`, for a real packed matrix.
template <class T = void, OutputView<SymmetricView<T, Storage::packed>> A = SymmetricView<T, Storage::packed>>
  requires RealElement<element_t<A>>
Result<void> spr(Context& context, ScalarFor<A> alpha, InputFor<A> x, const A& a) {
  return detail::on_values(detail::add_rank_1<element_t<A>>, "spr", context, alpha, x, a);
}

/// Enqueues `a += alpha * x * adjoint(x)`.
///
/// A complex row-major matrix with a reversed vector is `Errc::not_supported`.
template <class T = void, OutputView<HermitianView<T>> A = HermitianView<T>>
Result<void> her(Context& context, RealScalarFor<A> alpha, InputFor<A> x, const A& a) {
  return detail::on_values(detail::add_rank_1<element_t<A>>, "her", context, alpha, x, a);
}

/// As `her`, for a packed matrix. A complex row-major one is `Errc::not_supported`.
template <class T = void, OutputView<HermitianView<T, Storage::packed>> A = HermitianView<T, Storage::packed>>
Result<void> hpr(Context& context, RealScalarFor<A> alpha, InputFor<A> x, const A& a) {
  return detail::on_values(detail::add_rank_1<element_t<A>>, "hpr", context, alpha, x, a);
}

/// Enqueues `a += alpha * x * transpose(y) + alpha * y * transpose(x)`.
template <class T = void, OutputView<SymmetricView<T>> A = SymmetricView<T>>
Result<void> syr2(Context& context, ScalarFor<A> alpha, InputFor<A> x, InputFor<A> y, const A& a) {
  return detail::on_values(detail::add_rank_2<element_t<A>>, "syr2", context, alpha, x, y, a);
}

/// As `syr2`, for a real packed matrix.
template <class T = void, OutputView<SymmetricView<T, Storage::packed>> A = SymmetricView<T, Storage::packed>>
  requires RealElement<element_t<A>>
Result<void> spr2(Context& context, ScalarFor<A> alpha, InputFor<A> x, InputFor<A> y, const A& a) {
  return detail::on_values(detail::add_rank_2<element_t<A>>, "spr2", context, alpha, x, y, a);
}

/// Enqueues `a += alpha * x * adjoint(y) + conj(alpha) * y * adjoint(x)`.
///
/// A complex row-major matrix with a reversed vector is `Errc::not_supported`.
template <class T = void, OutputView<HermitianView<T>> A = HermitianView<T>>
Result<void> her2(Context& context, ScalarFor<A> alpha, InputFor<A> x, InputFor<A> y, const A& a) {
  return detail::on_values(detail::add_rank_2<element_t<A>>, "her2", context, alpha, x, y, a);
}

/// As `her2`, for a packed matrix. A complex row-major one is `Errc::not_supported`.
template <class T = void, OutputView<HermitianView<T, Storage::packed>> A = HermitianView<T, Storage::packed>>
Result<void> hpr2(Context& context, ScalarFor<A> alpha, InputFor<A> x, InputFor<A> y, const A& a) {
  return detail::on_values(detail::add_rank_2<element_t<A>>, "hpr2", context, alpha, x, y, a);
}

}  // namespace cudaxx::cublas
