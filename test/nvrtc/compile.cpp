// The real compiler, which needs no GPU.

#include <cudaxx/nvrtc.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <future>

#include "nvrtc/include_folders.hpp"
#include "support/common.hpp"

namespace nvrtc = cudaxx::nvrtc;
using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

namespace {

constexpr cudaxx::ComputeCapability hopper{9, 0};

constexpr const char* fill_source = R"(extern "C" __global__ void fill(int* x) { x[threadIdx.x] = 12345; })";

constexpr const char* template_source = R"(
#include "factor.h"
namespace ns {
__device__ int launches;
template <class T> __global__ void scale(T* x) { x[threadIdx.x] = x[threadIdx.x] * factor + OFFSET; launches = 1; }
})";

nvrtc::Options template_options() {
  return {.flags = {"-DOFFSET=7"},
          .headers = {{"factor.h", "constexpr int factor = 321;"}},
          .instantiations = {"ns::scale<float>", "ns::scale<int>", "&ns::launches"}};
}

/// Skips if NVRTC is not installed or not built in. With `CUDAXX_BACKEND=cuda`, a missing library fails the test.
void skip_without_nvrtc() {
  const auto image = nvrtc::compile(hopper, "");
  if (image || image.error().code() != Errc::unavailable) return;
  const bool is_built = image.error().message().find("built without") == std::string::npos;
  const char* backend = std::getenv("CUDAXX_BACKEND");
  if (is_built && backend != nullptr && backend == "cuda"s) FAIL(image.error());
  SKIP(image.error());
}

bool is_cubin(const nvrtc::Image& image) {
  return std::string_view(reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size())
      .starts_with("\177ELF");
}

}  // namespace

TEST_CASE("compile gives machine code and PTX for a compute capability", "[nvrtc]") {
  skip_without_nvrtc();
  const std::string padded = fill_source + " not part of the view"s;

  const auto image = REQUIRE_OK(nvrtc::compile({8, 6}, std::string_view(padded).substr(0, std::strlen(fill_source))));

  CHECK(is_cubin(image));
  CHECK_THAT(image.ptx(), ContainsSubstring(".target sm_86") && ContainsSubstring("12345"));
  CHECK(image.ptx().find('\0') == std::string::npos);
  CHECK(image.log().empty());
}

TEST_CASE("flags, headers and instantiations reach the compiler", "[nvrtc]") {
  skip_without_nvrtc();
  const auto image = REQUIRE_OK(nvrtc::compile(hopper, template_source, template_options()));

  CHECK(image.symbol("ns::scale<float>").value() == "_ZN2ns5scaleIfEEvPT_");
  CHECK(image.symbol("&ns::launches").value() == "_ZN2ns8launchesE");
  CHECK_THAT(image.ptx(), ContainsSubstring(".entry _ZN2ns5scaleIiEEvPT_") && ContainsSubstring("321, 7"));
  CHECK_THAT(image.symbol("ns::scale<double>"), fails_with(Errc::not_found, "\"ns::scale<double>\""));
}

TEST_CASE("the log is in the error, and warnings are in the image", "[nvrtc]") {
  skip_without_nvrtc();
  CHECK_THAT(nvrtc::compile(hopper, "\n__global__ void f() { missing(); }", {.name = "mine.cu"}),
             fails_with(Errc::compilation_failed, "mine.cu(2): error: identifier \"missing\" is undefined"));
  CHECK_THAT(nvrtc::compile(hopper, "#include \"absent.h\""), fails_with(Errc::compilation_failed, "absent.h"));
  CHECK_THAT(nvrtc::compile(hopper, fill_source, {.instantiations = {"other<int>"}}),
             fails_with(Errc::compilation_failed, "other"));
  CHECK_THAT(nvrtc::compile(hopper, fill_source, {.flags = {"--no-such-flag"}}), is_refused("--no-such-flag"));
  const auto warned = REQUIRE_OK(nvrtc::compile(hopper, "__global__ void f() { int idle; }"));
  CHECK_THAT(warned.log(), ContainsSubstring("\"idle\""));
}

TEST_CASE("compile refuses input that NVRTC would misread", "[nvrtc]") {
  skip_without_nvrtc();
  CHECK_THAT(nvrtc::compile(hopper, "int\0 rest"s),
             is_refused("nvrtc::compile: the source holds a zero byte at offset 3"));
  CHECK_THAT(nvrtc::compile(hopper, "", {.headers = {{"a.h", "\0"s}}}), is_refused("header a.h holds a zero byte"));
  CHECK_THAT(nvrtc::compile(hopper, "", {.headers = {{"a.h", ""}, {"a.h", "int x;"}}}),
             is_refused("two headers are named a.h"));
  CHECK_THAT(nvrtc::compile(hopper, "", {.headers = {{"", "int x;"}}}), is_refused("a header has no name"));
  CHECK_THAT(nvrtc::compile(hopper, "", {.flags = {"-arch=sm_80"}}), is_refused("leave out -arch=sm_80"));
  CHECK_THAT(nvrtc::compile(hopper, fill_source, {.flags = {"-dlto"}}), is_refused("neither machine code nor PTX"));
  CHECK_THAT(nvrtc::compile({8, 10}, ""), is_refused("8.10 is no compute capability"));
}

