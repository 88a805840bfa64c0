// Launches, and what kernels say about themselves.
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>

#include "runtime/fixture.hpp"

TEST_CASE_METHOD(Runtime, "the argument of a launch may launch too", "[runtime]") {
  int* const x = on_device({0, 0});
  launch_within_launch(x);
  CHECK(on_host(x, 2) == Ints{12, 2});
}

TEST_CASE_METHOD(Runtime, "a launch that does not fit sets the last error, and spoils nothing", "[runtime]") {
  int* const x = on_device({0});
  for (const unsigned threads : {0U, 2048U}) {
    launch_append(x, 1, nullptr, threads);
    CHECK(cudaGetLastError() == (CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration));
  }
  launch_append(x, 2);
  OK(cudaGetLastError());
  CHECK(on_host(x) == Ints{2});
}

TEST_CASE_METHOD(Runtime, "a kernel has attributes, and takes more shared memory once it may", "[runtime]") {
  cudaFuncAttributes attributes{};
  OK(cudaFuncGetAttributes(&attributes, stub(reverse)));
  CHECK(attributes.maxThreadsPerBlock == 128);
  CHECK(attributes.ptxVersion == 75);
  CHECK(attributes.maxDynamicSharedSizeBytes == 48 << 10);

  int n = 13 << 10;
  Ints values(13 << 10);
  std::iota(values.begin(), values.end(), 0);
  int* x = on_device(values);
  std::array<void*, 2> arguments{&x, &n};
  const auto launch = [&] { return cudaLaunchKernel(stub(reverse), 1, 128, arguments.data(), 52 << 10, nullptr); };
  CHECK(launch() != cudaSuccess);
  OK(cudaFuncSetAttribute(stub(reverse), cudaFuncAttributeMaxDynamicSharedMemorySize, 52 << 10));
  OK(launch());
  std::ranges::reverse(values);
  CHECK(on_host(x, values.size()) == values);
}

TEST_CASE_METHOD(Runtime, "a cooperative launch has room for the blocks that occupancy counts", "[runtime]") {
  int* numbers = on_device({0, 0, 0});
  int* taken = on_device({0, 0, 0});
  std::array<void*, 2> arguments{&numbers, &taken};
  OK(cudaLaunchCooperativeKernel(stub(pass_around), 3, 1, arguments.data(), 0, nullptr));
  CHECK(on_host(taken, 3) == Ints{1, 2, 0});

  int blocks = 0;
  int multiprocessors = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, stub(pass_around), 1, 0));
  OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const auto too_many = static_cast<unsigned>(blocks * multiprocessors + 1);
  CHECK(cudaLaunchCooperativeKernel(stub(pass_around), too_many, 1, arguments.data(), 0, nullptr) ==
        cudaErrorCooperativeLaunchTooLarge);
}

TEST_CASE_METHOD(Runtime, "a launch takes attributes, and the driver takes the runtime's kernel", "[runtime]") {
  struct {
    int* x;
    int digit;
  } packed{on_device({0}), 1};
  std::array<void*, 2> arguments{&packed.x, &packed.digit};
  std::array<cudaLaunchAttribute, 2> attributes{};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].id = cudaLaunchAttributePriority;
  const cudaLaunchConfig_t config{1, 1, 0, new_stream(), attributes.data(), attributes.size()};
  OK(cudaLaunchKernelExC(&config, stub(append), arguments.data()));

  cudaFunction_t function = nullptr;
  std::size_t size = sizeof packed.x + sizeof packed.digit;
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                             CU_LAUNCH_PARAM_END};
  packed.digit = 2;
  OK(cudaGetFuncBySymbol(&function, stub(append)));
  OK(RAW(driver, cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra.data()));
  CHECK(on_host(packed.x) == Ints{12});
}

TEST_CASE_METHOD(Runtime, "Thrust sorts and sums a buffer of cudaxx's", "[runtime]") {
  Ints values(6000);
  std::iota(values.begin(), values.end(), 0);
  auto buffer = upload(values);
  REQUIRE_OK(stream.synchronize());
  CHECK(sort_by_last_digit(buffer.data(), 6000) == 6000 * 5999 / 2);
  std::ranges::sort(values, {}, [](int value) { return std::pair(value % 10, value); });
  CHECK(buffer.to_vector().value() == values);
}

// findings.py also counts what it prints.
TEST_CASE_METHOD(Runtime, "a library with kernels can be opened and closed again", "[runtime][library]") {
  for (int round = 0; round < 2; ++round) {
    void* const library =
        dlopen((std::filesystem::read_symlink("/proc/self/exe").parent_path() / "libsmall.so").c_str(), RTLD_NOW);
    REQUIRE(library != nullptr);
    OK(reinterpret_cast<int (*)()>(dlsym(library, "launch_greeting"))());
    OK(cudaDeviceSynchronize());
    OK(dlclose(library));
  }
  int* const x = on_device({4});
  launch_append(x, 2);
  CHECK(on_host(x) == Ints{42});
}
