// matmul's numbers.

#include "matmul/operands.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace matmul_test {
namespace {

/// Random options, with their formula. A bias is absent, packed or strided, along either axis.
template <class Out>
class DrawnOptions {
  using Sum = cublas::Accumulator<Out>;

 public:
  DrawnOptions(const Gpu& gpu, Draw& draw, const Mirror& d) : factors_(gpu.upload(std::vector<Sum>(2))) {
    const std::vector<Sum> factors{draw.value<Sum>() * 2, draw.coin() ? draw.value<Sum>() : 0};
    REQUIRE_OK(factors_.copy_from(factors));
    formula.alpha = factors[0];
    formula.beta = factors[1];
    options = draw.coin() ? cublas::MatmulOptions<Out>{factors[0], factors[1]}
                          : cublas::MatmulOptions<Out>{factors_.span().at(0).value(), factors_.span().at(1).value()};
    options.activation = formula.activation = static_cast<Activation>(draw.between(0, 2));
    if (draw.between(0, 4) == 0) return;
    const bool by_row = draw.coin();
    const Layout layout = draw.between(0, 3) == 0 ? Layout::column_major : Layout::row_major;
    formula.bias = &bias_.emplace(gpu, draw, 1, by_row ? d.rows() : d.cols(), layout, draw.coin() ? 1 : 8);
    const auto values = bias_->view().row(0).value();
    options.bias = by_row ? cublas::per_row(values) : cublas::per_column(values);
    formula.axis = options.bias->axis;
  }

  friend std::ostream& operator<<(std::ostream& out, const DrawnOptions& drawn) {
    const Formula& f = drawn.formula;
    out << "alpha " << f.alpha << " and beta " << f.beta << " on the " << drawn.options.alpha.mode() << ", activation "
        << static_cast<int>(f.activation);
    if (f.bias == nullptr) return out;
    return out << ", a bias per " << (f.axis == cublas::BiasAxis::per_row ? "row of " : "column of ") << *f.bias;
  }

  cublas::MatmulOptions<Out> options;
  Formula formula = plain_product<Out>();

 private:
  cudaxx::DeviceBuffer<Sum> factors_;
  std::optional<Block<Out>> bias_;
};

using MatmulTypes =
    std::tuple<std::pair<float, float>, std::pair<double, double>, std::pair<__half, __half>, std::pair<__half, float>,
               std::pair<__nv_bfloat16, __nv_bfloat16>, std::pair<__nv_bfloat16, float>>;

TEMPLATE_LIST_TEST_CASE("matmul agrees with plain loops, with any epilogue, layout and alignment", "[matmul]",
                        MatmulTypes) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  Gpu gpu;
  Draw draw(6);
  for (int trial = 0; trial < 120; ++trial) {
    // Aligned problems get other kernels than odd ones.
    const Index step = draw.coin() ? 1 : 8;
    const auto size = [&] { return draw.between(0, 7) == 0 ? 1 : draw.between(1, 64 / step) * step; };
    const Index m = size(), n = size(), k = trial % 12 == 0 ? 0 : size();
    Block<In> a(gpu, draw, m, k, draw.layout(), step);
    Block<In> b(gpu, draw, k, n, draw.layout(), step);
    Block<Out> d(gpu, draw, m, n, draw.layout(), step);
    const DrawnOptions<Out> drawn(gpu, draw, d);
    if (drawn.formula.beta == 0) d.upload(NAN);
    CAPTURE(trial, a, b, d, drawn);

    const auto done = cublas::matmul(gpu.blas, a.view(), b.view(), d.view(), drawn.options);

    CHECK_OK(done);
    if (!done) continue;
    expect_product(a, b, d, drawn.formula);
    d.verify();
  }
}

using Fp8Types =
    std::tuple<std::tuple<__nv_fp8_e4m3, __nv_fp8_e4m3, __nv_bfloat16>,
               std::tuple<__nv_fp8_e4m3, __nv_fp8_e5m2, __half>, std::tuple<__nv_fp8_e5m2, __nv_fp8_e4m3, float>>;

