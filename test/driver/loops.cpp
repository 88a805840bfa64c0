// Loops, branches and other graphs inside a graph.

#include <cuda.h>
#include <cudaxx/testing/emulator.hpp>

#include "support/common.hpp"

#include <optional>
#include <stdexcept>

using cudaxx::Graph;
namespace emulator = cudaxx::testing::emulator;

namespace {

/// `add(x, amount)`, for one int.
constexpr const char* add_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry add(.param .u64 x, .param .u32 amount) {
  .reg .b64 %x;
  .reg .b32 %value, %amount;
  ld.param.u64 %x, [x];
  ld.param.u32 %amount, [amount];
  ld.u32 %value, [%x];
  add.u32 %value, %value, %amount;
  st.u32 [%x], %value;
  ret;
})";

struct Counting : Gpu {
  Result<void> add(cudaxx::DeviceRef<int> x, int amount, const cudaxx::Stream& on) const {
    return launch(on, kernel, {}, x, amount);
  }
  Result<void> add(cudaxx::DeviceRef<int> x, int amount) const { return add(x, amount, stream); }
  Result<void> count_down() {
    return add(left, -1).and_then([&] { return add(total, 1); });
  }
  int total_after(const Graph& graph, int start) {
    REQUIRE_OK(left.write(start));
    REQUIRE_OK(total.write(0));
    REQUIRE_OK(graph.launch(stream));
    return REQUIRE_OK(total.read());
  }

  cudaxx::Kernel kernel = REQUIRE_OK(REQUIRE_OK(cudaxx::Module::load(stream.context(), add_ptx)).kernel("add"));
  cudaxx::DeviceScalar<int> left = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream));
  cudaxx::DeviceScalar<int> total = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream));
};

Result<void> no_work() { return {}; }

}  // namespace

TEST_CASE_METHOD(Counting, "a loop runs while its condition holds, up to its limit in each launch", "[driver][loop]") {
  const auto loop_of = [&](std::int64_t limit) {
    return REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
      CUDAXX_TRY(add(total, 100));
      CUDAXX_TRY(cudaxx::repeat_while(stream, left, limit, [&] { return count_down(); }));
      return add(total, 1000);
    }));
  };
  const Graph graph = loop_of(5);

  CHECK(total_after(graph, 3) == 1103);
  CHECK(total_after(graph, 0) == 1100);
  CHECK(total_after(graph, 9) == 1105);
  CHECK(total_after(graph, -1) == 1105);
  CHECK(total_after(loop_of(0), 3) == 1100);
  CHECK(total_after(loop_of(std::int64_t{1} << 32U), 3) == 1103);
}

TEST_CASE_METHOD(Counting, "a branch runs once if its condition holds", "[driver]") {
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(cudaxx::run_if(stream, left, [] { return no_work(); }));
    return cudaxx::run_if(stream, left, [&] { return count_down(); });
  }));

  CHECK(total_after(graph, 7) == 1);
  CHECK(total_after(graph, 0) == 0);
  CHECK(total_after(graph, 256) == 1);
}

TEST_CASE_METHOD(Counting, "loops and branches nest, and an inner limit holds each time", "[driver][loop]") {
  const auto always = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream, 1));
  const auto inner = [&] { return cudaxx::repeat_while(stream, always, 3, [&] { return add(total, 1); }); };
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&] {
    return cudaxx::repeat_while(
        stream, left, 100, [&] { return add(left, -1).and_then([&] { return cudaxx::run_if(stream, left, inner); }); });
  }));

  CHECK(total_after(graph, 5) == 12);
}

TEST_CASE_METHOD(Counting, "a loop is in order with every stream of its capture", "[driver][loop]") {
  const auto side = REQUIRE_OK(cudaxx::Stream::create(device));
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(side.wait(stream));
    CUDAXX_TRY(add(left, 2, side));
    CUDAXX_TRY(cudaxx::repeat_while(side, left, 100,
                                    [&] { return add(left, -1).and_then([&] { return add(total, 1, side); }); }));
    CUDAXX_TRY(add(total, 10, side));
    return stream.wait(side);
  }));

  CHECK(total_after(graph, 1) == 13);
  CHECK_FALSE(side.is_capturing().value());
}

TEST_CASE_METHOD(Counting, "cuBLAS works in a loop", "[driver][loop]") {
  auto x = upload<double>({3, 4});
  auto length = REQUIRE_OK(cudaxx::DeviceScalar<double>::create(stream));
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&] {
    return cudaxx::repeat_while(stream, left, 100, [&]() -> Result<void> {
      CUDAXX_TRY(cublas::scal(blas, 2, x));
      CUDAXX_TRY(cublas::nrm2_into(blas, x, length));
      return count_down();
    });
  }));

  CHECK(total_after(graph, 3) == 3);
  CHECK(length.read().value() == 40);
}

