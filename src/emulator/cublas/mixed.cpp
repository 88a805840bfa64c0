// Matrix products whose types are given at run time: half, bfloat16, int8 and TF32.
#include <bit>
#include <cmath>
#include <cstdint>

#include "emulator/cublas/export.hpp"
#include "emulator/cublas/gemm.hpp"

namespace cudaxx::emulator {
namespace {

float to_tf32(float value) {
  constexpr std::uint32_t dropped = 0x1fff;
  return std::isfinite(value) ? std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + dropped / 2 + 1) & ~dropped)
                              : value;
}

template <class Sum, class In>
Sum widen(In value) {
  return static_cast<Sum>(static_cast<std::conditional_t<std::is_integral_v<In>, In, float>>(value));
}

/// Integers wrap.
template <class Out, class Sum>
Out narrow(Sum value) {
  if constexpr (std::is_integral_v<Out>) {
    return static_cast<Out>(std::llround(value));
  } else {
    return Out(value);
  }
}

/// Widens the inputs, multiplies them there, and rounds the results. Doubles hold sums of int8 products exactly.
template <class Factor, class In, class Out, bool tf32 = false>
void gemm_widened(Call& call, const GemmShape& s, const void* alpha, const void* a, const void* b, const void* beta,
                  void* c) {
  using Sum = std::conditional_t<std::is_integral_v<Out>, double, float>;
  const auto widened = [](const In* from, cublasOperation_t op, Index rows, Index cols, Index ld) {
    std::vector<Sum> values;
    values.reserve(static_cast<std::size_t>(rows * cols));
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) values.push_back(widen<Sum>(from[op == CUBLAS_OP_N ? i + j * ld : j + i * ld]));
    }
    if constexpr (tf32) std::ranges::transform(values, values.begin(), to_tf32);
    return values;
  };
  const bool rounds_product = sizeof(Out) == 2 && adds_in_place(call.scalar("beta", static_cast<const Factor*>(beta)));
  const auto multiply = [=](Factor factor, const In* left, const In* right, Factor keep, Out* to) {
    std::vector<Sum> product(static_cast<std::size_t>(s.m * s.n));
    if (left) {
      openblas_gemm<Sum>(CUBLAS_OP_N, CUBLAS_OP_N, s.m, s.n, s.k, Sum{1}, widened(left, s.op_a, s.m, s.k, s.lda).data(),
                         s.m, widened(right, s.op_b, s.k, s.n, s.ldb).data(), s.k, Sum{0}, product.data(), s.m);
    }
    for (Index j = 0; j < s.n; ++j) {
      for (Index i = 0; i < s.m; ++i) {
        Out& value = to[i + j * s.ldc];
        Sum added = left ? widen<Sum>(factor) * product.data()[i + j * s.m] : 0;
        if (rounds_product) added = widen<Sum>(narrow<Out>(added));
        value = narrow<Out>(added + scaled(widen<Sum>(value), widen<Sum>(keep)));
      }
    }
  };
  enqueue_gemm(call, s, static_cast<const Factor*>(alpha), static_cast<const In*>(a), static_cast<const In*>(b),
               static_cast<const Factor*>(beta), static_cast<Out*>(c), multiply);
}

template <class T>
void gemm_plain(Call& call, const GemmShape& s, const void* alpha, const void* a, const void* b, const void* beta,
                void* c) {
  gemm_exact(call, s, static_cast<const T*>(alpha), static_cast<const T*>(a), static_cast<const T*>(b),
             static_cast<const T*>(beta), static_cast<T*>(c));
}

struct Combination {
  cublasComputeType_t compute;
  cudaDataType in;
  cudaDataType out;
  decltype(&gemm_plain<float>) run;
};

