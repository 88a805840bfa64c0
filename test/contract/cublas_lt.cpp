// cuBLASLt gives these answers on a GPU, so the emulator must too.
#include <cudaxx/testing/emulator.hpp>

#include <cublasLt.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "raw.hpp"

using namespace raw;

namespace {

/// `D = epilogue(alpha A' B + beta D)`. Whatever their types, B and the bias hold the bytes of floats equal to 1.
struct LtProduct {
  std::uint64_t inner_of_a = 16;
  std::uint64_t inner_of_b = 16;
  std::int64_t leading_of_a = 16;
  cublasOperation_t form_of_a = CUBLAS_OP_T;
  cudaDataType type_of_a = CUDA_R_32F;
  cudaDataType type_of_b = CUDA_R_32F;
  cudaDataType type_of_d = CUDA_R_32F;
  cudaDataType scale_type = CUDA_R_32F;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  bool has_bias = true;
  bool scales_a = false;
  float alpha = 1;
  float beta = 0;
  float a = 1;
  float d = 0;
};

struct Lt : Blas {
  /// Leaves the first element of D in `result`.
  cublasStatus_t run(const LtProduct& p) {
    constexpr std::uint64_t side = 16;
    const float* a = upload(Floats(side * side, p.a));
    const float* ones = upload(Floats(side * side, 1));
    float* d = upload(Floats(side * side, p.d));
    cublasLtMatmulDesc_t operation = nullptr;
    ok(RAW(cublasLtMatmulDescCreate)(&operation, CUBLAS_COMPUTE_32F, p.scale_type));
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& value) {
      ok(RAW(cublasLtMatmulDescSetAttribute)(operation, attribute, static_cast<const void*>(&value), sizeof(value)));
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, p.form_of_a);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, p.epilogue);
    const bool adds_bias = (p.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
    if (adds_bias && p.has_bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, address(ones));
    if (p.scales_a) set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, address(ones));
    std::array<cublasLtMatrixLayout_t, 3> layouts{};
    auto& [of_a, of_b, of_d] = layouts;
    ok(RAW(cublasLtMatrixLayoutCreate)(&of_a, p.type_of_a, p.inner_of_a, side, p.leading_of_a));
    ok(RAW(cublasLtMatrixLayoutCreate)(&of_b, p.type_of_b, p.inner_of_b, side, side));
    ok(RAW(cublasLtMatrixLayoutCreate)(&of_d, p.type_of_d, side, side, side));

    const cublasStatus_t status =
        RAW(cublasLtMatmul)(reinterpret_cast<cublasLtHandle_t>(handle), operation, &p.alpha, a, of_a, ones, of_b,
                            &p.beta, d, of_d, d, of_d, nullptr, nullptr, 0, stream);
    for (cublasLtMatrixLayout_t layout : layouts) ok(RAW(cublasLtMatrixLayoutDestroy)(layout));
    ok(RAW(cublasLtMatmulDescDestroy)(operation));
    result = download(d, 1)[0];
    return status;
  }

  float first_of(const LtProduct& product) {
    ok(run(product));
    return result;
  }

  float result = 0;
};

/// `C = alpha op(A) + beta B`, where C is 2 x 2.
struct LtSum {
  Floats a{1, 2, 3, 4};
  Floats b{};  ///< Left out if empty.
  cublasOperation_t form_of_a = CUBLAS_OP_N;
  std::uint64_t rows_of_a = 2;
  cudaDataType type_of_c = CUDA_R_32F;
  float alpha = 1;
  float beta = 0;
};

struct LtTransform : Blas {
  cublasStatus_t run(const LtSum& sum, void* c) {
    cublasLtMatrixTransformDesc_t operation = nullptr;
    ok(RAW(cublasLtMatrixTransformDescCreate)(&operation, CUDA_R_32F));
    ok(RAW(cublasLtMatrixTransformDescSetAttribute)(operation, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &sum.form_of_a,
                                                    sizeof(sum.form_of_a)));
    std::array<cublasLtMatrixLayout_t, 3> layouts{};
    auto& [of_a, of_b, of_c] = layouts;
    ok(RAW(cublasLtMatrixLayoutCreate)(&of_a, CUDA_R_32F, sum.rows_of_a, 2, 2));
    ok(RAW(cublasLtMatrixLayoutCreate)(&of_b, CUDA_R_32F, 2, 2, 2));
    ok(RAW(cublasLtMatrixLayoutCreate)(&of_c, sum.type_of_c, 2, 2, 2));

    const cublasStatus_t status = RAW(cublasLtMatrixTransform)(
        reinterpret_cast<cublasLtHandle_t>(handle), operation, &sum.alpha, upload(sum.a), of_a, &sum.beta,
        sum.b.empty() ? nullptr : upload(sum.b), sum.b.empty() ? nullptr : of_b, c, of_c, stream);
    for (cublasLtMatrixLayout_t layout : layouts) ok(RAW(cublasLtMatrixLayoutDestroy)(layout));
    ok(RAW(cublasLtMatrixTransformDescDestroy)(operation));
    return status;
  }

