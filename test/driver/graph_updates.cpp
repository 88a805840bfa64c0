#include "support/common.hpp"
#include "support/scale_kernel.hpp"

#include <stdexcept>

namespace graph_updates {
namespace {

using cudaxx::Graph;

struct Updating : Gpu {
  /// Records scaling x. Its module is the graph's alone, and so is `token`.
  auto scaling(float factor, std::shared_ptr<int> token = {}) {
    return [this, factor, token]() -> Result<void> {
      CUDAXX_TRY(cudaxx::launch(stream, CUDAXX_TRY(load_scale_kernel(stream.context())), {.block = {2}}, 2, factor, x));
      return stream.call_on_host([token] {});
    };
  }

  cudaxx::DeviceBuffer<float> x = upload<float>({1, 2});
};

}  // namespace

TEST_CASE_METHOD(Updating, "an update changes later launches in place, and not pending ones", "[driver]") {
  auto graph = REQUIRE_OK(Graph::capture(stream, scaling(2)));
  const auto* const executable = graph.native_handle();
  REQUIRE_OK(graph.launch(stream));

  REQUIRE_OK(graph.update(stream, scaling(5)));
  REQUIRE_OK(graph.launch(stream));

  CHECK(graph.native_handle() == executable);
  CHECK_THAT(x, holds({10, 20}));
}

TEST_CASE_METHOD(Updating, "an update to work of another shape makes a new executable", "[driver]") {
  auto graph = REQUIRE_OK(Graph::capture(stream, scaling(2)));
  auto once = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream, 1));
  const auto launch_after = [&](auto record) {
    REQUIRE_OK(graph.update(stream, record));
    REQUIRE_OK(graph.launch(stream));
  };

  launch_after([&] { return x.fill(3).and_then([&] { return cublas::scal(blas, 2, x); }); });
  CHECK_THAT(x, holds({6, 6}));
  launch_after([&] { return x.fill(1); });
  CHECK(graph.size() == 1);
  for (const int rounds : {2, 3}) {
    launch_after([&] { return cudaxx::repeat_while(stream, once, rounds, [&] { return cublas::scal(blas, 2, x); }); });
  }
  CHECK_THAT(x, holds({32, 32}));
}

TEST_CASE_METHOD(Updating, "old work lives while a launch or another graph may use it, and no longer", "[driver]") {
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> old_work = token;
  auto graph = REQUIRE_OK(Graph::capture(stream, scaling(2, std::move(token))));

  SECTION("never launched") {
    REQUIRE_OK(graph.update(stream, scaling(3)));
    CHECK(old_work.expired());
  }
  SECTION("launched") {
    REQUIRE_OK(graph.launch(stream));
    REQUIRE_OK(graph.update(stream, scaling(3)));
    CHECK_THAT(x, holds({2, 4}));
    REQUIRE_OK(graph.update(stream, scaling(4)));
    CHECK(old_work.expired());
  }
  SECTION("inside another graph") {
    const auto outer = REQUIRE_OK(Graph::capture(stream, [&] { return graph.launch(stream); }));
    REQUIRE_OK(graph.update(stream, scaling(3)));
    CHECK_FALSE(old_work.expired());
    REQUIRE_OK(outer.launch(stream));
    CHECK_THAT(x, holds({2, 4}));
  }
}

TEST_CASE_METHOD(Updating, "a failed update leaves the graph as it was", "[driver]") {
  auto graph = REQUIRE_OK(Graph::capture(stream, scaling(2)));

  CHECK_THAT(graph.update(stream, [&] { return scaling(3)().and_then([&] { return stream.synchronize(); }); }),
             is_refused("graph capture forbids"));
  CHECK_THROWS(graph.update(stream, []() -> Result<void> { throw std::runtime_error("no"); }));
  CHECK_THAT(Graph::capture(stream, [&] { return graph.update(stream, scaling(3)); }), is_refused("already capturing"));

  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(x, holds({2, 4}));
  const Graph taken = std::move(graph);
  CHECK_THAT(graph.update(stream, scaling(3)), is_refused("moved"));  // NOLINT(bugprone-use-after-move)
}

}  // namespace graph_updates