constexpr Combination combinations[] = {
    {CUBLAS_COMPUTE_16F, CUDA_R_16F, CUDA_R_16F, gemm_widened<__half, __half, __half>},
    {CUBLAS_COMPUTE_32F, CUDA_R_16F, CUDA_R_16F, gemm_widened<float, __half, __half>},
    {CUBLAS_COMPUTE_32F, CUDA_R_16F, CUDA_R_32F, gemm_widened<float, __half, float>},
    {CUBLAS_COMPUTE_32F, CUDA_R_16BF, CUDA_R_16BF, gemm_widened<float, __nv_bfloat16, __nv_bfloat16>},
    {CUBLAS_COMPUTE_32F, CUDA_R_16BF, CUDA_R_32F, gemm_widened<float, __nv_bfloat16, float>},
    {CUBLAS_COMPUTE_32F, CUDA_R_8I, CUDA_R_32F, gemm_widened<float, std::int8_t, float>},
    {CUBLAS_COMPUTE_32I, CUDA_R_8I, CUDA_R_32I, gemm_widened<std::int32_t, std::int8_t, std::int32_t>},
    {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, gemm_widened<float, float, float, true>},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, gemm_plain<float>},
    {CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_32F, gemm_plain<Complex>},
    {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, gemm_plain<double>},
    {CUBLAS_COMPUTE_64F, CUDA_C_64F, CUDA_C_64F, gemm_plain<DoubleComplex>},
};

cublasComputeType_t effective(cublasComputeType_t compute, cudaDataType in, const BlasHandle& handle) {
  switch (compute) {
    case CUBLAS_COMPUTE_32F: return in == CUDA_R_32F && handle.allows_tf32() ? CUBLAS_COMPUTE_32F_FAST_TF32 : compute;
    // These allow a lower precision, and do not promise it.
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32: return in == CUDA_R_32F ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    case CUBLAS_COMPUTE_16F_PEDANTIC: return CUBLAS_COMPUTE_16F;
    case CUBLAS_COMPUTE_32F_PEDANTIC: return CUBLAS_COMPUTE_32F;
    case CUBLAS_COMPUTE_64F_PEDANTIC: return CUBLAS_COMPUTE_64F;
    case CUBLAS_COMPUTE_32I_PEDANTIC: return CUBLAS_COMPUTE_32I;
    default: return compute;
  }
}

void gemm_typed(Call& call, const GemmShape& shape, const void* alpha, const void* a, cudaDataType type_a,
                const void* b, cudaDataType type_b, const void* beta, void* c, cudaDataType type_c,
                cublasComputeType_t compute) {
  if (!shape.check(call)) return;
  compute = effective(compute, type_a, call.handle());
  // cuBLAS's manual wants int8 inputs and their leading dimensions aligned to 4 bytes.
  const bool aligned =
      compute != CUBLAS_COMPUTE_32I || ((address_of(a) | address_of(b)) % 4 == 0 && (shape.lda | shape.ldb) % 4 == 0);
  for (const Combination& known : combinations) {
    if (aligned && known.compute == compute && known.in == type_a && known.in == type_b && known.out == type_c) {
      return known.run(call, shape, alpha, a, b, beta, c);
    }
  }
  require_covered(type_a != CUDA_C_8I, "products of complex integers");
  require_covered(compute <= CUBLAS_COMPUTE_32F_FAST_TF32, "this compute type");
  throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
}

void gemm_batched_ex(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                     const void* alpha, const void* a, cudaDataType type_a, Index lda, Index stride_a, const void* b,
                     cudaDataType type_b, Index ldb, Index stride_b, const void* beta, void* c, cudaDataType type_c,
                     Index ldc, Index stride_c, Index count, cublasComputeType_t compute, cublasGemmAlgo_t) {
  gemm_typed(call, {op_a, op_b, m, n, k, lda, ldb, ldc, stride_a, stride_b, stride_c, count}, alpha, a, type_a, b,
             type_b, beta, c, type_c, compute);
}

void gemm_members_ex(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                     const void* alpha, const void* a, cudaDataType type_a, Index lda, const void* b,
                     cudaDataType type_b, Index ldb, const void* beta, const void* c, cudaDataType type_c, Index ldc,
                     Index count, cublasComputeType_t compute, cublasGemmAlgo_t) {
  gemm_typed(call, {op_a, op_b, m, n, k, lda, ldb, ldc, 0, 0, 0, count, true}, alpha, a, type_a, b, type_b, beta,
             const_cast<void*>(c), type_c, compute);
}

