// The plan cache, explicit plans, capture, and how tuning decides.

#include "cublas/matmul/tournament.hpp"
#include "matmul/operands.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace matmul_test {
namespace {

/// A row-major layer with a bias for each axis.
struct Layer : Gpu {
  cublas::MatmulOptions<float> with_bias(cublas::BiasAxis axis) {
    return {.bias = cublas::Bias<float>{bias.view().row(0).value(), axis}, .activation = Activation::relu};
  }
  void verify_with_bias(cublas::BiasAxis axis) {
    Formula formula = plain_product<float>();
    formula.bias = &bias;
    formula.axis = axis;
    formula.activation = Activation::relu;
    expect_product(a, b, d, formula);
    d.verify();
  }

  Draw draw{11};
  Block<float> a{*this, draw, 32, 16, Layout::row_major, 4};
  Block<float> b{*this, draw, 16, 32, Layout::row_major, 4};
  Block<float> d{*this, draw, 32, 32, Layout::row_major, 4};
  Block<float> bias{*this, draw, 1, 32, Layout::row_major, 4};
};

using enum cublas::BiasAxis;

TEST_CASE_METHOD(Layer, "the cache keeps one plan a problem, whatever the addresses and values", "[matmul]") {
  const auto rows = [](auto view, Index first) { return view.block(first, 0, 16, view.cols()).value(); };

  REQUIRE_OK(cublas::matmul(blas, rows(a.view(), 0), b.view(), rows(d.view(), 0), {.alpha = 5}));
  REQUIRE_OK(cublas::matmul(blas, rows(a.view(), 0), b.view(), rows(d.view(), 0)));
  REQUIRE_OK(cublas::matmul(blas, rows(a.view(), 16), b.view(), rows(d.view(), 16)));

  CHECK(cublas::matmul_cache_size(blas) == 1);
  expect_product(a, b, d, plain_product<float>());
  d.verify();
}

TEST_CASE_METHOD(Layer, "the cache is bounded, and drops the least recently used plan", "[matmul]") {
  const auto multiply = [&](Index m, Index n) {
    return cublas::matmul(blas, a.view().block(0, 0, m, 16).value(), b.view().block(0, 0, 16, n).value(),
                          d.view().block(0, 0, m, n).value());
  };
  for (Index problem = 0; problem < Index{cublas::matmul_cache_capacity} + 10; ++problem) {
    REQUIRE_OK(multiply(problem / 32 + 1, problem % 32 + 1));
    REQUIRE_OK(multiply(32, 32));
  }
  CHECK(cublas::matmul_cache_size(blas) == cublas::matmul_cache_capacity);

  // With planning made impossible, only what is cached can run.
  cudaxx::detail::set_symbol_hidden("cublasLtMatmulAlgoGetHeuristic", true);
  const auto often_used = multiply(32, 32);
  const auto oldest = multiply(1, 1);
  cudaxx::detail::set_symbol_hidden("cublasLtMatmulAlgoGetHeuristic", false);
  CHECK_OK(often_used);
  CHECK_THAT(oldest, fails_with(Errc::not_supported, "cublasLtMatmulAlgoGetHeuristic"));
}

TEST_CASE_METHOD(Layer, "a plan fuses the bias along d's lines, and serves another context", "[matmul]") {
  const auto axis = GENERATE(per_column, per_row);
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(blas, a.view(), b.view(), d.view(), with_bias(axis)));
  d.verify();
  auto other = REQUIRE_OK(cublas::Context::borrow(blas.native_handle()));

  REQUIRE_OK(plan.run(other, a.view(), b.view(), d.view(), with_bias(axis)));

  CHECK(plan.passes() == (axis == per_column ? 1 : 2));
  CHECK(cublas::matmul_cache_size(other) == 0);
  verify_with_bias(axis);
}

