// The driver gives these answers on a GPU, so the emulator must too.
#include <array>
#include <cstdint>
#include <string>
#include <thread>

#include "raw.hpp"

using namespace raw;

TEST_CASE_METHOD(Driver, "a device that does not exist is refused and nothing is written", "[contract]") {
  int count = 0;
  ok(RAW(cuDeviceGetCount)(&count));
  int value = -777;
  CHECK(RAW(cuDeviceGet)(&value, -1) == CUDA_ERROR_INVALID_DEVICE);
  CHECK(RAW(cuDeviceGet)(&value, count) == CUDA_ERROR_INVALID_DEVICE);
  CHECK(RAW(cuDeviceGetAttribute)(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, count) == CUDA_ERROR_INVALID_DEVICE);
  CHECK(RAW(cuDeviceGetAttribute)(&value, CUdevice_attribute{}, device) == CUDA_ERROR_INVALID_VALUE);
  CHECK(value == -777);
}

TEST_CASE_METHOD(Driver, "a device's name is cut to the buffer and terminated", "[contract]") {
  std::string name(12, '#');
  ok(RAW(cuDeviceGetName)(name.data(), 8, device));
  CHECK(name.find('\0') == 7);
  CHECK(name.substr(8) == "####");
}

TEST_CASE_METHOD(Driver, "known statuses have names and unknown ones have none", "[contract]") {
  const char* text = "";
  CHECK(RAW(cuGetErrorName)(static_cast<CUresult>(998), &text) == CUDA_ERROR_INVALID_VALUE);
  CHECK(text == nullptr);
  ok(RAW(cuGetErrorName)(CUDA_ERROR_OUT_OF_MEMORY, &text));
  CHECK(std::string(text) == "CUDA_ERROR_OUT_OF_MEMORY");
  ok(RAW(cuGetErrorString)(CUDA_ERROR_NO_DEVICE, &text));
  CHECK(std::string(text) == "no CUDA-capable device is detected");
}

