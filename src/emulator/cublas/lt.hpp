// cuBLASLt's descriptors, and the products and transforms that they describe.
#pragma once

#include "emulator/cublas/call.hpp"

#pragma GCC visibility push(default)
#include <cublasLt.h>
#pragma GCC visibility pop

namespace cudaxx::emulator {

/// A column-major matrix.
struct LtLayout {
  cudaDataType type;
  Index rows;
  Index cols;
  Index ld;
  std::int32_t batch = 1;
  Index stride = 0;
};

struct LtOperation {
  cublasComputeType_t compute;
  cudaDataType scale_type;
  std::int32_t op_a = CUBLAS_OP_N;
  std::int32_t op_b = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  std::int32_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  const void* bias = nullptr;
  std::int32_t bias_type = -1;  ///< Or that of D.
  const float* a_scale = nullptr;
  const float* b_scale = nullptr;
};

struct LtProblem {
  LtOperation operation;
  LtLayout a;
  LtLayout b;
  LtLayout c;
  LtLayout d;
  bool rounds_early = false;  ///< The sums are rounded to the type of D before the epilogue too.

  Index inner() const { return operation.op_a == CUBLAS_OP_N ? a.cols : a.rows; }
  /// Throws the status that cuBLASLt gives for a problem that it cannot run.
  void check() const;
};

struct LtOperands {
  const void* alpha;
  const void* a;
  const void* b;
  const void* beta;
  const void* c;
  void* d;
};

/// Enqueues one member of a problem that has passed its `check`.
void enqueue_matmul(Call& call, const LtProblem& problem, LtOperands operands, Index member);

struct LtTransform {
  cudaDataType scale_type;
  std::int32_t op_a = CUBLAS_OP_N;
  std::int32_t op_b = CUBLAS_OP_N;
  std::int32_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
};

/// `factor * op(matrix)`
struct LtTerm {
  const char* name;
  const char* factor_name;
  const void* factor;
  const void* matrix;
  LtLayout layout;
  bool transposes;
};

/// Enqueues `C = the sum of the terms`, for a whole batch.
void enqueue_transform(const Call& call, cudaDataType scale_type, const std::vector<LtTerm>& terms, void* c,
                       const LtLayout& layout);

}  // namespace cudaxx::emulator
