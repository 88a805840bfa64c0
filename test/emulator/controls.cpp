#include <algorithm>
#include <stdexcept>

#include "fixture.hpp"

using namespace raw;
using cudaxx::Errc;
using emulator::Launch;
using Names = std::vector<std::string>;

namespace {

Names live_kinds() {
  Names kinds;
  for (const auto& resource : emulator::live_resources()) kinds.push_back(resource.kind);
  std::ranges::sort(kinds);
  return kinds;
}

void scale(const Launch&, int n, float factor, std::span<float> x) {
  for (float& value : x.first(static_cast<std::size_t>(n))) value *= factor;
}

}  // namespace

TEST_CASE("on a GPU the controls are not supported and the lists are empty", "[emulator]") {
  if (emulator::active()) SKIP("needs another backend");
  CHECK(emulator::fail_nth_call(1).error().code() == Errc::not_supported);
  CHECK(emulator::hide_symbol("cuInit").error().code() == Errc::not_supported);
  CHECK(emulator::register_kernel("scale", scale).error().code() == Errc::not_supported);
  CHECK(emulator::live_resources().empty());
}

TEST_CASE_METHOD(Controlled, "the number of devices can change, but one in use cannot go", "[emulator]") {
  emulator::set_device_count(3).value();
  {
    const Driver third(2);
    CHECK(emulator::set_device_count(2).error().code() == Errc::invalid_argument);
    CHECK(emulator::set_device_count(-1).error().code() == Errc::invalid_argument);
    int count = 0;
    ok(RAW(cuDeviceGetCount)(&count));
    CHECK(count == 3);
  }
  emulator::set_device_count(0).value();
  CHECK(RAW(cuInit)(0) == CUDA_ERROR_NO_DEVICE);
}

TEST_CASE_METHOD(Emulated, "a device has as much memory as it is given", "[emulator]") {
  emulator::set_device_memory(1000).value();
  allocate<char>(600);
  std::size_t free = 0;
  std::size_t total = 0;
  ok(RAW(cuMemGetInfo_v2)(&free, &total));
  CHECK(free == 400);
  CHECK(total == 1000);
  CUdeviceptr memory = 0;
  CHECK(RAW(cuMemAlloc_v2)(&memory, 401) == CUDA_ERROR_OUT_OF_MEMORY);
  allocate<char>(400);
  cublasHandle_t other = nullptr;
  CHECK(RAW(cublasCreate_v2)(&other) == CUBLAS_STATUS_ALLOC_FAILED);
}