TEMPLATE_LIST_TEST_CASE("FP8 matmul agrees with plain loops, with scales and any epilogue", "[matmul]", Fp8Types) {
  using Out = std::tuple_element_t<2, TestType>;
  Gpu gpu;
  if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability({9, 0}));
  if (gpu.device.compute_capability().value() < cudaxx::ComputeCapability{8, 9}) SKIP("needs FP8");
  const auto scales = gpu.upload<float>({0.5F, 0.5F, 3, 3, 3});
  Draw draw(7);
  for (int trial = 0; trial < 60; ++trial) {
    const Layout layout = draw.layout();
    const Index length = draw.between(1, 8) * 8, lines = draw.between(1, 40), k = draw.between(0, 4) * 16;
    const auto [m, n] = layout == Layout::column_major ? std::pair(length, lines) : std::pair(lines, length);
    Block<std::tuple_element_t<0, TestType>> a(gpu, draw, m, k, Layout::row_major, 16);
    Block<std::tuple_element_t<1, TestType>> b(gpu, draw, k, n, Layout::column_major, 16);
    Block<Out> d(gpu, draw, m, n, layout, 8);
    DrawnOptions<Out> drawn(gpu, draw, d);
    if (draw.coin()) drawn.options.a_scale = scales.span().at(draw.coin() ? 0 : 1).value();
    if (draw.coin()) drawn.options.b_scale = scales.span().at(draw.coin() ? 4 : 3).value();
    drawn.formula.alpha *= (drawn.options.a_scale ? 0.5 : 1) * (drawn.options.b_scale ? 3 : 1);
    drawn.formula.sum_spacing = 0x1p-13L;  // FP8 tensor cores add short runs in fewer bits than float has
    CAPTURE(trial, a, b, d, drawn, drawn.options.a_scale.has_value(), drawn.options.b_scale.has_value());

    const auto multiply = [&] { return cublas::matmul(gpu.blas, a.view(), b.view(), d.view(), drawn.options); };
    const auto launch = [&](const cudaxx::Graph& graph) { return graph.launch(gpu.stream); };

    const auto done = trial % 2 == 0 ? multiply() : cudaxx::Graph::capture(gpu.stream, multiply).and_then(launch);

    CHECK_OK(done);
    if (!done) continue;
    expect_product(a, b, d, drawn.formula);
    d.verify();
  }
}

TEST_CASE("a bias follows its axis in either layout", "[matmul]") {
  Gpu gpu;
  const Layout layout = GENERATE(Layout::column_major, Layout::row_major);
  const auto identity = gpu.upload<float>({1, 0, 0, 1});
  const auto bias = gpu.upload<float>({10, -20});
  auto memory = gpu.upload<float>({0, 0, 0, 0});
  const auto a = REQUIRE_OK(cublas::as_matrix(identity, 2, 2));
  const auto d = REQUIRE_OK(cublas::as_matrix(memory, 2, 2, layout));

  REQUIRE_OK(cublas::matmul(gpu.blas, a, a, d, {.bias = cublas::per_column(bias)}));
  CHECK_THAT(d.row(0).value(), holds(gpu.stream, {11, -20}));
  CHECK_THAT(d.row(1).value(), holds(gpu.stream, {10, -19}));

  REQUIRE_OK(cublas::matmul(gpu.blas, a, a, d, {.bias = cublas::per_row(bias), .activation = Activation::relu}));
  CHECK_THAT(d.row(0).value(), holds(gpu.stream, {11, 10}));
  CHECK_THAT(d.row(1).value(), holds(gpu.stream, {0, 0}));
}

TEST_CASE("matmul does not read its inputs with a host alpha of 0", "[matmul]") {
  Gpu gpu;
  Draw draw(8);
  Block<float> a(gpu, draw, 9, 9, Layout::row_major);
  Block<float> d(gpu, draw, 9, 9, Layout::row_major);
  a.upload(NAN);
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(gpu.blas, a.view(), a.view(), d.view()));

  REQUIRE_OK(cublas::matmul(gpu.blas, a.view(), a.view(), d.view(), {.alpha = 0, .beta = 2}));
  REQUIRE_OK(plan.run(gpu.blas, a.view(), a.view(), d.view(), {.alpha = 0, .beta = 2}));

  expect_product(a, a, d, {.alpha = 0, .beta = 4});
  d.verify();
}

