// The batched solvers, on OpenBLAS's LAPACK.
#include "emulator/cublas/export.hpp"
#include "emulator/cublas/openblas.hpp"

namespace cudaxx::emulator {
namespace {

Region dense(Index rows, Index cols, Index ld) { return {.rows = rows, .cols = cols, .ld = ld}; }

/// The 1-based place of the first zero on the diagonal, or 0.
template <class T>
int first_zero(const T* a, Index n, Index ld) {
  for (Index i = 0; i < n; ++i) {
    if (a[i + i * ld] == T{0}) return static_cast<int>(i + 1);
  }
  return 0;
}

/// LAPACK would follow a bad pivot out of the matrix.
const int* checked_pivots(const int* pivots, Index n) {
  if (std::all_of(pivots, pivots + n, [n](int row) { return row >= 1 && row <= n; })) return pivots;
  refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a pivot is no row of the matrix; pass those that getrf wrote");
}

/// Beyond order 64 cuBLAS works through its own trsm, and passes that scalars from the host whatever the mode.
void require_host_mode_if_large(const Call& call, Index order) {
  if (order > 64 && call.handle().pointer_mode != CUBLAS_POINTER_MODE_HOST)
    refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "beyond order 64, cuBLAS crashes unless the pointer mode is host");
}

template <class T>
void getrf(Call& call, Index n, T* const* a, Index lda, int* pivots, int* info, Index count) {
  call.check({{n >= 0, 1}, {lda >= at_least_1(n), 3}, {count >= 0, 6}});
  if (n == 0 || count == 0) return;
  require_covered(pivots != nullptr, "factoring with no pivots");
  call.enqueue_on_members([=, as = call.vector("Aarray", a, count, 1), ps = call.vector("P", pivots, n * count, 1),
                           infos = call.vector("info", info, count, 1)](Members& members) {
    T* const* matrices = as.data();
    int* const rows = ps.data();
    int* const results = infos.data();
    for (Index i = 0; i < count; ++i) {
      T* const matrix = members.at("A", matrices[i], dense(n, n, lda));
      openblas<T>("getrf", n, n, matrix, lda, rows + i * n, results + i);
      // Above order 2, cuBLAS tests a complex pivot by its squared modulus.
      for (Index k = n; is_complex<T> && n > 2 && k > 0; --k) {
        if (std::norm(matrix[(k - 1) * (lda + 1)]) == 0) results[i] = static_cast<int>(k);
      }
    }
  });
}

template <class T>
void getrs(Call& call, cublasOperation_t op, Index n, Index sides, const T* const* a, Index lda, const int* pivots,
           T* const* b, Index ldb, int* bad_argument, Index count) {
  call.check({{is_legal(op), 1}, {n >= 0, 2}, {sides >= 0, 3}, {lda >= at_least_1(n), 5}, {ldb >= at_least_1(n), 8}});
  out(bad_argument) = 0;
  if (n == 0 || sides == 0 || count <= 0) return;
  require_host_mode_if_large(call, n);
  call.enqueue_on_members([=, as = call.vector("Aarray", a, count, 1), ps = call.vector("P", pivots, n * count, 1),
                           bs = call.vector("Barray", b, count, 1)](Members& members) {
    for (Index i = 0; i < count; ++i) {
      int status = 0;
      openblas<T>("getrs", op, n, sides, members.at("A", as.data()[i], dense(n, n, lda)), lda,
                  checked_pivots(ps.data() + i * n, n), members.at("B", bs.data()[i], dense(n, sides, ldb)), ldb,
                  &status);
    }
  });
}

template <class T>
void getri(Call& call, Index n, const T* const* a, Index lda, const int* pivots, T* const* c, Index ldc, int* info,
           Index count) {
  call.check({{n >= 0, 1}, {lda >= at_least_1(n), 3}, {ldc >= at_least_1(n), 6}, {count >= 0, 8}});
  if (n == 0 || count == 0) return;
  call.enqueue_on_members([=, as = call.vector("Aarray", a, count, 1), ps = call.vector("P", pivots, n * count, 1),
                           cs = call.vector("Carray", c, count, 1),
                           infos = call.vector("info", info, count, 1)](Members& members) {
    int* const results = infos.data();
    for (Index i = 0; i < count; ++i) {
      const T* factors = members.at("A", as.data()[i], dense(n, n, lda));
      T* inverse = members.at("C", cs.data()[i], dense(n, n, ldc));
      for (Index k = 0; k < n * n; ++k) inverse[k % n + k / n * ldc] = k % n == k / n ? T{1} : T{0};
      openblas<T>("getrs", CUBLAS_OP_N, n, n, factors, lda, checked_pivots(ps.data() + i * n, n), inverse, ldc,
                  results + i);
      results[i] = first_zero(factors, n, lda);
    }
  });
}

template <class T>
void gels(Call& call, cublasOperation_t op, Index m, Index n, Index sides, T* const* a, Index lda, T* const* c,
          Index ldc, int* bad_argument, int* info, Index count) {
  call.check({{m >= 0, 2}, {n >= 0, 3}, {sides >= 0, 4}, {lda >= at_least_1(m), 6}, {ldc >= at_least_1(m), 8}});
  if (op != CUBLAS_OP_N || m < n) throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
  out(bad_argument) = 0;
  if (n == 0 || sides == 0 || count <= 0) return;
  require_host_mode_if_large(call, n);
  call.enqueue_on_members([=, as = call.vector("Aarray", a, count, 1), cs = call.vector("Carray", c, count, 1),
                           infos = call.vector("devInfoArray", info, count, 1)](Members& members) {
    int* const results = infos.data();
    const Index room = std::max(n, sides);
    std::vector<T> work(static_cast<std::size_t>(room));
    std::vector<T> taus(static_cast<std::size_t>(n));
    // LAPACK's own gels would leave the factors of a huge or tiny matrix scaled.
    for (Index i = 0; i < count; ++i) {
      T* matrix = members.at("A", as.data()[i], dense(m, n, lda));
      T* right = members.at("C", cs.data()[i], dense(m, sides, ldc));
      // cuBLAS does not scale the squares of a column.
      if (std::isinf(std::norm(*matrix))) *matrix = std::numeric_limits<decltype(std::norm(*matrix))>::quiet_NaN();
      openblas<T>("geqrf", m, n, matrix, lda, taus.data(), work.data(), room, results + i);
      // The last two arguments fill the places of the flags' hidden lengths.
      openblas<T>(is_complex<T> ? "unm2r" : "orm2r", 'L', is_complex<T> ? 'C' : 'T', m, sides, n, matrix, lda,
                  taus.data(), right, ldc, work.data(), results + i, 1, 1);
      openblas<T>("trsm", 'L', 'U', 'N', 'N', n, sides, T{1}, matrix, lda, right, ldc);
      results[i] = first_zero(matrix, n, lda);
    }
  });
}

template <class T>
void trsm_batched(Call& call, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                  cublasDiagType_t diagonal, Index m, Index n, const T* alpha, const T* const* a, Index lda,
                  T* const* b, Index ldb, Index count) {
  const Index order = side == CUBLAS_SIDE_LEFT ? m : n;
  call.check({{is_legal(fill), 2}, {is_legal(op), 3}, {m >= 0, 5}, {n >= 0, 6}, {lda >= at_least_1(order), 9}});
  call.check({{ldb >= at_least_1(m), 11}, {count >= 0, 12}});
  if (m == 0 || n == 0 || count == 0) return;
  const bool has_device_scalar = call.handle().pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
  if (has_device_scalar && side == CUBLAS_SIDE_RIGHT && op != CUBLAS_OP_N && order > 64) call.keep_workspace();
  call.enqueue_on_members([=, alphas = call.scalar("alpha", alpha), as = call.vector("A", a, count, 1),
                           bs = call.vector("B", b, count, 1)](Members& members) {
    for (Index i = 0; i < count; ++i) {
      const T* triangle = members.at("A", as.data()[i], triangle_of(order, lda, fill, diagonal));
      always_reading(*alphas, members.at("B", bs.data()[i], dense(m, n, ldb)), m, n, ldb, true,
                     [&](T factor, T* result, Index ld) {
                       openblas<T>("trsm", side, fill, op, diagonal, m, n, factor, triangle, lda, result, ld);
                     });
    }
  });
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

#define CUDAXX_SOLVER(routine)                      \
  CUDAXX_SYMBOL(routine, cublasS##routine##Batched) \
  CUDAXX_SYMBOL(routine, cublasD##routine##Batched) \
  CUDAXX_SYMBOL(routine, cublasC##routine##Batched) \
  CUDAXX_SYMBOL(routine, cublasZ##routine##Batched)

CUDAXX_SOLVER(getrf)
CUDAXX_SOLVER(getrs)
CUDAXX_SOLVER(getri)
CUDAXX_SOLVER(gels)
CUDAXX_ROUTINE_4(trsm_batched, cublasStrsmBatched, cublasDtrsmBatched, cublasCtrsmBatched, cublasZtrsmBatched)