  template <class Element = float>
  std::vector<Element> result_of(const LtSum& sum) {
    Element* const c = upload(std::vector<Element>(4, 7));
    ok(run(sum, c));
    return download(c, 4);
  }
};

}  // namespace

TEST_CASE_METHOD(Lt, "cuBLASLt adds the bias before the activation", "[contract]") {
  CHECK(first_of({}) == 16);
  CHECK(first_of({.epilogue = CUBLASLT_EPILOGUE_BIAS}) == 17);
  CHECK(first_of({.epilogue = CUBLASLT_EPILOGUE_RELU_BIAS, .a = -1}) == 0);
}

TEST_CASE_METHOD(Lt, "cuBLASLt finishes a product whose sums are empty", "[contract]") {
  CHECK(first_of({.inner_of_a = 0, .inner_of_b = 0, .beta = 2, .d = 3}) == 6);
  CHECK(first_of({.inner_of_a = 0, .inner_of_b = 0, .epilogue = CUBLASLT_EPILOGUE_RELU_BIAS, .beta = 2, .d = 3}) == 7);
}

TEST_CASE_METHOD(Lt, "in cuBLASLt a zero beta hides NaN, but a zero alpha and ReLU do not", "[contract]") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  CHECK(first_of({.d = nan}) == 16);
  CHECK(std::isnan(first_of({.alpha = 0, .a = nan})));
  CHECK(std::isnan(first_of({.epilogue = CUBLASLT_EPILOGUE_RELU, .a = nan})));
}

TEST_CASE_METHOD(Lt, "cuBLASLt refuses operands that do not fit together", "[contract]") {
  CHECK(run({.inner_of_b = 8}) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(run({.leading_of_a = 8}) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(run({.type_of_b = CUDA_R_16F}) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(run({.scale_type = CUDA_R_64F}) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(run({.epilogue = CUBLASLT_EPILOGUE_BIAS, .has_bias = false}) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(run({.scales_a = true}) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(run({.type_of_d = CUDA_R_16F}) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(result == 0);
}

TEST_CASE_METHOD(Lt, "cuBLASLt takes FP8 only with A transposed, whole 16 bytes to sum, and an E4M3", "[contract]") {
  namespace emulator = cudaxx::testing::emulator;
  if (emulator::active()) REQUIRE(emulator::set_compute_capability({9, 0}));
  if (cudaxx::Device().compute_capability().value() != cudaxx::ComputeCapability{9, 0}) SKIP("needs Hopper's rules");
  constexpr auto e4m3 = CUDA_R_8F_E4M3;
  constexpr auto e5m2 = CUDA_R_8F_E5M2;

  // As E4M3, the bytes of a float 1 are 0, 0, -0 and 1.875.
  CHECK(first_of({.type_of_a = e4m3, .type_of_b = e4m3, .scales_a = true}) == 4 * 1.875F * 1.875F);
  CHECK(run({.form_of_a = CUBLAS_OP_N, .type_of_a = e4m3, .type_of_b = e4m3}) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(run({.inner_of_a = 8, .inner_of_b = 8, .leading_of_a = 8, .type_of_a = e4m3, .type_of_b = e4m3}) ==
        CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(run({.type_of_a = e5m2, .type_of_b = e5m2}) == CUBLAS_STATUS_NOT_SUPPORTED);
  if (emulator::active()) REQUIRE(emulator::set_compute_capability({8, 0}));
}

TEST_CASE_METHOD(LtTransform, "cuBLASLt's transform scales, transposes and adds", "[contract]") {
  CHECK(result_of({.form_of_a = CUBLAS_OP_T}) == Floats{1, 3, 2, 4});
  CHECK(result_of({.b = {10, 20, 30, 40}, .alpha = 2, .beta = -1}) == Floats{-8, -16, -24, -32});
  CHECK(result_of({.b = Floats(4, std::numeric_limits<float>::quiet_NaN())}) == Floats{1, 2, 3, 4});
  CHECK(run({.rows_of_a = 1}, upload(Floats(4))) == CUBLAS_STATUS_INVALID_VALUE);
}

TEST_CASE_METHOD(LtTransform, "cuBLASLt's transform rounds to the nearest even number", "[contract]") {
  using Bits = std::vector<std::uint16_t>;
  // The last two overflow half, and fall among its subnormal numbers.
  CHECK(result_of<std::uint16_t>({.a = {2051, -0.F, 65520, 0x1p-24F}, .type_of_c = CUDA_R_16F}) ==
        Bits{0x6802, 0x8000, 0x7c00, 1});
  CHECK(result_of<std::uint16_t>({.a = {257, 259, -1, 0x1p-133F}, .type_of_c = CUDA_R_16BF}) ==
        Bits{0x4380, 0x4382, 0xbf80, 1});
}
