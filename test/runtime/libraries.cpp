// The calls of the driver and cuBLAS that raw programs make, and cudaxx does not.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_fp16.h>

#include <array>
#include <string>
#include <thread>

#include "runtime/fixture.hpp"
#include "support/scale_ptx.hpp"

namespace {

using Floats = std::vector<float>;

struct RawBlas : Runtime {
  RawBlas() { OK(cublasCreate(&handle)); }
  ~RawBlas() { cublasDestroy(handle); }

  __half* halves(const Floats& values) { return on_device(std::vector<__half>(values.begin(), values.end())); }

  static Floats widened(const __half* memory, std::size_t n) {
    const auto values = on_host(memory, n);
    return {values.begin(), values.end()};
  }

  cublasHandle_t handle = nullptr;
  const float one = 1;
  const float two = 2;
  const float zero = 0;
  static constexpr cublasOperation_t plain = CUBLAS_OP_N;
  static constexpr cublasOperation_t transposed = CUBLAS_OP_T;
};

}  // namespace

TEST_CASE_METHOD(Runtime, "the driver loads, fills and copies in a context of its own, which the runtime uses",
                 "[runtime]") {
  using Create = CUresult (*)(CUcontext*, unsigned, CUdevice);
  CUcontext context = nullptr;
  OK(reinterpret_cast<Create>(cudaxx::find_symbol(cudaxx::Library::driver, "cuCtxCreate_v2").value())(&context, 0, 0));
  CUmodule module = nullptr;
  CUdeviceptr table = 0;
  CUdeviceptr lines = 0;
  std::size_t pitch = 0;
  CHECK(RAW(driver, cuModuleLoad)(&module, "no such file") == CUDA_ERROR_FILE_NOT_FOUND);
  OK(RAW(driver, cuModuleLoadData)(&module, scale_ptx));
  OK(RAW(driver, cuModuleGetGlobal_v2)(&table, nullptr, module, "table"));
  OK(RAW(driver, cuMemAllocPitch_v2)(&lines, &pitch, 12, 2, 4));
  OK(RAW(driver, cuMemsetD2D32_v2)(lines, pitch, 5, 3, 2));
  OK(RAW(driver, cuMemcpy)(lines + pitch, table, 8));
  launch_append(reinterpret_cast<int*>(lines + pitch), 1);
  CHECK(on_host(reinterpret_cast<int*>(lines + pitch), 3) == Ints{71, 8, 5});
  OK(RAW(driver, cuCtxDestroy_v2)(context));
}

TEST_CASE_METHOD(RawBlas, "cuBLAS copies strided vectors and matrices, and says what it is", "[runtime]") {
  const Ints values{1, 2, 3, 4, 5, 6};
  Ints back(4);
  int* const x = on_device(Ints(6));
  OK(cublasSetVector(3, 4, values.data(), 2, x, 1));
  OK(cublasSetMatrixAsync(1, 2, 4, values.data() + 1, 4, x + 3, 2, nullptr));
  OK(cublasGetMatrix(2, 2, 4, x + 1, 3, back.data(), 2));
  CHECK(back == Ints{3, 5, 0, 6});
  OK(cublasGetVectorAsync(2, 4, x, 3, back.data(), 1, nullptr));
  OK(cudaDeviceSynchronize());
  CHECK(back == Ints{1, 2, 0, 6});
  CHECK(cublasSetVector(1, 4, values.data(), 0, x, 1) == CUBLAS_STATUS_INVALID_VALUE);

  int version = 0;
  OK(cublasGetVersion(handle, &version));
  CHECK(version / 10000 == CUBLAS_VER_MAJOR);
  CHECK(cublasLtGetStatusName(CUBLAS_STATUS_ALLOC_FAILED) == std::string("CUBLAS_STATUS_ALLOC_FAILED"));
}

TEST_CASE_METHOD(RawBlas, "cuBLAS works on a thread that has made no other call", "[runtime]") {
  float* const x = on_device<float>({3});
  auto status = CUBLAS_STATUS_INTERNAL_ERROR;
  std::thread([&] { status = cublasSscal(handle, 1, &two, x, 1); }).join();
  OK(status);
  CHECK(on_host(x) == Floats{6});
}

