// Modules, kernels and launches.

#include "support/common.hpp"
#include "support/scale_kernel.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <unistd.h>

#include <filesystem>
#include <fstream>

using cudaxx::launch;
using cudaxx::Module;

TEST_CASE("a launch passes values, buffers, spans and scalars, and a kernel keeps its module", "[driver]") {
  const Gpu gpu;
  const auto scale = REQUIRE_OK(load_scale_kernel(gpu.stream.context()));
  auto x = gpu.upload<float>({1, 2, 3, 4, 5});
  auto one = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, 1));
  auto pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(gpu.stream.context(), 1));
  pinned[0] = 3;

  REQUIRE_OK(launch(gpu.stream, scale, {.block = {32}}, 4, 2.F, x));
  REQUIRE_OK(launch(gpu.stream, scale, {}, 1, 10.F, x.span().subspan(1, 1).value()));
  REQUIRE_OK(launch(gpu.stream, scale, {}, 1, 10.F, x.data()));
  REQUIRE_OK(launch(gpu.stream, scale, {}, 1, 7.F, one));
  REQUIRE_OK(launch(gpu.stream, scale, {}, 1, 3.F, pinned));

  CHECK_THAT(x, holds({20, 40, 6, 8, 5}));
  CHECK(one.read().value() == 7);
  CHECK(pinned[0] == 9);
}

TEST_CASE("a launch names a wrong argument or shape, and runs nothing", "[driver]") {
  const Gpu gpu;
  const auto scale = REQUIRE_OK(load_scale_kernel(gpu.stream.context()));
  auto x = gpu.upload<float>({1});
  const auto with = [&](cudaxx::LaunchConfig config) { return launch(gpu.stream, scale, config, 1, 2.F, x); };

  if (cudaxx::driver_version().value() >= cudaxx::Version{12, 4, 0}) {
    CHECK_THAT(launch(gpu.stream, scale, {}, 1, x), is_refused("scale: the kernel takes 3 arguments but was given 2"));
    CHECK_THAT(launch(gpu.stream, scale, {}, 1, 2.0, x), is_refused("argument 1 has 8 bytes but the kernel takes 4"));
  }
  CHECK_THAT(with({.grid = {0}}), is_refused("grid.x is 0"));
  CHECK_THAT(with({.grid = {1, 65'536}}), is_refused("grid.y is 65536, outside 1 to 65535"));
  CHECK_THAT(with({.block = {1, 1, 65}}), is_refused("block.z is 65"));
  CHECK_THAT(with({.block = {64, 64}}), is_refused("the block has 4096 threads"));
  CHECK_THAT(with({.shared_memory = 60'000}), is_refused("set_max_dynamic_shared_memory"));
  CHECK_THAT(x, holds({1}));

  CHECK_THAT(scale.set_max_dynamic_shared_memory(1U << 30U), is_refused("are more than"));
  REQUIRE_OK(scale.set_max_dynamic_shared_memory(60'000));
  REQUIRE_OK(with({.shared_memory = 60'000}));
  CHECK_THAT(x, holds({2}));
}

TEST_CASE("a launch takes another device's memory only with peer access", "[driver]") {
  skip_unless_emulator("needs two devices");
  const Gpu gpu;
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const auto scale = REQUIRE_OK(load_scale_kernel(gpu.stream.context()));
  const auto far_stream = REQUIRE_OK(cudaxx::Stream::create(cudaxx::Device::get_device(1).value()));
  auto far = REQUIRE_OK(cudaxx::to_device(far_stream, std::vector{1.F}));

  CHECK_THAT(launch(far_stream, scale, {}, 1, 2.F, far), is_refused("the kernel is of context"));
  CHECK_THAT(launch(gpu.stream, scale, {}, 1, 2.F, far), is_refused("argument 2 is on device 1"));
  REQUIRE_OK(gpu.stream.context().enable_peer_access(far_stream.context()));
  REQUIRE_OK(launch(gpu.stream, scale, {}, 1, 2.F, far));
  REQUIRE_OK(gpu.stream.synchronize());
  REQUIRE_OK(gpu.stream.context().disable_peer_access(far_stream.context()));
  CHECK_THAT(launch(gpu.stream, scale, {}, 1, 2.F, far), is_refused("argument 2 is on device 1"));
  CHECK_THAT(far, holds({2}));
}

TEST_CASE("a module's variables are typed spans", "[driver]") {
  const Gpu gpu;
  const auto module = REQUIRE_OK(Module::load(gpu.stream.context(), scale_ptx));
  const auto table = REQUIRE_OK(module.global<unsigned>("table"));
  CHECK_THAT(table, holds(gpu.stream, {7, 8, 9}));

  REQUIRE_OK(table.subspan(1, 1)->fill(gpu.stream, 5));

  CHECK_THAT(module.global<const int>("table").value(), holds(gpu.stream, {7, 5, 9}));
  CHECK_THAT(module.global<double>("table"), is_refused("not a whole number of 8-byte elements"));
  CHECK_THAT(module.global<float>("chair"), fails_with(Errc::not_found, "chair"));
  CHECK_THAT(module.kernel("shrink"), fails_with(Errc::not_found, "\"shrink\" (names are mangled"));
  CHECK_THAT(module.kernel(""), is_refused("the name is empty"));
}

TEST_CASE("a kernel gives its attributes and occupancy", "[driver]") {
  const Gpu gpu;
  const auto scale = REQUIRE_OK(load_scale_kernel(gpu.stream.context()));
  const int most = gpu.device.get_attribute(cudaxx::DeviceAttribute::max_threads_per_multiprocessor).value();

  CHECK(scale.name() == "scale");
  CHECK(scale.attributes()->max_threads_per_block == 1024);
  CHECK(scale.attributes()->static_shared_memory == 0);
  CHECK(scale.blocks_per_compute_unit(256).value() == most / 256);
  CHECK(scale.blocks_per_compute_unit(128, 48'000).value() < most / 128);
  CHECK_THAT(scale.blocks_per_compute_unit(0), is_refused("block size 0"));
  const auto suggested = scale.suggest_launch().value();
  CHECK(static_cast<int>(suggested.grid * suggested.block) == most * gpu.device.compute_units().value());
}

TEST_CASE("a module loads from a file", "[driver]") {
  const Gpu gpu;
  const auto path = std::filesystem::temp_directory_path() / ("cudaxx-" + std::to_string(getpid()) + ".ptx");
  std::ofstream(path) << scale_ptx;

  CHECK_OK(Module::load_file(gpu.stream.context(), path).and_then([](const Module& m) { return m.kernel("scale"); }));
  std::filesystem::remove(path);
  CHECK_THAT(Module::load_file(gpu.stream.context(), path), fails_with(Errc::not_found, path));
  CHECK_THAT(Module::load_file(gpu.stream.context(), path.parent_path()), is_refused("directory"));
}

TEST_CASE("PTX loads as an editor may have saved it", "[driver]") {
  const Gpu gpu;
  std::string text = "\xef\xbb\xbf";
  for (const char letter : std::string_view(scale_ptx)) text += letter == '\n' ? "\r\n" : std::string(1, letter);
  const auto path = std::filesystem::temp_directory_path() / ("cudaxx-marked-" + std::to_string(getpid()) + ".ptx");
  std::ofstream(path, std::ios::binary) << text;
  const auto context = gpu.stream.context();

  for (const auto& code : {Module::load(context, text), Module::load_file(context, path),
                           Module::load(context, std::as_bytes(std::span(text.c_str(), text.size() + 1)))}) {
    CHECK_OK(REQUIRE_OK(code).kernel("scale"));
  }
  std::filesystem::remove(path);
}