void gemm_ex(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k, const void* alpha,
             const void* a, cudaDataType type_a, Index lda, const void* b, cudaDataType type_b, Index ldb,
             const void* beta, void* c, cudaDataType type_c, Index ldc, cublasComputeType_t compute,
             cublasGemmAlgo_t algorithm) {
  gemm_batched_ex(call, op_a, op_b, m, n, k, alpha, a, type_a, lda, 0, b, type_b, ldb, 0, beta, c, type_c, ldc, 0, 1,
                  compute, algorithm);
}

void sgemm_ex(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k, const float* alpha,
              const void* a, cudaDataType type_a, Index lda, const void* b, cudaDataType type_b, Index ldb,
              const float* beta, void* c, cudaDataType type_c, Index ldc) {
  gemm_ex(call, op_a, op_b, m, n, k, alpha, a, type_a, lda, b, type_b, ldb, beta, c, type_c, ldc, CUBLAS_COMPUTE_32F,
          CUBLAS_GEMM_DEFAULT);
}

void hgemm_batched(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                   const __half* alpha, const __half* a, Index lda, Index stride_a, const __half* b, Index ldb,
                   Index stride_b, const __half* beta, __half* c, Index ldc, Index stride_c, Index count) {
  gemm_batched_ex(call, op_a, op_b, m, n, k, alpha, a, CUDA_R_16F, lda, stride_a, b, CUDA_R_16F, ldb, stride_b, beta, c,
                  CUDA_R_16F, ldc, stride_c, count, CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT);
}

void hgemm(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k, const __half* alpha,
           const __half* a, Index lda, const __half* b, Index ldb, const __half* beta, __half* c, Index ldc) {
  hgemm_batched(call, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

void hgemm_members(Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                   const __half* alpha, const __half* const* a, Index lda, const __half* const* b, Index ldb,
                   const __half* beta, __half* const* c, Index ldc, Index count) {
  gemm_members_ex(call, op_a, op_b, m, n, k, alpha, a, CUDA_R_16F, lda, b, CUDA_R_16F, ldb, beta, c, CUDA_R_16F, ldc,
                  count, CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT);
}

/// The type of a function's 32-bit form.
template <class Function>
struct Narrowed;
template <class... Parameters>
struct Narrowed<cublasStatus_t(Parameters...)> {
  using type = cublasStatus_t(std::conditional_t<std::is_same_v<Parameters, std::int64_t>, int, Parameters>...);
};

}  // namespace

void gemm_tf32(Call& call, const GemmShape& shape, const float* alpha, const float* a, const float* b,
               const float* beta, float* c) {
  gemm_widened<float, float, float, true>(call, shape, alpha, a, b, beta, c);
}

}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

// The header overloads the 32-bit form for C++, so its type cannot be taken from it.
#define CUDAXX_OVERLOADED_ROUTINE(routine, symbol) \
  CUDAXX_SYMBOL(routine, symbol##_64)              \
  CUDAXX_DEFINE_SYMBOL(routine, symbol, #symbol "_64", Narrowed<decltype(symbol##_64)>::type)

CUDAXX_OVERLOADED_ROUTINE(gemm_ex, cublasGemmEx)
CUDAXX_OVERLOADED_ROUTINE(gemm_batched_ex, cublasGemmStridedBatchedEx)
CUDAXX_OVERLOADED_ROUTINE(gemm_members_ex, cublasGemmBatchedEx)
CUDAXX_ROUTINE(sgemm_ex, cublasSgemmEx)
CUDAXX_ROUTINE(hgemm, cublasHgemm)
CUDAXX_ROUTINE(hgemm_batched, cublasHgemmStridedBatched)
CUDAXX_ROUTINE(hgemm_members, cublasHgemmBatched)
