// The emulator's own allocations, each made to fail in turn.

#include <cublas_v2.h>
#include <cuda.h>
#include <cudaxx/testing/emulator.hpp>

#include <array>

#include "heap/watch.hpp"
#include "support/common.hpp"
#include "support/scale_ptx.hpp"

namespace {

/// Raw calls that share an allowance of allocations. After one has failed, the rest are left out.
class ShortRun {
 public:
  explicit ShortRun(std::int64_t allowance) : allowance_(allowance) {}

  template <class Status, class... Parameters>
  void operator()(Status (*call)(Parameters...), std::type_identity_t<Parameters>... arguments) {
    if (has_failed) return;
    const Status status = (HeapShortage(allowance_), call(arguments...));
    has_failed = status != Status{};
    const int out_of_memory =
        std::is_same_v<Status, CUresult> ? int{CUDA_ERROR_OUT_OF_MEMORY} : int{CUBLAS_STATUS_ALLOC_FAILED};
    if (has_failed) CHECK(static_cast<int>(status) == out_of_memory);
  }

  bool has_failed = false;

 private:
  std::int64_t allowance_;
};

/// Scales {1, 2} by 3 in a graph, on a forked stream, and gives the sum of squares.
float scale_in_a_graph(ShortRun& run, CUcontext& context, cublasHandle_t& handle, CUgraph& graph) {
  CUstream stream = nullptr;
  CUstream fork = nullptr;
  CUevent event = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUgraphExec exec = nullptr;
  CUdeviceptr x = 0;
  const std::array values{1.F, 2.F};
  int n = 2;
  float factor = 3;
  std::array<void*, 3> arguments{&n, &factor, &x};
  float sum = 0;
  const auto order = [&](CUstream waiter, CUstream other) {
    run(RAW(driver, cuEventRecord), event, other);
    run(RAW(driver, cuStreamWaitEvent), waiter, event, 0);
  };

  run(RAW(driver, cuDevicePrimaryCtxRetain), &context, 0);
  if (run.has_failed) context = nullptr;
  run(RAW(driver, cuCtxSetCurrent), context);
  run(RAW(driver, cuStreamCreate), &stream, 0);
  run(RAW(driver, cuStreamCreate), &fork, 0);
  run(RAW(driver, cuEventCreate), &event, 0);
  run(RAW(driver, cuModuleLoadDataEx), &module, scale_ptx, 0, nullptr, nullptr);
  run(RAW(driver, cuModuleGetFunction), &kernel, module, "scale");
  run(RAW(cublas, cublasCreate_v2), &handle);
  run(RAW(cublas, cublasSetStream_v2), handle, stream);
  run(RAW(driver, cuMemAlloc_v2), &x, sizeof values);
  run(RAW(driver, cuMemcpyHtoDAsync_v2), x, values.data(), sizeof values, stream);
  run(RAW(driver, cuStreamBeginCapture_v2), stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  order(fork, stream);
  run(RAW(driver, cuLaunchKernel), kernel, 1, 1, 1, 2, 1, 1, 0, fork, arguments.data(), nullptr);
  order(stream, fork);
  run(RAW(driver, cuStreamEndCapture), stream, &graph);
  run(RAW(driver, cuGraphInstantiateWithFlags), &exec, graph, 0);
  run(RAW(driver, cuGraphLaunch), exec, stream);
  const auto* scaled = reinterpret_cast<const float*>(x);
  run(RAW(cublas, cublasSdot_v2_64), handle, 2, scaled, 1, scaled, 1, &sum);
  run(RAW(driver, cuMemFree_v2), x);
  run(RAW(driver, cuModuleUnload), module);
  run(RAW(driver, cuStreamDestroy_v2), fork);
  return sum;
}

}  // namespace

TEST_CASE("whichever of the emulator's allocations fails, the call is out of memory and reset mends it", "[heap]") {
  skip_unless_emulator();
  REQUIRE(RAW(driver, cuInit)(0) == CUDA_SUCCESS);
  for (std::int64_t allowance = 0;; ++allowance) {
    CAPTURE(allowance);
    ShortRun run(allowance);
    CUcontext context = nullptr;
    cublasHandle_t handle = nullptr;
    CUgraph graph = nullptr;

    const float sum = scale_in_a_graph(run, context, handle, graph);

    REQUIRE_OK(cudaxx::testing::emulator::reset());
    if (handle != nullptr) CHECK(RAW(cublas, cublasDestroy_v2)(handle) == CUBLAS_STATUS_SUCCESS);
    if (graph != nullptr) CHECK(RAW(driver, cuGraphDestroy)(graph) == CUDA_SUCCESS);
    CHECK(RAW(driver, cuCtxSetCurrent)(nullptr) == CUDA_SUCCESS);
    if (context != nullptr) CHECK(RAW(driver, cuDevicePrimaryCtxRelease_v2)(0) == CUDA_SUCCESS);
    if (run.has_failed) continue;
    CHECK(sum == 45);
    CHECK(allowance > 100);
    break;
  }
}
