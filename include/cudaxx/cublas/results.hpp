#pragma once

/// @file
/// Lets every routine, `as_triangular`, `as_symmetric` and `as_hermitian` take a `Result` in place of a view.
///
/// If one holds an error, the call gives the first such error and does nothing. An argument in braces, such as
/// `matmul`'s options, must then name its type.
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
CUDAXX_ROUTINE_ON_RESULTS(iamin_into) CUDAXX_ROUTINE_ON_RESULTS(matmul) CUDAXX_ROUTINE_ON_RESULTS(negate)
CUDAXX_ROUTINE_ON_RESULTS(nrm2) CUDAXX_ROUTINE_ON_RESULTS(nrm2_into) CUDAXX_ROUTINE_ON_RESULTS(rot)
CUDAXX_ROUTINE_ON_RESULTS(rotg_into) CUDAXX_ROUTINE_ON_RESULTS(rotm) CUDAXX_ROUTINE_ON_RESULTS(rotmg_into)
CUDAXX_ROUTINE_ON_RESULTS(sbmv) CUDAXX_ROUTINE_ON_RESULTS(scal) CUDAXX_ROUTINE_ON_RESULTS(spmv)
CUDAXX_ROUTINE_ON_RESULTS(spr) CUDAXX_ROUTINE_ON_RESULTS(spr2) CUDAXX_ROUTINE_ON_RESULTS(swap)
CUDAXX_ROUTINE_ON_RESULTS(symm) CUDAXX_ROUTINE_ON_RESULTS(symv) CUDAXX_ROUTINE_ON_RESULTS(syr)
CUDAXX_ROUTINE_ON_RESULTS(syr2) CUDAXX_ROUTINE_ON_RESULTS(syr2k) CUDAXX_ROUTINE_ON_RESULTS(syrk)
CUDAXX_ROUTINE_ON_RESULTS(tbmv) CUDAXX_ROUTINE_ON_RESULTS(tbsv) CUDAXX_ROUTINE_ON_RESULTS(tpmv)
CUDAXX_ROUTINE_ON_RESULTS(tpsv) CUDAXX_ROUTINE_ON_RESULTS(trmm) CUDAXX_ROUTINE_ON_RESULTS(trmv)
CUDAXX_ROUTINE_ON_RESULTS(trsm) CUDAXX_ROUTINE_ON_RESULTS(trsm_batched) CUDAXX_ROUTINE_ON_RESULTS(trsv)
CUDAXX_VIEW_ON_RESULT(as_hermitian) CUDAXX_VIEW_ON_RESULT(as_symmetric) CUDAXX_VIEW_ON_RESULT(as_triangular)
// clang-format on
/// @endcond

}  // namespace cudaxx::cublas
