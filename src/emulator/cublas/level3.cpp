// Level 3, geam and dgmm.
#include "emulator/cublas/export.hpp"
#include "emulator/cublas/gemm.hpp"

namespace cudaxx::emulator {
namespace {

using Op = cublasOperation_t;
using Fill = cublasFillMode_t;
using Side = cublasSideMode_t;
using Diagonal = cublasDiagType_t;

template <class T>
void gemm_of_shape(Call& call, const GemmShape& shape, const T* alpha, const T* a, const T* b, const T* beta, T* c) {
  if constexpr (std::is_same_v<T, float>) {
    if (call.handle().allows_tf32()) return gemm_tf32(call, shape, alpha, a, b, beta, c);
  }
  gemm_exact(call, shape, alpha, a, b, beta, c);
}

template <class T>
void gemm_batched(Call& call, Op op_a, Op op_b, Index m, Index n, Index k, const T* alpha, const T* a, Index lda,
                  Index stride_a, const T* b, Index ldb, Index stride_b, const T* beta, T* c, Index ldc, Index stride_c,
                  Index count) {
  gemm_of_shape(call, {op_a, op_b, m, n, k, lda, ldb, ldc, stride_a, stride_b, stride_c, count}, alpha, a, b, beta, c);
}

template <class T>
void gemm_members(Call& call, Op op_a, Op op_b, Index m, Index n, Index k, const T* alpha, const T* const* a, Index lda,
                  const T* const* b, Index ldb, const T* beta, T* const* c, Index ldc, Index count) {
  gemm_of_shape(call, {op_a, op_b, m, n, k, lda, ldb, ldc, 0, 0, 0, count, true}, alpha, reinterpret_cast<const T*>(a),
                reinterpret_cast<const T*>(b), beta, reinterpret_cast<T*>(const_cast<T**>(c)));
}

template <class T>
void gemm(Call& call, Op op_a, Op op_b, Index m, Index n, Index k, const T* alpha, const T* a, Index lda, const T* b,
          Index ldb, const T* beta, T* c, Index ldc) {
  gemm_batched(call, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

template <bool hermitian, class T>
void symm(Call& call, Side side, Fill fill, Index m, Index n, const T* alpha, const T* a, Index lda, const T* b,
          Index ldb, const T* beta, T* c, Index ldc) {
  const Index order = side == CUBLAS_SIDE_LEFT ? m : n;
  call.check({{is_legal(fill), 2}, {m >= 0, 3}, {n >= 0, 4}, {lda >= at_least_1(order), 7}});
  call.check({{ldb >= at_least_1(m), 9}, {ldc >= at_least_1(m), 12}});
  if (m == 0 || n == 0) return;
  call.enqueue([=, alphas = call.scalar("alpha", alpha), betas = call.scalar("beta", beta),
                as = call.triangle("A", a, order, lda, fill), bs = call.matrix("B", b, m, n, ldb),
                cs = call.matrix("C", c, m, n, ldc)] {
    always_reading(*alphas, cs.data(), m, n, ldc, false, [&](T factor, T* result, Index ld) {
      openblas<T>(hermitian ? "hemm" : "symm", side, fill, m, n, factor, as.data(), lda, bs.data(), ldb, *betas, result,
                  ld);
    });
  });
}

/// Complex symmetric updates cannot conjugate, and Hermitian ones must. A real beta means a Hermitian one.
template <class T, class Beta>
void check_rank_k(const Call& call, Fill fill, Op op, Index n, Index k, Index lda) {
  const bool allowed = !is_complex<T> || op != (is_complex<Beta> ? CUBLAS_OP_C : CUBLAS_OP_T);
  call.check({{is_legal(fill), 1}, {is_legal(op) && allowed, 2}, {n >= 0, 3}, {k >= 0, 4}});
  call.check({{lda >= at_least_1(op == CUBLAS_OP_N ? n : k), 7}});
}

template <class Factor, class T>
void syrk(Call& call, Fill fill, Op op, Index n, Index k, const Factor* alpha, const T* a, Index lda,
          const Factor* beta, T* c, Index ldc) {
  check_rank_k<T, Factor>(call, fill, op, n, k, lda);
  call.check({{ldc >= at_least_1(n), 10}});
  if (n == 0) return;
  if (!std::is_same_v<Factor, T>) call.widen_real_factors(2 * sizeof(T));
  call.enqueue([=, alphas = call.scalar("alpha", alpha), betas = call.scalar("beta", beta),
                as = input(call, "A", op, a, n, k, lda), cs = call.triangle("C", c, n, ldc, fill)] {
    const char* name = std::is_same_v<Factor, T> ? "syrk" : "herk";
    always_reading(*alphas, cs.data(), n, n, ldc, false, [&](Factor factor, T* result, Index ld) {
      openblas<T>(name, fill, op, n, k, factor, as.data(), lda, *betas, result, ld);
    });
  });
}

template <class Beta, class T>
void syr2k(Call& call, Fill fill, Op op, Index n, Index k, const T* alpha, const T* a, Index lda, const T* b, Index ldb,
           const Beta* beta, T* c, Index ldc) {
  check_rank_k<T, Beta>(call, fill, op, n, k, lda);
  call.check({{ldb >= at_least_1(op == CUBLAS_OP_N ? n : k), 9}, {ldc >= at_least_1(n), 12}});
  if (n == 0) return;
  if (!std::is_same_v<Beta, T>) call.widen_real_factors(sizeof(T));
  call.enqueue([=, alphas = call.scalar("alpha", alpha), betas = call.scalar("beta", beta),
                as = input(call, "A", op, a, n, k, lda), bs = input(call, "B", op, b, n, k, ldb),
                cs = call.triangle("C", c, n, ldc, fill)] {
    const char* name = std::is_same_v<Beta, T> ? "syr2k" : "her2k";
    always_reading(*alphas, cs.data(), n, n, ldc, false, [&](T factor, T* result, Index ld) {
      openblas<T>(name, fill, op, n, k, factor, as.data(), lda, bs.data(), ldb, *betas, result, ld);
    });
  });
}

/// Applies a triangular matrix, or its inverse, to B and leaves the result in C, which may be B.
template <bool solves, class T>
void trmm(Call& call, Side side, Fill fill, Op op, Diagonal diagonal, Index m, Index n, const T* alpha, const T* a,
          Index lda, const T* b, Index ldb, T* c, Index ldc) {
  const Index order = side == CUBLAS_SIDE_LEFT ? m : n;
  call.check({{is_legal(fill), 2}, {is_legal(op), 3}, {m >= 0, 5}, {n >= 0, 6}, {lda >= at_least_1(order), 9}});
  call.check({{ldb >= at_least_1(m), 11}, {ldc >= at_least_1(m), 13}});
  if (m == 0 || n == 0) return;
  call.allow_in_place();
  call.enqueue([=, alphas = call.scalar("alpha", alpha), as = call.triangle("A", a, order, lda, fill, diagonal),
                bs = call.matrix("B", b, m, n, ldb), cs = call.matrix(solves ? "B" : "C", c, m, n, ldc)] {
    const T* from = bs.data();
    T* to = cs.data();
    for (Index j = 0; j < n && from != to; ++j) std::copy_n(from + j * ldb, m, to + j * ldc);
    always_reading(*alphas, to, m, n, ldc, true, [&](T factor, T* result, Index ld) {
      openblas<T>(solves ? "trsm" : "trmm", side, fill, op, diagonal, m, n, factor, as.data(), lda, result, ld);
    });
  });
}

template <class T>
void trsm(Call& call, Side side, Fill fill, Op op, Diagonal diagonal, Index m, Index n, const T* alpha, const T* a,
          Index lda, T* b, Index ldb) {
  trmm<true>(call, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb, b, ldb);
}

/// A matrix whose factor is 0 is not read; with a host factor its pointer may be anything.
template <class T>
struct Term {
  Scalar<T> factor;
  Operand<const T> matrix;
  Op op;
  Index ld;

  Term(Call& call, const char* name, Scalar<T> scalar, Op operation, const T* pointer, Index m, Index n, Index lead)
      : factor(std::move(scalar)), op(operation), ld(lead) {
    if (factor.is_on_device() || *factor != T{0}) matrix = input(call, name, op, pointer, m, n, ld);
  }

  auto reader() const {
    return [this, scale = *factor, data = matrix.data()](Index i, Index j) {
      if (scale == T{0}) return T{0};
      const T value = op == CUBLAS_OP_N ? data[i + j * ld] : data[j + i * ld];
      return scaled(op == CUBLAS_OP_C ? conjugate(value) : value, scale);
    };
  }
};

template <class T>
void geam(Call& call, Op op_a, Op op_b, Index m, Index n, const T* alpha, const T* a, Index lda, const T* beta,
          const T* b, Index ldb, T* c, Index ldc) {
  const auto fits = [&](Op op, const T* pointer, Index ld) {
    return ld >= at_least_1(op == CUBLAS_OP_N ? m : n) && (!c || pointer != c || (op == CUBLAS_OP_N && ld == ldc));
  };
  call.check({{is_legal(op_a), 1}, {is_legal(op_b), 2}, {m >= 0, 3}, {n >= 0, 4}});
  call.check({{fits(op_a, a, lda), 7}, {fits(op_b, b, ldb), 10}, {ldc >= at_least_1(m), 12}});
  if (m == 0 || n == 0) return;
  call.allow_in_place();
  call.enqueue([=, first = Term<T>(call, "A", call.scalar("alpha", alpha), op_a, a, m, n, lda),
                second = Term<T>(call, "B", call.scalar("beta", beta), op_b, b, m, n, ldb),
                cs = call.matrix("C", c, m, n, ldc)] {
    const auto left = first.reader();
    const auto right = second.reader();
    T* to = cs.data();
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < m; ++i) to[i + j * ldc] = left(i, j) + right(i, j);
    }
  });
}

template <class T>
void dgmm(Call& call, Side side, Index m, Index n, const T* a, Index lda, const T* x, Index inc, T* c, Index ldc) {
  call.check({{m >= 0, 2}, {n >= 0, 3}, {lda >= at_least_1(m), 5}, {ldc >= at_least_1(m), 9}});
  if (m == 0 || n == 0) return;
  const bool left = side == CUBLAS_SIDE_LEFT;
  call.allow_in_place();
  call.enqueue([=, as = call.matrix("A", a, m, n, lda), xs = call.vector("x", x, left ? m : n, inc),
                cs = call.matrix("C", c, m, n, ldc)] {
    const T* from = as.data();
    const auto diagonal = xs.elements();
    T* to = cs.data();
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < m; ++i) to[i + j * ldc] = from[i + j * lda] * diagonal[left ? i : j];
    }
  });
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUDAXX_ROUTINE_4(gemm, cublasSgemm_v2, cublasDgemm_v2, cublasCgemm_v2, cublasZgemm_v2)
CUDAXX_ROUTINE_4(gemm_batched, cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
                 cublasZgemmStridedBatched)
CUDAXX_ROUTINE_4(gemm_members, cublasSgemmBatched, cublasDgemmBatched, cublasCgemmBatched, cublasZgemmBatched)
CUDAXX_ROUTINE_4(symm<false>, cublasSsymm_v2, cublasDsymm_v2, cublasCsymm_v2, cublasZsymm_v2)
CUDAXX_ROUTINE_2(symm<true>, cublasChemm_v2, cublasZhemm_v2)
CUDAXX_ROUTINE_4(syrk, cublasSsyrk_v2, cublasDsyrk_v2, cublasCsyrk_v2, cublasZsyrk_v2)
CUDAXX_ROUTINE_2(syrk, cublasCherk_v2, cublasZherk_v2)
CUDAXX_ROUTINE_4(syr2k, cublasSsyr2k_v2, cublasDsyr2k_v2, cublasCsyr2k_v2, cublasZsyr2k_v2)
CUDAXX_ROUTINE_2(syr2k, cublasCher2k_v2, cublasZher2k_v2)
CUDAXX_ROUTINE_4(trmm<false>, cublasStrmm_v2, cublasDtrmm_v2, cublasCtrmm_v2, cublasZtrmm_v2)
CUDAXX_ROUTINE_4(trsm, cublasStrsm_v2, cublasDtrsm_v2, cublasCtrsm_v2, cublasZtrsm_v2)
CUDAXX_ROUTINE_4(geam, cublasSgeam, cublasDgeam, cublasCgeam, cublasZgeam)
CUDAXX_ROUTINE_4(dgmm, cublasSdgmm, cublasDdgmm, cublasCdgmm, cublasZdgmm)