TEST_CASE_METHOD(Emulated, "devices can lack memory pools and peer access", "[emulator]") {
  emulator::set_device_count(2).value();
  emulator::set_memory_pools(false).value();
  emulator::set_peer_access(false).value();
  int pools = 1;
  int peers = 1;
  ok(RAW(cuDeviceGetAttribute)(&pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0));
  ok(RAW(cuDeviceCanAccessPeer)(&peers, 0, 1));
  CHECK(pools == 0);
  CHECK(peers == 0);
  CUdeviceptr memory = 0;
  CHECK(RAW(cuMemAllocAsync)(&memory, 16, stream) == CUDA_ERROR_NOT_SUPPORTED);
  const Driver second(1);
  CHECK(RAW(cuCtxEnablePeerAccess)(context, 0) == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
}

TEST_CASE_METHOD(Emulated, "the nth call fails once and does nothing", "[emulator]") {
  float* x = upload({1});
  const auto scal = [&] { return RAW(cublasSscal_v2_64)(handle, 1, &two, x, 1); };
  emulator::fail_nth_call(2).value();
  const char* name = nullptr;
  ok(RAW(cuGetErrorName)(CUDA_SUCCESS, &name));
  CHECK(scal() == CUBLAS_STATUS_SUCCESS);
  CHECK(emulator::take_failed_calls().empty());
  CHECK(scal() == CUBLAS_STATUS_INTERNAL_ERROR);
  CHECK(scal() == CUBLAS_STATUS_SUCCESS);
  CHECK(emulator::take_failed_calls() == Names{"cublasSscal_v2_64"});
  CHECK(download(x, 1) == Floats{4});

  emulator::fail_nth_call(1).value();
  emulator::cancel_faults().value();
  CHECK(scal() == CUBLAS_STATUS_SUCCESS);
  CHECK(emulator::fail_nth_call(0).error().code() == Errc::invalid_argument);
}

TEST_CASE_METHOD(Emulated, "a named call fails with the status chosen", "[emulator]") {
  emulator::fail_call("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY).value();
  ok(RAW(cuCtxSynchronize)());
  CUdeviceptr memory = 0;
  CHECK(RAW(cuMemAlloc_v2)(&memory, 16) == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(allocate(4) != nullptr);
  CHECK(emulator::fail_call("cuMemAlock").error().code() == Errc::invalid_argument);
}

TEST_CASE_METHOD(Emulated, "a failed call that gives something back still takes effect", "[emulator]") {
  const auto before = emulator::live_resources();
  CUdeviceptr memory = 0;
  ok(RAW(cuMemAlloc_v2)(&memory, 16));
  emulator::fail_nth_call(1).value();
  CHECK(RAW(cuMemFree_v2)(memory) == CUDA_ERROR_UNKNOWN);

  emulator::fail_call("cuStreamEndCapture").value();
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, [] {}) == CUDA_ERROR_UNKNOWN);
  CHECK(RAW(cuStreamSynchronize)(stream) == CUDA_SUCCESS);
  CHECK(emulator::live_resources() == before);
}

TEST_CASE_METHOD(Emulated, "calls are counted and logged", "[emulator]") {
  emulator::take_calls();
  const auto before = emulator::call_count();
  download(allocate(1), 1);
  CHECK(emulator::take_calls() == Names{"cuMemAlloc_v2", "cuMemcpyDtoHAsync_v2", "cuStreamSynchronize"});
  CHECK(emulator::call_count() == before + 3);
}

TEST_CASE_METHOD(Emulated, "a lost context answers as a GPU's does, until reset", "[emulator]") {
  float* x = upload({1});
  ok(RAW(cublasSscal_v2_64)(handle, 1, &two, x, 1));
  emulator::lose_context().value();
  float result = 0;
  CUdeviceptr memory = 0;
  CHECK(RAW(cuMemAlloc_v2)(&memory, 16) == CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(RAW(cublasSdot_v2_64)(handle, 1, x, 1, x, 1, &result) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(RAW(cublasSscal_v2_64)(handle, 1, &two, x, 1) == CUBLAS_STATUS_EXECUTION_FAILED);
  CHECK(RAW(cuCtxPushCurrent_v2)(context) == CUDA_SUCCESS);
  CHECK(RAW(cuCtxPopCurrent_v2)(nullptr) == CUDA_SUCCESS);
  emulator::reset().value();
  CHECK(download(x, 1) == Floats{1});
}

TEST_CASE_METHOD(Controlled, "a device that is gone has no context to lose", "[emulator]") {
  emulator::set_device_count(2).value();
  const auto second = cudaxx::Device::get_device(1).value();
  emulator::set_device_count(1).value();
  CHECK(emulator::lose_context(second).error().code() == Errc::invalid_argument);
}

TEST_CASE_METHOD(Controlled, "a hidden symbol is missing until reset", "[emulator]") {
  const auto look_up = [] { return cudaxx::find_symbol(cudaxx::Library::driver, "cuMemGetInfo_v2"); };
  emulator::hide_symbol("cuMemGetInfo").value();
  CHECK(look_up().error().code() == Errc::not_supported);
  emulator::reset().value();
  CHECK(look_up().has_value());
}

TEST_CASE_METHOD(Controlled, "live resources are listed until they are given back", "[emulator]") {
  {
    Blas gpu;
    const ScaleModule code;
    gpu.allocate(3);
    gpu.record(gpu.stream);
    CHECK(live_kinds() == Names{"context", "cuBLAS handle", "device memory", "event", "module", "stream"});
    CHECK(emulator::live_resources().back().bytes == 3 * sizeof(float));
  }
  CHECK(live_kinds().empty());
}

TEST_CASE_METHOD(Emulated, "a stand-in runs in stream order and sees the launch", "[emulator]") {
  const ScaleModule code;
  float* x = upload({1, 2, 3, 4});

  std::vector<std::size_t> seen;
  emulator::register_kernel("scale", [&](const Launch& launch, int n, float factor, std::span<float> values) {
    seen = {launch.grid.x, launch.threads(), values.size(), launch.global<const unsigned>("table")[2]};
    scale(launch, n, factor, values);
  }).value();
  ok(RAW(cublasSaxpy_v2_64)(handle, 1, &two, x, 1, x + 1, 1));
  ok(code.launch(stream, 2, 10, x + 1, 3, 64));
  CHECK(seen.empty());
  CHECK(download(x, 4) == Floats{1, 40, 30, 4});
  CHECK(seen == std::vector<std::size_t>{3, 192, 3, 9});

  ok(code.launch(stream, 1, 2, x));
  ok(code.launch(new_stream(), 1, 2, x));
  CHECK(emulator::take_races().size() == 1);
  ok(RAW(cuCtxSynchronize)());
}

TEST_CASE_METHOD(Emulated, "a stand-in must match its kernel's parameters", "[emulator]") {
  const ScaleModule code;
  emulator::register_kernel("scale", [](const Launch&, int, double, std::span<float>) {}).value();
  CHECK(code.launch(stream, 0, 1, nullptr) == CUDA_ERROR_INVALID_VALUE);
  emulator::register_kernel("scale", [](const Launch&) {}).value();
  CHECK(code.launch(stream, 0, 1, nullptr) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(Emulated, "a stand-in that faults loses the context", "[emulator]") {
  const ScaleModule code;
  const auto outcome = [&](auto stand_in, float* x) {
    emulator::reset().value();
    emulator::register_kernel("scale", stand_in).value();
    ok(code.launch(stream, 1, 2, x));
    const CUresult status = RAW(cuStreamSynchronize)(stream);
    CHECK(RAW(cuCtxSynchronize)() == status);
    return status;
  };
  float host = 1;
  CHECK(outcome(scale, &host) == CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(host == 1);
  CHECK(outcome([](const Launch& launch, int, float, std::span<float>) { launch.fault(); }, nullptr) ==
        CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(outcome([](const Launch&, int, float, std::span<float>) { throw std::runtime_error("oops"); }, nullptr) ==
        CUDA_ERROR_LAUNCH_FAILED);
}
