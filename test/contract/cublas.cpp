// cuBLAS gives these answers on a GPU, quirks and all, so the emulator must too.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

#include "raw.hpp"

using namespace raw;

namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float zero = 0;
constexpr float one = 1;
constexpr float two = 2;
constexpr auto plain = CUBLAS_OP_N;
constexpr auto lower = CUBLAS_FILL_MODE_LOWER;

/// Complex numbers as pairs of floats.
cuComplex* as_complex(float* pairs) { return reinterpret_cast<cuComplex*>(pairs); }

}  // namespace

TEST_CASE_METHOD(Blas, "routines of one vector succeed and do nothing unless n and the increment are positive",
                 "[contract]") {
  float* x = upload({1, 2, 9, 4, 5, 6});
  for (const auto& [n, inc] : {std::pair{3, -1}, {3, -2}, {3, 0}, {0, 1}, {-1, 1}}) {
    CAPTURE(n, inc);
    float sum = -777;
    float norm = -777;
    std::int64_t index = -777;
    ok(RAW(cublasSasum_v2_64)(handle, n, x, inc, &sum));
    ok(RAW(cublasSnrm2_v2_64)(handle, n, x, inc, &norm));
    ok(RAW(cublasIsamax_v2_64)(handle, n, x, inc, &index));
    ok(RAW(cublasSscal_v2_64)(handle, n, &two, x, inc));
    CHECK(sum == 0);
    CHECK(norm == 0);
    CHECK(index == 0);
    CHECK(download(x, 3) == Floats{1, 2, 9});
  }
}

TEST_CASE_METHOD(Blas, "a negative increment walks back to the address given", "[contract]") {
  const float* x = upload({1, 2, 9, 4, 5, 6});
  float* y = upload({10, 20, 30});
  for (const auto& [incx, incy, expected] :
       {std::array{1, 1, 320}, {-1, 1, 160}, {-2, 1, 260}, {0, 1, 60}, {-1, -1, 320}}) {
    float result = -777;
    ok(RAW(cublasSdot_v2_64)(handle, 3, x, incx, y, incy, &result));
    CHECK(result == static_cast<float>(expected));
  }
  ok(RAW(cublasSaxpy_v2_64)(handle, 3, &one, x, -2, y, 1));
  CHECK(download(y, 3) == Floats{15, 29, 31});
  ok(RAW(cublasScopy_v2_64)(handle, 3, x, 1, y, -1));
  CHECK(download(y, 3) == Floats{9, 2, 1});
}

TEST_CASE_METHOD(Blas, "iamax and iamin count from 1, take the first of a tie and skip NaN", "[contract]") {
  const float nan = not_a_number;
  const std::tuple<Floats, int, int> rows[] = {{{9, 1, 2}, 1, 2},       {{1, -5, 5, 5}, 2, 1},
                                               {{nan, 1, 2}, 3, 2},     {{1, 2, nan}, 2, 1},
                                               {{nan, nan, nan}, 1, 1}, {{1, infinity, nan}, 2, 1}};
  for (const auto& [values, largest, smallest] : rows) {
    CAPTURE(values);
    const float* x = upload(values);
    std::int64_t index = 0;
    ok(RAW(cublasIsamax_v2_64)(handle, std::ssize(values), x, 1, &index));
    CHECK(index == largest);
    ok(RAW(cublasIsamin_v2_64)(handle, std::ssize(values), x, 1, &index));
    CHECK(index == smallest);
  }
}

TEST_CASE_METHOD(Blas, "nrm2 covers the whole range, and infinity wins over NaN", "[contract]") {
  const auto norm = [&](float a, float b) {
    float result = -777;
    ok(RAW(cublasSnrm2_v2_64)(handle, 2, upload({a, b}), 1, &result));
    return result;
  };
  for (const float scale : {1e30F, 1e-30F}) CHECK(std::abs(norm(scale, scale) / scale - std::sqrt(2.0F)) < 1e-6F);
  CHECK(norm(1e-42F, 1e-42F) == 0);
  CHECK(norm(3e38F, 3e38F) == infinity);
  CHECK(norm(infinity, infinity) == infinity);
  CHECK(norm(infinity, not_a_number) == infinity);
  CHECK(std::isnan(norm(not_a_number, 1)));
}

