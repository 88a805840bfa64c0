// Devices, errors, peers and entry points.
#include <cuda.h>

#include <array>
#include <string>
#include <thread>

#include "runtime/fixture.hpp"

TEST_CASE_METHOD(Runtime, "a device's properties agree with its attributes and with the driver", "[runtime]") {
  cudaDeviceProp properties{};
  OK(cudaGetDeviceProperties(&properties, 0));
  CHECK(properties.name == device.name().value());
  CHECK(properties.totalGlobalMem == device.total_memory().value());
  CHECK(properties.warpSize == 32);
  for (const auto& [attribute, expected] : std::vector<std::pair<cudaDeviceAttr, int>>{
           {cudaDevAttrComputeCapabilityMajor, properties.major},
           {cudaDevAttrMultiProcessorCount, properties.multiProcessorCount},
           {cudaDevAttrMaxBlockDimZ, properties.maxThreadsDim[2]},
           {cudaDevAttrMaxGridDimY, properties.maxGridSize[1]},
           {cudaDevAttrMaxSharedMemoryPerBlockOptin, static_cast<int>(properties.sharedMemPerBlockOptin)},
           {cudaDevAttrCooperativeLaunch, properties.cooperativeLaunch}}) {
    int value = 0;
    OK(cudaDeviceGetAttribute(&value, attribute, 0));
    CHECK(value == expected);
    CHECK(value > 0);
  }
  std::array<char, 32> bus{};
  int found = -1;
  OK(cudaDeviceGetPCIBusId(bus.data(), bus.size(), 0));
  OK(cudaDeviceGetByPCIBusId(&found, bus.data()));
  CHECK(found == 0);
  int version = 0;
  OK(cudaRuntimeGetVersion(&version));
  CHECK(version / 1000 == CUDART_VERSION / 1000);
}

