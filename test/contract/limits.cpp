// What a compute capability allows. A GPU is held to its own, and the emulator to each in turn.
#include <cudaxx/testing/emulator.hpp>

#include <cuda_occupancy.h>
#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <string>

#include "raw.hpp"

namespace {

/// `touch(x, last)` passes 7 through the dynamic shared word at byte `last` to x[0], and stores %nwarpid in x[1].
constexpr const char* touch_ptx = R"(
.version 7.0
.target sm_50
.address_size 64
.extern .shared .align 4 .b8 words[];
.visible .entry touch(.param .u64 x, .param .u32 last)
{
  .reg .b32 %r<3>;
  .reg .b64 %rd;
  ld.param.u64 %rd, [x];
  ld.param.u32 %r0, [last];
  mov.u32 %r1, words;
  add.u32 %r1, %r1, %r0;
  st.volatile.shared.u32 [%r1], 7;
  ld.volatile.shared.u32 %r2, [%r1];
  st.u32 [%rd], %r2;
  mov.u32 %r2, %nwarpid;
  st.u32 [%rd+4], %r2;
  ret;
}
)";

struct Published {
  cudaxx::ComputeCapability capability;
  int threads;
  int blocks;
  int shared;
  int shared_per_block;
  int reserved;
};

constexpr auto published_limits = std::to_array<Published>({
    {{5, 2}, 2048, 32, 98304, 49152, 0},
    {{6, 0}, 2048, 32, 65536, 49152, 0},
    {{7, 0}, 2048, 32, 98304, 98304, 0},
    {{7, 5}, 1024, 16, 65536, 65536, 0},
    {{8, 0}, 2048, 32, 167936, 166912, 1024},
    {{8, 6}, 1536, 16, 102400, 101376, 1024},
    {{8, 7}, 1536, 16, 167936, 166912, 1024},
    {{8, 9}, 1536, 24, 102400, 101376, 1024},
    {{9, 0}, 2048, 32, 233472, 232448, 1024},
    {{10, 0}, 2048, 32, 233472, 232448, 1024},
    {{11, 0}, 1536, 24, 233472, 232448, 1024},
    {{12, 0}, 1536, 24, 102400, 101376, 1024},
});

class Capabilities : public raw::Driver {
 public:
  Capabilities() = default;
  Capabilities(const Capabilities&) = delete;
  Capabilities& operator=(const Capabilities&) = delete;
  ~Capabilities() {
    for (CUmodule module : modules_) RAW(cuModuleUnload)(module);
    static_cast<void>(cudaxx::testing::emulator::reset());
  }

  /// Whether the device has that capability. The emulator takes it on.
  [[nodiscard]] bool has(cudaxx::ComputeCapability wanted) const {
    if (cudaxx::testing::emulator::active()) cudaxx::testing::emulator::set_compute_capability(wanted).value();
    return attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) == wanted.major &&
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) == wanted.minor;
  }

  /// Runs `check` for each published capability that the device has.
  template <class Check>
  void for_each_capability(Check check) const {
    bool is_listed = false;
    for (const Published& limits : published_limits) {
      if (!has(limits.capability)) continue;
      CAPTURE(limits.capability.major, limits.capability.minor);
      is_listed = true;
      check(limits);
    }
    if (!is_listed) SKIP("this GPU's capability is not listed");
  }

  [[nodiscard]] int attribute(CUdevice_attribute which) const {
    int value = 0;
    raw::ok(RAW(cuDeviceGetAttribute)(&value, which, device));
    return value;
  }

  CUresult load(const std::string& ptx) {
    CUmodule module = nullptr;
    const CUresult status = RAW(cuModuleLoadDataEx)(&module, ptx.c_str(), 0, nullptr, nullptr);
    if (status == CUDA_SUCCESS) modules_.push_back(module);
    return status;
  }

  CUfunction touch_kernel() {
    raw::ok(load(touch_ptx));
    CUfunction kernel = nullptr;
    raw::ok(RAW(cuModuleGetFunction)(&kernel, modules_.back(), "touch"));
    return kernel;
  }

 private:
  std::vector<CUmodule> modules_;
};

}  // namespace

TEST_CASE_METHOD(Capabilities, "a device reports the limits that NVIDIA publishes", "[contract]") {
  for_each_capability([&](const Published& limits) {
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) == limits.threads);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR) == limits.blocks);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) == limits.shared);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) == limits.shared_per_block);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK) == limits.reserved);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) == 49152);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == 1024);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK) == 65536);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR) == 65536);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) == (limits.capability.major >= 6 ? 1 : 0));
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED) == (limits.capability.major >= 9 ? 1 : 0));
  });
}

