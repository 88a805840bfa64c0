#pragma once

// Every cuBLASLt entry point that cudaxx calls, by its exact exported name.

#include "loader/entry.hpp"

#include <cublasLt.h>

namespace cudaxx::api {

CUDAXX_ENTRY(cublas_lt, cublasLtMatmul);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulAlgoCapGetAttribute);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulAlgoCheck);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulAlgoConfigSetAttribute);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulAlgoGetHeuristic);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulDescCreate);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulDescDestroy);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulDescSetAttribute);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulPreferenceCreate);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulPreferenceDestroy);
CUDAXX_ENTRY(cublas_lt, cublasLtMatmulPreferenceSetAttribute);
CUDAXX_ENTRY(cublas_lt, cublasLtMatrixLayoutCreate);
CUDAXX_ENTRY(cublas_lt, cublasLtMatrixLayoutDestroy);
CUDAXX_ENTRY(cublas_lt, cublasLtMatrixTransform);
CUDAXX_ENTRY(cublas_lt, cublasLtMatrixTransformDescCreate);
CUDAXX_ENTRY(cublas_lt, cublasLtMatrixTransformDescDestroy);
CUDAXX_ENTRY(cublas_lt, cublasLtMatrixTransformDescSetAttribute);

}  // namespace cudaxx::api