TEST_CASE("a target newer than NVRTC gets PTX, and an older one is not_supported", "[nvrtc]") {
  skip_without_nvrtc();
  const auto image = REQUIRE_OK(nvrtc::compile({99, 0}, fill_source));

  CHECK_FALSE(is_cubin(image));
  CHECK(image.bytes().size() == image.ptx().size() + 1);
  CHECK(image.bytes().back() == std::byte{0});
  CHECK_THAT(nvrtc::compile({2, 0}, fill_source), fails_with(Errc::not_supported, "or more, not 2.0"));
}

TEST_CASE("architecture-specific instructions compile on request", "[nvrtc]") {
  skip_without_nvrtc();
  constexpr const char* source = R"(__global__ void f() { asm volatile("wgmma.fence.sync.aligned;"); })";
  CHECK_THAT(nvrtc::compile(hopper, source), fails_with(Errc::compilation_failed, "wgmma"));
  CHECK_OK(nvrtc::compile(hopper, source, {.architecture_specific = true}));
}

TEST_CASE("a flag may name a lettered architecture, if it is the target's", "[nvrtc]") {
  skip_without_nvrtc();
  const auto image = REQUIRE_OK(nvrtc::compile(hopper, fill_source, {.flags = {"-arch=sm_90a"}}));

  CHECK(is_cubin(image));
  CHECK_THAT(image.ptx(), ContainsSubstring(".target sm_90a"));
  for (const char* flag : {"-arch=sm_90a", "-arch=sm_100a", "-arch=sm_120f", "-arch=sm_109f", "-arch=10.3"}) {
    CHECK_THAT(nvrtc::compile({10, 3}, "", {.flags = {flag}}), is_refused("leave out "s + flag));
  }
  CHECK_THAT(nvrtc::compile(hopper, "", {.flags = {"-arch=sm_90a"}, .architecture_specific = true}),
             is_refused("the architecture twice"));
  CHECK_THAT(nvrtc::compile({8, 0}, "", {.architecture_specific = true}), is_refused("9.0 or more, not 8.0"));
}

TEST_CASE("a family's code serves its later members", "[nvrtc]") {
  skip_without_nvrtc();
  if (!is_cubin(REQUIRE_OK(nvrtc::compile({10, 3}, fill_source)))) SKIP("this NVRTC is older than families");

  const auto image = REQUIRE_OK(nvrtc::compile({10, 3}, fill_source, {.flags = {"--gpu-architecture=sm_100f"}}));

  CHECK(is_cubin(image));
  CHECK_THAT(image.ptx(), ContainsSubstring(".target sm_100f"));
}

TEST_CASE("a kernel may wait for the previous one with no include", "[nvrtc]") {
  skip_without_nvrtc();
  const std::string source = R"(extern "C" __global__ void add(int* x) {
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
    ++*x;
  })";
  const auto ptx_of = [](cudaxx::ComputeCapability target, const std::string& text) {
    const auto image = REQUIRE_OK(nvrtc::compile(target, text));
    CHECK(image.log().empty());
    return image.ptx();
  };
  CHECK_THAT(ptx_of(hopper, source),
             ContainsSubstring("griddepcontrol.wait") && ContainsSubstring("launch_dependents"));
  CHECK_THAT(ptx_of({8, 0}, source), !ContainsSubstring("griddepcontrol"));
  CHECK_THAT(ptx_of(hopper, "__device__ void cudaGridDependencySynchronize() { __nanosleep(777); }" + source),
             ContainsSubstring("777") && !ContainsSubstring("griddepcontrol.wait"));

  Gpu gpu;
  if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability(hopper));
  const auto image = REQUIRE_OK(nvrtc::compile(gpu.device, source));
  const auto code = REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), image.bytes()));
  const auto add = REQUIRE_OK(code.kernel("add"));
  auto x = gpu.upload<int>({0});
  for (int i = 0; i < 3; ++i) REQUIRE_OK(cudaxx::launch(gpu.stream, add, {.overlap_previous = true}, x));
  CHECK_THAT(x, holds({3}));
}

