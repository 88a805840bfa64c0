// What the batched solvers must survive: another call's pointer mode, and pivots that getrf_batched did not give.

#include "cublas/engines.hpp"
#include "support/destructor_errors.hpp"

#include <climits>
#include <numeric>

namespace pivots {
namespace {

/// One factored system of order 4, whose right-hand side and inverse lie between guards.
struct Factored : EachEngine {
  Result<void> solve() { return cublas::getrs_batched(blas, a, pivots, member_at(128, 1)); }
  Result<void> invert() { return cublas::getri_batched(blas, a, pivots, member_at(128, 4), info); }
  cublas::MatrixBatch<float> member_at(std::size_t offset, std::int64_t cols) {
    return cublas::as_matrix_batch(memory.subspan(offset, 16).value(), 1, 4, cols).value();
  }
  void check_guards(std::size_t written) const {
    std::vector<float> guards = memory.to_vector().value();
    guards.erase(guards.begin() + 128, guards.begin() + 128 + static_cast<std::ptrdiff_t>(written));
    std::vector<float> expected = numbered();
    expected.erase(expected.begin() + 128, expected.begin() + 128 + static_cast<std::ptrdiff_t>(written));
    CHECK(guards == expected);
  }
  static std::vector<float> numbered() {
    std::vector<float> values(256);
    std::iota(values.begin(), values.end(), 0.F);
    return values;
  }

  cudaxx::DeviceBuffer<float> identity = upload<float>({1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
  cublas::MatrixBatch<float> a = cublas::as_matrix_batch(identity, 1, 4, 4).value();
  cudaxx::DeviceBuffer<float> memory = upload(numbered());
  cudaxx::DeviceBuffer<int> pivots = upload<int>({1, 2, 3, 100});
  cudaxx::DeviceBuffer<int> info = upload<int>({0});
};

}  // namespace

TEST_CASE_METHOD(Gpu, "a solver works after a call with a device scalar", "[cublas]") {
  constexpr std::int64_t order = 128;  // From 65, cuBLAS passes itself scalars on the host.
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  if (GENERATE(false, true)) REQUIRE_OK(blas.set_pointer_mode(cublas::PointerMode::device));
  std::vector<float> twice_identity(order * order);
  for (std::size_t i = 0; i < order; ++i) twice_identity[i * order + i] = 2;
  auto memory = upload(twice_identity);
  auto sides = upload(std::vector(order, 8.F));
  auto pivots = upload(std::vector(order, 0));
  auto info = upload<int>({-1});
  auto norm = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(stream));
  const auto a = cublas::as_matrix_batch(memory, 1, order, order).value();
  const auto b = cublas::as_matrix_batch(sides, 1, order, 1).value();
  const auto use_device_scalar = [&] { REQUIRE_OK(cublas::nrm2_into(blas, a.at(0)->diagonal(), norm)); };

  use_device_scalar();
  REQUIRE_OK(cublas::getrf_batched(blas, a, pivots, info));
  REQUIRE_OK(cublas::getrs_batched(blas, a, pivots, b));
  use_device_scalar();
  REQUIRE_OK(cublas::gels_batched(blas, a, b, info));

  CHECK_THAT(sides, holds(std::vector(order, 2.F)));
}

TEST_CASE_METHOD(Factored, "a pivot out of range touches nothing outside, and the next wait says so once", "[cublas]") {
  REQUIRE_OK(pivots.copy_from(std::vector{GENERATE(0, -1, 5, 100, INT_MIN), 2, 3, 4}));

  SECTION("getrs") {
    REQUIRE_OK(solve());
    CHECK_THAT(stream.synchronize(), is_refused("getrs_batched: a pivot"));
    check_guards(4);
  }
  SECTION("getri") {
    REQUIRE_OK(invert());
    CHECK_THAT(stream.synchronize(), is_refused("getri_batched: a pivot"));
    check_guards(16);
  }

  REQUIRE_OK(pivots.copy_from(std::vector{1, 2, 3, 4}));
  REQUIRE_OK(solve());
  CHECK_OK(stream.synchronize());
}

TEST_CASE_METHOD(Factored, "a pivot out of range exchanges nothing in a smaller system either", "[cublas]") {
  if (!is_tuned()) return;
  REQUIRE_OK(pivots.copy_from(std::vector{1, GENERATE(0, 4, INT_MIN), 3, 4}));

  REQUIRE_OK(
      cublas::getrs_batched(blas, a.block(0, 0, 3, 3), pivots.subspan(0, 3), member_at(128, 4).block(0, 0, 3, 4)));

  CHECK_THAT(stream.synchronize(), is_refused("getrs_batched: a pivot"));
  CHECK_THAT(memory, holds(numbered()));
}

TEST_CASE_METHOD(Factored, "any wait for that work reports a bad pivot, once, and no other wait does", "[cublas]") {
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  const auto reported = is_refused("getrs_batched");
  REQUIRE_OK(solve());
  const auto follower = REQUIRE_OK(cudaxx::Stream::create(device));
  REQUIRE_OK(follower.wait(stream));
  // This drop waits, so the kernel has reported by now.
  REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(stream.context(), 1).and_then([&](auto pinned) {
    return memory.subspan(0, 1)->copy_to_async(follower, pinned);
  }));
  CHECK_OK(other.synchronize());