TEST_CASE_METHOD(Capabilities, "a kernel can use all the shared memory of a block, and no more", "[contract]") {
  for_each_capability([&](const Published& limits) {
    CUfunction kernel = touch_kernel();
    int* x = allocate<int>(2);
    int last = limits.shared_per_block - 4;
    const auto launch = [&](int bytes) {
      std::array<void*, 2> arguments{static_cast<void*>(&x), &last};
      return RAW(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, static_cast<unsigned>(bytes), stream, arguments.data(),
                                 nullptr);
    };
    const auto allow = [&](int bytes) {
      return RAW(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
    };
    CHECK(allow(limits.shared_per_block + 1) == CUDA_ERROR_INVALID_VALUE);
    raw::ok(allow(limits.shared_per_block));
    CHECK(launch(limits.shared_per_block + 1) == CUDA_ERROR_INVALID_VALUE);
    raw::ok(launch(limits.shared_per_block));
    const std::vector<int> seen = download(x, 2);
    CHECK(seen[0] == 7);
    // A GPU may have more warp numbers than warps.
    CHECK(seen[1] >= limits.threads / 32);
    if (cudaxx::testing::emulator::active()) CHECK(seen[1] == limits.threads / 32);
  });
}

TEST_CASE_METHOD(Capabilities, "occupancy is what NVIDIA's calculator gives", "[contract]") {
  const int carveout = GENERATE(-1, 0, 10, 50, 100);
  for_each_capability([&](const Published& limits) {
    cudaOccDeviceProp properties;
    properties.computeMajor = limits.capability.major;
    properties.computeMinor = limits.capability.minor;
    properties.maxThreadsPerBlock = 1024;
    properties.maxThreadsPerMultiprocessor = limits.threads;
    properties.regsPerBlock = properties.regsPerMultiprocessor = 65536;
    properties.warpSize = 32;
    properties.numSms = 1;
    properties.sharedMemPerBlock = 49152;
    properties.sharedMemPerMultiprocessor = static_cast<std::size_t>(limits.shared);
    properties.sharedMemPerBlockOptin = static_cast<std::size_t>(limits.shared_per_block);
    properties.reservedSharedMemPerBlock = static_cast<std::size_t>(limits.reserved);
    CUfunction kernel = touch_kernel();
    raw::ok(RAW(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limits.shared_per_block));
    raw::ok(RAW(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, carveout));
    cudaOccFuncAttributes function;
    function.maxThreadsPerBlock = 1024;
    raw::ok(RAW(cuFuncGetAttribute)(&function.numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel));
    function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    function.maxDynamicSharedSizeBytes = properties.sharedMemPerBlockOptin;
    cudaOccDeviceState preferences;
    preferences.carveoutConfig = carveout;

    for (const int threads : {1, 33, 96, 256, 1024}) {
      for (const int bytes : {0, 1, 3100, 6500, 20'000, 49'152, limits.shared_per_block, limits.shared_per_block + 1}) {
        CAPTURE(carveout, threads, bytes);
        const auto shared = static_cast<std::size_t>(bytes);
        cudaOccResult expected{};
        const cudaOccError status =
            cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &properties, &function, &preferences, threads, shared);
        if (status == CUDA_OCC_ERROR_UNKNOWN_DEVICE && limits.capability.major > 9) return;  // Newer than this toolkit.
        REQUIRE(status == CUDA_OCC_SUCCESS);
        int blocks = -1;
        raw::ok(RAW(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, kernel, threads, shared));
        CHECK(blocks == expected.activeBlocksPerMultiprocessor);
      }
    }
  });
}

TEST_CASE_METHOD(Capabilities, "PTX for one architecture alone loads on no other", "[contract]") {
  const std::string ptx = ".version 8.0\n.target sm_90a\n.address_size 64\n.visible .entry nothing() { ret; }\n";
  for_each_capability([&](const Published& limits) {
    CHECK((load(ptx) == CUDA_SUCCESS) == (limits.capability == cudaxx::ComputeCapability{9, 0}));
  });
}

TEST_CASE_METHOD(Capabilities, "an unpublished capability has the limits of the nearest lower one", "[contract]") {
  if (!cudaxx::testing::emulator::active()) SKIP("needs the emulator");
  REQUIRE(has({7, 9}));
  CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) == 1024);
  REQUIRE(has({99, 9}));
  CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) == 102400);
}
