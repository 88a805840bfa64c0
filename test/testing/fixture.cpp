// Each hidden case is a user's test, which a visible one runs in a child process to see Catch2's verdict.

#include <cudaxx/testing/emulator.hpp>

#include "support/common.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <cuda.h>

#include <cstdio>
#include <filesystem>

namespace {

using Catch::Matchers::ContainsSubstring;

constexpr const char* one_passed = "cases: 1 passed, 0 failed, 0 skipped";
constexpr const char* one_failed = "cases: 0 passed, 1 failed, 0 skipped";
constexpr const char* one_skipped = "cases: 0 passed, 0 failed, 1 skipped";

/// The output of this program's case `name`, run under `env` with `settings`, as one line.
std::string verdict(const std::string& name, const std::string& settings = {}) {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const std::string command = "env " + settings + " '" + self + "' --reporter compact 'sample: " + name + "' 2>&1";
  FILE* child = popen(command.c_str(), "r");
  REQUIRE(child != nullptr);
  std::string output;
  for (int c = 0; (c = std::fgetc(child)) != EOF;) output += c == '\n' ? ' ' : static_cast<char>(c);
  pclose(child);
  return output;
}

template <class T>
void leak(T object) {
  [[maybe_unused]] static const T* volatile kept = new T(std::move(object));  // reachable, for LeakSanitizer
}

}  // namespace

TEST_CASE_METHOD(Gpu, "sample: clean", "[.]") { CHECK_THAT(upload<float>({1}), holds({1})); }

TEST_CASE_METHOD(Gpu, "sample: leaks a buffer", "[.]") { leak(upload(std::vector<float>(256))); }

TEST_CASE("sample: leaks a stream", "[.]") {
  const Gpu gpu;
  leak(REQUIRE_OK(cudaxx::Stream::create(gpu.device)));
}

TEST_CASE_METHOD(Gpu, "sample: leaks raw memory", "[.]") {
  const auto current = REQUIRE_OK(stream.context().make_current());
  CUdeviceptr memory = 0;
  REQUIRE(RAW(driver, cuMemAlloc_v2)(&memory, 4096) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Gpu, "sample: leaves a context pushed", "[.]") {
  REQUIRE(RAW(driver, cuCtxPushCurrent_v2)(stream.context().native_handle()) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Gpu, "sample: races", "[.]") {
  auto x = upload<float>({1, 2});
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  REQUIRE_OK(x.fill(3));
  REQUIRE_OK(x.span().fill(other, 4));
  REQUIRE_OK(other.synchronize());
}

TEST_CASE_METHOD(Gpu, "sample: meets errors", "[.]") {
  CHECK_OK(cudaxx::Device::get_device(-1));
  const auto x = upload<float>({1});
  REQUIRE_OK(cudaxx::Device::get_device(-2));
  FAIL("went on");
}

TEST_CASE("the fixture passes a clean test", "[testing][child]") {
  skip_without_gpu();
  CHECK_THAT(verdict("clean"), ContainsSubstring(one_passed));
}

TEST_CASE("the fixture fails a test that leaks", "[testing][child]") {
  skip_without_gpu();
  CHECK_THAT(verdict("leaks a buffer"), ContainsSubstring(one_failed) && ContainsSubstring("leaked 1024 bytes"));
  CHECK_THAT(verdict("leaks a stream"), ContainsSubstring(one_failed) && ContainsSubstring("leaked a cudaxx object"));
}

TEST_CASE("the fixture fails a test that leaves the context stack changed", "[testing][child]") {
  skip_without_gpu();
  CHECK_THAT(verdict("leaves a context pushed"),
             ContainsSubstring(one_failed) && ContainsSubstring("context stack was left changed"));
}

TEST_CASE("on the emulator the fixture also fails raw leaks and stream races", "[testing][child]") {
  const std::string emulated = "CUDAXX_BACKEND=emulator";
  CHECK_THAT(verdict("leaks raw memory", emulated), ContainsSubstring(one_failed) && ContainsSubstring("4096 bytes"));
  CHECK_THAT(verdict("races", emulated), ContainsSubstring(one_failed) && ContainsSubstring("stream race"));
}

TEST_CASE("with no device a test skips, unless a backend was asked for", "[testing][child]") {
  CHECK_THAT(verdict("clean", "-u CUDAXX_BACKEND CUDA_VISIBLE_DEVICES="), ContainsSubstring(one_skipped));
  CHECK_THAT(verdict("clean", "CUDAXX_BACKEND=cuda CUDA_VISIBLE_DEVICES="),
             ContainsSubstring(one_failed) && ContainsSubstring("CUDAXX_BACKEND asks for a device"));
}

TEST_CASE("CHECK_OK goes on and REQUIRE_OK stops, each with the error's message", "[testing][child]") {
  skip_without_gpu();
  const std::string output = verdict("meets errors");
  CHECK_THAT(output, ContainsSubstring(one_failed));
  CHECK_THAT(output, ContainsSubstring("there is no device -1") && ContainsSubstring("there is no device -2"));
  CHECK_THAT(output, !ContainsSubstring("went on") && !ContainsSubstring("leaked"));
}

TEST_CASE("the fixture undoes the emulator's controls", "[testing]") {
  skip_unless_emulator();
  const int devices = REQUIRE_OK(cudaxx::Device::num_devices());
  {
    const Gpu gpu;
    REQUIRE_OK(cudaxx::testing::emulator::set_device_count(devices + 1));
    REQUIRE_OK(cudaxx::testing::emulator::lose_context());
  }
  const Gpu gpu;
  CHECK(REQUIRE_OK(cudaxx::Device::num_devices()) == devices);
  CHECK_THAT(gpu.upload<float>({1}), holds({1}));
}
