// Level 2. Vectors are packed before OpenBLAS sees them, so any increment works.
#include "emulator/cublas/export.hpp"
#include "emulator/cublas/openblas.hpp"

namespace cudaxx::emulator {
namespace {

using Op = cublasOperation_t;
using Fill = cublasFillMode_t;
using Diagonal = cublasDiagType_t;

constexpr Index unit = 1;

enum class Kind { symmetric, hermitian };
constexpr Kind symmetric = Kind::symmetric;
constexpr Kind hermitian = Kind::hermitian;

template <class T>
std::vector<std::remove_const_t<T>> gather(Strided<T> from, Index n) {
  std::vector<std::remove_const_t<T>> values(static_cast<std::size_t>(n));
  for (Index i = 0; i < n; ++i) values.data()[i] = from[i];
  return values;
}

template <class T>
void scatter(const std::vector<T>& values, Strided<T> to) {
  for (Index i = 0; i < std::ssize(values); ++i) to[i] = values.data()[i];
}

template <class T>
Operand<T> packed_triangle(Call& call, T* pointer, Index n) {
  Index twice = 0;
  return call.vector("AP", pointer, __builtin_mul_overflow(n, n + 1, &twice) ? Region::all : twice / 2, 1);
}

template <class T>
struct VectorArgument {
  T* pointer;
  Index n;
  Index inc;
  Index stride = 0;
};

/// Whether a routine reads A and x for an alpha of 0.
enum class AtZero : bool { skips, reads };

/// Enqueues `y = alpha * A * x + beta * y`, where `accumulate(alpha, A, x, y)` adds the product to a packed y.
template <class T, AtZero at_zero = AtZero::reads, class Accumulate>
void product(Call& call, const T* alpha, const Operand<const T>& a, VectorArgument<const T> x, const T* beta,
             VectorArgument<T> y, Index count, Accumulate accumulate) {
  call.enqueue([=, alphas = call.scalar("alpha", alpha), betas = call.scalar("beta", beta),
                xs = call.vector("x", x.pointer, x.n, x.inc, {count, x.stride}),
                ys = call.vector("y", y.pointer, y.n, y.inc, {count, y.stride})] {
    const T factor = *alphas;
    const T keep = *betas;
    for (Index i = 0; i < count; ++i) {
      auto sum = gather(ys.elements(i), y.n);
      for (T& value : sum) value = scaled(value, keep);
      const auto add = [&](T by, T* to, Index) {
        if (by != T{0}) accumulate(by, a.data(i), gather(xs.elements(i), x.n).data(), to);
      };
      if (factor != T{0} || at_zero == AtZero::reads) always_reading(factor, sum.data(), y.n, 1, y.n, false, add);
      scatter(sum, ys.elements(i));
    }
  });
}

/// With an inner size of 0 it leaves y alone, whatever beta is.
template <class T>
void gemv_batched(Call& call, Op op, Index m, Index n, const T* alpha, const T* a, Index lda, Index stride_a,
                  const T* x, Index incx, Index stride_x, const T* beta, T* y, Index incy, Index stride_y,
                  Index count) {
  call.check({{is_legal(op), 1}, {m >= 0, 2}, {n >= 0, 3}, {lda >= m, 6}, {count >= 0, 15}});
  if (m == 0 || n == 0 || count == 0) return;
  const bool plain = op == CUBLAS_OP_N;
  call.use_workspace();
  product<T, AtZero::skips>(call, alpha, call.matrix("A", a, m, n, lda, {count, stride_a}),
                            {x, plain ? n : m, incx, stride_x}, beta, {y, plain ? m : n, incy, stride_y}, count,
                            [=](T factor, const T* matrix, const T* from, T* to) {
                              openblas<T>("gemv", op, m, n, factor, matrix, lda, from, unit, T{1}, to, unit);
                            });
}

template <class T>
void gemv(Call& call, Op op, Index m, Index n, const T* alpha, const T* a, Index lda, const T* x, Index incx,
          const T* beta, T* y, Index incy) {
  gemv_batched(call, op, m, n, alpha, a, lda, 0, x, incx, 0, beta, y, incy, 0, 1);
}

template <class T>
void gbmv(Call& call, Op op, Index m, Index n, Index kl, Index ku, const T* alpha, const T* a, Index lda, const T* x,
          Index incx, const T* beta, T* y, Index incy) {
  call.check({{is_legal(op), 1}, {m >= 0, 2}, {n >= 0, 3}, {kl >= 0, 4}, {ku >= 0, 5}});
  call.check({{lda > kl && lda - kl > ku, 8}, {incx != 0, 10}, {incy != 0, 13}});
  if (m == 0 || n == 0) return;
  const bool plain = op == CUBLAS_OP_N;
  product<T>(call, alpha, call.matrix("A", a, kl + ku + 1, n, lda), {x, plain ? n : m, incx}, beta,
             {y, plain ? m : n, incy}, 1, [=](T factor, const T* matrix, const T* from, T* to) {
               openblas<T>("gbmv", op, m, n, kl, ku, factor, matrix, lda, from, unit, T{1}, to, unit);
             });
}

/// Through level 3, because BLAS has no complex symv, syr or syr2.
template <Kind kind, class T>
void symv(Call& call, Fill fill, Index n, const T* alpha, const T* a, Index lda, const T* x, Index incx, const T* beta,
          T* y, Index incy) {
  call.check({{is_legal(fill), 1}, {n >= 0, 2}, {lda >= at_least_1(n), 5}, {incx != 0, 7}, {incy != 0, 10}});
  if (n == 0) return;
  product<T>(call, alpha, call.triangle("A", a, n, lda, fill), {x, n, incx}, beta, {y, n, incy}, 1,
             [=](T factor, const T* matrix, const T* from, T* to) {
               openblas<T>(kind == hermitian ? "hemm" : "symm", CUBLAS_SIDE_LEFT, fill, n, unit, factor, matrix, lda,
                           from, n, T{1}, to, n);
             });
}

template <class T>
void sbmv(Call& call, Fill fill, Index n, Index k, const T* alpha, const T* a, Index lda, const T* x, Index incx,
          const T* beta, T* y, Index incy) {
  call.check({{is_legal(fill), 1}, {n >= 0, 2}, {k >= 0, 3}, {lda > k, 6}, {incx != 0, 8}, {incy != 0, 11}});
  if (n == 0) return;
  product<T>(call, alpha, call.matrix("A", a, k + 1, n, lda), {x, n, incx}, beta, {y, n, incy}, 1,
             [=](T factor, const T* matrix, const T* from, T* to) {
               openblas<T>(is_complex<T> ? "hbmv" : "sbmv", fill, n, k, factor, matrix, lda, from, unit, T{1}, to,
                           unit);
             });
}

template <class T>
void spmv(Call& call, Fill fill, Index n, const T* alpha, const T* a, const T* x, Index incx, const T* beta, T* y,
          Index incy) {
  call.check({{is_legal(fill), 1}, {n >= 0, 2}, {incx != 0, 6}, {incy != 0, 9}});
  if (n == 0) return;
  product<T>(call, alpha, packed_triangle(call, a, n), {x, n, incx}, beta, {y, n, incy}, 1,
             [=](T factor, const T* matrix, const T* from, T* to) {
               openblas<T>(is_complex<T> ? "hpmv" : "spmv", fill, n, factor, matrix, from, unit, T{1}, to, unit);
             });
}

/// Enqueues `transform(A, x)` on a packed copy of x.
template <class T, class Transform>
void in_place(Call& call, const Operand<const T>& a, T* x, Index n, Index inc, Transform transform) {
  if (n == 0) return;
  call.enqueue([=, xs = call.vector("x", x, n, inc)] {
    auto values = gather(xs.elements(), n);
    transform(a.data(), values.data());
    scatter(values, xs.elements());
  });
}

template <bool solves, class T>
void trmv(Call& call, Fill fill, Op op, Diagonal diagonal, Index n, const T* a, Index lda, T* x, Index inc) {
  if (solves) call.use_workspace();
  call.check({{is_legal(fill), 1}, {is_legal(op), 2}, {n >= 0, 4}, {lda >= at_least_1(n), 6}, {inc != 0, 8}});
  in_place(call, call.triangle("A", a, n, lda, fill, diagonal), x, n, inc, [=](const T* matrix, T* values) {
    openblas<T>(solves ? "trsv" : "trmv", fill, op, diagonal, n, matrix, lda, values, unit);
  });
}

template <bool solves, class T>
void tbmv(Call& call, Fill fill, Op op, Diagonal diagonal, Index n, Index k, const T* a, Index lda, T* x, Index inc) {
  call.check({{is_legal(fill), 1}, {is_legal(op), 2}, {n >= 0, 4}, {k >= 0, 5}, {lda > k, 7}, {inc != 0, 9}});
  in_place(call, call.matrix("A", a, k + 1, n, lda), x, n, inc, [=](const T* matrix, T* values) {
    openblas<T>(solves ? "tbsv" : "tbmv", fill, op, diagonal, n, k, matrix, lda, values, unit);
  });
}

template <bool solves, class T>
void tpmv(Call& call, Fill fill, Op op, Diagonal diagonal, Index n, const T* a, T* x, Index inc) {
  call.check({{is_legal(fill), 1}, {is_legal(op), 2}, {n >= 0, 4}, {inc != 0, 7}});
  in_place(call, packed_triangle(call, a, n), x, n, inc, [=](const T* matrix, T* values) {
    openblas<T>(solves ? "tpsv" : "tpmv", fill, op, diagonal, n, matrix, values, unit);
  });
}

/// Enqueues `update(alpha, x, y, A)` on packed copies of x and y. An update of rank 1 has no y. Only a symmetric one
/// reads them for an alpha of 0, and only if that is on the device.
template <class T, bool is_symmetric = false, class Factor, class Update>
void rank_update(Call& call, const Factor* alpha, VectorArgument<const T> x, VectorArgument<const T> y,
                 const Operand<T>& a, Update update) {
  if (!a.use.allocation) return;
  call.enqueue([=, factor = call.scalar("alpha", alpha), xs = call.vector("x", x.pointer, x.n, x.inc),
                ys = call.vector("y", y.pointer, y.n, y.inc)] {
    if (*factor == Factor{0} && !(is_symmetric && factor.is_on_device())) return;
    const auto extent = static_cast<Index>(a.use.region.extent() / sizeof(T));
    always_reading(*factor, a.data(), extent, 1, extent, false, [&](Factor by, T* matrix, Index) {
      update(by, gather(xs.elements(), x.n).data(), gather(ys.elements(), y.n).data(), matrix);
    });
  });
}

template <bool conjugates, class T>
void ger(Call& call, Index m, Index n, const T* alpha, const T* x, Index incx, const T* y, Index incy, T* a,
         Index lda) {
  call.check({{m >= 0, 1}, {n >= 0, 2}, {incx != 0, 5}, {incy != 0, 7}, {lda >= at_least_1(m), 9}});
  rank_update<T>(call, alpha, {x, m, incx}, {y, n, incy}, call.matrix("A", a, m, n, lda),
                 [=](T factor, const T* left, const T* right, T* matrix) {
                   const char* name = conjugates ? "gerc" : is_complex<T> ? "geru" : "ger";
                   openblas<T>(name, m, n, factor, left, unit, right, unit, matrix, lda);
                 });
}

/// A real alpha with complex elements means her.
template <class Factor, class T>
void syr(Call& call, Fill fill, Index n, const Factor* alpha, const T* x, Index inc, T* a, Index lda) {
  call.check({{is_legal(fill), 1}, {n >= 0, 2}, {inc != 0, 5}, {lda >= at_least_1(n), 7}});
  rank_update<T, std::is_same_v<Factor, T>>(call, alpha, {x, n, inc}, {}, call.triangle("A", a, n, lda, fill),
                                            [=](Factor factor, const T* values, const T*, T* matrix) {
                                              const char* name = std::is_same_v<Factor, T> ? "syrk" : "herk";
                                              openblas<T>(name, fill, CUBLAS_OP_N, n, unit, factor, values, n,
                                                          Factor{1}, matrix, lda);
                                            });
}

template <Kind kind, class T>
void syr2(Call& call, Fill fill, Index n, const T* alpha, const T* x, Index incx, const T* y, Index incy, T* a,
          Index lda) {
  call.check({{is_legal(fill), 1}, {n >= 0, 2}, {incx != 0, 5}, {incy != 0, 7}, {lda >= at_least_1(n), 9}});
  rank_update<T, kind != hermitian || !is_complex<T>>(
      call, alpha, {x, n, incx}, {y, n, incy}, call.triangle("A", a, n, lda, fill),
      [=](T factor, const T* left, const T* right, T* matrix) {
        const char* name = kind == hermitian ? "her2k" : "syr2k";
        openblas<T>(name, fill, CUBLAS_OP_N, n, unit, factor, left, n, right, n, T{1}, matrix, lda);
      });
}

template <class T>
void spr(Call& call, Fill fill, Index n, const Real<T>* alpha, const T* x, Index inc, T* a) {
  call.check({{is_legal(fill), 1}, {n >= 0, 2}, {inc != 0, 5}});
  rank_update<T, !is_complex<T>>(call, alpha, {x, n, inc}, {}, packed_triangle(call, a, n),
                                 [=](Real<T> factor, const T* values, const T*, T* matrix) {
                                   openblas<T>(is_complex<T> ? "hpr" : "spr", fill, n, factor, values, unit, matrix);
                                 });
}

template <class T>
void spr2(Call& call, Fill fill, Index n, const T* alpha, const T* x, Index incx, const T* y, Index incy, T* a) {
  call.check({{is_legal(fill), 1}, {n >= 0, 2}, {incx != 0, 5}, {incy != 0, 7}});
  rank_update<T, !is_complex<T>>(call, alpha, {x, n, incx}, {y, n, incy}, packed_triangle(call, a, n),
                                 [=](T factor, const T* left, const T* right, T* matrix) {
                                   openblas<T>(is_complex<T> ? "hpr2" : "spr2", fill, n, factor, left, unit, right,
                                               unit, matrix);
                                 });
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUDAXX_ROUTINE_4(gemv, cublasSgemv_v2, cublasDgemv_v2, cublasCgemv_v2, cublasZgemv_v2)
CUDAXX_ROUTINE_4(gemv_batched, cublasSgemvStridedBatched, cublasDgemvStridedBatched, cublasCgemvStridedBatched,
                 cublasZgemvStridedBatched)
CUDAXX_ROUTINE_4(gbmv, cublasSgbmv_v2, cublasDgbmv_v2, cublasCgbmv_v2, cublasZgbmv_v2)
CUDAXX_ROUTINE_4(symv<symmetric>, cublasSsymv_v2, cublasDsymv_v2, cublasCsymv_v2, cublasZsymv_v2)
CUDAXX_ROUTINE_2(symv<hermitian>, cublasChemv_v2, cublasZhemv_v2)
CUDAXX_ROUTINE_4(sbmv, cublasSsbmv_v2, cublasDsbmv_v2, cublasChbmv_v2, cublasZhbmv_v2)
CUDAXX_ROUTINE_4(spmv, cublasSspmv_v2, cublasDspmv_v2, cublasChpmv_v2, cublasZhpmv_v2)
CUDAXX_ROUTINE_4(trmv<false>, cublasStrmv_v2, cublasDtrmv_v2, cublasCtrmv_v2, cublasZtrmv_v2)
CUDAXX_ROUTINE_4(trmv<true>, cublasStrsv_v2, cublasDtrsv_v2, cublasCtrsv_v2, cublasZtrsv_v2)
CUDAXX_ROUTINE_4(tbmv<false>, cublasStbmv_v2, cublasDtbmv_v2, cublasCtbmv_v2, cublasZtbmv_v2)
CUDAXX_ROUTINE_4(tbmv<true>, cublasStbsv_v2, cublasDtbsv_v2, cublasCtbsv_v2, cublasZtbsv_v2)
CUDAXX_ROUTINE_4(tpmv<false>, cublasStpmv_v2, cublasDtpmv_v2, cublasCtpmv_v2, cublasZtpmv_v2)
CUDAXX_ROUTINE_4(tpmv<true>, cublasStpsv_v2, cublasDtpsv_v2, cublasCtpsv_v2, cublasZtpsv_v2)
CUDAXX_ROUTINE_4(ger<false>, cublasSger_v2, cublasDger_v2, cublasCgeru_v2, cublasZgeru_v2)
CUDAXX_ROUTINE_2(ger<true>, cublasCgerc_v2, cublasZgerc_v2)
CUDAXX_ROUTINE_4(syr, cublasSsyr_v2, cublasDsyr_v2, cublasCsyr_v2, cublasZsyr_v2)
CUDAXX_ROUTINE_2(syr, cublasCher_v2, cublasZher_v2)
CUDAXX_ROUTINE_4(syr2<symmetric>, cublasSsyr2_v2, cublasDsyr2_v2, cublasCsyr2_v2, cublasZsyr2_v2)
CUDAXX_ROUTINE_2(syr2<hermitian>, cublasCher2_v2, cublasZher2_v2)
CUDAXX_ROUTINE_4(spr, cublasSspr_v2, cublasDspr_v2, cublasChpr_v2, cublasZhpr_v2)
CUDAXX_ROUTINE_4(spr2, cublasSspr2_v2, cublasDspr2_v2, cublasChpr2_v2, cublasZhpr2_v2)
