#include "support/common.hpp"
#include "support/scale_kernel.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <limits>

namespace typed_launches {
namespace {

using cudaxx::LaunchConfig;

struct Scaling : Gpu {
  cudaxx::Module code = REQUIRE_OK(cudaxx::Module::load(stream.context(), scale_ptx));
  cudaxx::TypedKernel<int, float, float*> scale = REQUIRE_OK(code.kernel<int, float, float*>("scale"));
  cudaxx::DeviceBuffer<float> x = upload<float>({1, 2, 3});
};

/// Each block writes its rank in its cluster.
constexpr const char* cluster_ptx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .entry ranks(.param .u64 out)
{
  .reg .b32 %r<2>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %cluster_ctarank;
  mad.wide.u32 %rd1, %r0, 4, %rd0;
  st.u32 [%rd1], %r1;
  ret;
}
)";

/// It gives them to the emulator.
bool has_clusters(cudaxx::Device device) {
  namespace emulator = cudaxx::testing::emulator;
  if (emulator::active()) REQUIRE_OK(emulator::set_compute_capability({9, 0}));
  return device.get_attribute(cudaxx::DeviceAttribute::cluster_launch).value() != 0;
}

}  // namespace

TEST_CASE_METHOD(Scaling, "a typed launch converts numbers as a call does", "[driver]") {
  REQUIRE_OK(cudaxx::launch(stream, scale, LaunchConfig::covering(x.size()), x.size(), 2, x));
  REQUIRE_OK(cudaxx::launch(stream, scale, LaunchConfig::covering(1), short{1}, 1.5, x.span()));
  CHECK_THAT(x, holds({3, 4, 6}));
}

TEST_CASE_METHOD(Scaling, "a typed launch refuses a number that does not fit its parameter", "[driver]") {
  const auto launch = [&](auto n, auto factor) { return cudaxx::launch(stream, scale, {}, n, factor, x); };
  const auto first_does_not_fit = is_refused("argument 0 is a number that");
  CHECK_THAT(launch(std::size_t{1} << 31U, 2), first_does_not_fit);
  CHECK_THAT(launch((std::int64_t{1} << 32U) + 1, 2), first_does_not_fit);
  CHECK_THAT(launch(std::int64_t{std::numeric_limits<int>::min()} - 1, 2), first_does_not_fit);
  CHECK_THAT(launch(0x1p31, 2), first_does_not_fit);
  CHECK_THAT(launch(std::numeric_limits<double>::quiet_NaN(), 2), first_does_not_fit);
  CHECK_THAT(launch(1, 1e39), is_refused("argument 1 is a number that"));
  CHECK_THAT(x, holds({1, 2, 3}));

  CHECK_OK(launch((std::size_t{1} << 31U) - 1, 2));
  CHECK_OK(launch(std::int64_t{std::numeric_limits<int>::min()}, 1));
  CHECK_OK(launch(0, std::numeric_limits<double>::infinity()));
  CHECK_THAT(x, holds({2, 2, 3}));
}

TEST_CASE_METHOD(Scaling, "a typed launch takes every kind of memory", "[driver]") {
  const auto twice = [&](int n, auto&& memory) {
    REQUIRE_OK(cudaxx::launch(stream, scale, {.block = {4}}, n, 2, memory));
  };
  auto scalar = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(stream, 4));
  auto pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(stream.context(), 1));
  pinned[0] = 5;

  twice(0, nullptr);
  twice(1, scalar);
  twice(1, pinned);
  twice(1, x.at(0).value());
  twice(2, cudaxx::as_device_pointer(x.data()));
  twice(1, cudaxx::as_device_pointer(cublas::as_matrix(x, 1, 3)->column(2).value()));
  REQUIRE_OK(cudaxx::launch(stream, cudaxx::Kernel(scale), {}, 1, 2.F, cudaxx::as_device_pointer(x.data())));

  CHECK(scalar.read().value() == 8);
  CHECK(pinned[0] == 10);
  CHECK_THAT(x, holds({8, 4, 6}));
}

TEST_CASE_METHOD(Scaling, "a view on another device is refused through as_device_pointer too", "[driver]") {
  const auto elsewhere =
      cudaxx::DeviceSpan<float>::from_raw_unchecked(x.data(), 3, cudaxx::detail::Access::make<cudaxx::Device>(1));
  CHECK_THAT(
      cudaxx::launch(stream, scale, {}, 1, 2, cudaxx::as_device_pointer(cublas::as_vector(elsewhere, 3).value())),
      is_refused("argument 2 is on"));
}

TEST_CASE_METHOD(Scaling, "a signature is checked when the kernel is looked up", "[driver]") {
  CHECK_THAT((code.kernel<int, float>("scale")), is_refused("it has 3 parameters, but 2 types were stated"));
  CHECK_THAT(code.kernel<>("scale"), is_refused("but 0 types"));
  CHECK_THAT((code.kernel<int, double, float*>("scale")),
             is_refused("parameter 1 has 4 bytes, but the stated type has 8"));
  CHECK_THAT((code.kernel<int>("scales")), fails_with(Errc::not_found));
}

