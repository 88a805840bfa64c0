#pragma once

/// @file
/// BLAS on checked views, with everything that it stands on.
///
/// ```cpp
/// auto blas = CUDAXX_TRY(cublas::Context::create(stream));
/// float length = CUDAXX_TRY(cublas::nrm2(blas, x));
/// ```

#include <cudaxx/cublas/batched.hpp>
#include <cudaxx/cublas/batched_solvers.hpp>
#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/half.hpp>
#include <cudaxx/cublas/level1.hpp>
#include <cudaxx/cublas/level2.hpp>
#include <cudaxx/cublas/level3.hpp>
#include <cudaxx/cublas/matmul.hpp>
#include <cudaxx/cublas/matrix.hpp>
#include <cudaxx/cublas/mixed.hpp>
#include <cudaxx/cublas/results.hpp>
#include <cudaxx/cublas/rotations.hpp>
#include <cudaxx/cublas/tensor_map.hpp>
#include <cudaxx/cudaxx.hpp>