TEST_CASE_METHOD(Blas, "nrm2 counts subnormal floats as 0 at a stride too, and in double NaN wins over infinity",
                 "[contract]") {
  float single = -777;
  ok(RAW(cublasSnrm2_v2_64)(handle, 4, upload(Floats(8, 1e-40F)), 2, &single));
  CHECK(single == 0);
  double twice = -777;
  ok(RAW(cublasDnrm2_v2_64)(handle, 2, upload<double>({HUGE_VAL, std::nan("")}), 1, &twice));
  CHECK(std::isnan(twice));
}

TEST_CASE_METHOD(Blas, "a factor of 0 skips NaN in axpy, gemv and gemm, unless gemm's is on the device", "[contract]") {
  float* nans = upload(Floats(4, not_a_number));
  float* c = upload(Floats(4, 5));
  const float* scalars = upload({0, 1});
  ok(RAW(cublasSaxpy_v2_64)(handle, 4, &zero, nans, 1, c, 1));
  ok(RAW(cublasSgemm_v2_64)(handle, plain, plain, 2, 2, 2, &zero, nans, 2, nans, 2, &one, c, 2));
  ok(RAW(cublasSscal_v2_64)(handle, 4, &zero, nans, 1));
  CHECK(std::isnan(download(nans, 1)[0]));
  use_device_scalars();
  ok(RAW(cublasSaxpy_v2_64)(handle, 4, scalars, nans, 1, c, 1));
  ok(RAW(cublasSgemv_v2_64)(handle, plain, 2, 2, scalars, nans, 2, nans, 1, scalars + 1, c, 1));
  CHECK(download(c, 4) == Floats(4, 5));
  ok(RAW(cublasSgemm_v2_64)(handle, plain, plain, 2, 2, 2, scalars, nans, 2, nans, 2, scalars + 1, c, 2));
  CHECK(std::ranges::all_of(download(c, 4), [](float value) { return std::isnan(value); }));

  const float* ones = upload(Floats(4, 1));
  ok(RAW(cublasSgemm_v2_64)(handle, plain, plain, 2, 2, 2, scalars + 1, ones, 2, ones, 2, scalars, c, 2));
  CHECK(download(c, 4) == Floats(4, 2));
}

TEST_CASE_METHOD(Blas, "band, symmetric and triangular products multiply NaN by an alpha of 0", "[contract]") {
  const float* a = upload(Floats(4, not_a_number));
  float* c = upload(Floats(24, 5));
  constexpr auto left = CUBLAS_SIDE_LEFT;
  ok(RAW(cublasSgbmv_v2_64)(handle, plain, 2, 2, 1, 0, &zero, a, 2, a, 1, &two, c, 1));
  ok(RAW(cublasSsymv_v2_64)(handle, lower, 2, &zero, a, 2, a, 1, &two, c + 4, 1));
  ok(RAW(cublasSsymm_v2_64)(handle, left, lower, 2, 2, &zero, a, 2, a, 2, &two, c + 8, 2));
  ok(RAW(cublasSsyrk_v2_64)(handle, lower, plain, 2, 2, &zero, a, 2, &two, c + 12, 2));
  ok(RAW(cublasSsyr2k_v2_64)(handle, lower, plain, 2, 2, &zero, a, 2, a, 2, &two, c + 16, 2));
  ok(RAW(cublasStrsm_v2_64)(handle, left, lower, plain, CUBLAS_DIAG_NON_UNIT, 2, 2, &zero, a, 2, c + 20, 2));
  for (int first = 0; first < 24; first += 4) {
    CAPTURE(first);
    CHECK(std::isnan(download(c + first, 1)[0]));
  }
}

