// Cases that spoil their process, or provoke findings. findings.py runs each by itself, and checks what is reported.
#include <cublas_v2.h>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "runtime/fixture.hpp"

using Catch::Matchers::ContainsSubstring;

TEST_CASE("sticky", "[.]") {
  cudaError_t told = cudaSuccess;
  const auto note = [](cudaStream_t, cudaError_t status, void* to) { *static_cast<cudaError_t*>(to) = status; };
  launch_append(nullptr, 1);
  // On a GPU the fault may come before the callback is taken.
  const bool is_taken = cudaStreamAddCallback(nullptr, note, &told, 0) == cudaSuccess;
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  CHECK(cudaGetLastError() == cudaErrorIllegalAddress);
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, 4) == cudaErrorIllegalAddress);
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  if (emulator::active()) CHECK((is_taken && told == cudaErrorIllegalAddress));
}

TEST_CASE("reset", "[.]") {
  // cuBLAS may be the first to touch the device.
  cublasHandle_t handle = nullptr;
  OK(cublasCreate(&handle));
  OK(cublasDestroy(handle));
  int weight = 9;
  void* memory = nullptr;
  OK(cudaMalloc(&memory, 4));
  OK(cudaMemcpyToSymbol(weights_symbol(), &weight, 4));
  OK(cudaDeviceReset());
  CHECK(emulator::live_resources().empty());
  OK(cudaLaunchKernel(stub(add_weights), 1, 1, nullptr, 0, nullptr));
  OK(cudaMemcpyFromSymbol(&weight, total_symbol(), 4));
  CHECK(weight == 3 + 4);
}

TEST_CASE_METHOD(Runtime, "lacking", "[.]") {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat);
  cudaArray_t array = nullptr;
  CHECK(cudaMallocArray(&array, &format, 4, 4) == cudaErrorNotSupported);
  CHECK(cudaGetLastError() == cudaErrorNotSupported);
  CHECK(cudaStreamWaitEvent(nullptr, record(nullptr), cudaEventWaitExternal) == cudaErrorNotSupported);
}

TEST_CASE_METHOD(Runtime, "forgiven", "[.]") {
  for (int round = 0; round < 3; ++round) {
    cudaStream_t gone = nullptr;
    OK(cudaStreamCreate(&gone));
    OK(cudaStreamDestroy(gone));
    CHECK(cudaStreamSynchronize(gone) == cudaErrorInvalidResourceHandle);
  }
  int host = 0;
  CHECK(cudaMemcpy(on_device({0}), &host, 4, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  OK(cudaLaunchHostFunc(nullptr, [](void* status) { *static_cast<int*>(status) = cudaDeviceSynchronize(); }, &host));
  OK(cudaDeviceSynchronize());
  CHECK(host == cudaErrorNotPermitted);
}

TEST_CASE("fixture", "[.]") {
  auto check = REQUIRE_OK(cudaxx::testing::LeakCheck::begin());
  int* x = nullptr;
  cudaStream_t apart = nullptr;
  OK(cudaMalloc(untyped(x), 8));
  OK(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
  OK(cudaMemset(x, 0, 4));
  launch_append(x, 1, apart);
  CHECK(managed_tally() == 100);

  const auto problems = std::move(check).finish();

  REQUIRE(problems.size() == 3);
  CHECK_THAT(problems[0], ContainsSubstring("leaked stream"));
  CHECK_THAT(problems[1], ContainsSubstring("leaked 8 bytes"));
  CHECK_THAT(problems[2], ContainsSubstring("stream race") && ContainsSubstring("cudaMemset"));

  check = REQUIRE_OK(cudaxx::testing::LeakCheck::begin());
  launch_append(x, 1, nullptr, 3);
  const auto faults = std::move(check).finish();
  REQUIRE_FALSE(faults.empty());
  CHECK_THAT(faults.back(), ContainsSubstring("append"));
  OK(cudaGetLastError());
  OK(cudaFree(x));
}
