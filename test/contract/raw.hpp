// Raw C calls on whichever backend is loaded.
#pragma once

#include <cudaxx/library.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <cublas_v2.h>
#include <cuda.h>
#include <catch2/catch_test_macros.hpp>

#include <cstdlib>
#include <string_view>
#include <vector>

#include "support/scale_ptx.hpp"

/// The entry point with this exact exported name: `RAW(cuMemFree_v2)(address)`.
#define RAW(symbol) reinterpret_cast<decltype(&::symbol)>(raw::find(#symbol))

namespace raw {

inline void* find(const char* name) {
  using cudaxx::Library;
  const std::string_view text(name);
  const Library blas = text.starts_with("cublasLt") ? Library::cublas_lt : Library::cublas;
  return cudaxx::find_symbol(text.starts_with("cublas") ? blas : Library::driver, name).value();
}

inline void ok(CUresult status) { REQUIRE(status == CUDA_SUCCESS); }
inline void ok(cublasStatus_t status) { REQUIRE(status == CUBLAS_STATUS_SUCCESS); }

using Floats = std::vector<float>;

inline CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

/// A device's primary context, made current, with a stream. It frees whatever it made.
class Driver {
 public:
  explicit Driver(int ordinal = 0) : device(ordinal) {
    const auto init = cudaxx::find_symbol(cudaxx::Library::driver, "cuInit");
    if (!init || RAW(cuInit)(0) != CUDA_SUCCESS) {
      if (std::getenv("CUDAXX_BACKEND") != nullptr) FAIL("the backend that was asked for has no device");
      SKIP("no GPU");
    }
    ok(RAW(cuDevicePrimaryCtxRetain)(&context, device));
    ok(RAW(cuCtxPushCurrent_v2)(context));
    stream = new_stream();
  }

  ~Driver() {
    for (void* memory : allocations_) RAW(cuMemFree_v2)(address(memory));
    for (CUevent event : events_) RAW(cuEventDestroy_v2)(event);
    for (CUstream made : streams_) RAW(cuStreamDestroy_v2)(made);
    RAW(cuCtxPopCurrent_v2)(nullptr);
    RAW(cuDevicePrimaryCtxRelease_v2)(device);
  }

  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING) {
    ok(RAW(cuStreamCreate)(&streams_.emplace_back(), flags));
    return streams_.back();
  }

  CUevent record(CUstream on, unsigned flags = CU_EVENT_DEFAULT) {
    ok(RAW(cuEventCreate)(&events_.emplace_back(), flags));
    ok(RAW(cuEventRecord)(events_.back(), on));
    return events_.back();
  }

  /// Orders the later work of `waiter` after what is on `other` now.
  void order(CUstream waiter, CUstream other) { ok(RAW(cuStreamWaitEvent)(waiter, record(other), 0)); }

  template <class T = float>
  T* allocate(std::size_t n) {
    CUdeviceptr memory = 0;
    ok(RAW(cuMemAlloc_v2)(&memory, n * sizeof(T)));
    return static_cast<T*>(allocations_.emplace_back(reinterpret_cast<void*>(memory)));
  }

  template <class T = float>
  T* upload(const std::vector<T>& values) {
    T* memory = allocate<T>(values.size());
    ok(RAW(cuMemcpyHtoDAsync_v2)(address(memory), values.data(), values.size() * sizeof(T), stream));
    ok(RAW(cuStreamSynchronize)(stream));
    return memory;
  }

  template <class T>
  std::vector<T> download(const T* memory, std::size_t n) {
    std::vector<T> values(n);
    ok(RAW(cuMemcpyDtoHAsync_v2)(values.data(), address(memory), n * sizeof(T), stream));
    ok(RAW(cuStreamSynchronize)(stream));
    return values;
  }

  /// Captures `enqueue` on the stream, and returns what ending the capture says.
  template <class Enqueue>
  CUresult capture(CUstreamCaptureMode mode, Enqueue enqueue, int replays = 0) {
    ok(RAW(cuStreamBeginCapture_v2)(stream, mode));
    enqueue();
    CUgraph graph = nullptr;
    const CUresult status = RAW(cuStreamEndCapture)(stream, &graph);
    CHECK((graph != nullptr) == (status == CUDA_SUCCESS));
    if (graph == nullptr) return status;
    CUgraphExec exec = nullptr;
    ok(RAW(cuGraphInstantiateWithFlags)(&exec, graph, 0));
    for (int i = 0; i < replays; ++i) ok(RAW(cuGraphLaunch)(exec, stream));
    ok(RAW(cuStreamSynchronize)(stream));
    ok(RAW(cuGraphExecDestroy)(exec));
    ok(RAW(cuGraphDestroy)(graph));
    return status;
  }

  CUdevice device;
  CUcontext context = nullptr;
  CUstream stream = nullptr;

 private:
  std::vector<void*> allocations_;
  std::vector<CUevent> events_;
  std::vector<CUstream> streams_;
};

/// Adds a cuBLAS handle on the stream.
class Blas : public Driver {
 public:
  explicit Blas(int ordinal = 0) : Driver(ordinal) {
    ok(RAW(cublasCreate_v2)(&handle));
    ok(RAW(cublasSetStream_v2)(handle, stream));
  }
  ~Blas() { RAW(cublasDestroy_v2)(handle); }

  void use_device_scalars() const { ok(RAW(cublasSetPointerMode_v2)(handle, CUBLAS_POINTER_MODE_DEVICE)); }

  cublasHandle_t handle = nullptr;
};

/// The module of `scale_ptx`, in the current context.
struct ScaleModule {
  ScaleModule() {
    ok(RAW(cuModuleLoadDataEx)(&module, scale_ptx, 0, nullptr, nullptr));
    ok(RAW(cuModuleGetFunction)(&kernel, module, "scale"));
  }
  ~ScaleModule() { RAW(cuModuleUnload)(module); }
  ScaleModule(const ScaleModule&) = delete;
  ScaleModule& operator=(const ScaleModule&) = delete;

  CUresult launch(CUstream stream, int n, float factor, float* x, unsigned grid = 1, unsigned block = 32) const {
    void* arguments[] = {&n, &factor, &x};
    return RAW(cuLaunchKernel)(kernel, grid, 1, 1, block, 1, 1, 0, stream, arguments, nullptr);
  }

  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
};

/// A device of compute capability 9.0, which the emulator plays. It skips the test on any other.
struct Hopper : Driver {
  Hopper() {
    if (cudaxx::testing::emulator::active()) cudaxx::testing::emulator::set_compute_capability({9, 0}).value();
    int major = 0;
    ok(RAW(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    if (major != 9) SKIP("needs compute capability 9.0");
  }
  Hopper(const Hopper&) = delete;
  Hopper& operator=(const Hopper&) = delete;
  ~Hopper() { static_cast<void>(cudaxx::testing::emulator::reset()); }
};

}  // namespace raw