TEST_CASE("threads compile side by side", "[nvrtc][threads]") {
  skip_without_nvrtc();
  std::vector<std::future<Result<nvrtc::Image>>> images;
  for (const char* value : {"1111", "2222"}) {
    images.push_back(std::async(std::launch::async, [value] {
      return nvrtc::compile(hopper, "__global__ void f(int* x) { *x = V; }", {.flags = {"-DV="s + value}});
    }));
  }
  const auto first = REQUIRE_OK(images[0].get());
  const auto second = REQUIRE_OK(images[1].get());
  CHECK_THAT(first.ptx(), ContainsSubstring("1111"));
  CHECK_THAT(second.ptx(), ContainsSubstring("2222"));
}

TEST_CASE("an image for a device loads and runs", "[nvrtc]") {
  skip_without_nvrtc();
  Gpu gpu;
  const auto image = REQUIRE_OK(nvrtc::compile(gpu.device, template_source, template_options()));
  const auto capability = REQUIRE_OK(gpu.device.compute_capability());
  CHECK_THAT(image.ptx(), ContainsSubstring(".target sm_" + std::to_string(capability.major * 10 + capability.minor)));
  auto x = gpu.upload<int>({1, 2});

  const auto code = REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), image.bytes()));
  REQUIRE_OK(
      cudaxx::launch(gpu.stream, REQUIRE_OK(code.kernel(image.symbol("ns::scale<int>").value())), {.block = {2}}, x));

  CHECK_THAT(x, holds({328, 649}));
  CHECK_THAT(REQUIRE_OK(code.global<int>(image.symbol("&ns::launches").value())), holds(gpu.stream, {1}));
}

TEST_CASE("CUDA's own headers are found with no flag, after the user's", "[nvrtc]") {
  skip_without_nvrtc();
  const auto library = REQUIRE_OK(cudaxx::library_path(cudaxx::Library::nvrtc));
  const auto image = nvrtc::compile(hopper, R"(
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda/std/limits>
__global__ void k(__half* x) { x[cooperative_groups::this_grid().thread_rank()] = cuda::std::numeric_limits<char>::max(); })");
  if (!std::filesystem::exists(std::filesystem::canonical(library).parent_path() / "../include/cuda_fp16.h")) {
    SKIP("this NVRTC has no headers beside it");
  }

  CHECK_OK(image);
  CHECK_OK(nvrtc::compile(hopper, "#include <cuda_fp16.h>\nstatic_assert(mine);",
                          {.headers = {{"cuda_fp16.h", "constexpr bool mine = true;"}}}));
}

TEST_CASE("CUDA's headers are found where each kind of installation has them", "[nvrtc]") {
  namespace fs = std::filesystem;
  std::string name = fs::temp_directory_path() / "cudaxx-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  const fs::path root = fs::canonical(name);
  for (const char* file :
       {"cu13/include/cuda_fp16.h", "cu13/include/cccl/cuda/std", "12/cuda_runtime/include/cuda_fp16.h",
        "12/cuda_cccl/include/cuda/std", "usr/include/cuda_fp16.h", "bare/x/include/stdio.h"}) {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << '\n';
  }
  const auto beside = [&](const char* folder) {
    return nvrtc::detail::include_folders_beside(root / folder / "libnvrtc.so");
  };

  CHECK(beside("cu13/lib") == std::vector{root / "cu13/include", root / "cu13/include/cccl"});
  CHECK(beside("12/cuda_nvrtc/lib") == std::vector{root / "12/cuda_runtime/include", root / "12/cuda_cccl/include"});
  CHECK(beside("usr/lib/x86_64-linux-gnu") == std::vector{root / "usr/include"});
  CHECK(beside("bare/x/lib").empty());
  fs::remove_all(root);
}

TEST_CASE("source and headers compile as an editor may have saved them", "[nvrtc]") {
  skip_without_nvrtc();
  const std::string mark = "\xef\xbb\xbf";

  const auto image =
      REQUIRE_OK(nvrtc::compile(hopper, mark + "#include \"n.h\"\r\n__global__ void k(int* x) { *x = \\\r\nn; }\r\n",
                                {.headers = {{"n.h", mark + "constexpr int n = 54321;\r\n"}}}));

  CHECK_THAT(image.ptx(), ContainsSubstring("54321"));
}

TEST_CASE("a kernel that launches another says that the device runtime is not linked", "[nvrtc]") {
  skip_without_nvrtc();
  const Gpu gpu;
  const auto image = REQUIRE_OK(nvrtc::compile(
      gpu.device, R"(__global__ void child() {} extern "C" __global__ void parent() { child<<<1, 1>>>(); })",
      {.flags = {"-rdc=true"}}));
  const auto code = REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), image.bytes()));
  // The emulator finds any name in machine code.
  if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::fail_call("cuModuleGetFunction", 500));

  CHECK_THAT(code.kernel("parent"), fails_with(Errc::not_found, "links neither other files nor the device runtime"));
}