TEST_CASE_METHOD(Blas, "symmetric updates multiply NaN by an alpha of 0 on the device, and ger does not",
                 "[contract]") {
  const float* x = upload(Floats(2, not_a_number));
  float* a = upload(Floats(16, 5));
  ok(RAW(cublasSsyr_v2_64)(handle, lower, 2, &zero, x, 1, a, 2));
  use_device_scalars();
  const float* alpha = upload({0});
  ok(RAW(cublasSger_v2_64)(handle, 2, 2, alpha, x, 1, x, 1, a, 2));
  CHECK(download(a, 4) == Floats(4, 5));
  ok(RAW(cublasSsyr_v2_64)(handle, lower, 2, alpha, x, 1, a + 4, 2));
  ok(RAW(cublasSsyr2_v2_64)(handle, lower, 2, alpha, x, 1, x, 1, a + 8, 2));
  ok(RAW(cublasSspr2_v2_64)(handle, lower, 2, alpha, x, 1, x, 1, a + 12));
  for (const int first : {4, 8, 12}) {
    CAPTURE(first);
    CHECK(std::isnan(download(a + first, 1)[0]));
  }
}

TEST_CASE_METHOD(Blas, "with an inner size of 0, gemm scales its output and gemv does not", "[contract]") {
  const float* a = upload(Floats(4, 1));
  float* c = upload(Floats(4, 5));
  ok(RAW(cublasSgemv_v2_64)(handle, plain, 2, 0, &one, a, 2, a, 1, &two, c, 1));
  CHECK(download(c, 4) == Floats(4, 5));
  ok(RAW(cublasSgemm_v2_64)(handle, plain, plain, 2, 2, 0, &one, nullptr, 2, nullptr, 1, &two, c, 2));
  CHECK(download(c, 4) == Floats(4, 10));
}

TEST_CASE_METHOD(Blas, "a leading dimension that is too small is refused, even for an empty gemm", "[contract]") {
  const float* a = upload(Floats(4, 1));
  float* c = upload(Floats(4, 5));
  const auto gemm = [&](int m, int lda) {
    return RAW(cublasSgemm_v2_64)(handle, plain, plain, m, 2, 2, &one, a, lda, a, 2, &two, c, 2);
  };
  CHECK(gemm(2, 1) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(gemm(0, 0) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(gemm(0, 1) == CUBLAS_STATUS_SUCCESS);
  CHECK(RAW(cublasSgemv_v2_64)(handle, plain, 2, 1, &one, a, 1, a, 1, &two, c, 1) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(RAW(cublasSgemv_v2_64)(handle, plain, 0, 2, &one, a, 0, a, 1, &two, c, 1) == CUBLAS_STATUS_SUCCESS);
  CHECK(download(c, 4) == Floats(4, 5));
}

TEST_CASE_METHOD(Blas, "an empty reduction writes 0 to a device result", "[contract]") {
  float* results = upload({-777, -777, -777});
  use_device_scalars();
  ok(RAW(cublasSdot_v2_64)(handle, 0, nullptr, 1, nullptr, 1, results));
  ok(RAW(cublasSnrm2_v2_64)(handle, 0, nullptr, 1, results + 1));
  ok(RAW(cublasSasum_v2_64)(handle, 0, nullptr, 1, results + 2));
  CHECK(download(results, 3) == Floats{0, 0, 0});
}

TEST_CASE_METHOD(Blas, "axpy is exact on subnormal doubles, so it can add integers", "[contract]") {
  auto* integers = upload<std::int64_t>({1, 2147483712});
  auto* x = reinterpret_cast<double*>(integers);
  const double minus_one = -1;
  ok(RAW(cublasDaxpy_v2_64)(handle, 1, &minus_one, x, 1, x + 1, 1));
  CHECK(download(integers, 2) == std::vector<std::int64_t>{1, 2147483711});
}

TEST_CASE_METHOD(Blas, "a capture takes a device result, but not a host result or a destroyed handle", "[contract]") {
  float* x = upload({1, 2, 3, -777});
  float result = -777;
  const auto to_host = [&] {
    CHECK(RAW(cublasSdot_v2_64)(handle, 3, x, 1, x, 1, &result) == CUBLAS_STATUS_INTERNAL_ERROR);
  };
  ok(RAW(cublasSdot_v2_64)(handle, 3, x, 1, x, 1, &result));
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, to_host) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

  use_device_scalars();
  const auto to_device = [&] { CHECK(RAW(cublasSdot_v2_64)(handle, 3, x, 1, x, 1, x + 3) == CUBLAS_STATUS_SUCCESS); };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, to_device, 1) == CUDA_SUCCESS);
  CHECK(download(x + 3, 1) == Floats{14});

  cublasHandle_t other = nullptr;
  ok(RAW(cublasCreate_v2)(&other));
  const auto destroy = [&] { CHECK(RAW(cublasDestroy_v2)(other) == CUBLAS_STATUS_SUCCESS); };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_RELAXED, destroy) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_CASE_METHOD(Blas, "a handle starts in host mode at full precision, and a null one is not initialized",
                 "[contract]") {
  auto pointer_mode = CUBLAS_POINTER_MODE_DEVICE;
  auto math_mode = CUBLAS_PEDANTIC_MATH;
  ok(RAW(cublasGetPointerMode_v2)(handle, &pointer_mode));
  ok(RAW(cublasGetMathMode)(handle, &math_mode));
  CHECK(pointer_mode == CUBLAS_POINTER_MODE_HOST);
  CHECK(math_mode == CUBLAS_DEFAULT_MATH);
  CHECK(RAW(cublasDestroy_v2)(nullptr) == CUBLAS_STATUS_NOT_INITIALIZED);
}