TEST_CASE_METHOD(Scaling, "the emulator tells an integer from a float", "[driver]") {
  skip_unless_emulator();
  const cudaxx::Kernel untyped = scale;
  CHECK_THAT((code.kernel<float, int, float*>("scale")),
             is_refused("parameter 0 is an integer, not a floating-point number"));
  CHECK_THAT(cudaxx::launch(stream, untyped, {}, 1, 2, x),
             is_refused("argument 1 must be a floating-point number, not an integer"));
  CHECK_THAT(cudaxx::launch(stream, untyped, {}, 1.F, 2.F, x), is_refused("argument 0 must be an integer"));
  CHECK_OK(cudaxx::launch(stream, untyped, {}, 1, 0, x));  // The bits of 0 are right.
  CHECK_THAT(x, holds({0, 2, 3}));
}

TEST_CASE_METHOD(Scaling, "covering gives the fewest blocks, and at least one", "[driver]") {
  STATIC_CHECK(LaunchConfig::covering(0).grid.x == 1);
  STATIC_CHECK(LaunchConfig::covering(256).grid.x == 1);
  STATIC_CHECK(LaunchConfig::covering(257U).grid.x == 2);
  STATIC_CHECK(LaunchConfig::covering(std::int64_t{1} << 38U).grid.x == 1U << 30U);
  STATIC_CHECK(LaunchConfig::covering(65, 32).grid.x == 3);
  STATIC_CHECK(LaunchConfig::covering(65, 32).block.x == 32);
  const auto launch = [&](const LaunchConfig& config) { return cudaxx::launch(stream, scale, config, 0, 2, x); };
  CHECK_THAT(launch(LaunchConfig::covering(-1)), is_refused("grid.x is 0"));
  CHECK_THAT(launch(LaunchConfig::covering((std::int64_t{1} << 40U) + 1)), is_refused("grid.x is 4294967295"));
  CHECK_THAT(launch(LaunchConfig::covering(std::numeric_limits<std::size_t>::max(), 1)),
             is_refused("grid.x is 4294967295"));
  CHECK_THAT(launch(LaunchConfig::covering(5, 0)), is_refused("block.x is 0"));
}

TEST_CASE_METHOD(Scaling, "a cooperative grid must fit on the device at once", "[driver]") {
  const auto resident =
      static_cast<unsigned>(device.compute_units().value() * scale.blocks_per_compute_unit(32).value());
  const auto launch = [&](unsigned blocks) {
    return cudaxx::launch(stream, scale, {.grid = {blocks}, .block = {32}, .cooperative = true}, 0, 2, x);
  };
  CHECK_OK(launch(resident));
  CHECK_THAT(launch(resident + 1), is_refused("runs only " + std::to_string(resident) + " at once"));
}

TEST_CASE_METHOD(Scaling, "a cluster must divide the grid and suit the device", "[driver]") {
  const auto launch = [&](cudaxx::Dim3 grid, cudaxx::Dim3 cluster) {
    return cudaxx::launch(stream, scale, {.grid = grid, .cluster = cluster}, 0, 2, x);
  };
  CHECK_THAT(launch({4, 3}, {2, 2}), is_refused("cluster.y is 2, which does not divide the grid's 3"));
  CHECK_THAT(launch({4}, {0}), is_refused("cluster.x is 0"));
  CHECK_THAT(launch({4, 4}, {4, 4}), is_refused("the cluster has 16 blocks, but the limit is 8"));
  if (device.get_attribute(cudaxx::DeviceAttribute::cluster_launch).value() == 0) {
    CHECK_THAT(launch({4}, {2}), fails_with(Errc::not_supported, "has no clusters"));
  }
  if (!has_clusters(device)) return;
  const auto ranks = REQUIRE_OK(REQUIRE_OK(cudaxx::Module::load(stream.context(), cluster_ptx)).kernel<int*>("ranks"));
  auto found = upload(std::vector(8, -1));
  REQUIRE_OK(cudaxx::launch(stream, ranks, {.grid = {8}, .cluster = {4}}, found));
  CHECK_THAT(found, holds({0, 1, 2, 3, 0, 1, 2, 3}));
}

TEST_CASE_METHOD(Scaling, "an update changes the clusters of a graph that has run", "[driver]") {
  if (!has_clusters(device)) SKIP("needs clusters");
  const auto load = [&](const std::string& directive) {
    std::string text = cluster_ptx;
    text.insert(text.find('{'), directive);
    return REQUIRE_OK(REQUIRE_OK(cudaxx::Module::load(stream.context(), text)).kernel<int*>("ranks"));
  };
  const auto any_size = load("");
  const auto in_pairs = load(".explicitcluster\n.reqnctapercluster 2, 1, 1\n");
  auto found = upload(std::vector(4, -1));
  auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [] { return Result<void>(); }));
  const auto ranks_after_update = [&](const auto& kernel, unsigned cluster) {
    REQUIRE_OK(graph.update(
        stream, [&] { return cudaxx::launch(stream, kernel, {.grid = {4}, .cluster = {cluster}}, found); }));
    REQUIRE_OK(graph.launch(stream));
    return found.to_vector().value();
  };

  CHECK(ranks_after_update(any_size, 2) == std::vector{0, 1, 0, 1});
  CHECK(ranks_after_update(any_size, 4) == std::vector{0, 1, 2, 3});
  CHECK(ranks_after_update(in_pairs, 1) == std::vector{0, 1, 0, 1});
  CHECK(ranks_after_update(any_size, 1) == std::vector{0, 0, 0, 0});
}

}  // namespace typed_launches
