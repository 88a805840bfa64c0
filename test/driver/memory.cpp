#include "support/common.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <complex>
#include <numeric>

using cudaxx::DeviceBuffer;
using cudaxx::DeviceSpan;
using cudaxx::PinnedBuffer;

namespace {

template <std::size_t Size>
struct Bytes {
  unsigned char byte[Size];
  friend bool operator==(const Bytes&, const Bytes&) = default;
};

}  // namespace

TEST_CASE("a buffer copies to and from the host, with equal sizes only", "[driver]") {
  const Gpu gpu;
  auto x = REQUIRE_OK(DeviceBuffer<short>::zeros(gpu.stream, 3));
  CHECK_THAT(x, holds({0, 0, 0}));
  std::array<short, 3> host{1, 2, 3};

  REQUIRE_OK(x.copy_from(host));
  host = {};
  REQUIRE_OK(x.copy_to(host));

  CHECK(host == std::array<short, 3>{1, 2, 3});
  CHECK(x.size_bytes() == 6);
  CHECK_THAT(x.copy_from(std::vector<short>(4)), is_refused("has 3 elements but the host memory has 4"));
  CHECK_THAT(x.copy_to(std::span(host).first(2)), is_refused("copy_to"));
  CHECK_THAT(x, holds({1, 2, 3}));
}

TEST_CASE("a buffer moves, and frees what it replaces", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload<int>({1});
  auto y = gpu.upload<int>({2, 3});

  x = std::move(y);

  CHECK_THAT(x, holds({2, 3}));
  CHECK_THAT(y.to_vector(), is_refused("moved from"));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a span's parts are checked", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload<int>({1, 2, 3});

  CHECK_THAT(x.span().subspan(1, 2).value(), holds(gpu.stream, {2, 3}));
  CHECK(x.span().at(2)->read(gpu.stream).value() == 3);
  CHECK(x.span().subspan(3, 0)->empty());
  CHECK_THAT(x.span().subspan(4, 0), is_refused("subspan"));
  CHECK_THAT(x.span().subspan(1, SIZE_MAX), is_refused("past the span's 3 elements"));
  CHECK_THAT(x.span().at(3), is_refused("at"));
}

TEST_CASE("a buffer gives its parts as its span does", "[driver]") {
  const Gpu gpu;
  auto x = REQUIRE_OK(to_device(gpu.stream, {1, 2, 3}));
  const auto& constant = x;

  REQUIRE_OK(x.at(0)->write(gpu.stream, 7));
  REQUIRE_OK(x.subspan(2, 1)->fill(gpu.stream, 9));

  CHECK_THAT(constant.subspan(0, 3).value(), holds(gpu.stream, {7, 2, 9}));
  CHECK(constant.at(2)->read(gpu.stream).value() == 9);
  CHECK_THAT(x.subspan(2, 2), is_refused("subspan"));
  CHECK_THAT(x.at(3), is_refused("at"));
}

TEST_CASE("a buffer of bool comes back as a vector", "[driver]") {
  const Gpu gpu;
  const auto flags = REQUIRE_OK(to_device(gpu.stream, {true, false, true}));

  CHECK(flags.to_vector().value() == std::vector{true, false, true});
}

TEST_CASE("from_raw asks the driver about a foreign pointer", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload(std::vector(1024, 5));
  std::vector<int> host(4);
  auto pinned = REQUIRE_OK(PinnedBuffer<int>::allocate(gpu.stream.context(), 4));

  CHECK_THAT(DeviceSpan<int>::from_raw(x.data() + 1022, 2).value(), holds(gpu.stream, {5, 5}));
  CHECK_THAT(DeviceSpan<int>::from_raw(x.data() + 1022, 3), is_refused("the allocation ends"));
  CHECK_THAT(DeviceSpan<int>::from_raw(x.data(), SIZE_MAX / 2), is_refused("from_raw"));
  CHECK_THAT(DeviceSpan<double>::from_raw(reinterpret_cast<double*>(x.data() + 1), 1), is_refused("not aligned"));
  CHECK_THAT(DeviceSpan<int>::from_raw(host.data(), 4), is_refused("not device memory"));
  CHECK_THAT(DeviceSpan<int>::from_raw(pinned.data(), 4), is_refused("not device memory"));
  CHECK_THAT(DeviceSpan<int>::from_raw(nullptr, 4), is_refused("not device memory"));
}

TEMPLATE_TEST_CASE("fill sets a span of any element size, and nothing beside it", "[driver]", Bytes<1>, Bytes<2>,
                   Bytes<3>, Bytes<4>, Bytes<16>) {
  const Gpu gpu;
  TestType value{};
  std::iota(std::begin(value.byte), std::end(value.byte), 1);
  auto x = REQUIRE_OK(DeviceBuffer<TestType>::zeros(gpu.stream, 40));
  std::vector<TestType> expected(40);
  std::fill_n(expected.begin() + 1, 37, value);

  REQUIRE_OK(x.span().subspan(1, 37)->fill(gpu.stream, value));

  CHECK(x.to_vector().value() == expected);
}

TEST_CASE("a copy on the device refuses a partial overlap", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload<int>({1, 2, 3, 4});
  const auto part = [&](std::size_t offset) { return x.span().subspan(offset, 2).value(); };

  CHECK_THAT(part(0).copy_from(gpu.stream, part(1)), is_refused("overlaps"));
  CHECK_THAT(x.copy_from(part(0)), is_refused("the destination has 4 elements but the source has 2"));
  REQUIRE_OK(part(0).copy_from(gpu.stream, part(2)));

  CHECK_THAT(x, holds({3, 4, 3, 4}));
}