TEST_CASE_METHOD(Driver, "only cuMemAlloc refuses 0 bytes", "[contract]") {
  CUdeviceptr memory = 0x777;
  CHECK(RAW(cuMemAlloc_v2)(&memory, 0) == CUDA_ERROR_INVALID_VALUE);
  CHECK(memory == 0);
  memory = 0x777;
  CHECK(RAW(cuMemAllocAsync)(&memory, 0, stream) == CUDA_SUCCESS);
  CHECK(memory == 0);
  CHECK(RAW(cuMemFree_v2)(0) == CUDA_SUCCESS);
  CHECK(RAW(cuMemFreeAsync)(0, stream) == CUDA_SUCCESS);
  CHECK(RAW(cuMemFreeHost)(nullptr) == CUDA_SUCCESS);
  CHECK(RAW(cuMemcpyHtoD_v2)(0, nullptr, 0) == CUDA_SUCCESS);
  CHECK(RAW(cuMemcpyDtoH_v2)(nullptr, 0, 0) == CUDA_SUCCESS);
  CHECK(RAW(cuMemcpyDtoD_v2)(0, 0, 0) == CUDA_SUCCESS);
  CHECK(RAW(cuMemsetD8Async)(0, 0, 0, stream) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Driver, "a huge allocation fails and leaves the device usable", "[contract]") {
  for (const std::size_t size : {std::size_t{1} << 40, SIZE_MAX}) {
    CAPTURE(size);
    CUdeviceptr memory = 0;
    CHECK(RAW(cuMemAlloc_v2)(&memory, size) == CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(RAW(cuMemAllocAsync)(&memory, size, stream) == CUDA_ERROR_OUT_OF_MEMORY);
  }
  CHECK(download(upload({1, 2}), 2) == Floats{1, 2});
}

TEST_CASE_METHOD(Driver, "a copy past the end, an inner free and a second free are refused", "[contract]") {
  CUdeviceptr memory = 0;
  ok(RAW(cuMemAlloc_v2)(&memory, 16));
  std::array<float, 8> host{};
  CHECK(RAW(cuMemcpyDtoH_v2)(host.data(), memory, sizeof host) == CUDA_ERROR_INVALID_VALUE);
  CHECK(RAW(cuMemFree_v2)(memory + 4) == CUDA_ERROR_INVALID_VALUE);
  CHECK(RAW(cuMemFree_v2)(memory) == CUDA_SUCCESS);
  CHECK(RAW(cuMemFree_v2)(memory) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(Driver, "a thread with no context can use and give back, but not make", "[contract]") {
  CUdeviceptr memory = 0;
  CUstream doomed = nullptr;
  CUmodule module = nullptr;
  ok(RAW(cuMemAlloc_v2)(&memory, 16));
  ok(RAW(cuStreamCreate)(&doomed, CU_STREAM_NON_BLOCKING));
  ok(RAW(cuModuleLoadDataEx)(&module, scale_ptx, 0, nullptr, nullptr));
  std::vector<CUresult> made;
  std::vector<CUresult> used;
  std::thread([&] {
    CUdeviceptr other = 0;
    float value = 0;
    made = {RAW(cuMemAlloc_v2)(&other, 16), RAW(cuMemcpyDtoH_v2)(&value, memory, sizeof value)};
    used = {RAW(cuMemsetD8Async)(memory, 0, 16, doomed), RAW(cuStreamSynchronize)(doomed), RAW(cuMemFree_v2)(memory),
            RAW(cuStreamDestroy_v2)(doomed), RAW(cuModuleUnload)(module)};
  }).join();
  CHECK(made == std::vector(2, CUDA_ERROR_INVALID_CONTEXT));
  CHECK(used == std::vector(5, CUDA_SUCCESS));
}

TEST_CASE_METHOD(Driver, "a pointer's attributes describe its allocation, and are null for pageable memory",
                 "[contract]") {
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  unsigned type = 777;
  int ordinal = 777;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array<void*, 4> results{&type, &ordinal, &start, &size};
  const float* x = allocate(256);
  ok(RAW(cuPointerGetAttributes)(4, attributes.data(), results.data(), address(x + 3)));
  CHECK(type == CU_MEMORYTYPE_DEVICE);
  CHECK(ordinal == device);
  CHECK(start == address(x));
  CHECK(size == 256 * sizeof(float));
  ok(RAW(cuPointerGetAttributes)(1, attributes.data(), results.data(), address(&size)));
  CHECK(type == 0);
}

TEST_CASE_METHOD(Driver, "fills and pitched copies touch only their own bytes", "[contract]") {
  auto* grid = upload<unsigned>({0, 0, 0, 0, 0, 0, 0, 0});
  ok(RAW(cuMemsetD32Async)(address(grid + 6), 9, 1, stream));
  ok(RAW(cuMemsetD16Async)(address(grid + 7), 0x0102, 2, stream));
  const std::array<unsigned, 4> host{1, 2, 3, 4};
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = host.data();
  copy.srcPitch = copy.WidthInBytes = 8;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = address(grid);
  copy.dstXInBytes = 4;
  copy.dstPitch = 12;
  copy.Height = 2;
  ok(RAW(cuMemcpy2DAsync_v2)(&copy, stream));
  CHECK(download(grid, 8) == std::vector<unsigned>{0, 1, 2, 0, 3, 4, 9, 0x01020102});
}

TEST_CASE_METHOD(Driver, "a pool keeps freed memory until it is trimmed", "[contract]") {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  CUmemoryPool pool = nullptr;
  ok(RAW(cuMemPoolCreate)(&pool, &properties));
  cuuint64_t threshold = UINT64_MAX;
  ok(RAW(cuMemPoolSetAttribute)(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  const auto read = [&](CUmemPool_attribute attribute) {
    ok(RAW(cuStreamSynchronize)(stream));
    cuuint64_t value = 777;
    ok(RAW(cuMemPoolGetAttribute)(pool, attribute, &value));
    return value;
  };
  constexpr std::size_t size = 1 << 20;
  CUdeviceptr memory = 0;
  ok(RAW(cuMemAllocFromPoolAsync)(&memory, size, pool, stream));
  CHECK(read(CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == size);
  ok(RAW(cuMemFreeAsync)(memory, stream));
  CHECK(read(CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == 0);
  CHECK(read(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) >= size);
  ok(RAW(cuMemPoolTrimTo)(pool, 0));
  CHECK(read(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) == 0);
  ok(RAW(cuMemPoolDestroy)(pool));
}

TEST_CASE_METHOD(Driver, "an event orders two streams, and polling ends", "[contract]") {
  auto* x = upload<unsigned>({1, 2});
  CUstream other = new_stream();
  CUevent start = record(other);
  ok(RAW(cuMemsetD32Async)(address(x), 5, 1, other));
  order(stream, other);
  ok(RAW(cuMemcpyDtoDAsync_v2)(address(x + 1), address(x), sizeof *x, stream));
  CUevent end = record(stream);
  CUresult status = CUDA_ERROR_NOT_READY;
  while (status == CUDA_ERROR_NOT_READY) status = RAW(cuEventQuery)(end);
  CHECK(status == CUDA_SUCCESS);
  CHECK(download(x, 2) == std::vector<unsigned>{5, 5});

  const auto elapsed = reinterpret_cast<CUresult (*)(float*, CUevent, CUevent)>(find("cuEventElapsedTime"));
  float milliseconds = -1;
  CHECK(elapsed(&milliseconds, start, end) == CUDA_SUCCESS);
  CHECK(milliseconds >= 0);
  CUevent untimed = record(stream, CU_EVENT_DISABLE_TIMING);
  ok(RAW(cuEventSynchronize)(untimed));
  CHECK(elapsed(&milliseconds, start, untimed) == CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(Driver, "the legacy stream waits for a blocking stream", "[contract]") {
  auto* x = upload<unsigned>({1});
  ok(RAW(cuMemsetD32Async)(address(x), 5, 1, new_stream(CU_STREAM_DEFAULT)));
  unsigned value = 0;
  ok(RAW(cuMemcpyDtoH_v2)(&value, address(x), sizeof value));
  CHECK(value == 5);
}

TEST_CASE_METHOD(Driver, "a bad image has a status and a log, and does no harm", "[contract]") {
  const std::string good = scale_ptx;
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  const std::pair<std::string, CUresult> images[] = {
      {"this is not a module at all", CUDA_ERROR_INVALID_IMAGE},
      {edited("mov.u32 %r0, %tid.x", "mov.u32 %r0 1"), CUDA_ERROR_INVALID_PTX},
      {edited("mul.f32", "multiply.f32"), CUDA_ERROR_INVALID_PTX},
      {edited("sm_75", "sm_999"), CUDA_ERROR_INVALID_PTX},
      {edited("7.0", "99.0"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION},
  };
  for (const auto& [image, expected] : images) {
    std::array<char, 1024> log{};
    std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size())};
    CUmodule module = nullptr;
    CAPTURE(image);
    CHECK(RAW(cuModuleLoadDataEx)(&module, image.c_str(), 2, options.data(), values.data()) == expected);
    CHECK(log[0] != '\0');
  }
  const ScaleModule afterwards;
}

TEST_CASE_METHOD(Driver, "a module knows its kernels, their parameters and its variables", "[contract]") {
  const ScaleModule code;
  CUfunction function = nullptr;
  CUdeviceptr table = 0;
  std::size_t size = 0;
  CHECK(RAW(cuModuleGetFunction)(&function, code.module, "missing") == CUDA_ERROR_NOT_FOUND);
  CHECK(RAW(cuModuleGetFunction)(&function, code.module, "") == CUDA_ERROR_INVALID_VALUE);
  CHECK(RAW(cuModuleGetGlobal_v2)(&table, &size, code.module, "missing") == CUDA_ERROR_NOT_FOUND);
  ok(RAW(cuModuleGetGlobal_v2)(&table, &size, code.module, "table"));
  CHECK(size == 12);
  CHECK(download(reinterpret_cast<unsigned*>(table), 3) == std::vector<unsigned>{7, 8, 9});

  std::size_t offset = 0;
  ok(RAW(cuFuncGetParamInfo)(code.kernel, 2, &offset, &size));
  CHECK(offset == 8);
  CHECK(size == 8);
  CHECK(RAW(cuFuncGetParamInfo)(code.kernel, 3, &offset, &size) == CUDA_ERROR_INVALID_VALUE);
  CHECK(code.launch(stream, 0, 1, nullptr, 0, 32) == CUDA_ERROR_INVALID_VALUE);
  CHECK(code.launch(stream, 0, 1, nullptr, 1, 2048) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(Driver, "plain allocation ruins a capture unless the capture or the thread is relaxed", "[contract]") {
  CUdeviceptr memory = 0;
  for (const auto mode : {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL}) {
    CAPTURE(mode);
    const auto refused = [&] { CHECK(RAW(cuMemAlloc_v2)(&memory, 16) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED); };
    CHECK(capture(mode, refused) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  }
  const auto allocate_and_free = [&] {
    CHECK(RAW(cuMemAlloc_v2)(&memory, 16) == CUDA_SUCCESS);
    CHECK(RAW(cuMemFree_v2)(memory) == CUDA_SUCCESS);
  };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_RELAXED, allocate_and_free) == CUDA_SUCCESS);
  const auto relax_the_thread = [&] {
    auto mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CHECK(RAW(cuThreadExchangeStreamCaptureMode)(&mode) == CUDA_SUCCESS);
    allocate_and_free();
    CHECK(RAW(cuThreadExchangeStreamCaptureMode)(&mode) == CUDA_SUCCESS);
  };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, relax_the_thread) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Driver, "waiting for a capturing stream ruins the capture", "[contract]") {
  const auto wait = [&] {
    CHECK(RAW(cuStreamSynchronize)(stream) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    auto status = CU_STREAM_CAPTURE_STATUS_NONE;
    CHECK(RAW(cuStreamIsCapturing)(stream, &status) == CUDA_SUCCESS);
    CHECK(status == CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_RELAXED, wait) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_CASE_METHOD(Driver, "a forked stream is captured, and must rejoin", "[contract]") {
  auto* x = upload<unsigned>({1, 2});
  CUstream side = new_stream();
  const auto fork = [&] {
    order(side, stream);
    CHECK(RAW(cuMemsetD32Async)(address(x), 5, 1, side) == CUDA_SUCCESS);
  };
  const auto fork_and_join = [&] {
    fork();
    order(stream, side);
    CHECK(RAW(cuMemcpyDtoDAsync_v2)(address(x + 1), address(x), sizeof *x, stream) == CUDA_SUCCESS);
  };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, fork_and_join, 0) == CUDA_SUCCESS);
  CHECK(download(x, 2) == std::vector<unsigned>{1, 2});
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, fork_and_join, 1) == CUDA_SUCCESS);
  CHECK(download(x, 2) == std::vector<unsigned>{5, 5});
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, fork) == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
}

TEST_CASE_METHOD(Driver, "a graph that allocates and frees can be replayed", "[contract]") {
  auto* x = upload<unsigned>({1});
  int runs = 0;
  const auto through_scratch = [&] {
    CUdeviceptr scratch = 0;
    CHECK(RAW(cuMemAllocAsync)(&scratch, sizeof *x, stream) == CUDA_SUCCESS);
    CHECK(RAW(cuMemsetD32Async)(scratch, 5, 1, stream) == CUDA_SUCCESS);
    CHECK(RAW(cuMemcpyDtoDAsync_v2)(address(x), scratch, sizeof *x, stream) == CUDA_SUCCESS);
    CHECK(RAW(cuMemFreeAsync)(scratch, stream) == CUDA_SUCCESS);
    CHECK(RAW(cuLaunchHostFunc)(stream, [](void* count) { ++*static_cast<int*>(count); }, &runs) == CUDA_SUCCESS);
  };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, through_scratch, 3) == CUDA_SUCCESS);
  CHECK(runs == 3);
  CHECK(download(x, 1) == std::vector<unsigned>{5});
}