TEST_CASE_METHOD(Layer, "a plan refuses another problem, naming the difference", "[matmul]") {
  const auto columns = [&](Index first) { return d.view().block(0, first, 32, 16).value(); };
  const auto narrow_b = b.view().block(0, 0, 16, 16).value();
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(blas, a.view(), narrow_b, columns(0)));

  CHECK_THAT(plan.run(blas, a.view(), b.view(), d.view()), is_refused("the plan has b 16 x 16 float"));
  CHECK_THAT(plan.run(blas, a.view(), narrow_b, columns(1)), is_refused("aligned to 4 bytes"));
  CHECK_THAT(plan.tune(blas, a.view(), narrow_b, columns(0), {.activation = Activation::gelu}),
             is_refused("the plan has no activation but the call has GELU"));
  REQUIRE_OK(blas.set_math_mode(cublas::MathMode::tf32));
  CHECK_THAT(plan.run(blas, a.view(), narrow_b, columns(0)), is_refused("but the call has math mode tf32"));
  const auto taken = std::move(plan);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  CHECK_THAT(plan.run(blas, a.view(), narrow_b, columns(0)), is_refused("the plan"));
  d.verify();

  auto modest = REQUIRE_OK(cublas::MatmulPlan::create(blas, a.view(), narrow_b, columns(1)));
  CHECK_OK(modest.run(blas, a.view(), narrow_b, columns(0)));
}

TEST_CASE_METHOD(Layer, "a matmul that is planned in a capture replays after its context is gone", "[matmul]") {
  const auto axis = GENERATE(per_column, per_row);
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&]() -> Result<void> {
    auto brief = CUDAXX_TRY(cublas::Context::create(stream));
    return cublas::matmul(brief, a.view(), b.view(), d.view(), with_bias(axis));
  }));
  d.verify();
  bias.upload(0.25);

  REQUIRE_OK(graph.launch(stream));

  verify_with_bias(axis);
}

TEST_CASE_METHOD(Layer, "a second pass is right after a capture that was never launched", "[matmul]") {
  const auto multiply = [&] { return cublas::matmul(blas, a.view(), b.view(), d.view(), with_bias(per_row)); };
  REQUIRE_OK(cudaxx::Graph::capture(stream, multiply));

  REQUIRE_OK(multiply());

  verify_with_bias(per_row);
}

TEST_CASE_METHOD(Layer, "tuning is refused in a capture, which goes on", "[matmul]") {
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(blas, a.view(), b.view(), d.view(), with_bias(per_column)));
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] {
    CHECK_THAT(plan.tune(blas, a.view(), b.view(), d.view(), with_bias(per_column)), is_refused("capture"));
    return plan.run(blas, a.view(), b.view(), d.view(), with_bias(per_column));
  }));

  REQUIRE_OK(graph.launch(stream));

  verify_with_bias(per_column);
}

/// The winner among candidates of these costs, when the `n`th timing reads `distortion(n)` times too long.
template <class Distortion>
std::size_t winner_among(const std::vector<double>& costs, Distortion distortion) {
  int timings = 0;
  const auto clock = [&](std::size_t index) -> Result<double> { return costs[index] * distortion(timings++); };
  return REQUIRE_OK(cublas::detail::Tournament(costs.size(), clock).decide()).winner;
}

TEST_CASE("tuning keeps the default unless another candidate is really faster", "[matmul]") {
  const auto steady = [](int) { return 1.; };
  CHECK(winner_among({1}, steady) == 0);
  CHECK(winner_among({1, 0.99, 1.2}, steady) == 0);
  CHECK(winner_among({1, 0.95, 0.9, 1.2}, steady) == 2);
  CHECK(winner_among({1, 1}, [](int n) { return n == 1 ? 0.1 : 1; }) == 0);

  Draw draw(12);
  const auto noisy = [&](int) { return 1 + 0.03 * draw.value<double>(); };
  int replaced = 0;
  for (int trial = 0; trial < 100; ++trial) replaced += winner_among(std::vector(20, 1.), noisy) != 0 ? 1 : 0;
  CHECK(replaced <= 2);
}

TEST_CASE("a clock that drifts does not pick the winner", "[matmul]") {
  const double rate = GENERATE(1.01, 0.99);
  const auto drifting = [&](int n) { return std::pow(rate, n); };
  std::vector costs(10, 1.);
  CHECK(winner_among(costs, drifting) == 0);
  costs[7] = 0.9;
  CHECK(winner_among(costs, drifting) == 7);
}

}  // namespace
}  // namespace matmul_test
