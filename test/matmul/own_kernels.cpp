// The 16-bit products that own kernels serve or prepare: gemv by rows, thin products, and products through aligned
// copies.

#include "support/own_kernels.hpp"
#include "matmul/operands.hpp"
#include "support/contests.hpp"
#include "support/full_device.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cudaxx/testing/emulator.hpp>

namespace matmul_test {
namespace {

namespace emulator = cudaxx::testing::emulator;

struct OnTunedEngine : Gpu {
  OnTunedEngine() {
    skip_without_own_kernels();
    REQUIRE_OK(blas.set_engine(cublas::Engine::tuned));
  }

  cublas::detail::IndexLimits& limits() { return cublas::detail::Access::state(blas)->planner.table.limits; }
};

using NarrowTypes = std::tuple<std::pair<__half, __half>, std::pair<__half, float>,
                               std::pair<__nv_bfloat16, __nv_bfloat16>, std::pair<__nv_bfloat16, float>>;

TEMPLATE_LIST_TEST_CASE("the own 16-bit gemv agrees with plain loops", "[mixed][racecheck]", NarrowTypes) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  OnTunedEngine gpu;
  Draw draw(1);
  for (const auto& [rows, terms] : {std::pair<Index, Index>{2, 8}, {300, 24}, {37, 576}, {5, 1544}, {3, 9000}}) {
    Block<In> a(gpu, draw, rows, terms, Layout::row_major, 8);
    Block<In> x(gpu, draw, terms, 1, Layout::column_major, 8);
    Block<Out> y(gpu, draw, rows, 1, draw.layout());
    const std::vector factors{draw.value<float>(), draw.coin() ? draw.value<float>() : 0};
    const auto stored = gpu.upload(factors);
    const bool on_device = draw.coin();
    const auto factor = [&](std::size_t i) {
      return on_device ? cublas::Scalar<float>(stored.span().at(i).value()) : cublas::Scalar<float>(factors[i]);
    };
    if (factors[1] == 0) y.upload(NAN);
    CAPTURE(a, x, y, factors, on_device);

    REQUIRE_OK(
        cublas::gemv(gpu.blas, factor(0), a.view(), x.view().column(0).value(), factor(1), y.view().column(0).value()));

    Formula formula = plain_product<Out>();
    formula.alpha = factors[0];
    formula.beta = factors[1];
    expect_product(a, x, y, formula);
    y.verify();
  }
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEMPLATE_LIST_TEST_CASE("own thin 16-bit products agree with plain loops", "[mixed][racecheck]", NarrowTypes) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  struct Case {
    Contest way;
    Index m, n, k;
  };
  OnTunedEngine gpu;
  Draw draw(3);
  for (const auto [way, m, n, k] : {Case{Contest::row_sums, 300, 1, 21},
                                    {Contest::row_sums, 3, 1, 4501},
                                    {Contest::short_sums, 300, 5, 7},
                                    {Contest::short_sums, 9, 70, 32},
                                    {Contest::few_columns, 270, 3, 45},
                                    {Contest::few_columns, 2, 5, 4501},
                                    {Contest::panels, 37, 21, 70},
                                    {Contest::panels, 9, 7, 1501},
                                    {Contest::tiny_sums, 2100, 1, 3},
                                    {Contest::tiny_sums, 7, 300, 16},
                                    {Contest::tensor, 300, 1, 41},
                                    {Contest::tensor, 131, 75, 33},
                                    {Contest::tensor, 15, 11, 4501},
                                    {Contest::tensor, 37, 270, 300},
                                    {Contest::tensor, 141, 63, 7},
                                    {Contest::tensor, 70, 20, 1100}}) {
    favour(gpu.blas, way);
    Block<In> a(gpu, draw, m, k, draw.layout());
    Block<In> b(gpu, draw, k, n, draw.layout());
    Block<Out> c(gpu, draw, m, n, draw.layout());
    Formula formula = plain_product<Out>();
    formula.alpha = 0.5;
    formula.beta = draw.coin() ? -2 : 0;
    if (formula.beta == 0) c.upload(NAN);
    CAPTURE(way, a, b, c, formula.beta);

    REQUIRE_OK(cublas::gemm(gpu.blas, 0.5F, a.view(), b.view(), static_cast<float>(formula.beta), c.view()));

    expect_product(a, b, c, formula);
    c.verify();
  }
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEMPLATE_LIST_TEST_CASE("own 16-bit products are right whether or not their results pair up in words",
                        "[mixed][racecheck]", NarrowTypes) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  OnTunedEngine gpu;
  favour(gpu.blas, Contest::tensor);
  const auto layout = GENERATE(cublas::Layout::column_major, cublas::Layout::row_major);
  const auto [m, n, first] = GENERATE(std::array{38, 12, 0}, std::array{38, 12, 1}, std::array{37, 13, 0});
  const auto remainders = [&](int count, int divisor) {
    std::vector<In> values(static_cast<std::size_t>(count));
    for (int i = 0; In & value : values) value = static_cast<In>(static_cast<float>(i++ % divisor));
    return gpu.upload(values);
  };
  const auto a = remainders(2 * m, 7);
  const auto b = remainders(2 * n, 5);
  const auto size = static_cast<std::size_t>(m) * static_cast<std::size_t>(n);
  std::vector expected(size + 2, -1.F);
  auto c = gpu.upload(std::vector(size + 2, static_cast<Out>(-1.F)));
  for (int at = 0; at < m * n; ++at) {
    const auto [i, j] = layout == cublas::Layout::column_major ? std::pair(at % m, at / m) : std::pair(at / n, at % n);
    const int sum = i % 7 * (2 * j % 5) + (i + m) % 7 * ((2 * j + 1) % 5);
    expected[static_cast<std::size_t>(first) + static_cast<std::size_t>(at)] = static_cast<float>(2 * sum);
  }

