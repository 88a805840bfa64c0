#include "support/common.hpp"
#include "support/scale_kernel.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <optional>
#include <sstream>
#include <stdexcept>
#include <thread>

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
    CHECK_THAT(Graph::capture(gpu.stream, nothing), is_refused("already capturing"));
    return x.fill(2);
  }));
  REQUIRE_OK(empty.launch(gpu.stream));
  REQUIRE_OK(graph.launch(gpu.stream));

  CHECK_THAT(x, holds({2}));
}

TEST_CASE("work for a stream outside the capture is refused, and does not run", "[driver]") {
  const Gpu gpu;
  const auto other = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
  const auto scale = REQUIRE_OK(load_scale_kernel(gpu.stream.context()));
  auto x = gpu.upload<float>({1, 2});
  auto y = gpu.upload<float>({3, 4});
  const auto filling = REQUIRE_OK(Graph::capture(gpu.stream, [&] { return x.fill(1); }));
  std::ostringstream named;
  named << "the work is for " << gpu.stream;
  const auto strayed = is_refused(named.str());
  bool has_run = false;

  const auto graph = REQUIRE_OK(Graph::capture(other, [&] {
    CHECK_THAT(x.fill(2), strayed);
    CHECK_THAT(x.copy_from(y), strayed);
    CHECK_THAT(launch(gpu.stream, scale, {}, 1, 2.F, x), strayed);
    CHECK_THAT(gpu.stream.call_on_host([&] { has_run = true; }), strayed);
    CHECK_THAT(filling.launch(gpu.stream), strayed);
    return y.span().fill(other, 5);
  }));

  CHECK(graph.size() == 1);
  CHECK_THAT(x, holds({1, 2}));
  CHECK_FALSE(has_run);
}

TEST_CASE("a graph that is dropped during a capture goes when that ends", "[driver]") {
  const Gpu gpu;
  const auto token = std::make_shared<int>();
  std::optional<Graph> graph;

  for (int round = 0; round < 100; ++round) {
    graph = REQUIRE_OK(Graph::capture(gpu.stream, [&] {
      if (round % 2 == 0) {
        graph.reset();
      } else {
        std::thread([&] { graph.reset(); }).join();
      }
      return gpu.stream.call_on_host([token] {});
    }));
    REQUIRE_OK(graph->launch(gpu.stream));
    REQUIRE(token.use_count() == 2);
  }
}

TEST_CASE("a wait that would ruin a capture is refused, and the capture goes on", "[driver]") {
  const Gpu gpu;
  auto x = gpu.upload<float>({1});
  auto event = REQUIRE_OK(cudaxx::Event::create(gpu.stream.context()));
  const auto current = REQUIRE_OK(gpu.stream.context().make_current());
  const auto default_stream = REQUIRE_OK(cudaxx::Stream::borrow(nullptr));
  REQUIRE_OK(Graph::capture(gpu.stream, [&] { return event.record(gpu.stream); }));
  CHECK_THAT(gpu.stream.wait(event), is_refused("a graph capture that has ended"));

  const auto graph = REQUIRE_OK(Graph::capture(gpu.stream, [&] {
    CHECK_THAT(gpu.stream.wait(event), is_refused("recorded in another graph capture"));
    CHECK_THAT(default_stream.wait(gpu.stream), is_refused("the default stream cannot join"));
    return x.fill(2);
  }));

  REQUIRE_OK(graph.launch(gpu.stream));
  CHECK_THAT(x, holds({2}));
}

TEST_CASE("a copy between devices is refused in a capture, which goes on", "[driver]") {
  skip_unless_emulator("needs a second device");
  const Gpu gpu;
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const auto far =
      REQUIRE_OK(cudaxx::Device::get_device(1).and_then([](auto device) { return cudaxx::Stream::create(device); }));
  const auto source = REQUIRE_OK(cudaxx::to_device(far, {7.F}));
  auto x = gpu.upload<float>({1});

  const auto graph = REQUIRE_OK(Graph::capture(gpu.stream, [&] {
    CHECK_THAT(x.copy_from(source), is_refused("a graph cannot hold a copy between devices"));
    return x.fill(2);
  }));

  REQUIRE_OK(graph.launch(gpu.stream));
  CHECK_THAT(x, holds({2}));
}
