#include <cudaxx/cublas/matmul.hpp>

#include <cuda_bf16.h>

#include "faults/sweep.hpp"

SWEEP("gemm in bfloat16") {
  return cublas::gemm(s.blas, 1, s.matrix<__nv_bfloat16>(0), s.matrix<__nv_bfloat16>(1), 0, s.matrix<__nv_bfloat16>(2));
}
SWEEP("gemm in int8 with device scalars") {
  const auto factor = s.scalar<std::int32_t>(3);
  return cublas::gemm(s.blas, factor, s.matrix<std::int8_t>(0), s.matrix<std::int8_t>(1), factor,
                      s.matrix<std::int32_t>(2));
}
SWEEP("matmul with a bias") { return cublas::matmul(s.blas, s.a, s.b, s.c, {.bias = cublas::per_column(s.x)}); }
SWEEP("matmul on a copy of its 16-bit result") {
  using T = __nv_bfloat16;
  return cublas::matmul(s.blas, s.matrix<T>(0), s.matrix<T>(1), s.matrix<T>(2),
                        {.beta = 1, .bias = cublas::per_column(s.matrix<T>(0).column(0))});
}
SWEEP("MatmulPlan::run") {
  auto plan = CUDAXX_TRY(cublas::MatmulPlan::create(s.blas, s.a, s.b, s.c));
  return plan.run(s.blas, s.a, s.b, s.c);
}