TEST_CASE("a device scalar is written and read in stream order", "[driver]") {
  const Gpu gpu;
  auto z = REQUIRE_OK(cudaxx::DeviceScalar<std::complex<double>>::create(gpu.stream, {1, 2}));
  CHECK(z.read().value() == std::complex<double>(1, 2));
  REQUIRE_OK(z.write({-3, 0.1}));
  CHECK(z.read().value() == std::complex<double>(-3, 0.1));
}

TEST_CASE("asynchronous copies take pinned or registered memory", "[driver]") {
  const Gpu gpu;
  auto x = REQUIRE_OK(DeviceBuffer<int>::allocate(gpu.stream, 3));
  auto pinned = REQUIRE_OK(PinnedBuffer<int>::allocate(gpu.stream.context(), 3));
  std::iota(pinned.begin(), pinned.end(), 1);
  std::vector<int> own(3);
  auto registered = REQUIRE_OK(PinnedBuffer<int>::register_memory(gpu.stream.context(), own));

  REQUIRE_OK(x.copy_from_async(pinned));
  REQUIRE_OK(x.copy_to_async(registered));
  REQUIRE_OK(gpu.stream.synchronize());

  CHECK(own == std::vector{1, 2, 3});
  CHECK_FALSE(PinnedBuffer<int>::register_memory(gpu.stream.context(), own));
  CHECK_THAT(pinned.span().subspan(2, 2), is_refused("subspan"));
}

TEST_CASE("managed memory serves the host and the device", "[driver]") {
  Gpu gpu;
  auto x = REQUIRE_OK(cudaxx::ManagedBuffer<float>::allocate(gpu.stream.context(), 3));
  std::ranges::fill(x.host(), 2.F);

  REQUIRE_OK(x.prefetch_to_device(gpu.stream));
  REQUIRE_OK(cublas::scal(gpu.blas, 3, x));
  REQUIRE_OK(x.prefetch_to_host(gpu.stream));
  REQUIRE_OK(gpu.stream.synchronize());

  CHECK(std::ranges::count(x.host(), 6.F) == 3);
  CHECK(DeviceSpan<float>::from_raw(x.data(), 3)->device() == gpu.device);
}

TEST_CASE("the pool keeps freed memory until it is trimmed", "[driver]") {
  const Gpu gpu;
  const auto context = gpu.stream.context();
  constexpr std::size_t bytes = std::size_t{256} << 20U;
  const auto statistics = [&] {
    REQUIRE_OK(gpu.stream.synchronize());
    return context.pool_statistics().value();
  };
  const std::size_t used = statistics().used;
  {
    const auto x = REQUIRE_OK(DeviceBuffer<char>::allocate(gpu.stream, bytes));
    CHECK(statistics().used == used + bytes);
    CHECK(context.memory_info()->free <= context.memory_info()->total - bytes);
  }
  CHECK(statistics().used == used);
  CHECK(statistics().reserved >= used + bytes);

  REQUIRE_OK(context.trim_pool());

  CHECK(statistics().reserved < used + bytes);
  CHECK(statistics().peak_used >= used + bytes);
}

TEST_CASE("a device with no pools allocates plainly", "[driver]") {
  skip_unless_emulator();
  REQUIRE_OK(cudaxx::testing::emulator::set_memory_pools(false));
  const Gpu gpu;

  CHECK_THAT(gpu.upload<int>({1, 2}), holds({1, 2}));
  CHECK_THAT(gpu.stream.context().pool_statistics(), fails_with(Errc::not_supported, "no memory pools"));
}

TEST_CASE("used_on keeps a buffer for another stream's pending work", "[driver]") {
  const Gpu gpu;
  const auto other = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
  auto copy = REQUIRE_OK(DeviceBuffer<int>::zeros(other, 2));
  {
    auto x = gpu.upload<int>({1, 2});
    REQUIRE_OK(x.used_on(other));
    REQUIRE_OK(copy.copy_from(x));
  }
  const auto successor = gpu.upload<int>({8, 9});

  CHECK_THAT(copy, holds({1, 2}));
}

TEST_CASE("memory is copied between devices, with or without peer access", "[driver]") {
  skip_unless_emulator("needs two devices");
  const Gpu gpu;
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const bool has_peers = GENERATE(false, true);
  REQUIRE_OK(cudaxx::testing::emulator::set_peer_access(has_peers));
  const auto far_stream = REQUIRE_OK(cudaxx::Stream::create(cudaxx::Device::get_device(1).value()));
  auto far = REQUIRE_OK(cudaxx::to_device(far_stream, std::vector{1, 2}));
  auto near = gpu.upload<int>({0, 0});

  CHECK(gpu.device.can_access_peer(far.device()).value() == has_peers);
  if (has_peers) {
    CHECK_OK(gpu.stream.context().enable_peer_access(far_stream.context()));
    CHECK_OK(gpu.stream.context().enable_peer_access(far_stream.context()));
  } else {
    CHECK_THAT(gpu.stream.context().enable_peer_access(far_stream.context()), fails_with(Errc::not_supported));
  }
  REQUIRE_OK(near.copy_from(far));
  CHECK_THAT(near, holds({1, 2}));
  REQUIRE_OK(near.fill(3));
  REQUIRE_OK(far.span().copy_from(gpu.stream, near));
  REQUIRE_OK(far_stream.wait(gpu.stream));
  CHECK_THAT(far, holds({3, 3}));
  CHECK_THAT(far.span().fill(gpu.stream, 0), is_refused("is on device 1 but the stream is on device 0"));
  CHECK_THAT(gpu.stream.context().enable_peer_access(gpu.stream.context()), is_refused("both contexts"));
}
