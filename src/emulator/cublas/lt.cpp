// cuBLASLt's descriptors, its heuristics, and the entries to its product and its transform.
//
// The algorithms differ in what they demand: an alignment, and workspace for a split sum. As on a GPU, those for
// matrices that are not aligned round their sums before the epilogue.
#include "emulator/cublas/lt.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace cudaxx::emulator {
namespace {

struct LtPreference {
  std::uint64_t workspace_bytes = 0;
  std::array<std::uint32_t, 4> alignments{256, 256, 256, 256};  ///< Of A, B, C and D.
  std::uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
};

/// The start of a `cublasLtMatmulAlgo_t`.
struct LtAlgorithm {
  std::uint32_t number;  ///< From 1.
  std::int32_t parts;
  std::uint32_t reduction_scheme;
  std::array<std::uint32_t, 4> alignments;
  std::uint32_t pitch_alignment;  ///< In bytes.
};
constexpr std::uint32_t algorithm_count = 3;

template <class Value>
struct Descriptor : Object {
  Value value{};
};

template <class Value>
Value& described_by(const void* handle) {
  return lookup<Descriptor<Value>>(handle)->value;
}

cublasStatus_t enter_lt(const char* name, Body body, OnFault on_fault = OnFault::skip) {
  return enter_blas(name, body, CUBLAS_STATUS_INVALID_VALUE, on_fault);
}

template <class Value, class Native>
cublasStatus_t make_descriptor(const char* name, Native* result, const Value& value) {
  return enter_lt(name, [&] {
    require(result != nullptr);
    const auto made = create<Descriptor<Value>>("cuBLASLt descriptor", nullptr);
    made->value = value;
    *result = made->template as<Native>();
  });
}

template <class Value>
cublasStatus_t destroy_descriptor(const char* name, const void* handle) {
  return enter_lt(name, [&] { remove_object(*lookup<Descriptor<Value>>(handle)); }, OnFault::take_effect);
}

/// The value of an attribute, whose size must be exactly right.
struct Attribute {
  const void* bytes;
  std::size_t size;

