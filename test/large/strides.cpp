// Every routine gives the same result however far apart its operands' lines are, and however its work is cut.

#include "cublas/state/state.hpp"
#include "large/routines.hpp"
#include "support/common.hpp"
#include "support/own_kernels.hpp"

#include <cuda_bf16.h>
#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_template_test_macros.hpp>

namespace large {
namespace {

namespace emulator = cudaxx::testing::emulator;
using AllTypes = std::tuple<float, double, std::complex<float>, std::complex<double>, __nv_bfloat16>;
using Memory = cudaxx::DeviceBuffer<std::byte>;

/// Runs `routine` on both sets of operands, and requires the same values. Returns whether the layouts were possible.
template <class T>
bool compare(Routine<T> routine, Operands<T> plain, const std::function<Operands<T>()>& make_unusual) {
  if (const auto done = routine(plain); !done) {
    CHECK_THAT(done, fails_with(Errc::not_supported));
    return false;
  }
  const auto expected = REQUIRE_OK(std::move(plain).values());
  Operands<T> unusual = make_unusual();
  const auto done = routine(unusual);
  INFO(unusual.story());
  CHECK_OK(done);
  if (!done) return false;
  const auto actual = REQUIRE_OK(std::move(unusual).values());
  const double tolerance = sizeof(T) == 2 ? 0x1p-6 : 1e-4;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::norm(actual[i] - expected[i]) <= tolerance * tolerance * (1 + std::norm(expected[i])))) ++wrong;
  }
  CHECK(wrong == 0);
  return true;
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("a result does not change when an index passes 2^31 or 2^32", "[large][slow]", AllTypes) {
  skip_on_emulator("needs up to 70 GiB");
  Gpu gpu;
  constexpr Index two_31 = Index{1} << 31U;
  constexpr std::array reaches{Reach{two_31, false}, Reach{two_31, true}, Reach{2 * two_31, false},
                               Reach{2 * two_31, true}};
  REQUIRE_OK(gpu.stream.context().trim_pool());
  const std::size_t bytes = (2 * two_31 + 1100 * period) * sizeof(TestType);
  if (bytes + (1U << 30U) > gpu.stream.context().memory_info().value().free) SKIP("needs " << (bytes >> 30U) << " GiB");
  {
    auto memory = REQUIRE_OK(Memory::zeros(gpu.stream, bytes));
    for (const auto& [name, routine] : routines<TestType>()) {
      INFO(name);
      int compared = 0;
      for (unsigned seed = 0; seed < 160; ++seed) {
        const bool is_tuned = seed >= 120 && own_kernels_must_run();
        REQUIRE_OK(gpu.blas.set_engine(is_tuned ? cublas::Engine::tuned : cublas::Engine::vendor));
        const auto operands = [&](Reach reach) { return Operands<TestType>(gpu.blas, memory, seed, reach, 1040); };
        compared += compare<TestType>(routine, operands({}), [&] { return operands(reaches[seed % reaches.size()]); });
      }
      CHECK(compared >= 40);
    }
  }
  REQUIRE_OK(gpu.stream.synchronize());
  REQUIRE_OK(gpu.stream.context().trim_pool());
}

TEMPLATE_LIST_TEST_CASE("a result does not change when the work is cut into small pieces", "[large]", AllTypes) {
  Gpu gpu;
  constexpr Index most = 40;
  auto cutting = REQUIRE_OK(cublas::Context::create(gpu.stream));
  REQUIRE_OK(cutting.set_engine(cublas::Engine::vendor));
  cublas::detail::Access::state(cutting)->planner.table.limits = {
      .index = 6 * period, .dimension = 15, .tile = 8, .copy_bytes = 8000};
  auto memory = REQUIRE_OK(Memory::allocate(gpu.stream, (most + 1) * period * sizeof(TestType)));
  for (const auto& [name, routine] : routines<TestType>()) {
    INFO(name);
    int compared = 0;
    for (unsigned seed = 0; seed < 24; ++seed) {
      const auto operands = [&](cublas::Context& blas) { return Operands<TestType>(blas, memory, seed, {}, most); };
      compared += compare<TestType>(routine, operands(gpu.blas), [&] { return operands(cutting); });
    }
    CHECK(compared >= 4);
  }
}

TEST_CASE("a call in pieces counts once, takes device scalars, and can be captured", "[large]") {
  Gpu gpu;
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
  cublas::detail::Access::state(gpu.blas)->planner.table.limits = {.index = 8, .dimension = 2, .tile = 2};
  const auto memory = gpu.upload<float>({1, 2, 3, 4, 5, 6, 7, 8, 9});
  auto y = gpu.upload<float>({1, 0, 0, 0, 0, 0, 0, 0, 1});
  const auto two = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, 2));
  const auto ends = cublas::as_vector(y, 2, 8).value();
  const auto wide = cublas::as_matrix(memory, 2, 3).value();
  const auto upper = cublas::as_triangular(wide.block(0, 0, 2, 2).value(), cublas::Triangle::upper).value();

  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(gpu.stream, [&]() -> Result<void> {
    CUDAXX_TRY(cublas::gemv(gpu.blas, two, wide, memory.subspan(0, 3).value(), two, ends));  // halved
    return cublas::trmv(gpu.blas, upper, ends);                                              // copied
  }));
  REQUIRE_OK(graph.launch(gpu.stream));

  CHECK(graph.size() >= 7);
  CHECK(gpu.blas.engine_counts().vendor == 2);
  CHECK_THAT(y, holds({46 + 3 * 58, 0, 0, 0, 0, 0, 0, 0, 4 * 58}));
}

TEST_CASE("a call in pieces that runs out of memory changes nothing", "[large]") {
  Gpu gpu;
  skip_unless_emulator("needs an allocation to fail");
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
  // c is cut in two, and each part needs a packed copy.
  cublas::detail::Access::state(gpu.blas)->planner.table.limits = {.index = 64, .dimension = 4, .tile = 4};
  const auto ones = gpu.upload(std::vector(64, 1.F));
  auto memory = gpu.upload(std::vector(std::size_t{16} * 6, 7.F));
  const auto a = cublas::as_matrix(ones, 2, 2).value();
  const auto b = cublas::as_matrix(ones, 2, 6).value();
  const auto c = cublas::as_matrix(memory, 2, 6, cublas::Layout::column_major, 16).value();

  emulator::take_calls();
  REQUIRE_OK(cublas::gemm(gpu.blas, 1, a, b, 0, c));
  const std::vector<std::string> calls = emulator::take_calls();
  CHECK(std::ranges::count(calls, "cublasSgemm_v2_64") > 1);
  CHECK(std::ranges::count(calls, "cuMemAllocFromPoolAsync") == 1);
  CHECK(c.to_vector(gpu.stream).value() == std::vector(12, 2.F));

  REQUIRE_OK(emulator::fail_call("cuMemAllocFromPoolAsync", CUDA_ERROR_OUT_OF_MEMORY));
  CHECK_THAT(cublas::gemm(gpu.blas, 2, a, b, 0, c), fails_with(Errc::out_of_memory));
  CHECK(c.to_vector(gpu.stream).value() == std::vector(12, 2.F));
}

}  // namespace large