TEST_CASE_METHOD(Runtime, "the last error belongs to a thread, and stays until it is taken", "[runtime]") {
  int count = 0;
  OK(cudaGetDeviceCount(&count));
  CHECK(cudaSetDevice(count) == cudaErrorInvalidDevice);
  OK(cudaDeviceSynchronize());
  cudaError_t of_another = cudaErrorUnknown;
  std::thread([&] { of_another = cudaGetLastError(); }).join();
  CHECK(of_another == cudaSuccess);
  CHECK(cudaPeekAtLastError() == cudaErrorInvalidDevice);
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("errors have names and texts", "[runtime]") {
  CHECK(cudaGetErrorName(cudaErrorMemoryAllocation) == std::string("cudaErrorMemoryAllocation"));
  CHECK(cudaGetErrorString(cudaErrorMemoryAllocation) == std::string("out of memory"));
  CHECK(cudaGetErrorString(cudaErrorInvalidConfiguration) == std::string("invalid configuration argument"));
  CHECK(cudaGetErrorName(static_cast<cudaError_t>(997)) == std::string("unrecognized error code"));
  CHECK(cudaGetErrorString(static_cast<cudaError_t>(997)) == std::string("unrecognized error code"));
}

TEST_CASE_METHOD(Runtime, "a new thread gets the primary context that cudaxx has", "[runtime]") {
  CUcontext bound = nullptr;
  std::thread([&] {
    cudaFree(nullptr);
    RAW(driver, cuCtxGetCurrent)(&bound);
  }).join();
  CHECK(bound == stream.context().native_handle());
}

TEST_CASE_METHOD(Runtime, "limits, flags and preferences are kept", "[runtime]") {
  std::size_t first = 0;
  std::size_t stack = 0;
  OK(cudaDeviceGetLimit(&first, cudaLimitStackSize));
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  OK(RAW(driver, cuCtxGetLimit)(&stack, CU_LIMIT_STACK_SIZE));
  CHECK(stack == 4096);
  OK(cudaDeviceSetLimit(cudaLimitStackSize, first));

  unsigned flags = 0;
  OK(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  OK(cudaGetDeviceFlags(&flags));
  CHECK((flags & cudaDeviceScheduleMask) == cudaDeviceScheduleYield);
  OK(cudaSetDeviceFlags(cudaDeviceScheduleAuto));

  cudaFuncCache preference{};
  OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  OK(cudaDeviceGetCacheConfig(&preference));
  CHECK(preference == cudaFuncCachePreferShared);
  OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
}

TEST_CASE_METHOD(Runtime, "each device has its own variables, and peers reach each other", "[runtime]") {
  if (emulator::active()) REQUIRE_OK(emulator::set_device_count(2));
  int possible = 0;
  if (cudaDeviceCanAccessPeer(&possible, 1, 0) != cudaSuccess || possible == 0) SKIP("needs two peers");
  int* const near = on_device({1});
  const int changed = 9;
  int weight = 0;
  int* far = nullptr;

  OK(cudaSetDevice(1));
  OK(cudaMemcpyToSymbol(weights_symbol(), &changed, sizeof changed));
  OK(cudaMalloc(untyped(far), sizeof *far));
  OK(cudaDeviceEnablePeerAccess(0, 0));
  CHECK(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
  launch_append(near, 2);
  OK(cudaSetDevice(0));
  OK(cudaMemcpyPeer(far, 1, near, 0, sizeof *far));
  OK(cudaMemcpyFromSymbol(&weight, weights_symbol(), sizeof weight));
  CHECK(weight == 3);

  // The test ends on device 1, which the fixture then takes away.
  OK(cudaSetDevice(1));
  CHECK(on_host(far) == Ints{12});
  OK(cudaDeviceDisablePeerAccess(0));
  CHECK(cudaDeviceDisablePeerAccess(0) == cudaErrorPeerAccessNotEnabled);
  OK(cudaFree(far));
  if (!emulator::active()) OK(cudaSetDevice(0));
}

TEST_CASE_METHOD(Runtime, "an entry point is the form of its version and default stream", "[runtime]") {
  const auto find = [](const char* name, int version, cuuint64_t flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM) {
    void* function = nullptr;
    OK(RAW(driver, cuGetProcAddress_v2)(name, &function, version, flags, nullptr));
    return function;
  };
  // A GPU's driver need not give the very addresses that it exports.
  const auto is_form = [](void* function, const char* symbol) {
    return emulator::active() ? function == cudaxx::find_symbol(cudaxx::Library::driver, symbol).value()
                              : function != nullptr;
  };
  CHECK(is_form(find("cuMemAlloc", 12000), "cuMemAlloc_v2"));
  CHECK(is_form(find("cuCtxCreate", 11030), "cuCtxCreate_v2"));
  CHECK(is_form(find("cuCtxCreate", 12000), "cuCtxCreate_v3"));
  CHECK(is_form(find("cuCtxSynchronize", 12000), "cuCtxSynchronize"));
  CHECK(is_form(find("cuStreamQuery", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM), "cuStreamQuery_ptsz"));
  CHECK(find("cuNothingOfTheKind", 12000) == nullptr);
  CHECK(find("cuArrayCreate", 12000) != nullptr);

  void* function = nullptr;
  auto status = cudaDriverEntryPointSymbolNotFound;
#if CUDART_VERSION >= 12050
  OK(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &function, 12000, cudaEnableDefault, &status));
#else
  OK(cudaGetDriverEntryPoint("cuDeviceGetCount", &function, cudaEnableDefault, &status));
#endif
  REQUIRE(status == cudaDriverEntryPointSuccess);
  int count = 0;
  OK(reinterpret_cast<decltype(&cuDeviceGetCount)>(function)(&count));
  CHECK(count > 0);
}

TEST_CASE_METHOD(Runtime, "a call of the runtime counts and fails as one", "[runtime]") {
  skip_unless_emulator();
  void* memory = nullptr;
  static_cast<void>(emulator::take_calls());
  REQUIRE_OK(emulator::fail_call("cudaMalloc", cudaErrorMemoryAllocation));
  CHECK(cudaMalloc(&memory, 16) == cudaErrorMemoryAllocation);
  OK(cudaMalloc(&memory, 16));
  OK(cudaFree(memory));
  CHECK(emulator::take_calls() == std::vector<std::string>{"cudaMalloc", "cudaMalloc", "cudaFree"});
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}
