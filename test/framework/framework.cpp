#include <cudaxx/framework.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <algorithm>
#include <cstring>
#include <future>
#include <sstream>

#include "support/common.hpp"
#include "support/scale_kernel.hpp"

namespace emulator = cudaxx::testing::emulator;
using cudaxx::Device;
using cudaxx::DeviceResources;
using cudaxx::Framework;

namespace {

static_assert(Framework::id() == "CUDA");
static_assert(std::is_nothrow_copy_constructible_v<Framework>);
static_assert(std::is_nothrow_move_constructible_v<DeviceResources> && !std::is_copy_constructible_v<DeviceResources>);

/// The fixture is there for its leak check.
struct Opened : Gpu {
  Framework framework = REQUIRE_OK(Framework::create());
  DeviceResources gpu = REQUIRE_OK(framework.open(framework.devices()[0]));
};

template <class T>
std::string printed(const T& value) {
  return (std::ostringstream() << value).str();
}

bool made_call(std::string_view name) {
  return std::ranges::any_of(emulator::take_calls(), [&](const std::string& call) { return call.starts_with(name); });
}

}  // namespace

TEST_CASE_METHOD(Opened, "a framework lists the devices, and its copies share the list", "[framework]") {
  const Framework copy = framework;

  CHECK(std::ranges::equal(framework.devices(), Device::devices().value()));
  CHECK(copy.devices().data() == framework.devices().data());
  CHECK(printed(framework).starts_with("CUDA with " + std::to_string(framework.devices().size()) + " device"));
  CHECK(printed(gpu) == "resources of device 0");
  CHECK_THAT(framework.open(framework.devices()[framework.devices().size()]),
             fails_with(Errc::invalid_device, "no such device"));
}

TEST_CASE_METHOD(Opened, "an opened device gives one cuBLAS context, on its stream", "[framework]") {
  auto x = REQUIRE_OK(cudaxx::to_device(gpu.stream(), std::vector{1.F, 2.F}));
  cublas::Context& first = REQUIRE_OK(gpu.cublas());
  DeviceResources moved = std::move(gpu);

  REQUIRE_OK(cublas::scal(first, 2, x));
  REQUIRE_OK(cublas::scal(REQUIRE_OK(moved.cublas()), 2, x));

  CHECK_THAT(x, holds({4, 8}));
  CHECK(&moved.cublas()->get() == &first);
  CHECK(first.stream() == moved.stream());
  CHECK(moved.context() == stream.context());
  CHECK(moved.stream() != framework.open(device)->stream());
}

TEST_CASE_METHOD(Opened, "what an opened device gave outlives it and the framework", "[framework]") {
  auto x = REQUIRE_OK(cudaxx::to_device(gpu.stream(), std::vector{3.F, 4.F}));
  cublas::Context taken = std::move(REQUIRE_OK(gpu.cublas()).get());
  CHECK(cublas::dot(REQUIRE_OK(gpu.cublas()), x, x).value() == 25);
  {
    const auto dropped = std::pair(std::move(framework), std::move(gpu));
  }

  CHECK(cublas::dot(taken, x, x).value() == 25);

  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK_THAT(gpu.cublas(), is_refused("cublas: the opened device"));
  CHECK_THAT(gpu.cudnn(), is_refused("the opened device"));
  CHECK_THAT(gpu.load_module(scale_ptx), is_refused("the opened device"));
  CHECK_THAT(gpu.kernel("scale"), is_refused("the opened device"));
  CHECK_THAT(gpu.stream().synchronize(), is_refused("the stream"));
  CHECK_THAT(framework.open(device), is_refused("the framework"));
  CHECK(gpu.modules().empty());
  CHECK(framework.devices().empty());
  // NOLINTEND(bugprone-use-after-move)
}