TEMPLATE_TEST_CASE("matmul finishes a single row or column whatever its scalars are", "[matmul]", float, double, __half,
                   __nv_bfloat16) {
  using Sum = cublas::Accumulator<TestType>;
  Gpu gpu;
  Draw draw(10);
  const auto [m, n, k] =
      GENERATE(std::array<Index, 3>{4, 1, 3}, std::array<Index, 3>{1, 64, 64}, std::array<Index, 3>{1, 1, 1});
  const auto [alpha, beta] = GENERATE(std::array<Sum, 2>{0, 1}, std::array<Sum, 2>{0, -1}, std::array<Sum, 2>{2, 0});
  const Activation activation = GENERATE(Activation::none, Activation::relu, Activation::gelu);
  const bool has_bias = GENERATE(false, true);
  CAPTURE(m, n, alpha, beta, activation, has_bias);
  Block<TestType> a(gpu, draw, m, k, Layout::column_major);
  Block<TestType> b(gpu, draw, k, n, Layout::column_major);
  Block<TestType> bias(gpu, draw, 1, m, Layout::row_major, 8);
  auto factors = gpu.upload(std::vector{alpha, beta});
  for (cublas::MatmulOptions<TestType> options :
       {cublas::MatmulOptions<TestType>{alpha, beta}, {factors.span().at(0).value(), factors.span().at(1).value()}}) {
    Block<TestType> d(gpu, draw, m, n, Layout::column_major);
    options.activation = activation;
    if (has_bias) options.bias = cublas::per_row(bias.view().row(0).value());

    REQUIRE_OK(cublas::matmul(gpu.blas, a.view(), b.view(), d.view(), options));

    Formula formula = plain_product<TestType>();
    formula.alpha = alpha;
    formula.beta = beta;
    formula.activation = activation;
    if (has_bias) formula.bias = &bias;
    formula.axis = cublas::BiasAxis::per_row;
    expect_product(a, b, d, formula);
    d.verify();
  }
}

TEST_CASE("half matmul keeps partial sums that half cannot hold, tuned or not", "[matmul]") {
  Gpu gpu;
  Draw draw(9);
  constexpr Index k = 1 << 14;
  Block<__half> a(gpu, draw, 8, k, Layout::row_major, 8);
  Block<__half> b(gpu, draw, k, 8, Layout::column_major, 8);
  Block<__half> d(gpu, draw, 8, 8, Layout::column_major, 8);
  for (Index i = 0; i < 8; ++i) {
    for (Index p = 0; p < k; ++p) a.expect(i, p, p < k / 2 ? 1024 : p < k - 1 ? -1024 : -1016);
  }
  a.upload();
  b.upload(1);
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(gpu.blas, a.view(), b.view(), d.view()));
  if (GENERATE(false, true)) REQUIRE_OK(plan.tune(gpu.blas, a.view(), b.view(), d.view()));

  REQUIRE_OK(plan.run(gpu.blas, a.view(), b.view(), d.view()));

  d.fill(8);
  d.verify();
}

TEST_CASE("GELU in double is within its documented bound", "[matmul]") {
  Gpu gpu;
  constexpr Index n = Index{1} << 16U;
  std::vector<double> values(n);
  for (Index i = 0; i < n; ++i) values[static_cast<std::size_t>(i)] = -12 + 24 * static_cast<double>(i) / n;
  const auto x = gpu.upload(values);
  const auto one = gpu.upload<double>({1});
  auto y = gpu.upload(values);

  REQUIRE_OK(cublas::matmul(gpu.blas, cublas::as_matrix(x, n, 1).value(), cublas::as_matrix(one, 1, 1).value(),
                            cublas::as_matrix(y, n, 1).value(), {.activation = Activation::gelu}));

  for (double& value : values) value = static_cast<double>(activate(Activation::gelu, value));
  CHECK_THAT(y, holds(values, {.absolute = 1e-9}));
}

TEST_CASE("a tuned plan agrees with plain loops, and tuning leaves the output alone", "[matmul][slow]") {
  using T = __nv_bfloat16;
  Gpu gpu;
  Draw draw(10);
  for (int trial = 0; trial < 16; ++trial) {
    const Index step = draw.coin() ? 1 : 8;
    const Index m = draw.between(1, 64 / step) * step, n = draw.between(1, 64 / step) * step;
    const Index k = draw.between(512 / step, 2048 / step) * step;
    Block<T> a(gpu, draw, m, k, draw.layout(), step);
    Block<T> b(gpu, draw, k, n, draw.layout(), step);
    Block<T> d(gpu, draw, m, n, draw.layout(), step);
    const DrawnOptions<T> drawn(gpu, draw, d);
    CAPTURE(trial, a, b, d, drawn);
    auto plan = REQUIRE_OK(cublas::MatmulPlan::create(gpu.blas, a.view(), b.view(), d.view(), drawn.options));

    const cublas::Tuning tuning = REQUIRE_OK(plan.tune(gpu.blas, a.view(), b.view(), d.view(), drawn.options));

    d.verify();
    CHECK(tuning.candidates >= 1);
    CHECK(tuning.kept_default == (tuning.chosen_seconds == tuning.default_seconds));
    REQUIRE_OK(plan.run(gpu.blas, a.view(), b.view(), d.view(), drawn.options));
    expect_product(a, b, d, drawn.formula);
    d.verify();
  }
}

}  // namespace
}  // namespace matmul_test
