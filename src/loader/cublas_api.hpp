#pragma once

// Every cuBLAS entry point that cudaxx calls, by its exact exported name.

#include "loader/entry.hpp"

#include <cublas_v2.h>

namespace cudaxx::api {

CUDAXX_ENTRY(cublas, cublasCreate_v2);
CUDAXX_ENTRY(cublas, cublasDestroy_v2);
CUDAXX_ENTRY(cublas, cublasGetStream_v2);
CUDAXX_ENTRY(cublas, cublasSetStream_v2);
CUDAXX_ENTRY(cublas, cublasSetWorkspace_v2);
CUDAXX_ENTRY(cublas, cublasGetPointerMode_v2);
CUDAXX_ENTRY(cublas, cublasSetPointerMode_v2);
CUDAXX_ENTRY(cublas, cublasGetMathMode);
CUDAXX_ENTRY(cublas, cublasSetMathMode);
CUDAXX_ENTRY(cublas, cublasSetAtomicsMode);
CUDAXX_ENTRY(cublas, cublasSetSmCountTarget);

CUDAXX_ENTRY(cublas, cublasSaxpy_v2_64);
CUDAXX_ENTRY(cublas, cublasDaxpy_v2_64);
CUDAXX_ENTRY(cublas, cublasCaxpy_v2_64);
CUDAXX_ENTRY(cublas, cublasZaxpy_v2_64);
CUDAXX_ENTRY(cublas, cublasSscal_v2_64);
CUDAXX_ENTRY(cublas, cublasDscal_v2_64);
CUDAXX_ENTRY(cublas, cublasCscal_v2_64);
CUDAXX_ENTRY(cublas, cublasZscal_v2_64);
CUDAXX_ENTRY(cublas, cublasCsscal_v2_64);
CUDAXX_ENTRY(cublas, cublasZdscal_v2_64);
CUDAXX_ENTRY(cublas, cublasScopy_v2_64);
CUDAXX_ENTRY(cublas, cublasDcopy_v2_64);
CUDAXX_ENTRY(cublas, cublasCcopy_v2_64);
CUDAXX_ENTRY(cublas, cublasZcopy_v2_64);
CUDAXX_ENTRY(cublas, cublasSswap_v2_64);
CUDAXX_ENTRY(cublas, cublasDswap_v2_64);
CUDAXX_ENTRY(cublas, cublasCswap_v2_64);
CUDAXX_ENTRY(cublas, cublasZswap_v2_64);
CUDAXX_ENTRY(cublas, cublasSasum_v2_64);
CUDAXX_ENTRY(cublas, cublasDasum_v2_64);
CUDAXX_ENTRY(cublas, cublasScasum_v2_64);
CUDAXX_ENTRY(cublas, cublasDzasum_v2_64);
CUDAXX_ENTRY(cublas, cublasSnrm2_v2_64);
CUDAXX_ENTRY(cublas, cublasDnrm2_v2_64);
CUDAXX_ENTRY(cublas, cublasScnrm2_v2_64);
CUDAXX_ENTRY(cublas, cublasDznrm2_v2_64);
CUDAXX_ENTRY(cublas, cublasSdot_v2_64);
CUDAXX_ENTRY(cublas, cublasDdot_v2_64);
CUDAXX_ENTRY(cublas, cublasCdotu_v2_64);
CUDAXX_ENTRY(cublas, cublasZdotu_v2_64);
CUDAXX_ENTRY(cublas, cublasCdotc_v2_64);
CUDAXX_ENTRY(cublas, cublasZdotc_v2_64);
CUDAXX_ENTRY(cublas, cublasIsamax_v2_64);
CUDAXX_ENTRY(cublas, cublasIdamax_v2_64);
CUDAXX_ENTRY(cublas, cublasIcamax_v2_64);
CUDAXX_ENTRY(cublas, cublasIzamax_v2_64);
CUDAXX_ENTRY(cublas, cublasIsamin_v2_64);
CUDAXX_ENTRY(cublas, cublasIdamin_v2_64);
CUDAXX_ENTRY(cublas, cublasIcamin_v2_64);
CUDAXX_ENTRY(cublas, cublasIzamin_v2_64);

CUDAXX_ENTRY(cublas, cublasSgemv_v2_64);
CUDAXX_ENTRY(cublas, cublasDgemv_v2_64);
CUDAXX_ENTRY(cublas, cublasCgemv_v2_64);
CUDAXX_ENTRY(cublas, cublasZgemv_v2_64);
CUDAXX_ENTRY(cublas, cublasStrsv_v2_64);
CUDAXX_ENTRY(cublas, cublasDtrsv_v2_64);
CUDAXX_ENTRY(cublas, cublasCtrsv_v2_64);
CUDAXX_ENTRY(cublas, cublasZtrsv_v2_64);

CUDAXX_ENTRY(cublas, cublasSgemm_v2_64);
CUDAXX_ENTRY(cublas, cublasDgemm_v2_64);
CUDAXX_ENTRY(cublas, cublasCgemm_v2_64);
CUDAXX_ENTRY(cublas, cublasZgemm_v2_64);

}  // namespace cudaxx::api
