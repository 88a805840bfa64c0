#include "support/common.hpp"
#include "support/scale_kernel.hpp"

#include <stdexcept>

using cudaxx::Graph;

TEST_CASE("a graph runs nothing until it is launched, and then on any stream of its context", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload<float>({1, 2});
  int host_calls = 0;
  const auto graph = REQUIRE_OK(Graph::capture(gpu.stream, [&]() -> Result<void> {
    CHECK(gpu.stream.is_capturing().value());
    CUDAXX_TRY(launch(gpu.stream, load_scale_kernel(gpu.stream.context()).value(), {.block = {2}}, 2, 3.F, x));
    return gpu.stream.call_on_host([&] { ++host_calls; });
  }));
  CHECK(graph.size() == 2);
  CHECK_THAT(x, holds({1, 2}));

  const auto other = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
  REQUIRE_OK(graph.launch(other));
  REQUIRE_OK(graph.launch(other));

  CHECK_THAT(x, holds(other, {9, 18}));
  CHECK(host_calls == 2);
}

TEST_CASE("a capture follows work onto other streams", "[driver]") {
  const Gpu gpu;
  const auto side = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
  auto x = gpu.upload<int>({0});
  const auto fork = [&] { return side.wait(gpu.stream).and_then([&] { return x.span().fill(side, 4); }); };

  CHECK_THAT(Graph::capture(gpu.stream, fork), fails_with(Errc::capture_failed));
  const auto graph =
      REQUIRE_OK(Graph::capture(gpu.stream, [&] { return fork().and_then([&] { return gpu.stream.wait(side); }); }));
  REQUIRE_OK(graph.launch(gpu.stream));

  CHECK_THAT(x, holds({4}));
  CHECK_FALSE(side.is_capturing().value());
}

TEST_CASE("a capture ends if its callable fails or throws", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload<int>({1});

  CHECK_THAT(
      Graph::capture(gpu.stream, [&] { return x.fill(2).and_then([&] { return x.copy_from(std::vector{1, 2}); }); }),
      is_refused("copy_from"));
  CHECK_THROWS_AS(Graph::capture(gpu.stream, []() -> Result<void> { throw std::range_error("stop"); }),
                  std::range_error);

  CHECK_FALSE(gpu.stream.is_capturing().value());
  CHECK_THAT(x, holds({1}));
}

TEST_CASE("every call that waits is refused in a capture, which goes on", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload<int>({1});
  const auto event = REQUIRE_OK(cudaxx::Event::create_recorded(gpu.stream));
  const auto nothing = [] { return Result<void>(); };
  const auto empty = REQUIRE_OK(Graph::capture(gpu.stream, nothing));

  const auto graph = REQUIRE_OK(Graph::capture(gpu.stream, [&] {
    CHECK_THAT(x.to_vector(), is_refused("capture"));
    CHECK_THAT(x.copy_from(std::vector{3}), is_refused("capture"));
    CHECK_THAT(gpu.stream.synchronize(), is_refused("capture"));
    CHECK_THAT(gpu.stream.is_done(), is_refused("capture"));
    CHECK_THAT(gpu.stream.context().synchronize(), is_refused("capture"));
    CHECK_THAT(event.synchronize(), is_refused("capture"));
    CHECK_THAT(gpu.stream.wait(event), is_refused("outside the capture"));
    CHECK_THAT(empty.launch(gpu.stream), is_refused("capturing"));
    CHECK_THAT(Graph::capture(gpu.stream, nothing), is_refused("already capturing"));
    return x.fill(2);
  }));
  REQUIRE_OK(empty.launch(gpu.stream));
  REQUIRE_OK(graph.launch(gpu.stream));

  CHECK_THAT(x, holds({2}));
}
