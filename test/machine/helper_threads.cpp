// A stream that another thread brings into a capture is as much a part of it as any other.

#include <cublas_v2.h>
#include <cudaxx/testing/emulator.hpp>

#include "support/common.hpp"

#include <future>

namespace helper_threads {
namespace {

using cudaxx::Graph;

struct Helped : Gpu {
  Helped() { REQUIRE_OK(helpers.set_engine(cublas::Engine::vendor)); }

  /// Another thread has `side` join the capture, and does `work`.
  template <class Work>
  Result<void> fork(Work work) {
    return std::async(std::launch::async, [&] { return side.wait(stream).and_then(work); }).get();
  }
  template <class Work>
  Result<Graph> capture_with_help(Work work) {
    REQUIRE_OK(stream.synchronize());
    return Graph::capture(stream, [&] { return fork(work).and_then([&] { return stream.wait(side); }); });
  }
  Result<void> raw_dot(cublasHandle_t handle) {
    const auto current = CUDAXX_TRY(side.context().make_current());
    if (RAW(cublas, cublasSdot_v2)(handle, 2, x.data(), 1, x.data(), 1, sum.data()) == CUBLAS_STATUS_SUCCESS) return {};
    return cudaxx::unexpected(cudaxx::Error(Errc::invalid_argument, "cublasSdot failed"));
  }

  cudaxx::Stream side = cudaxx::Stream::create(device).value();
  cublas::Context helpers = cublas::Context::create(side).value();
  cudaxx::DeviceBuffer<float> x = upload<float>({3, 4});
  cudaxx::DeviceScalar<float> sum = cudaxx::DeviceScalar<float>::create(stream).value();
  cudaxx::DeviceBuffer<int> one = upload<int>({1});
  cudaxx::DeviceRef<const int> yes = one.at(0).value();
};

}  // namespace

TEST_CASE_METHOD(Helped, "a helper's bad pivot is reported where the graph is launched", "[machine][threads]") {
  const auto a = upload<float>({1});
  const auto pivot = upload<int>({7});
  const auto graph = REQUIRE_OK(capture_with_help([&] {
    return cublas::getrs_batched(helpers, cublas::as_matrix_batch(a, 1, 1, 1), pivot,
                                 cublas::as_matrix_batch(x, 1, 1, 2));
  }));

  REQUIRE_OK(graph.launch(stream));

  CHECK_THAT(stream.synchronize(), is_refused("getrs_batched: a pivot"));
}

TEST_CASE_METHOD(Helped, "a helper may launch a graph that needs its turn at a workspace", "[machine][threads]") {
  const auto inner = REQUIRE_OK(Graph::capture(side, [&] { return cublas::dot_into(helpers, x, x, sum); }));

  REQUIRE_OK(REQUIRE_OK(capture_with_help([&] { return inner.launch(side); })).launch(stream));

  CHECK(sum.read().value() == 25);
}

TEST_CASE_METHOD(Helped, "a loop waits for a helper's stream", "[machine][threads]") {
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(fork([&] { return cublas::dot_into(helpers, x, x, sum); }));
    CUDAXX_TRY(cudaxx::repeat_while(stream, yes, 2, [&] { return cublas::scal(blas, sum, x); }));
    return stream.wait(side);
  }));

  REQUIRE_OK(graph.launch(stream));

  CHECK_THAT(x, holds({3 * 25 * 25, 4 * 25 * 25}));
}

TEST_CASE_METHOD(Helped, "a helper's host function is refused in a body", "[machine][threads]") {
  const auto body = [&] { return fork([&] { return side.call_on_host([] {}); }); };

  CHECK_THAT(Graph::capture(stream, [&] { return cudaxx::run_if(stream, yes, body); }),
             is_refused("cannot hold a host function"));
}

TEST_CASE_METHOD(Helped, "a helper's raw cuBLAS call has the graphs' workspace", "[machine][threads]") {
  REQUIRE_OK(helpers.set_pointer_mode(cublas::PointerMode::device));
  const auto graph = REQUIRE_OK(capture_with_help([&] { return raw_dot(helpers.native_handle()); }));

  // With one workspace between them, these two would race.
  REQUIRE_OK(graph.launch(stream));
  CHECK(cublas::asum(helpers, x).value() == 7);

  CHECK(sum.read().value() == 25);
  CHECK(cudaxx::testing::emulator::take_races().empty());
}

TEST_CASE_METHOD(Helped, "a raw handle keeps the graphs' workspace when a helper's own capture ends",
                 "[machine][threads]") {
  REQUIRE_OK(blas.set_pointer_mode(cublas::PointerMode::device));
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  REQUIRE_OK(stream.synchronize());
  cublasHandle_t handle = nullptr;
  const auto take_handle = [&] {
    return Graph::capture(side, [&]() -> Result<void> {
      handle = blas.native_handle();
      return {};
    });
  };
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(std::async(std::launch::async, take_handle).get());
    return raw_dot(handle);
  }));

  REQUIRE_OK(graph.launch(side));
  CHECK(cublas::asum(blas, x).value() == 7);
  REQUIRE_OK(side.synchronize());

  CHECK(sum.read().value() == 25);
  CHECK(cudaxx::testing::emulator::take_races().empty());
}

}  // namespace helper_threads