  SECTION("a stream that follows") { CHECK_THAT(follower.synchronize(), reported); }
  SECTION("a copy") { CHECK_THAT(memory.to_vector(), reported); }
  SECTION("a question") { CHECK_THAT(stream.is_done(), reported); }
  SECTION("an event") { CHECK_THAT(cudaxx::Event::create_recorded(stream)->synchronize(), reported); }
  SECTION("the context") { CHECK_THAT(stream.context().synchronize(), reported); }
  SECTION("a returned number") {
    REQUIRE_OK(blas.set_engine(own_kernels_must_run() && GENERATE(false, true) ? cublas::Engine::tuned
                                                                               : cublas::Engine::vendor));
    CHECK_THAT(cublas::asum(blas, memory), reported);
  }
  CHECK_OK(stream.synchronize());
  CHECK_OK(follower.synchronize());
}

TEST_CASE_METHOD(Factored, "a wait for earlier work does not take a bad pivot from its own wait", "[cublas]") {
  const std::vector bad = REQUIRE_OK(pivots.to_vector());
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return solve(); }));
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  const bool is_graph = GENERATE(false, true);
  REQUIRE_OK(pivots.copy_from(std::vector{1, 2, 3, 4}));
  REQUIRE_OK(is_graph ? graph.launch(other) : solve().and_then([&] { return other.wait(stream); }));
  auto later = REQUIRE_OK(cudaxx::PinnedBuffer<int>::allocate(stream.context(), bad.size()));
  std::ranges::copy(bad, later.begin());
  const bool has_waited = GENERATE(false, true);
  REQUIRE_OK(has_waited ? other.synchronize() : stream.wait(other));
  REQUIRE_OK(pivots.copy_from_async(later));
  REQUIRE_OK(is_graph ? graph.launch(stream) : solve());
  // This drop waits, so the kernel has reported by now.
  REQUIRE_OK(pivots.copy_to_async(later));
  static_cast<void>(cudaxx::PinnedBuffer<int>(std::move(later)));

  // Unless it was seen to be sound, the earlier work is suspect too.
  CHECK(other.synchronize().has_value() == has_waited);

  CHECK_THAT(stream.synchronize(), is_refused("getrs_batched"));
  CHECK_OK(stream.synchronize());
}

TEST_CASE_METHOD(Factored, "a call that may have nothing to wait for does not lose a graph's bad pivot", "[cublas]") {
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return solve(); }));
  REQUIRE_OK(graph.launch(stream));
  const auto reported = is_refused("getrs_batched");
  SECTION("which asks first whether it may") {
    CHECK_THAT(cublas::iamax(blas, cublas::as_vector(memory, 2)->reversed()), reported);
  }
  SECTION("which is empty") {
    CHECK_THAT(cublas::asum(blas, memory.subspan(0, 0)).and_then([&](auto) { return stream.synchronize(); }), reported);
  }
}

TEST_CASE_METHOD(Factored, "a graph's next launch comes after a bad pivot in the one before", "[cublas]") {
  auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return solve(); }));
  REQUIRE_OK(graph.launch(stream));
  REQUIRE_OK(graph.update(stream, [&] { return cublas::scal(blas, 2, memory); }));
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  REQUIRE_OK(graph.launch(other));

  CHECK_THAT(other.synchronize(), is_refused("getrs_batched"));
  CHECK_OK(stream.synchronize());
}

TEST_CASE_METHOD(Factored, "a bad pivot outlives the stream that met it", "[cublas]") {
  DestructorErrors reports;
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return solve(); }));
  {
    auto brief = REQUIRE_OK(cudaxx::Stream::create(device).and_then(cublas::Context::create));
    REQUIRE_OK(GENERATE(false, true) ? graph.launch(brief.stream())
                                     : cublas::getrs_batched(brief, a, pivots, member_at(128, 1)));
    REQUIRE_OK(stream.wait(brief.stream()));
  }
  reports.take();
  CHECK_THAT(stream.synchronize(), is_refused("getrs_batched"));
  CHECK_OK(stream.context().synchronize());
}

TEST_CASE_METHOD(Factored, "a bad pivot reaches a later borrower of the stream", "[cublas]") {
  {
    auto brief = REQUIRE_OK(cudaxx::Stream::borrow(stream.native_handle()).and_then(cublas::Context::create));
    REQUIRE_OK(cublas::getrs_batched(brief, a, pivots, member_at(128, 1)));
  }
  CHECK_THAT(cudaxx::Stream::borrow(stream.native_handle())->synchronize(), is_refused("getrs_batched"));
}

TEST_CASE_METHOD(Factored, "a graph reports a bad pivot to the stream that launched it", "[cublas]") {
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return solve(); }));
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  for (int launch = 0; launch < 2; ++launch) {
    REQUIRE_OK(graph.launch(other));
    CHECK_THAT(other.synchronize(), is_refused("getrs_batched"));
  }
  CHECK_OK(stream.synchronize());
  check_guards(4);
}

TEST_CASE_METHOD(Factored, "a bad pivot that nothing waited for goes to the destructors' handler", "[cublas]") {
  DestructorErrors reports;
  {
    auto brief = REQUIRE_OK(cudaxx::Stream::create(device).and_then(cublas::Context::create));
    const auto solve_there = [&] { return cublas::getrs_batched(brief, a, pivots, member_at(128, 1)); };
    const auto launch = [&](const cudaxx::Graph& graph) { return graph.launch(brief.stream()); };
    REQUIRE_OK(GENERATE(false, true) ? cudaxx::Graph::capture(brief.stream(), solve_there).and_then(launch)
                                     : solve_there());
  }
  const auto errors = reports.take();
  REQUIRE(errors.size() == 1);
  CHECK_THAT(errors[0], is_refused("getrs_batched"));
}

}  // namespace pivots