  REQUIRE_OK(cublas::gemm(gpu.blas, 2.F, cublas::as_matrix(a, m, 2), cublas::as_matrix(b, 2, n), 0.F,
                          cublas::as_matrix(c.subspan(static_cast<std::size_t>(first), size), m, n, layout)));

  const std::vector<Out> found = c.to_vector().value();
  CHECK(std::vector<float>(found.begin(), found.end()) == expected);
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEMPLATE_LIST_TEST_CASE("a product through aligned copies agrees with plain loops, whole or in panels", "[mixed]",
                        NarrowTypes) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  OnTunedEngine gpu;
  favour(gpu.blas, Contest::padding);
  if (GENERATE(false, true)) {
    gpu.limits().tile = 8;
    gpu.limits().copy_bytes = 20'000;
  }
  Draw draw(2);
  for (int trial = 0; trial < 16; ++trial) {
    const Index m = draw.between(2, 140), n = draw.between(2, 140), k = draw.between(2, 40);
    const auto step = [&] { return draw.between(0, 3) == 0 ? 8 : 1; };
    Block<In> a(gpu, draw, m, k, draw.layout(), step());
    Block<In> b(gpu, draw, k, n, draw.layout(), step());
    Block<Out> d(gpu, draw, m, n, draw.layout(), step());
    const bool by_row = draw.coin();
    Block<Out> bias(gpu, draw, 1, by_row ? m : n, Layout::row_major);
    const float beta = draw.coin() ? draw.value<float>() : 0;
    if (beta == 0) d.upload(NAN);
    Formula formula = plain_product<Out>();
    formula.alpha = 0.5;
    formula.beta = beta;
    cublas::MatmulOptions<Out> options{0.5F, beta};
    const bool has_epilogue = trial % 2 == 1;
    if (has_epilogue) {
      options.bias =
          by_row ? cublas::per_row(bias.view().row(0).value()) : cublas::per_column(bias.view().row(0).value());
      options.activation = formula.activation = Activation::relu;
      formula.bias = &bias;
      formula.axis = options.bias->axis;
    }
    auto plan = REQUIRE_OK(cublas::MatmulPlan::create(gpu.blas, a.view(), b.view(), d.view(), options));
    const auto multiply = [&] {
      if (trial % 3 == 2) return plan.run(gpu.blas, a.view(), b.view(), d.view(), options);
      return has_epilogue ? cublas::matmul(gpu.blas, a.view(), b.view(), d.view(), options)
                          : cublas::gemm(gpu.blas, 0.5F, a.view(), b.view(), beta, d.view());
    };
    CAPTURE(trial, a, b, d, beta);

    REQUIRE_OK(trial % 4 < 2 ? multiply()
                             : REQUIRE_OK(cudaxx::Graph::capture(gpu.stream, multiply)).launch(gpu.stream));

    expect_product(a, b, d, formula);
    d.verify();
  }
}

TEMPLATE_LIST_TEST_CASE("a product into staggered columns agrees with plain loops", "[mixed]", NarrowTypes) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  OnTunedEngine gpu;
  favour(gpu.blas, Contest::staggering);
  Draw draw(4);
  std::uint64_t in_steps = 0;
  for (int trial = 0; trial < 8; ++trial) {
    const Index m = draw.between(256, 290), n = draw.between(256, 290), k = trial == 0 ? 130 : draw.between(1, 9);
    Block<In> a(gpu, draw, m, k, draw.layout(), draw.coin() ? 8 : 1);
    Block<In> b(gpu, draw, k, n, draw.layout(), draw.coin() ? 8 : 1);
    Block<Out> d(gpu, draw, m, n, draw.layout());
    d.upload(NAN);
    const auto multiply = [&] {
      return trial % 2 == 1 ? cublas::matmul(gpu.blas, a.view(), b.view(), d.view(), {0.5F})
                            : cublas::gemm(gpu.blas, 0.5F, a.view(), b.view(), 0, d.view());
    };
    const std::uint64_t calls = gpu.blas.engine_counts().vendor;
    CAPTURE(trial, a, b, d);

    REQUIRE_OK(trial % 4 < 2 ? multiply()
                             : REQUIRE_OK(cudaxx::Graph::capture(gpu.stream, multiply)).launch(gpu.stream));

    in_steps += gpu.blas.engine_counts().vendor > calls + 1 ? 1U : 0U;
    Formula formula = plain_product<Out>();
    formula.alpha = 0.5;
    expect_product(a, b, d, formula);
    d.verify();
  }
  CHECK(in_steps > 4);  // A result may happen to be aligned.
}