TEST_CASE_METHOD(Blas, "rotations follow reference BLAS", "[contract]") {
  float* x = upload({1, 2});
  ok(RAW(cublasSrot_v2_64)(handle, 1, x, 1, x + 1, 1, &two, &one));
  CHECK(download(x, 2) == Floats{4, 3});
  const std::array<float, 5> off_diagonal{0, not_a_number, 2, 3, not_a_number};
  ok(RAW(cublasSrotm_v2_64)(handle, 1, x, 1, x + 1, 1, off_diagonal.data()));
  CHECK(download(x, 2) == Floats{13, 11});

  std::array<double, 4> rotation{3, -4, 0, 0};
  ok(RAW(cublasDrotg_v2)(handle, &rotation[0], &rotation[1], &rotation[2], &rotation[3]));
  const std::array<double, 4> expected{-5, -1 / 0.6, -0.6, 0.8};
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(std::abs(rotation[i] - expected[i]) < 1e-14);
}

TEST_CASE_METHOD(Blas, "dense, banded and packed storage hold the same triangle", "[contract]") {
  const float* dense = upload({1, 2, not_a_number, 4});
  const float* banded = upload({1, 2, 4, 0});
  const float* packed = upload({1, 2, 4});
  const float* x = upload({1, 10});
  float* y = upload(Floats(6, 0));
  ok(RAW(cublasSsymv_v2_64)(handle, lower, 2, &one, dense, 2, x, 1, &zero, y, 1));
  ok(RAW(cublasSsbmv_v2_64)(handle, lower, 2, 1, &one, banded, 2, x, 1, &zero, y + 2, 1));
  ok(RAW(cublasSspmv_v2_64)(handle, lower, 2, &one, packed, x, 1, &zero, y + 4, -1));
  CHECK(download(y, 6) == Floats{21, 42, 21, 42, 42, 21});
  ok(RAW(cublasStrsv_v2_64)(handle, lower, plain, CUBLAS_DIAG_UNIT, 2, dense, 2, y, 1));
  ok(RAW(cublasStbmv_v2_64)(handle, lower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, 2, 1, banded, 2, y + 2, 1));
  ok(RAW(cublasStpmv_v2_64)(handle, lower, plain, CUBLAS_DIAG_NON_UNIT, 2, packed, y + 4, 1));
  CHECK(download(y, 6) == Floats{21, 0, 105, 168, 42, 168});
}

TEST_CASE_METHOD(Blas, "complex syr does not conjugate, and her does", "[contract]") {
  const cuComplex* x = as_complex(upload({1, 1, 0, 2}));
  float* a = upload(Floats(16, 0));
  const cuComplex alpha{1, 0};
  ok(RAW(cublasCsyr_v2_64)(handle, lower, 2, &alpha, x, 1, as_complex(a), 2));
  ok(RAW(cublasCher_v2_64)(handle, lower, 2, &one, x, 1, as_complex(a + 8), 2));
  CHECK(download(a, 8) == Floats{0, 2, -2, 2, 0, 0, -4, 0});
  CHECK(download(a + 8, 8) == Floats{2, 0, 2, 2, 0, 0, 4, 0});
}