TEST_CASE_METHOD(Counting, "a loop that cannot be recorded is refused, and the capture goes on", "[driver][loop]") {
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  const auto body = [&] { return count_down(); };
  CHECK_THAT(cudaxx::repeat_while(stream, left, 1, body), is_refused("only inside Graph::capture"));
  CHECK_THAT(cudaxx::run_if(stream, left, body), is_refused("only inside Graph::capture"));

  const auto graph = REQUIRE_OK(Graph::capture(stream, [&] {
    CHECK_THAT(cudaxx::run_if(other, left, body), is_refused("on a stream of that capture"));
    CHECK_THAT(cudaxx::repeat_while(stream, left, -1, body), is_refused("the limit is -1"));
    return cudaxx::run_if(stream, left, [&] {
      CHECK_THAT(stream.call_on_host([] {}), is_refused("cannot hold a host function"));
      CHECK_THAT(total.read(), is_refused("capture"));
      return body();
    });
  }));
  CHECK(total_after(graph, 1) == 1);
}

TEST_CASE_METHOD(Counting, "a body that fails or throws fails its capture, and runs nothing", "[driver]") {
  const auto failing = [&]() -> Result<void> {
    CUDAXX_TRY(count_down());
    return cudaxx::unexpected(cudaxx::Error(Errc::not_found, "mine"));
  };
  const auto throwing = []() -> Result<void> { throw std::runtime_error("mine"); };
  const auto ignoring = [&] {
    static_cast<void>(cudaxx::run_if(stream, left, failing));
    return add(total, 1);
  };

  CHECK_THAT(Graph::capture(stream, [&] { return cudaxx::repeat_while(stream, left, 9, failing); }),
             fails_with(Errc::not_found, "mine"));
  CHECK_THROWS_AS(Graph::capture(stream, [&] { return cudaxx::run_if(stream, left, throwing); }), std::runtime_error);
  CHECK_THAT(Graph::capture(stream, ignoring), fails_with(Errc::capture_failed, "run_if in it failed"));
  CHECK(total.read().value() == 0);
}

TEST_CASE_METHOD(Counting, "a raw call that spoils a body fails the capture, and the stream lives on", "[driver]") {
  const auto spoiling = [&] {
    CHECK(RAW(driver, cuStreamSynchronize)(stream.native_handle()) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return no_work();
  };

  CHECK_THAT(Graph::capture(stream, [&] { return cudaxx::run_if(stream, left, spoiling); }),
             fails_with(Errc::capture_failed));
  CHECK(total_after(REQUIRE_OK(Graph::capture(stream, [&] { return count_down(); })), 1) == 1);
}

TEST_CASE_METHOD(Counting, "a driver without conditional nodes says so", "[driver]") {
  skip_unless_emulator("needs an old driver");
  REQUIRE_OK(emulator::set_driver_version({12, 2, 0}));

  CHECK_THAT(Graph::capture(stream, [&] { return cudaxx::run_if(stream, left, [] { return no_work(); }); }),
             fails_with(Errc::not_supported, "need a driver of CUDA 12.4"));
}

TEST_CASE_METHOD(Counting, "a race between two streams of a body is found", "[driver]") {
  skip_unless_emulator("needs the race check");
  const auto side = REQUIRE_OK(cudaxx::Stream::create(device));
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&] {
    return cudaxx::run_if(stream, left, [&]() -> Result<void> {
      CUDAXX_TRY(side.wait(stream));
      CUDAXX_TRY(add(total, 1, side));
      return add(total, 1);
    });
  }));

  total_after(graph, 0);
  CHECK(emulator::take_races().empty());
  total_after(graph, 1);
  CHECK_FALSE(emulator::take_races().empty());
}

TEST_CASE_METHOD(Counting, "a graph that is launched in a capture becomes part of it, with what it keeps", "[driver]") {
  std::optional inner = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    auto kept = CUDAXX_TRY(cudaxx::DeviceScalar<int>::create(stream));
    CUDAXX_TRY(add(kept, 1));
    return count_down();
  }));
  const auto empty = REQUIRE_OK(Graph::capture(stream, [] { return no_work(); }));
  const auto outer = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(inner->launch(stream));
    CUDAXX_TRY(empty.launch(stream));
    CUDAXX_TRY(add(total, 10));
    return cudaxx::repeat_while(stream, left, 100, [&] { return inner->launch(stream); });
  }));
  CHECK(total.read().value() == 0);
  inner.reset();

  CHECK(total_after(outer, 4) == 14);
  CHECK_THAT(Graph::capture(stream, [&] { return outer.launch(stream); }),
             fails_with(Errc::not_supported, "call the code that recorded it"));
}
