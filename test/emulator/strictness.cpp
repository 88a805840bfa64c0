// What the emulator refuses, or shows every time, where a GPU would let it pass or crash.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <thread>

#include "fixture.hpp"

using namespace raw;

namespace {

constexpr auto refused = CUBLAS_STATUS_EXECUTION_FAILED;
constexpr auto plain = CUBLAS_OP_N;

void count(void* runs) { ++*static_cast<int*>(runs); }

}  // namespace

TEST_CASE_METHOD(Emulated, "work runs only when something waits for it", "[emulator]") {
  const float* x = upload({1});
  float value = 0;
  ok(RAW(cuMemcpyDtoHAsync_v2)(&value, address(x), sizeof value, stream));
  ok(RAW(cuStreamSynchronize)(new_stream()));
  CHECK(RAW(cuStreamQuery)(stream) == CUDA_ERROR_NOT_READY);
  CHECK(value == 0);
  CHECK(RAW(cuStreamQuery)(stream) == CUDA_SUCCESS);
  CHECK(value == 1);
}

TEST_CASE_METHOD(Emulated, "a stream that is never waited for keeps a bounded queue", "[emulator]") {
  int runs = 0;
  const auto launch = RAW(cuLaunchHostFunc);
  for (int i = 0; i < 5000; ++i) launch(stream, count, &runs);
  CHECK(runs == 5000 - 4096);
  ok(RAW(cuCtxSynchronize)());
  CHECK(runs == 5000);
}

TEST_CASE_METHOD(Emulated, "a non-blocking stream sees old data after a plain upload", "[emulator]") {
  const float* x = upload({1});
  ok(RAW(cuMemcpyHtoD_v2)(address(x), &two, sizeof two));
  CHECK(download(x, 1) == Floats{1});
}

