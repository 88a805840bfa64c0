// Reference BLAS on top of cudaxx's public API, for netlib's testers to preload.

#include "fortran.hpp"

#include <algorithm>
#include <cstdlib>

namespace netlib {
namespace {

namespace cublas = cudaxx::cublas;
using cublas::Context;
using cublas::Real;

template <class Routine>
auto run(Routine routine) {
  return Session::get().run(routine);
}

/// The testers use an increment of 0 to mean one element.
template <class T>
cublas::VectorView<T> vector(int n, T* x, int inc) {
  const int size = std::max(inc == 0 ? std::min(n, 1) : n, 0);
  const int stride = std::max(std::abs(inc), 1);
  const auto view =
      ok(cublas::as_vector(Session::get().stage(x, size > 0 ? (size - 1) * stride + 1 : 0), size, stride));
  return inc < 0 ? view.reversed() : view;
}

template <class T>
cublas::MatrixView<T> matrix(int rows, int cols, T* a, int ld) {
  const auto memory = Session::get().stage(a, std::int64_t{ld} * cols);
  return ok(cublas::as_matrix(memory, rows, cols, cublas::Layout::column_major, ld));
}

/// A matrix that is `rows` x `cols` once `trans` is applied.
template <class T>
cublas::MatrixInput<T> input(char trans, int rows, int cols, T* a, int ld) {
  if (trans == 'N') return matrix(rows, cols, a, ld);
  if (trans == 'T') return matrix(cols, rows, a, ld).transposed();
  return matrix(cols, rows, a, ld).adjoint();
}

// Level 1

template <class T>
void axpy(int n, T alpha, T* x, int incx, T* y, int incy) {
  run([&, xs = vector(n, x, incx), ys = vector(n, y, incy)](Context& blas) {
    return cublas::axpy(blas, alpha, xs, ys);
  });
}

template <class T, class Factor = T>
void scal(int n, Factor alpha, T* x, int inc) {
  run([&, xs = vector(n, x, inc)](Context& blas) { return cublas::scal(blas, alpha, xs); });
}

template <class T>
constexpr auto real_scal = scal<T, Real<T>>;

template <class T>
void copy(int n, T* x, int incx, T* y, int incy) {
  run([xs = vector(n, x, incx), ys = vector(n, y, incy)](Context& blas) { return cublas::copy(blas, xs, ys); });
}

template <class T>
void swap(int n, T* x, int incx, T* y, int incy) {
  run([xs = vector(n, x, incx), ys = vector(n, y, incy)](Context& blas) { return cublas::swap(blas, xs, ys); });
}

template <class T>
T dot(int n, T* x, int incx, T* y, int incy) {
  return run([xs = vector(n, x, incx), ys = vector(n, y, incy)](Context& blas) { return cublas::dot(blas, xs, ys); });
}

template <class T>
T dotc(int n, T* x, int incx, T* y, int incy) {
  return run([xs = vector(n, x, incx), ys = vector(n, y, incy)](Context& blas) { return cublas::dotc(blas, xs, ys); });
}

template <class T>
Real<T> asum(int n, T* x, int inc) {
  return run([xs = vector(n, x, inc)](Context& blas) { return cublas::asum(blas, xs); });
}

template <class T>
Real<T> nrm2(int n, T* x, int inc) {
  return run([xs = vector(n, x, inc)](Context& blas) { return cublas::nrm2(blas, xs); });
}

/// Fortran counts from 1, and answers 0 where cudaxx refuses an empty vector.
template <class T>
int iamax(int n, T* x, int inc) {
  if (n <= 0) return 0;
  return static_cast<int>(run([xs = vector(n, x, inc)](Context& blas) { return cublas::iamax(blas, xs); })) + 1;
}

// Level 2

/// The lengths of x and y. With an empty x, reference BLAS leaves y alone where cudaxx scales it, so y is left out.
std::pair<int, int> vector_sizes(char trans, int m, int n) {
  if (m == 0 || n == 0) return {0, 0};
  return trans == 'N' ? std::pair(n, m) : std::pair(m, n);
}

template <class T>
void gemv(char trans, int m, int n, T alpha, T* a, int lda, T* x, int incx, T beta, T* y, int incy) {
  const auto [cols, rows] = vector_sizes(trans, m, n);
  const auto as = input(trans, rows, cols, a, lda);
  const auto xs = vector(cols, x, incx);
  const auto ys = vector(rows, y, incy);
  run([&](Context& blas) { return cublas::gemv(blas, alpha, as, xs, beta, ys); });
}

// Level 3

template <class T>
void gemm(char transa, char transb, int m, int n, int k, T alpha, T* a, int lda, T* b, int ldb, T beta, T* c, int ldc) {
  const auto as = input(transa, m, k, a, lda);
  const auto bs = input(transb, k, n, b, ldb);
  const auto cs = matrix(m, n, c, ldc);
  run([&](Context& blas) { return cublas::gemm(blas, alpha, as, bs, beta, cs); });
}

}  // namespace

NETLIB_EXPORT_SDCZ(axpy, 6, saxpy, daxpy, caxpy, zaxpy)
NETLIB_EXPORT_SDCZ(scal, 4, sscal, dscal, cscal, zscal)
NETLIB_EXPORT_CZ(real_scal, 4, csscal, zdscal)
NETLIB_EXPORT_SDCZ(copy, 5, scopy, dcopy, ccopy, zcopy)
NETLIB_EXPORT_SDCZ(swap, 5, sswap, dswap, cswap, zswap)
NETLIB_EXPORT_SDCZ(dot, 5, sdot, ddot, cdotu, zdotu)
NETLIB_EXPORT_CZ(dotc, 5, cdotc, zdotc)
NETLIB_EXPORT_SDCZ(asum, 3, sasum, dasum, scasum, dzasum)
NETLIB_EXPORT_SDCZ(nrm2, 3, snrm2, dnrm2, scnrm2, dznrm2)
NETLIB_EXPORT_SDCZ(iamax, 3, isamax, idamax, icamax, izamax)

NETLIB_EXPORT_SDCZ(gemv, 11, sgemv, dgemv, cgemv, zgemv)

NETLIB_EXPORT_SDCZ(gemm, 13, sgemm, dgemm, cgemm, zgemm)

}  // namespace netlib
