#include "support/common.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <numeric>

using cudaxx::StagedCopier;

TEST_CASE("a staged copy moves every element, after the stream's earlier work", "[driver][threads]") {
  const Gpu gpu;
  const unsigned threads = GENERATE(1U, 5U);
  const std::size_t size = GENERATE(0U, 700U, 751U, 20'011U);
  auto copier = REQUIRE_OK(StagedCopier::create(gpu.stream.context(), {.threads = threads, .chunk_bytes = 1001}));
  auto x = REQUIRE_OK(cudaxx::DeviceBuffer<int>::allocate(gpu.stream, size + 2));
  const auto middle = x.span().subspan(1, size).value();
  std::vector<int> expected(size + 2, -1);
  std::iota(expected.begin() + 1, expected.end() - 1, 0);
  std::vector<int> actual(size + 2);

  REQUIRE_OK(x.fill(-1));
  REQUIRE_OK(copier.upload(gpu.stream, std::span(expected).subspan(1, size), middle));
  CHECK(x.to_vector().value() == expected);
  expected[0] = 9;
  REQUIRE_OK(x.span().at(0)->span().fill(gpu.stream, 9));
  REQUIRE_OK(copier.download(gpu.stream, x, actual));
  CHECK(actual == expected);
}

TEST_CASE("a staged copier refuses bad options, unequal sizes and a capture", "[driver]") {
  const Gpu gpu;
  auto copier = REQUIRE_OK(StagedCopier::create(gpu.stream.context(), {.chunk_bytes = 4}));
  auto x = gpu.upload<int>({1, 2, 3, 4});

  CHECK_THAT(StagedCopier::create(gpu.stream.context(), {.threads = 0}), is_refused("threads is 0"));
  CHECK_THAT(StagedCopier::create(gpu.stream.context(), {.chunk_bytes = 0}), is_refused("chunk_bytes is 0"));
  CHECK_THAT(copier.upload(gpu.stream, std::vector(5, 0), x), is_refused("4 elements but the host memory has 5"));
  CHECK_THAT(cudaxx::Graph::capture(gpu.stream, [&] { return copier.upload(gpu.stream, std::vector(4, 0), x); }),
             is_refused("upload: this call waits"));
  CHECK_THAT(x, holds({1, 2, 3, 4}));
}

TEST_CASE("a staged copy reports a failure on any of its threads, and works again", "[driver][threads]") {
  skip_unless_emulator();
  const Gpu gpu;
  auto copier = REQUIRE_OK(StagedCopier::create(gpu.stream.context(), {.threads = 3, .chunk_bytes = 8}));
  auto x = gpu.upload(std::vector(20, 0));

  for (std::uint64_t call = 1; call < 60; call += 7) {
    REQUIRE_OK(cudaxx::testing::emulator::fail_nth_call(call));
    CHECK_THAT(copier.upload(gpu.stream, std::vector(20, 1), x), fails_with(Errc::vendor_failure, "upload"));
  }

  REQUIRE_OK(copier.upload(gpu.stream, std::vector(20, 2), x));
  CHECK_THAT(x, holds(std::vector(20, 2)));
}