  template <class Field>
  void store_in(Field& field) const {
    require(bytes != nullptr && size == sizeof(Field));  // NOLINT(bugprone-sizeof-expression)
    std::memcpy(static_cast<void*>(&field), bytes, size);
  }
};

[[noreturn]] void unknown_attribute(int number) { lack(format("attribute %d", number)); }

LtProblem checked_problem(const void* operation, const void* a, const void* b, const void* c, const void* d) {
  const LtProblem problem{described_by<LtOperation>(operation), described_by<LtLayout>(a), described_by<LtLayout>(b),
                          described_by<LtLayout>(c), described_by<LtLayout>(d)};
  problem.check();
  return problem;
}

LtAlgorithm unpack(const cublasLtMatmulAlgo_t* native) {
  LtAlgorithm algorithm{};
  std::memcpy(&algorithm, &out(native), sizeof algorithm);
  require(algorithm.number >= 1 && algorithm.number <= algorithm_count);
  return algorithm;
}

std::size_t workspace_for(const LtProblem& problem, const LtAlgorithm& algorithm) {
  if (algorithm.parts <= 1) return 0;
  if (algorithm.reduction_scheme == CUBLASLT_REDUCTION_SCHEME_NONE) throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
  return static_cast<std::size_t>(algorithm.parts * problem.d.rows * problem.d.cols) *
         (problem.d.type == CUDA_R_64F ? 8 : 4);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

cublasStatus_t cublasLtGetProperty(libraryPropertyType property, int* value) {
  return cublasGetProperty(property, value);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* result, cublasComputeType_t compute,
                                        cudaDataType scale_type) {
  return make_descriptor(__func__, result, LtOperation{compute, scale_type});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
  return destroy_descriptor<LtOperation>(__func__, handle);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t which,
                                              const void* bytes, size_t size) {
  return enter_lt(__func__, [&] {
    auto& operation = described_by<LtOperation>(handle);
    const Attribute value{bytes, size};
    switch (which) {
      case CUBLASLT_MATMUL_DESC_SCALE_TYPE: return value.store_in(operation.scale_type);
      case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE: return value.store_in(operation.bias_type);
      case CUBLASLT_MATMUL_DESC_TRANSA: return value.store_in(operation.op_a);
      case CUBLASLT_MATMUL_DESC_TRANSB: return value.store_in(operation.op_b);
      case CUBLASLT_MATMUL_DESC_EPILOGUE: return value.store_in(operation.epilogue);
      case CUBLASLT_MATMUL_DESC_POINTER_MODE: return value.store_in(operation.pointer_mode);
      case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return value.store_in(operation.bias);
      case CUBLASLT_MATMUL_DESC_A_SCALE_POINTER: return value.store_in(operation.a_scale);
      case CUBLASLT_MATMUL_DESC_B_SCALE_POINTER: return value.store_in(operation.b_scale);
      default: unknown_attribute(which);
    }
  });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* result, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
  return make_descriptor(__func__, result, LtLayout{type, static_cast<Index>(rows), static_cast<Index>(cols), ld});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle, cublasLtMatrixLayoutAttribute_t which,
                                                const void* bytes, size_t size) {
  return enter_lt(__func__, [&] {
    auto& layout = described_by<LtLayout>(handle);
    const Attribute value{bytes, size};
    std::int32_t order = 0;
    switch (which) {
      case CUBLASLT_MATRIX_LAYOUT_TYPE: return value.store_in(layout.type);
      case CUBLASLT_MATRIX_LAYOUT_ROWS: return value.store_in(layout.rows);
      case CUBLASLT_MATRIX_LAYOUT_COLS: return value.store_in(layout.cols);
      case CUBLASLT_MATRIX_LAYOUT_LD: return value.store_in(layout.ld);
      case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return value.store_in(layout.batch);
      case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return value.store_in(layout.stride);
      case CUBLASLT_MATRIX_LAYOUT_ORDER:
        value.store_in(order);
        return require_covered(order == CUBLASLT_ORDER_COL, "cuBLASLt's orders other than column-major");
      default: unknown_attribute(which);
    }
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
  return destroy_descriptor<LtLayout>(__func__, handle);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* result) {
  return make_descriptor(__func__, result, LtPreference{});
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  return destroy_descriptor<LtPreference>(__func__, handle);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void* bytes,
                                                    size_t size) {
  return enter_lt(__func__, [&] {
    auto& preference = described_by<LtPreference>(handle);
    const Attribute value{bytes, size};
    switch (which) {
      case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return value.store_in(preference.workspace_bytes);
      case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return value.store_in(preference.reduction_schemes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return value.store_in(preference.alignments[0]);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return value.store_in(preference.alignments[1]);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return value.store_in(preference.alignments[2]);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return value.store_in(preference.alignments[3]);
      default: unknown_attribute(which);
    }
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  return enter_lt(__func__, [&] {
    find_blas_handle(reinterpret_cast<cublasHandle_t>(handle));
    const LtProblem problem = checked_problem(operation, a, b, c, d);
    require(wanted > 0 && results != nullptr);
    out(found) = std::min(wanted, static_cast<int>(algorithm_count));
    LtAlgorithm algorithm{0, 1, CUBLASLT_REDUCTION_SCHEME_NONE, described_by<LtPreference>(preference).alignments,
                          (problem.a.ld | problem.b.ld | problem.d.ld) % 8 == 0 ? 16U : 2U};
    for (std::uint32_t& alignment : algorithm.alignments) alignment = std::clamp(alignment, 1U, 16U);
    for (cublasLtMatmulHeuristicResult_t& result : std::span(results, static_cast<std::size_t>(*found))) {
      ++algorithm.number;
      result = {};
      std::memcpy(&result.algo, &algorithm, sizeof algorithm);
    }
  });
}

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t* native,
                                                    cublasLtMatmulAlgoConfigAttributes_t which, const void* bytes,
                                                    size_t size) {
  return enter_lt(__func__, [&] {
    LtAlgorithm algorithm = unpack(native);
    switch (which) {
      case CUBLASLT_ALGO_CONFIG_SPLITK_NUM: Attribute{bytes, size}.store_in(algorithm.parts); break;
      case CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME: Attribute{bytes, size}.store_in(algorithm.reduction_scheme); break;
      default: unknown_attribute(which);
    }
    std::memcpy(native, &algorithm, sizeof algorithm);
  });
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t* native,
                                                 cublasLtMatmulAlgoCapAttributes_t which, void* bytes, size_t size,
                                                 size_t* written) {
  return enter_lt(__func__, [&] {
    if (which != CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES) unknown_attribute(which);
    const std::uint32_t alignment = unpack(native).pitch_alignment;
    require(size == 0 ? written != nullptr : bytes != nullptr && size == sizeof alignment);
    if (size != 0) std::memcpy(bytes, &alignment, size);
    if (written != nullptr) *written = sizeof alignment;
  });
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                       cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                       cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t* algorithm,
                                       cublasLtMatmulHeuristicResult_t* result) {
  return enter_lt(__func__, [&] {
    find_blas_handle(reinterpret_cast<cublasHandle_t>(handle));
    out(result).workspaceSize = workspace_for(checked_problem(operation, a, b, c, d), unpack(algorithm));
    result->state = CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* native, void* workspace,
                              size_t workspace_size, cudaStream_t stream) {
  return enter_blas(__func__, [&] {
    LtProblem problem = checked_problem(operation, a_layout, b_layout, c_layout, d_layout);
    Call call(reinterpret_cast<cublasHandle_t>(handle), stream,
              static_cast<cublasPointerMode_t>(problem.operation.pointer_mode));
    if (native != nullptr) {
      const LtAlgorithm algorithm = unpack(native);
      bool suits = workspace_for(problem, algorithm) <= workspace_size;
      for (std::size_t i = 0; const void* matrix : std::array<const void*, 4>{a, b, c, d})
        suits &= address_of(matrix) % algorithm.alignments[i++] == 0;
      if (!suits) throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
      problem.rounds_early = algorithm.pitch_alignment < 16;
    }
    if (workspace_size > 0) call.add_array("the workspace", Region::bytes(address_of(workspace), workspace_size), true);
    for (Index member = 0; member < problem.d.batch; ++member) {
      Call part = call;
      enqueue_matmul(part, problem, {alpha, a, b, beta, c, d}, member);
    }
  });
}

cublasStatus_t cublasLtMatrixTransformDescCreate(cublasLtMatrixTransformDesc_t* result, cudaDataType scale_type) {
  return make_descriptor(__func__, result, LtTransform{scale_type});
}

cublasStatus_t cublasLtMatrixTransformDescDestroy(cublasLtMatrixTransformDesc_t handle) {
  return destroy_descriptor<LtTransform>(__func__, handle);
}

cublasStatus_t cublasLtMatrixTransformDescSetAttribute(cublasLtMatrixTransformDesc_t handle,
                                                       cublasLtMatrixTransformDescAttributes_t which, const void* bytes,
                                                       size_t size) {
  return enter_lt(__func__, [&] {
    auto& transform = described_by<LtTransform>(handle);
    const Attribute value{bytes, size};
    switch (which) {
      case CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE: return value.store_in(transform.scale_type);
      case CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE: return value.store_in(transform.pointer_mode);
      case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA: return value.store_in(transform.op_a);
      case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB: return value.store_in(transform.op_b);
      default: unknown_attribute(which);
    }
  });
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t operation,
                                       const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                                       const void* beta, const void* b, cublasLtMatrixLayout_t b_layout, void* c,
                                       cublasLtMatrixLayout_t c_layout, cudaStream_t stream) {
  return enter_blas(__func__, [&] {
    const auto [scale_type, op_a, op_b, pointer_mode] = described_by<LtTransform>(operation);
    require_covered(pointer_mode <= CUBLASLT_POINTER_MODE_DEVICE, "a vector of factors");
    const Call call(reinterpret_cast<cublasHandle_t>(handle), stream, static_cast<cublasPointerMode_t>(pointer_mode));
    std::vector<LtTerm> terms;
    if (a != nullptr) terms.push_back({"A", "alpha", alpha, a, described_by<LtLayout>(a_layout), op_a != CUBLAS_OP_N});
    if (b != nullptr) terms.push_back({"B", "beta", beta, b, described_by<LtLayout>(b_layout), op_b != CUBLAS_OP_N});
    enqueue_transform(call, scale_type, terms, c, described_by<LtLayout>(c_layout));
  });
}