TEST_CASE_METHOD(Blas, "trmm, geam and dgmm write a separate matrix or work in place", "[contract]") {
  const float* a = upload({1, 2, 3, 4});
  float* c = upload(Floats(4, not_a_number));
  constexpr auto left = CUBLAS_SIDE_LEFT;
  ok(RAW(cublasStrmm_v2_64)(handle, left, lower, plain, CUBLAS_DIAG_NON_UNIT, 2, 2, &one, a, 2, a, 2, c, 2));
  CHECK(download(c, 4) == Floats{1, 10, 3, 22});
  ok(RAW(cublasStrsm_v2_64)(handle, left, lower, plain, CUBLAS_DIAG_NON_UNIT, 2, 2, &two, a, 2, c, 2));
  CHECK(download(c, 4) == Floats{2, 4, 6, 8});
  ok(RAW(cublasSgeam_64)(handle, CUBLAS_OP_T, plain, 2, 2, &one, a, 2, &two, c, 2, c, 2));
  CHECK(download(c, 4) == Floats{5, 11, 14, 20});
  ok(RAW(cublasSdgmm_64)(handle, CUBLAS_SIDE_RIGHT, 2, 2, c, 2, a, 2, c, 2));
  CHECK(download(c, 4) == Floats{5, 11, 42, 60});
  CHECK(RAW(cublasSgeam_64)(handle, CUBLAS_OP_T, plain, 2, 2, &one, c, 2, &one, a, 2, c, 2) ==
        CUBLAS_STATUS_INVALID_VALUE);
}

TEST_CASE_METHOD(Blas, "a batch stride of 0 shares an input", "[contract]") {
  const float* a = upload({1, 2});
  const float* b = upload({1, 10, 100, 1000});
  float* c = upload(Floats(4, 0));
  ok(RAW(cublasSgemmStridedBatched_64)(handle, plain, plain, 1, 1, 2, &one, a, 1, 0, b, 2, 2, &zero, c, 1, 1, 2));
  ok(RAW(cublasSgemvStridedBatched_64)(handle, plain, 1, 2, &two, a, 1, 0, b, 1, 2, &zero, c + 2, 1, 1, 2));
  CHECK(download(c, 4) == Floats{21, 2100, 42, 4200});
}

TEST_CASE_METHOD(Blas, "low-precision products add up in a wider type", "[contract]") {
  constexpr std::size_t k = 4;
  const auto product = [&](const void* alpha, const void* x, cudaDataType in, const void* beta, void* c,
                           cudaDataType out, cublasComputeType_t compute) {
    ok(RAW(cublasGemmEx_64)(handle, CUBLAS_OP_T, plain, k, k, k, alpha, x, in, k, x, in, k, beta, c, out, k, compute,
                            CUBLAS_GEMM_DEFAULT));
  };
  float* c = allocate(k * k);
  constexpr std::uint16_t half_255 = 0x5bf8;
  product(&one, upload(std::vector(k * k, half_255)), CUDA_R_16F, &zero, c, CUDA_R_32F, CUBLAS_COMPUTE_32F);
  CHECK(download(c, k * k) == Floats(k * k, k * 255 * 255));
  constexpr std::uint16_t bfloat16_255 = std::bit_cast<std::uint32_t>(255.0F) >> 16;
  product(&two, upload(std::vector(k * k, bfloat16_255)), CUDA_R_16BF, &zero, c, CUDA_R_32F, CUBLAS_COMPUTE_32F);
  CHECK(download(c, k * k) == Floats(k * k, 2 * k * 255 * 255));
  const std::array<std::int32_t, 2> factors{1, 0};
  auto* sums = allocate<std::int32_t>(k * k);
  product(&factors[0], upload(std::vector<std::int8_t>(k * k, -128)), CUDA_R_8I, &factors[1], sums, CUDA_R_32I,
          CUBLAS_COMPUTE_32I);
  CHECK(download(sums, k * k) == std::vector<std::int32_t>(k * k, k * 128 * 128));
}
