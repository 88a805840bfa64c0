#include "support/common.hpp"

#include <cudaxx/testing/emulator.hpp>

namespace growable_buffer {
namespace {

using Floats = cudaxx::GrowableBuffer<float>;
constexpr std::size_t mebibyte = (std::size_t{1} << 20U) / sizeof(float);

}  // namespace

TEST_CASE_METHOD(Gpu, "a growable buffer keeps its address and its elements", "[driver]") {
  auto x = REQUIRE_OK(Floats::reserve(stream, 1'000'000 * mebibyte));
  const float* const address = x.data();
  CHECK(x.empty());
  REQUIRE_OK(x.resize(3));
  REQUIRE_OK(x.span().fill(stream, 1));
  REQUIRE_OK(stream.synchronize());

  for (const std::size_t size : {2 * mebibyte, 2 * mebibyte + 1, 5 * mebibyte}) {
    const std::size_t before = x.size();
    REQUIRE_OK(x.resize(size));
    REQUIRE_OK(x.span().subspan(before, size - before)->fill(stream, 2));
  }
  CHECK(cublas::asum(blas, x).value() == 10 * mebibyte - 3);

  REQUIRE_OK(cublas::scal(blas, 3, x));  // The shrink must wait for it.
  REQUIRE_OK(x.resize(4));
  CHECK(x.span().to_vector(stream).value() == std::vector<float>{3, 3, 3, 6});
  REQUIRE_OK(x.resize(0));
  REQUIRE_OK(x.resize(1));
  CHECK(x.data() == address);
}

TEST_CASE_METHOD(Gpu, "a growable buffer takes memory only for its size, and a failed resize changes nothing",
                 "[driver]") {
  skip_unless_emulator("counts the device's free memory");
  REQUIRE_OK(cudaxx::testing::emulator::set_device_memory(std::size_t{1} << 30U));
  const auto free_bytes = [&] { return stream.context().memory_info().value().free; };
  const std::size_t at_first = free_bytes();
  auto x = REQUIRE_OK(Floats::reserve(stream, 2000 * mebibyte));
  CHECK(free_bytes() == at_first);
  REQUIRE_OK(x.resize(200 * mebibyte));
  REQUIRE_OK(x.span().at(7)->write(stream, 5));

  CHECK_THAT(x.resize(1500 * mebibyte), fails_with(Errc::out_of_memory));
  CHECK_THAT(x.resize(2000 * mebibyte + 1), is_refused("that were reserved"));
  CHECK(x.size() == 200 * mebibyte);
  CHECK(at_first - free_bytes() == std::size_t{200} << 20U);

  REQUIRE_OK(x.resize(8));
  CHECK(at_first - free_bytes() == std::size_t{64} << 20U);
  CHECK(x.span().at(7)->read(stream).value() == 5);
}

TEST_CASE_METHOD(Gpu, "a growable buffer grows in a capture, does not shrink there, and goes to the graph",
                 "[driver]") {
  auto result = upload<float>({0, 0});
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&]() -> Result<void> {
    auto x = CUDAXX_TRY(Floats::reserve(stream, 10));
    CUDAXX_TRY(x.resize(2));
    CHECK_THAT(x.resize(1), is_refused("graph capture forbids"));
    CUDAXX_TRY(x.span().fill(stream, 4));
    return result.copy_from(x);
  }));
  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(result, holds({4, 4}));
}

TEST_CASE_METHOD(Gpu, "a growable buffer refuses what cannot be", "[driver]") {
  CHECK_THAT(Floats::reserve(stream, ~std::size_t{0}), is_refused("more than an address can reach"));
  CHECK_FALSE(Floats::reserve(stream, std::size_t{1} << 60U));
  auto none = REQUIRE_OK(Floats::reserve(stream, 0));
  CHECK_OK(none.resize(0));
  CHECK_THAT(none.resize(1), is_refused("more than the 0"));
  const Floats taken = std::move(none);
  CHECK_THAT(none.resize(0), is_refused("moved"));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE_METHOD(Gpu, "a shrink waits for another stream's work", "[driver]") {
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  auto x = REQUIRE_OK(Floats::reserve(stream, 10));
  REQUIRE_OK(x.resize(10));
  REQUIRE_OK(x.span().fill(other, 1));
  REQUIRE_OK(x.resize(0));
  CHECK(other.is_done().value());
  CHECK_OK(other.synchronize());
}

}  // namespace growable_buffer
