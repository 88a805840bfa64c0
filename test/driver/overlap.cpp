// Launches that may start before the previous kernel has ended.

#include <cudaxx/testing/emulator.hpp>

#include "support/common.hpp"

#include <algorithm>

namespace {

namespace emulator = cudaxx::testing::emulator;

/// Lets the next kernel start at once, but sets `*x` to 1 only 20 ms later.
constexpr const char* slow_ptx = R"(
.version 7.8
.target sm_90
.address_size 64
.visible .entry slow(.param .u64 x)
{
  .reg .pred %early;
  .reg .b64 %x, %now, %end;
  griddepcontrol.launch_dependents;
  mov.u64 %end, %globaltimer;
  add.u64 %end, %end, 20000000;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra again;
  ld.param.u64 %x, [x];
  st.u32 [%x], 1;
  ret;
})";

/// Sets `x[1] = x[0]`. For 8.0 it is what remains of a kernel whose wait stands under `#if __CUDA_ARCH__ >= 900`.
std::string follower_ptx(int architecture) {
  return ".version 7.8\n.target sm_" + std::to_string(architecture) + R"(
.address_size 64
.visible .entry follow(.param .u64 x)
{
  .reg .b32 %value;
  .reg .b64 %x;
)" + (architecture >= 90 ? "griddepcontrol.wait;" : "") +
         R"(
  ld.param.u64 %x, [x];
  ld.u32 %value, [%x];
  st.u32 [%x+4], %value;
  ret;
})";
}

cudaxx::Kernel load(const Gpu& gpu, std::string_view ptx, const char* name) {
  return REQUIRE_OK(REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), ptx)).kernel(name));
}

}  // namespace

TEST_CASE("an overlapped kernel sees the previous one's result, whichever architecture it was built for", "[driver]") {
  skip_on_emulator("needs kernels that really overlap");
  const Gpu gpu;
  if (gpu.device.compute_capability().value().major < 9) SKIP("needs compute capability 9.0");
  const auto slow = load(gpu, slow_ptx, "slow");

  for (const int architecture : {80, 90}) {
    const auto follow = load(gpu, follower_ptx(architecture), "follow");
    // A kernel's first launch may wait for the device, which would hide the race.
    for (int round = 0; round < 3; ++round) {
      auto x = gpu.upload<int>({0, 0});
      REQUIRE_OK(cudaxx::launch(gpu.stream, slow, {}, x));
      REQUIRE_OK(cudaxx::launch(gpu.stream, follow, {.overlap_previous = true}, x));
      CAPTURE(architecture, round);
      CHECK_THAT(x, holds({1, 1}));
    }
  }
}

TEST_CASE("only a kernel that was built for 9.0 or later is launched as overlapping", "[driver]") {
  skip_unless_emulator();
  const Gpu gpu;
  REQUIRE_OK(emulator::set_compute_capability({9, 0}));
  REQUIRE_OK(emulator::register_kernel("follow", [](const emulator::Launch&, std::span<int>) {}));
  auto x = gpu.upload<int>({0, 0});

  for (const int architecture : {80, 90}) {
    const auto follow = load(gpu, follower_ptx(architecture), "follow");
    static_cast<void>(emulator::take_calls());
    REQUIRE_OK(cudaxx::launch(gpu.stream, follow, {.overlap_previous = true}, x));
    CHECK(std::ranges::count(emulator::take_calls(), "cuLaunchKernelEx") == (architecture == 90 ? 1 : 0));
  }
}