TEST_CASE_METHOD(Emulated, "fresh memory is NaN, and the host cannot read it", "[emulator]") {
  const float* x = allocate(1 << 20);
  CHECK(std::isnan(download(x + 500'000, 1)[0]));
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  CHECK(write(ends[1], x, sizeof *x) == -1);  // The kernel reports a bad address instead of raising a signal.
  for (const int end : ends) close(end);
}

TEST_CASE_METHOD(Emulated, "an operand must lie in live, aligned device memory", "[emulator]") {
  float* x = upload({1, 2, 3, 4});
  const auto scal = [&](std::int64_t n, float* pointer, std::int64_t inc) {
    return RAW(cublasSscal_v2_64)(handle, n, &two, pointer, inc);
  };
  CHECK(scal(5, x, 1) == refused);
  CHECK(scal(3, x, 2) == refused);
  CHECK(scal(1, x - 1, 1) == refused);
  CHECK(scal(INT64_MAX, x, INT64_MAX) == refused);
  CHECK(scal(1, reinterpret_cast<float*>(address(x) + 2), 1) == refused);
  float host = 1;
  CHECK(scal(1, &host, 1) == refused);
  CUdeviceptr freed = 0;
  ok(RAW(cuMemAllocAsync)(&freed, 16, stream));
  ok(RAW(cuMemFreeAsync)(freed, stream));
  CHECK(scal(1, reinterpret_cast<float*>(freed), 1) == refused);
  CHECK(scal(2, x, 3) == CUBLAS_STATUS_SUCCESS);
  CHECK(download(x, 4) == Floats{2, 2, 3, 8});
}

TEST_CASE_METHOD(Emulated, "a scalar must be on the side that the pointer mode names", "[emulator]") {
  float* x = upload({1, 2});
  float result = 0;
  CHECK(RAW(cublasSscal_v2_64)(handle, 1, x + 1, x, 1) == refused);
  CHECK(RAW(cublasSnrm2_v2_64)(handle, 1, x, 1, x + 1) == refused);
  use_device_scalars();
  CHECK(RAW(cublasSscal_v2_64)(handle, 1, &two, x, 1) == refused);
  CHECK(RAW(cublasSnrm2_v2_64)(handle, 1, x, 1, &result) == refused);
  CHECK(download(x, 2) == Floats{1, 2});
}

TEST_CASE_METHOD(Emulated, "an output may not overlap an input, but may lie between its elements", "[emulator]") {
  float* a = upload({1, 2, 3, 4});
  CHECK(RAW(cublasSgemm_v2_64)(handle, plain, plain, 2, 2, 2, &one, a, 2, a, 2, &zero, a, 2) == refused);
  CHECK(RAW(cublasScopy_v2_64)(handle, 2, a, 1, a + 1, 1) == refused);
  CHECK(RAW(cuMemcpyDtoDAsync_v2)(address(a + 1), address(a), 8, stream) == CUDA_ERROR_INVALID_VALUE);
  ok(RAW(cublasSswap_v2_64)(handle, 2, a, 2, a + 1, 2));
  ok(RAW(cublasSaxpy_v2_64)(handle, 4, &one, a, 1, a, 1));
  CHECK(download(a, 4) == Floats{4, 2, 8, 6});
}

TEST_CASE_METHOD(Emulated, "a transposed batched solve from the right keeps the handle's workspace", "[emulator]") {
  constexpr int order = 65;
  const std::array members{upload(Floats(std::size_t{order} * order)), upload(Floats(order))};
  float* table = upload(Floats(sizeof(members) / sizeof(float)));
  ok(RAW(cuMemcpyHtoDAsync_v2)(address(table), members.data(), sizeof(members), stream));
  float** pointers = reinterpret_cast<float**>(table);
  float* workspace = upload(Floats(64));
  ok(RAW(cublasSetPointerMode_v2)(handle, CUBLAS_POINTER_MODE_DEVICE));
  ok(RAW(cublasSetWorkspace_v2)(handle, workspace, 256));
  const auto set_workspace_after = [&](cublasOperation_t op) {
    ok(RAW(cublasStrsmBatched_64)(handle, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, op, CUBLAS_DIAG_UNIT, 1, order,
                                  upload({1}), pointers, order, pointers + 1, 1, 1));
    return RAW(cublasSetWorkspace_v2)(handle, workspace, 256);
  };
  CHECK(set_workspace_after(plain) == CUBLAS_STATUS_SUCCESS);
  CHECK(set_workspace_after(CUBLAS_OP_T) == CUBLAS_STATUS_INTERNAL_ERROR);
}

TEST_CASE_METHOD(Emulated, "a handle needs its context current and its stream and workspace alive", "[emulator]") {
  float* x = upload({1});
  float result = 0;
  const auto asum = [&] { return RAW(cublasSasum_v2_64)(handle, 1, x, 1, &result); };
  auto elsewhere = CUBLAS_STATUS_SUCCESS;
  std::thread([&] { elsewhere = asum(); }).join();
  CHECK(elsewhere == refused);

  CUdeviceptr workspace = 0;
  ok(RAW(cuMemAlloc_v2)(&workspace, 256));
  ok(RAW(cublasSetWorkspace_v2)(handle, reinterpret_cast<void*>(workspace), 256));
  ok(RAW(cuMemFree_v2)(workspace));
  CHECK(asum() == refused);

  CUstream doomed = nullptr;
  ok(RAW(cuStreamCreate)(&doomed, 0));
  ok(RAW(cublasSetStream_v2)(handle, doomed));
  CHECK(asum() == CUBLAS_STATUS_SUCCESS);
  ok(RAW(cuStreamDestroy_v2)(doomed));
  CHECK(asum() == refused);
  CHECK(RAW(cuStreamDestroy_v2)(doomed) == CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(Controlled, "another device's memory needs peer access", "[emulator]") {
  emulator::set_device_count(2).value();
  Driver first(0);
  float* x = first.upload({1});
  const Blas second(1);
  CHECK(RAW(cublasSscal_v2_64)(second.handle, 1, &two, x, 1) == refused);
  ok(RAW(cuCtxEnablePeerAccess)(first.context, 0));
  CHECK(RAW(cuCtxEnablePeerAccess)(first.context, 0) == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  ok(RAW(cublasSscal_v2_64)(second.handle, 1, &two, x, 1));
  ok(RAW(cuStreamSynchronize)(second.stream));
  CHECK(first.download(x, 1) == Floats{2});
}

TEST_CASE_METHOD(Emulated, "a graph cannot be replayed once its memory is freed", "[emulator]") {
  CUdeviceptr memory = 0;
  CUgraph graph = nullptr;
  CUgraphExec exec = nullptr;
  ok(RAW(cuMemAlloc_v2)(&memory, 16));
  ok(RAW(cuStreamBeginCapture_v2)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  ok(RAW(cuMemsetD8Async)(memory, 0, 16, stream));
  ok(RAW(cuStreamEndCapture)(stream, &graph));
  ok(RAW(cuGraphInstantiateWithFlags)(&exec, graph, 0));
  ok(RAW(cuGraphDestroy)(graph));
  CHECK(RAW(cuGraphLaunch)(exec, stream) == CUDA_SUCCESS);
  ok(RAW(cuMemFree_v2)(memory));
  CHECK(RAW(cuGraphLaunch)(exec, stream) == CUDA_ERROR_INVALID_VALUE);
  ok(RAW(cuGraphExecDestroy)(exec));
}

TEST_CASE_METHOD(Emulated, "TF32 mode really drops bits", "[emulator]") {
  constexpr float fine = 1 + 0x1p-12F;
  float* x = upload({fine, 1, 0});
  const auto product = [&] {
    ok(RAW(cublasSgemm_v2_64)(handle, plain, plain, 1, 1, 1, &one, x, 1, x + 1, 1, &zero, x + 2, 1));
    return download(x + 2, 1)[0];
  };
  CHECK(product() == fine);
  ok(RAW(cublasSetMathMode)(handle, CUBLAS_TF32_TENSOR_OP_MATH));
  CHECK(product() == 1);
}

TEST_CASE_METHOD(Emulated, "a host callback may not call the driver", "[emulator]") {
  CUresult status = CUDA_SUCCESS;
  ok(RAW(cuLaunchHostFunc)(
      stream, [](void* result) { *static_cast<CUresult*>(result) = RAW(cuCtxSynchronize)(); }, &status));
  ok(RAW(cuStreamSynchronize)(stream));
  CHECK(status == CUDA_ERROR_NOT_PERMITTED);
}

TEST_CASE_METHOD(Emulated, "a forked child finds the driver not initialized", "[emulator]") {
  const auto init = RAW(cuInit);
  const pid_t child = fork();
  if (child == 0) _exit(init(0));
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WEXITSTATUS(status) == CUDA_ERROR_NOT_INITIALIZED);
  CHECK(download(upload({1}), 1) == Floats{1});
}

TEST_CASE_METHOD(Emulated, "threads share the emulator", "[emulator][threads]") {
  std::array<unsigned, 4> wrong{};
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (unsigned& mistakes : wrong) {
    threads.emplace_back([&] {
      RAW(cuCtxSetCurrent)(context);
      for (unsigned i = 1; i <= 100; ++i) {
        CUstream own = nullptr;
        CUdeviceptr memory = 0;
        unsigned value = 0;
        RAW(cuStreamCreate)(&own, CU_STREAM_NON_BLOCKING);
        RAW(cuMemAllocAsync)(&memory, sizeof value, own);
        RAW(cuMemsetD32Async)(memory, i, 1, own);
        RAW(cuMemcpyDtoHAsync_v2)(&value, memory, sizeof value, own);
        RAW(cuMemFreeAsync)(memory, own);
        RAW(cuStreamSynchronize)(own);
        RAW(cuStreamDestroy_v2)(own);
        mistakes += value != i;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == std::array<unsigned, 4>{});
  CHECK(emulator::take_races().empty());
}
