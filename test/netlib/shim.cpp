// Reference BLAS on top of cudaxx's public API, for netlib's testers to preload.

#include "fortran.hpp"

#include <algorithm>
#include <cstdlib>

namespace netlib {
namespace {

namespace cublas = cudaxx::cublas;
using cublas::Real;

/// Calls a routine of cudaxx once its arguments have been evaluated, which stages them.
#define RUN(routine, ...) \
  Bridge::get().run([](auto&... arguments) { return cublas::routine(arguments...); }, __VA_ARGS__)

/// The testers use an increment of 0 to mean one element.
template <class T>
cublas::VectorView<T> vector(int n, T* x, int inc) {
  const int size = std::max(inc == 0 ? std::min(n, 1) : n, 0);
  const int stride = std::max(std::abs(inc), 1);
  const auto view = ok(cublas::as_vector(Bridge::get().stage(x, size > 0 ? (size - 1) * stride + 1 : 0), size, stride));
  return inc < 0 ? view.reversed() : view;
}

template <class T>
cublas::MatrixView<T> matrix(int rows, int cols, T* a, int ld) {
  const auto memory = Bridge::get().stage(a, std::int64_t{ld} * cols);
  return ok(cublas::as_matrix(memory, rows, cols, cublas::Layout::column_major, ld));
}

/// A matrix that is `rows` x `cols` once it is transposed, unless `trans` is 'N'.
template <class T>
cublas::MatrixView<T> oriented(char trans, int rows, int cols, T* a, int ld) {
  return trans == 'N' ? matrix(rows, cols, a, ld) : matrix(cols, rows, a, ld).transposed();
}

/// The same, also conjugated if `trans` is 'C'.
template <class T>
cublas::MatrixInput<T> input(char trans, int rows, int cols, T* a, int ld) {
  if (trans == 'C') return matrix(cols, rows, a, ld).adjoint();
  return oriented(trans, rows, cols, a, ld);
}

template <class T>
cublas::BandView<T> band(int rows, int cols, cublas::Bandwidth bandwidth, T* a, int ld) {
  const auto memory = Bridge::get().stage(a, std::int64_t{ld} * cols);
  return ok(cublas::as_band(memory, rows, cols, bandwidth, cublas::Layout::column_major, ld));
}

template <class T>
cublas::BandView<T> half_band(char uplo, int n, int k, T* a, int ld) {
  return band(n, n, {.lower = uplo == 'L' ? k : 0, .upper = uplo == 'U' ? k : 0}, a, ld);
}

template <class T>
cublas::PackedView<T> packed(int n, T* a) {
  return ok(cublas::as_packed(Bridge::get().stage(a, n * (n + 1) / 2), n));
}

cublas::Triangle triangle(char uplo) { return uplo == 'L' ? cublas::Triangle::lower : cublas::Triangle::upper; }
cublas::Side side_of(char side) { return side == 'L' ? cublas::Side::left : cublas::Side::right; }

auto symmetric(char uplo, auto storage) { return ok(cublas::as_symmetric(storage, triangle(uplo))); }
auto hermitian(char uplo, auto storage) { return ok(cublas::as_hermitian(storage, triangle(uplo))); }
auto triangular(char uplo, char trans, char diag, auto storage) {
  const auto diagonal = diag == 'U' ? cublas::Diagonal::unit : cublas::Diagonal::stored;
  const auto a = ok(cublas::as_triangular(storage, triangle(uplo), diagonal));
  return trans == 'N' ? a : trans == 'T' ? a.transposed() : a.adjoint();
}

// Level 1

template <class T>
void axpy(int n, T alpha, T* x, int incx, T* y, int incy) {
  RUN(axpy, alpha, vector(n, x, incx), vector(n, y, incy));
}

template <class T>
void scal(int n, T alpha, T* x, int incx) {
  RUN(scal, alpha, vector(n, x, incx));
}

template <class T>
void real_scal(int n, Real<T> alpha, T* x, int incx) {
  RUN(scal, alpha, vector(n, x, incx));
}

template <class T>
void copy(int n, T* x, int incx, T* y, int incy) {
  RUN(copy, vector(n, x, incx), vector(n, y, incy));
}

template <class T>
void swap(int n, T* x, int incx, T* y, int incy) {
  RUN(swap, vector(n, x, incx), vector(n, y, incy));
}

template <class T>
T dot(int n, T* x, int incx, T* y, int incy) {
  return RUN(dot, vector(n, x, incx), vector(n, y, incy));
}

template <class T>
T dotc(int n, T* x, int incx, T* y, int incy) {
  return RUN(dotc, vector(n, x, incx), vector(n, y, incy));
}

template <class T>
Real<T> asum(int n, T* x, int incx) {
  return RUN(asum, vector(n, x, incx));
}

template <class T>
Real<T> nrm2(int n, T* x, int incx) {
  return RUN(nrm2, vector(n, x, incx));
}

/// Fortran counts from 1, and answers 0 where cudaxx refuses an empty vector.
template <class T>
int iamax(int n, T* x, int incx) {
  return n > 0 ? static_cast<int>(RUN(iamax, vector(n, x, incx))) + 1 : 0;
}

template <class T>
void rot(int n, T* x, int incx, T* y, int incy, T c, T s) {
  RUN(rot, vector(n, x, incx), vector(n, y, incy), c, s);
}

template <class T>
void rotg(T& a, T& b, T& c, T& s) {
  const cublas::Rotation<T> rotation = RUN(rotg, a, b);
  a = rotation.r;
  b = rotation.z;
  c = rotation.c;
  s = rotation.s;
}

template <class T>
void rotm(int n, T* x, int incx, T* y, int incy, const cublas::ModifiedRotation<T>& h) {
  RUN(rotm, vector(n, x, incx), vector(n, y, incy), h);
}

template <class T>
void rotmg(T& d1, T& d2, T& x1, T y1, cublas::ModifiedRotation<T>& h) {
  h = RUN(rotmg, d1, d2, x1, y1);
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
  RUN(gemv, alpha, input(trans, rows, cols, a, lda), vector(cols, x, incx), beta, vector(rows, y, incy));
}

template <class T>
void gbmv(char trans, int m, int n, int kl, int ku, T alpha, T* a, int lda, T* x, int incx, T beta, T* y, int incy) {
  const auto [cols, rows] = vector_sizes(trans, m, n);
  const auto stored = band(rows == 0 ? 0 : m, rows == 0 ? 0 : n, {kl, ku}, a, lda);
  RUN(gbmv, alpha,
      trans == 'C'   ? stored.adjoint()
      : trans == 'T' ? stored.transposed()
                     : stored,
      vector(cols, x, incx), beta, vector(rows, y, incy));
}

template <class T>
void symv(char uplo, int n, T alpha, T* a, int lda, T* x, int incx, T beta, T* y, int incy) {
  RUN(symv, alpha, symmetric(uplo, matrix(n, n, a, lda)), vector(n, x, incx), beta, vector(n, y, incy));
}

template <class T>
void hemv(char uplo, int n, T alpha, T* a, int lda, T* x, int incx, T beta, T* y, int incy) {
  RUN(hemv, alpha, hermitian(uplo, matrix(n, n, a, lda)), vector(n, x, incx), beta, vector(n, y, incy));
}

template <class T>
void sbmv(char uplo, int n, int k, T alpha, T* a, int lda, T* x, int incx, T beta, T* y, int incy) {
  RUN(sbmv, alpha, symmetric(uplo, half_band(uplo, n, k, a, lda)), vector(n, x, incx), beta, vector(n, y, incy));
}

template <class T>
void hbmv(char uplo, int n, int k, T alpha, T* a, int lda, T* x, int incx, T beta, T* y, int incy) {
  RUN(hbmv, alpha, hermitian(uplo, half_band(uplo, n, k, a, lda)), vector(n, x, incx), beta, vector(n, y, incy));
}

template <class T>
void spmv(char uplo, int n, T alpha, T* a, T* x, int incx, T beta, T* y, int incy) {
  RUN(spmv, alpha, symmetric(uplo, packed(n, a)), vector(n, x, incx), beta, vector(n, y, incy));
}

template <class T>
void hpmv(char uplo, int n, T alpha, T* a, T* x, int incx, T beta, T* y, int incy) {
  RUN(hpmv, alpha, hermitian(uplo, packed(n, a)), vector(n, x, incx), beta, vector(n, y, incy));
}

template <class T>
void trmv(char uplo, char trans, char diag, int n, T* a, int lda, T* x, int incx) {
  RUN(trmv, triangular(uplo, trans, diag, matrix(n, n, a, lda)), vector(n, x, incx));
}

template <class T>
void trsv(char uplo, char trans, char diag, int n, T* a, int lda, T* x, int incx) {
  RUN(trsv, triangular(uplo, trans, diag, matrix(n, n, a, lda)), vector(n, x, incx));
}

template <class T>
void tbmv(char uplo, char trans, char diag, int n, int k, T* a, int lda, T* x, int incx) {
  RUN(tbmv, triangular(uplo, trans, diag, half_band(uplo, n, k, a, lda)), vector(n, x, incx));
}

template <class T>
void tbsv(char uplo, char trans, char diag, int n, int k, T* a, int lda, T* x, int incx) {
  RUN(tbsv, triangular(uplo, trans, diag, half_band(uplo, n, k, a, lda)), vector(n, x, incx));
}

template <class T>
void tpmv(char uplo, char trans, char diag, int n, T* a, T* x, int incx) {
  RUN(tpmv, triangular(uplo, trans, diag, packed(n, a)), vector(n, x, incx));
}

template <class T>
void tpsv(char uplo, char trans, char diag, int n, T* a, T* x, int incx) {
  RUN(tpsv, triangular(uplo, trans, diag, packed(n, a)), vector(n, x, incx));
}

template <class T>
void ger(int m, int n, T alpha, T* x, int incx, T* y, int incy, T* a, int lda) {
  RUN(ger, alpha, vector(m, x, incx), vector(n, y, incy), matrix(m, n, a, lda));
}

template <class T>
void gerc(int m, int n, T alpha, T* x, int incx, T* y, int incy, T* a, int lda) {
  RUN(gerc, alpha, vector(m, x, incx), vector(n, y, incy), matrix(m, n, a, lda));
}

template <class T>
void syr(char uplo, int n, T alpha, T* x, int incx, T* a, int lda) {
  RUN(syr, alpha, vector(n, x, incx), symmetric(uplo, matrix(n, n, a, lda)));
}

template <class T>
void syr2(char uplo, int n, T alpha, T* x, int incx, T* y, int incy, T* a, int lda) {
  RUN(syr2, alpha, vector(n, x, incx), vector(n, y, incy), symmetric(uplo, matrix(n, n, a, lda)));
}

template <class T>
void her(char uplo, int n, Real<T> alpha, T* x, int incx, T* a, int lda) {
  RUN(her, alpha, vector(n, x, incx), hermitian(uplo, matrix(n, n, a, lda)));
}

template <class T>
void her2(char uplo, int n, T alpha, T* x, int incx, T* y, int incy, T* a, int lda) {
  RUN(her2, alpha, vector(n, x, incx), vector(n, y, incy), hermitian(uplo, matrix(n, n, a, lda)));
}

template <class T>
void spr(char uplo, int n, T alpha, T* x, int incx, T* a) {
  RUN(spr, alpha, vector(n, x, incx), symmetric(uplo, packed(n, a)));
}

template <class T>
void spr2(char uplo, int n, T alpha, T* x, int incx, T* y, int incy, T* a) {
  RUN(spr2, alpha, vector(n, x, incx), vector(n, y, incy), symmetric(uplo, packed(n, a)));
}

template <class T>
void hpr(char uplo, int n, Real<T> alpha, T* x, int incx, T* a) {
  RUN(hpr, alpha, vector(n, x, incx), hermitian(uplo, packed(n, a)));
}

template <class T>
void hpr2(char uplo, int n, T alpha, T* x, int incx, T* y, int incy, T* a) {
  RUN(hpr2, alpha, vector(n, x, incx), vector(n, y, incy), hermitian(uplo, packed(n, a)));
}

// Level 3

template <class T>
void gemm(char transa, char transb, int m, int n, int k, T alpha, T* a, int lda, T* b, int ldb, T beta, T* c, int ldc) {
  RUN(gemm, alpha, input(transa, m, k, a, lda), input(transb, k, n, b, ldb), beta, matrix(m, n, c, ldc));
}

template <class T>
void symm(char side, char uplo, int m, int n, T alpha, T* a, int lda, T* b, int ldb, T beta, T* c, int ldc) {
  const int order = side == 'L' ? m : n;
  RUN(symm, side_of(side), alpha, symmetric(uplo, matrix(order, order, a, lda)), matrix(m, n, b, ldb), beta,
      matrix(m, n, c, ldc));
}

template <class T>
void hemm(char side, char uplo, int m, int n, T alpha, T* a, int lda, T* b, int ldb, T beta, T* c, int ldc) {
  const int order = side == 'L' ? m : n;
  RUN(hemm, side_of(side), alpha, hermitian(uplo, matrix(order, order, a, lda)), matrix(m, n, b, ldb), beta,
      matrix(m, n, c, ldc));
}

template <class T>
void trmm(char side, char uplo, char trans, char diag, int m, int n, T alpha, T* a, int lda, T* b, int ldb) {
  const int order = side == 'L' ? m : n;
  RUN(trmm, side_of(side), alpha, triangular(uplo, trans, diag, matrix(order, order, a, lda)), matrix(m, n, b, ldb));
}

template <class T>
void trsm(char side, char uplo, char trans, char diag, int m, int n, T alpha, T* a, int lda, T* b, int ldb) {
  const int order = side == 'L' ? m : n;
  RUN(trsm, side_of(side), alpha, triangular(uplo, trans, diag, matrix(order, order, a, lda)), matrix(m, n, b, ldb));
}

template <class T>
void syrk(char uplo, char trans, int n, int k, T alpha, T* a, int lda, T beta, T* c, int ldc) {
  RUN(syrk, alpha, oriented(trans, n, k, a, lda), beta, symmetric(uplo, matrix(n, n, c, ldc)));
}

template <class T>
void syr2k(char uplo, char trans, int n, int k, T alpha, T* a, int lda, T* b, int ldb, T beta, T* c, int ldc) {
  RUN(syr2k, alpha, oriented(trans, n, k, a, lda), oriented(trans, n, k, b, ldb), beta,
      symmetric(uplo, matrix(n, n, c, ldc)));
}

template <class T>
void herk(char uplo, char trans, int n, int k, Real<T> alpha, T* a, int lda, Real<T> beta, T* c, int ldc) {
  RUN(herk, alpha, input(trans, n, k, a, lda), beta, hermitian(uplo, matrix(n, n, c, ldc)));
}

template <class T>
void her2k(char uplo, char trans, int n, int k, T alpha, T* a, int lda, T* b, int ldb, Real<T> beta, T* c, int ldc) {
  RUN(her2k, alpha, input(trans, n, k, a, lda), input(trans, n, k, b, ldb), beta,
      hermitian(uplo, matrix(n, n, c, ldc)));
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
NETLIB_EXPORT_SD(rot, 7, srot, drot)
NETLIB_EXPORT_SD(rotg, 4, srotg, drotg)
NETLIB_EXPORT_SD(rotm, 6, srotm, drotm)
NETLIB_EXPORT_SD(rotmg, 5, srotmg, drotmg)

NETLIB_EXPORT_SDCZ(gemv, 11, sgemv, dgemv, cgemv, zgemv)
NETLIB_EXPORT_SDCZ(gbmv, 13, sgbmv, dgbmv, cgbmv, zgbmv)
NETLIB_EXPORT_SD(symv, 10, ssymv, dsymv)
NETLIB_EXPORT_CZ(hemv, 10, chemv, zhemv)
NETLIB_EXPORT_SD(sbmv, 11, ssbmv, dsbmv)
NETLIB_EXPORT_CZ(hbmv, 11, chbmv, zhbmv)
NETLIB_EXPORT_SD(spmv, 9, sspmv, dspmv)
NETLIB_EXPORT_CZ(hpmv, 9, chpmv, zhpmv)
NETLIB_EXPORT_SDCZ(trmv, 8, strmv, dtrmv, ctrmv, ztrmv)
NETLIB_EXPORT_SDCZ(trsv, 8, strsv, dtrsv, ctrsv, ztrsv)
NETLIB_EXPORT_SDCZ(tbmv, 9, stbmv, dtbmv, ctbmv, ztbmv)
NETLIB_EXPORT_SDCZ(tbsv, 9, stbsv, dtbsv, ctbsv, ztbsv)
NETLIB_EXPORT_SDCZ(tpmv, 7, stpmv, dtpmv, ctpmv, ztpmv)
NETLIB_EXPORT_SDCZ(tpsv, 7, stpsv, dtpsv, ctpsv, ztpsv)
NETLIB_EXPORT_SDCZ(ger, 9, sger, dger, cgeru, zgeru)
NETLIB_EXPORT_CZ(gerc, 9, cgerc, zgerc)
NETLIB_EXPORT_SD(syr, 7, ssyr, dsyr)
NETLIB_EXPORT_CZ(her, 7, cher, zher)
NETLIB_EXPORT_SD(syr2, 9, ssyr2, dsyr2)
NETLIB_EXPORT_CZ(her2, 9, cher2, zher2)
NETLIB_EXPORT_SD(spr, 6, sspr, dspr)
NETLIB_EXPORT_CZ(hpr, 6, chpr, zhpr)
NETLIB_EXPORT_SD(spr2, 8, sspr2, dspr2)
NETLIB_EXPORT_CZ(hpr2, 8, chpr2, zhpr2)

NETLIB_EXPORT_SDCZ(gemm, 13, sgemm, dgemm, cgemm, zgemm)
NETLIB_EXPORT_SDCZ(symm, 12, ssymm, dsymm, csymm, zsymm)
NETLIB_EXPORT_CZ(hemm, 12, chemm, zhemm)
NETLIB_EXPORT_SDCZ(trmm, 11, strmm, dtrmm, ctrmm, ztrmm)
NETLIB_EXPORT_SDCZ(trsm, 11, strsm, dtrsm, ctrsm, ztrsm)
NETLIB_EXPORT_SDCZ(syrk, 10, ssyrk, dsyrk, csyrk, zsyrk)
NETLIB_EXPORT_SDCZ(syr2k, 12, ssyr2k, dsyr2k, csyr2k, zsyr2k)
NETLIB_EXPORT_CZ(herk, 10, cherk, zherk)
NETLIB_EXPORT_CZ(her2k, 12, cher2k, zher2k)

}  // namespace netlib