TEST_CASE_METHOD(Opened, "an opened device keeps its modules and finds their kernels", "[framework]") {
  REQUIRE_OK(load_scale_kernel(gpu.context()));  // for the emulator's stand-in
  auto x = REQUIRE_OK(cudaxx::to_device(gpu.stream(), std::vector{1.F, 2.F}));
  CHECK_THAT(gpu.kernel("scale"), fails_with(Errc::not_found, "no module loaded on device 0 has \"scale\""));
  std::string renamed(scale_ptx);
  renamed.replace(renamed.find("entry scale"), std::strlen("entry scale"), "entry other");

  REQUIRE_OK(gpu.load_module(scale_ptx));
  const auto newest = REQUIRE_OK(gpu.load_module(scale_ptx));
  REQUIRE_OK(gpu.load_module(renamed));
  CHECK_THAT(gpu.load_module(""), is_refused("empty"));

  CHECK(gpu.modules().size() == 3);
  const auto kernel = REQUIRE_OK(gpu.kernel("scale"));
  CHECK(kernel.native_handle() == newest.kernel("scale")->native_handle());
  REQUIRE_OK(cudaxx::launch(gpu.stream(), kernel, {.block = {2}}, 2, 3.F, x));
  CHECK_THAT(x, holds({3, 6}));
}

TEST_CASE_METHOD(Opened, "a handle can first be asked for in a capture", "[framework]") {
  auto x = REQUIRE_OK(cudaxx::to_device(gpu.stream(), std::vector{1.F, 2.F}));
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(
      gpu.stream(), [&]() -> Result<void> { return cublas::scal(CUDAXX_TRY(gpu.cublas()), 2, x); }));

  REQUIRE_OK(graph.launch(gpu.stream()));
  REQUIRE_OK(graph.launch(gpu.stream()));

  CHECK_THAT(x, holds({4, 8}));
}

TEST_CASE_METHOD(Opened, "threads open devices from one framework", "[framework][threads]") {
  const auto work = [this]() -> Result<float> {
    auto own = CUDAXX_TRY(framework.open(device));
    const auto x = CUDAXX_TRY(cudaxx::to_device(own.stream(), std::vector{3.F, 4.F}));
    return cublas::dot(CUDAXX_TRY(own.cublas()), x, x);
  };
  auto first = std::async(std::launch::async, work);
  auto second = std::async(std::launch::async, work);
  CHECK(REQUIRE_OK(first.get()) == 25);
  CHECK(REQUIRE_OK(second.get()) == 25);
}

TEST_CASE_METHOD(Gpu, "several devices open together, and start nothing before it is needed", "[framework]") {
  skip_unless_emulator();
  REQUIRE_OK(emulator::set_device_count(3));
  static_cast<void>(emulator::take_calls());
  const auto framework = REQUIRE_OK(Framework::create());
  CHECK_FALSE(made_call("cuDevicePrimaryCtxRetain"));

  auto gpus = REQUIRE_OK(framework.open(framework.devices()));

  CHECK_FALSE(made_call("cublas"));
  REQUIRE(gpus.size() == 3);
  CHECK_THAT(gpus[2].cudnn(), fails_with(Errc::not_supported, "cuDNN") || fails_with(Errc::unavailable, "cuDNN"));
  REQUIRE_OK(emulator::fail_call("cublasCreate"));
  CHECK_THAT(gpus[2].cublas(), fails_with(Errc::vendor_failure, "cublasCreate"));
  auto x = REQUIRE_OK(cudaxx::to_device(gpus[2].stream(), std::vector{3.F, 4.F}));
  CHECK(cublas::dot(REQUIRE_OK(gpus[2].cublas()), x, x).value() == 25);
  CHECK_THAT(cublas::dot(REQUIRE_OK(gpus[1].cublas()), x, x),
             is_refused("x is on device 2 but the stream is on device 1"));
}

TEST_CASE_METHOD(Gpu, "a framework opens only the devices that it listed, all or none", "[framework]") {
  skip_unless_emulator();
  REQUIRE_OK(emulator::set_device_count(2));
  const auto framework = REQUIRE_OK(Framework::create());
  REQUIRE_OK(emulator::set_device_count(3));
  const auto before = emulator::live_resources();

  CHECK_THAT(framework.open(Device::devices().value()),
             fails_with(Errc::invalid_device, "there is no device 2 in CUDA with 2 devices"));

  CHECK(emulator::live_resources() == before);
  CHECK(framework.open(std::span<const Device>())->empty());
}

TEST_CASE("with no device, opening the first is an error", "[framework]") {
  skip_unless_emulator();
  REQUIRE_OK(emulator::set_device_count(0));
  const auto framework = Framework::create();
  REQUIRE_OK(emulator::reset());

  CHECK(printed(REQUIRE_OK(framework)) == "CUDA with 0 devices");
  CHECK_THAT(framework->open(framework->devices()[0]), fails_with(Errc::invalid_device, "0 devices"));
}