TEST_CASE_METHOD(RawBlas, "level 1 takes its types at run time", "[runtime]") {
  __half* const x = halves({3, 4});
  __half* const y = halves({1, 2});
  OK(cublasAxpyEx(handle, 2, &two, CUDA_R_32F, x, CUDA_R_16F, 1, y, CUDA_R_16F, 1, CUDA_R_32F));
  OK(cublasScalEx(handle, 2, &two, CUDA_R_32F, y, CUDA_R_16F, 1, CUDA_R_32F));
  CHECK(widened(y, 2) == Floats{14, 20});
  __half result{};
  OK(cublasDotEx(handle, 2, x, CUDA_R_16F, 1, y, CUDA_R_16F, 1, &result, CUDA_R_16F, CUDA_R_32F));
  CHECK(static_cast<float>(result) == 122);
  OK(cublasNrm2Ex(handle, 2, x, CUDA_R_16F, 1, &result, CUDA_R_16F, CUDA_R_32F));
  CHECK(static_cast<float>(result) == 5);

  double* const wide = on_device<double>({3, 4});
  double sum = 0;
  OK(cublasDotEx(handle, 2, wide, CUDA_R_64F, 1, wide, CUDA_R_64F, 1, &sum, CUDA_R_64F, CUDA_R_64F));
  CHECK(sum == 25);
}

TEST_CASE_METHOD(RawBlas, "products take halves, strides and arrays of pointers", "[runtime]") {
  __half* const a = halves({1, 2, 3, 4});
  __half* const b = halves({5, 6, 7, 8});
  __half* const c = halves({1, 1, 1, 1});
  float* const d = on_device(Floats(4));
  const __half half_one(1.F);
  OK(cublasHgemm(handle, plain, plain, 2, 2, 2, &half_one, a, 2, b, 2, &half_one, c, 2));
  CHECK(widened(c, 4) == Floats{24, 35, 32, 47});
  OK(cublasSgemmEx(handle, transposed, plain, 2, 2, 2, &one, a, CUDA_R_16F, 2, b, CUDA_R_16F, 2, &zero, d, CUDA_R_32F,
                   2));
  CHECK(on_host(d, 4) == Floats{17, 39, 23, 53});
  OK(cublasGemmStridedBatchedEx(handle, transposed, plain, 1, 1, 2, &two, a, CUDA_R_16F, 2, 2, b, CUDA_R_16F, 2, 2,
                                &zero, d, CUDA_R_32F, 1, 1, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  CHECK(on_host(d, 2) == Floats{34, 106});

  // Each member has an allocation to itself, since cuBLAS wants them aligned.
  const std::vector<float*> results{on_device<float>({1}), on_device<float>({2})};
  OK(cublasGemmBatchedEx(handle, transposed, plain, 1, 1, 2, &one, on_device<const void*>({a, b}), CUDA_R_16F, 2,
                         on_device<const void*>({b, b}), CUDA_R_16F, 2, &one,
                         on_device<void*>({results[0], results[1]}), CUDA_R_32F, 1, 2, CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT));
  float* const* const factors = on_device<float*>({on_device<float>({3}), on_device<float>({4})});
  OK(cublasSgemmBatched(handle, plain, plain, 1, 1, 1, &one, factors, 1, factors, 1, &one, on_device(results), 1, 2));
  CHECK(on_host(results[0]) == Floats{1 + 17 + 9});
  CHECK(on_host(results[1]) == Floats{2 + 61 + 16});
}

TEST_CASE_METHOD(RawBlas, "cuBLASLt has handles of its own, and multiplies batches", "[runtime]") {
  cublasLtHandle_t light = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t layout = nullptr;
  const std::int32_t count = 2;
  const std::int64_t stride = 4;
  OK(cublasLtCreate(&light));
  OK(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  OK(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 2, 2, 2));
  OK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count));
  OK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
  float* const a = on_device<float>({1, 2, 3, 4, 2, 0, 0, 3});
  float* const c = on_device(Floats(8));
  OK(cublasLtMatmul(light, operation, &one, a, layout, a, layout, &zero, c, layout, c, layout, nullptr, nullptr, 0,
                    nullptr));
  CHECK(on_host(c, 8) == Floats{7, 10, 15, 22, 4, 0, 0, 9});
  OK(cublasLtMatrixLayoutDestroy(layout));
  OK(cublasLtMatmulDescDestroy(operation));
  OK(cublasLtDestroy(light));
}
