#pragma once

/// @file
/// Lets every routine and every `as_` function take a `Result` in place of a span, a view or a device scalar.
///
/// If one holds an error, the call gives the first such error and does nothing.
///
/// ```cpp
/// CUDAXX_TRY(cublas::gemm(blas, -1, a.block(1, 0, 3, 1), a.block(0, 1, 1, 3), 1, a.block(1, 1, 3, 3)));
/// ```

#include <cudaxx/cublas/batched_solvers.hpp>
#include <cudaxx/cublas/detail/results.hpp>
#include <cudaxx/cublas/half.hpp>
#include <cudaxx/cublas/level1.hpp>
#include <cudaxx/cublas/level2.hpp>
#include <cudaxx/cublas/matmul.hpp>
#include <cudaxx/cublas/matrix.hpp>
#include <cudaxx/cublas/rotations.hpp>

namespace cudaxx::cublas {

/// @cond
// These two spell out their parameters, since one is usually in braces.

template <int = 0, class Memory, class... Args>
  requires detail::has_result<Memory>
auto as_band(Memory&& memory, std::int64_t rows, std::int64_t cols, Bandwidth bandwidth, Args... arguments) {
  return detail::made_from(std::forward<Memory>(memory), [&]<class Value>(Value&& value) {
    return cublas::as_band(std::forward<Value>(value), rows, cols, bandwidth, arguments...);
  });
}

template <int = 0, class X, class Y>
  requires detail::has_result<X, Y>
Result<void> rotm(Context& context, X&& x, Y&& y, const ModifiedRotation<element_t<detail::Unwrapped<X>>>& h) {
  if (const Error* error = detail::first_error(x, y)) return unexpected(*error);
  return cublas::rotm(context, detail::unwrapped(std::forward<X>(x)), detail::unwrapped(std::forward<Y>(y)), h);
}

// clang-format off
CUDAXX_ROUTINE_ON_RESULTS(asum) CUDAXX_ROUTINE_ON_RESULTS(asum_into) CUDAXX_ROUTINE_ON_RESULTS(axpy)
CUDAXX_ROUTINE_ON_RESULTS(copy) CUDAXX_ROUTINE_ON_RESULTS(dgmm) CUDAXX_ROUTINE_ON_RESULTS(divide)
CUDAXX_ROUTINE_ON_RESULTS(dot) CUDAXX_ROUTINE_ON_RESULTS(dot_into) CUDAXX_ROUTINE_ON_RESULTS(dotc)
CUDAXX_ROUTINE_ON_RESULTS(dotc_into) CUDAXX_ROUTINE_ON_RESULTS(fill) CUDAXX_ROUTINE_ON_RESULTS(gbmv)
CUDAXX_ROUTINE_ON_RESULTS(geam) CUDAXX_ROUTINE_ON_RESULTS(gels_batched) CUDAXX_ROUTINE_ON_RESULTS(gemm)
CUDAXX_ROUTINE_ON_RESULTS(gemm_batched) CUDAXX_ROUTINE_ON_RESULTS(gemv) CUDAXX_ROUTINE_ON_RESULTS(gemv_batched)
CUDAXX_ROUTINE_ON_RESULTS(ger) CUDAXX_ROUTINE_ON_RESULTS(gerc) CUDAXX_ROUTINE_ON_RESULTS(getrf_batched)
CUDAXX_ROUTINE_ON_RESULTS(getri_batched) CUDAXX_ROUTINE_ON_RESULTS(getrs_batched) CUDAXX_ROUTINE_ON_RESULTS(hbmv)
CUDAXX_ROUTINE_ON_RESULTS(hemm) CUDAXX_ROUTINE_ON_RESULTS(hemv) CUDAXX_ROUTINE_ON_RESULTS(her)
CUDAXX_ROUTINE_ON_RESULTS(her2) CUDAXX_ROUTINE_ON_RESULTS(her2k) CUDAXX_ROUTINE_ON_RESULTS(herk)
CUDAXX_ROUTINE_ON_RESULTS(hpmv) CUDAXX_ROUTINE_ON_RESULTS(hpr) CUDAXX_ROUTINE_ON_RESULTS(hpr2)
CUDAXX_ROUTINE_ON_RESULTS(iamax) CUDAXX_ROUTINE_ON_RESULTS(iamax_into) CUDAXX_ROUTINE_ON_RESULTS(iamin)
CUDAXX_ROUTINE_ON_RESULTS(iamin_into) CUDAXX_ROUTINE_ON_RESULTS(negate)
CUDAXX_ROUTINE_ON_RESULTS(nrm2) CUDAXX_ROUTINE_ON_RESULTS(nrm2_into) CUDAXX_ROUTINE_ON_RESULTS(rot)
CUDAXX_ROUTINE_ON_RESULTS(rotg_into) CUDAXX_ROUTINE_ON_RESULTS(rotm) CUDAXX_ROUTINE_ON_RESULTS(rotmg_into)
CUDAXX_ROUTINE_ON_RESULTS(sbmv) CUDAXX_ROUTINE_ON_RESULTS(scal) CUDAXX_ROUTINE_ON_RESULTS(spmv)
CUDAXX_ROUTINE_ON_RESULTS(spr) CUDAXX_ROUTINE_ON_RESULTS(spr2) CUDAXX_ROUTINE_ON_RESULTS(swap)
CUDAXX_ROUTINE_ON_RESULTS(symm) CUDAXX_ROUTINE_ON_RESULTS(symv) CUDAXX_ROUTINE_ON_RESULTS(syr)
CUDAXX_ROUTINE_ON_RESULTS(syr2) CUDAXX_ROUTINE_ON_RESULTS(syr2k) CUDAXX_ROUTINE_ON_RESULTS(syrk)
CUDAXX_ROUTINE_ON_RESULTS(tbmv) CUDAXX_ROUTINE_ON_RESULTS(tbsv) CUDAXX_ROUTINE_ON_RESULTS(tpmv)
CUDAXX_ROUTINE_ON_RESULTS(tpsv) CUDAXX_ROUTINE_ON_RESULTS(trmm) CUDAXX_ROUTINE_ON_RESULTS(trmv)
CUDAXX_ROUTINE_ON_RESULTS(trsm) CUDAXX_ROUTINE_ON_RESULTS(trsm_batched) CUDAXX_ROUTINE_ON_RESULTS(trsv)
CUDAXX_VIEW_ON_RESULT(as_hermitian) CUDAXX_VIEW_ON_RESULT(as_matrix) CUDAXX_VIEW_ON_RESULT(as_matrix_batch)
CUDAXX_VIEW_ON_RESULT(as_packed) CUDAXX_VIEW_ON_RESULT(as_symmetric) CUDAXX_VIEW_ON_RESULT(as_triangular)
CUDAXX_VIEW_ON_RESULT(as_vector) CUDAXX_VIEW_ON_RESULT(as_vector_batch)
// clang-format on
/// @endcond

}  // namespace cudaxx::cublas