TEST_CASE_METHOD(OnTunedEngine, "aligned copies are made only of what needs one, and only if memory allows",
                 "[mixed]") {
  skip_unless_emulator("counts launches");
  favour(blas, Contest::padding);
  const auto ones = upload(std::vector(256, __half(1.F)));
  auto result = upload(std::vector(64, __half(0.F)));
  const auto copies_for = [&](Index pitch_of_a, Index pitch_of_b, Index terms = 8) {
    emulator::take_calls();
    REQUIRE_OK(result.fill(__half(0.F)));
    REQUIRE_OK(cublas::gemm(blas, 1, cublas::as_matrix(ones, 8, terms, Layout::column_major, pitch_of_a),
                            cublas::as_matrix(ones, terms, 8, Layout::column_major, pitch_of_b), 0,
                            cublas::as_matrix(result, 8, 8)));
    CHECK_THAT(result, holds(std::vector(64, static_cast<float>(terms))));
    return std::ranges::count(emulator::take_calls(), "cuLaunchKernel");
  };
  SECTION("with memory") {
    CHECK(copies_for(8, 8) == 0);
    CHECK(copies_for(8, 9) == 1);
    CHECK(copies_for(9, 9) == 2);
    CHECK(copies_for(8, 8, 7) == 4);  // Both get a term of zeros.
  }
  SECTION("without") {
    const auto rest = REQUIRE_OK(stream.context().memory_info()).free;
    const auto hog = REQUIRE_OK(cudaxx::DeviceBuffer<std::byte>::allocate(stream, rest - 256));
    CHECK(copies_for(9, 9) == 0);
  }
}

TEST_CASE_METHOD(OnTunedEngine, "aligned copies give way if they leave no room for a bias's pass", "[mixed]") {
  skip_unless_emulator("fills the device");
  const auto ones = upload(std::vector(81, __half(1.F)));
  auto result = upload(std::vector(81, __half(0.F)));
  const auto a = cublas::as_matrix(ones, 9, 9);
  for (std::size_t room = 1024; room < 8192; room += 16) {
    auto fresh = REQUIRE_OK(cublas::Context::create(stream));
    favour(fresh, Contest::padding);
    REQUIRE_OK(result.fill(__half(0.F)));
    REQUIRE_OK(stream.synchronize());
    const auto hog = take_all_but(stream, room);
    CAPTURE(room);

    REQUIRE_OK(cublas::matmul(fresh, a, a, cublas::as_matrix(result, 9, 9),
                              {.beta = 1, .bias = cublas::per_column(ones.subspan(0, 9))}));

    CHECK_THAT(result, holds(std::vector(81, 10.F)));
  }
}

TEST_CASE_METHOD(OnTunedEngine, "a plan makes aligned copies as matmul does, unless tuning finds a faster way",
                 "[mixed]") {
  favour(blas, Contest::padding);
  const auto ones = upload(std::vector(256, __half(1.F)));
  auto result = upload(std::vector(64, __half(0.F)));
  const auto a = cublas::as_matrix(ones, 8, 8, Layout::column_major, 9);
  const auto d = cublas::as_matrix(result, 8, 8);
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(blas, a, a, d));
  // Only the product of the copies goes through the context's cache.
  const auto pads = [&](cublas::Engine engine) {
    auto fresh = REQUIRE_OK(cublas::Context::create(stream));
    favour(fresh, Contest::padding);
    REQUIRE_OK(fresh.set_engine(engine));
    REQUIRE_OK(result.fill(__half(0.F)));
    REQUIRE_OK(plan.run(fresh, a, a, d));
    CHECK_THAT(result, holds(std::vector(64, 8.F)));
    return cublas::matmul_cache_size(fresh) == 1;
  };

  CHECK_THAT(plan.run(blas, a, cublas::as_matrix(ones, 8, 8, Layout::column_major, 11), d),
             is_refused("the plan has b"));
  const bool tunes = GENERATE(false, true);
  const std::uint64_t calls = blas.engine_counts().vendor;
  const cublas::Tuning tuning = tunes ? REQUIRE_OK(plan.tune(blas, a, a, d)) : cublas::Tuning();

  CHECK(blas.engine_counts().vendor == calls + (tunes ? 1 : 0));
  CHECK_THAT(result, holds(std::vector(64, 0.F)));
  CHECK(pads(cublas::Engine::automatic) == tuning.kept_default);
  CHECK_FALSE(pads(cublas::Engine::vendor));
}

}  // namespace
}  // namespace matmul_test
