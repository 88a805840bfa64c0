// A 16-bit result is rounded once, whichever way its product takes.

#include "matmul/operands.hpp"
#include "support/full_device.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace matmul_test {
namespace {

/// The terms of a sum that is exact in `float`. In 16 bits, one of its partial sums overflows or loses digits.
struct Terms {
  float product;
  float beta;
  float old;
  float bias;
};

constexpr std::array cancelling{Terms{-98304, 2, 49152, 0},  Terms{-2048, 1, 2048, 0},  Terms{4097, 1, -4096, 0},
                                Terms{98304, 1, -49152, 0},  Terms{4097, -1, 4096, 0},  Terms{4097, 0, 7, -4096},
                                Terms{4096, 1, 0.5F, -4096}, Terms{98304, 0, 7, -49152}};

/// The emulator rounds as an H100 does only at that compute capability.
struct LikeHopper : Gpu {
  LikeHopper() {
    if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability({9, 0}));
  }

  /// Makes the call directly, or through a graph.
  template <class Call>
  Result<void> make(Draw& draw, const Call& call) {
    const auto launch = [&](const cudaxx::Graph& graph) { return graph.launch(stream); };
    return draw.coin() ? call() : cudaxx::Graph::capture(stream, call).and_then(launch);
  }
};

/// Matrices of drawn sizes and layouts, where `a` and `b` hold ones.
template <class In, class Out>
struct Ones {
  static constexpr bool is_fp8 = sizeof(In) == 1;

  Ones(const Gpu& gpu, Draw& draw, float old)
      : step(is_fp8 || draw.coin() ? 16 : 1),
        layout(draw.layout()),
        length(is_fp8 || draw.coin() ? 32 : 3),
        lines(std::array<Index, 4>{1, 5, 24, 64}.at(static_cast<std::size_t>(draw.between(0, 3)))),
        terms(draw.between(0, 3) == 0 ? 1024 : 16),
        d(gpu, draw, layout == Layout::column_major ? length : lines, layout == Layout::column_major ? lines : length,
          layout, step),
        a(gpu, draw, d.rows(), terms, is_fp8 ? Layout::row_major : draw.layout(), step),
        b(gpu, draw, terms, d.cols(), is_fp8 ? Layout::column_major : draw.layout(), step) {
    a.upload(1);
    b.upload(1);
    d.upload(old);
  }

  [[nodiscard]] float alpha_for(float product) const { return product / static_cast<float>(terms); }

  Index step;
  Layout layout;
  Index length;
  Index lines;
  Index terms;
  Block<Out> d;
  Block<In> a;
  Block<In> b;
};

template <class T>
long double rounded(long double value) {
  return widen(static_cast<T>(static_cast<float>(value)));
}

using NarrowResults =
    std::tuple<std::pair<__half, __half>, std::pair<__nv_bfloat16, __nv_bfloat16>, std::pair<__nv_fp8_e4m3, __half>>;

TEMPLATE_LIST_TEST_CASE("a 16-bit matmul rounds once, however it adds its terms", "[matmul]", NarrowResults) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  LikeHopper gpu;
  if (sizeof(In) == 1 && gpu.device.compute_capability().value() < cudaxx::ComputeCapability{8, 9}) SKIP("needs FP8");
  REQUIRE_OK(gpu.blas.set_engine(GENERATE(cublas::Engine::automatic, cublas::Engine::vendor)));
  Draw draw(11);
  for (std::size_t trial = 0; trial < 20 * cancelling.size(); ++trial) {
    const Terms terms = cancelling.at(trial % cancelling.size());
    Ones<In, Out> p(gpu, draw, terms.old);
    const bool by_row = draw.coin();
    Block<Out> bias(gpu, draw, 1, by_row ? p.d.rows() : p.d.cols(), draw.coin() ? Layout::row_major : draw.layout());
    for (Index i = 0; i < bias.cols(); ++i) bias.expect(0, i, terms.bias + widen(i % 7 - 2) / 8);
    bias.upload();
    const float alpha = p.alpha_for(terms.product);
    const auto factors = gpu.upload<float>({alpha, terms.beta});
    auto options = draw.coin() ? cublas::MatmulOptions<Out>{alpha, terms.beta}
                               : cublas::MatmulOptions<Out>{factors.at(0), factors.at(1)};
    const bool has_bias = terms.bias != 0 || draw.coin();
    if (has_bias) options.bias = by_row ? cublas::per_row(bias.view().row(0)) : cublas::per_column(bias.view().row(0));
    options.activation = draw.coin() ? Activation::relu : Activation::none;
    CAPTURE(trial, p.a, p.b, p.d, bias, has_bias, by_row, options.beta.mode(), options.activation);
    auto plan = REQUIRE_OK(cublas::MatmulPlan::create(gpu.blas, p.a.view(), p.b.view(), p.d.view(), options));
    if (trial % 33 == 0) REQUIRE_OK(plan.tune(gpu.blas, p.a.view(), p.b.view(), p.d.view(), options));

    REQUIRE_OK(gpu.make(draw, [&] {
      return trial % 3 == 0 ? plan.run(gpu.blas, p.a.view(), p.b.view(), p.d.view(), options)
                            : cublas::matmul(gpu.blas, p.a.view(), p.b.view(), p.d.view(), options);
    }));

    for (Index i = 0; i < p.d.rows(); ++i) {
      for (Index j = 0; j < p.d.cols(); ++j) {
        const long double sum = terms.product + terms.beta * terms.old + (has_bias ? bias(0, by_row ? i : j) : 0);
        p.d.expect(i, j, rounded<Out>(activate(options.activation, sum)));
      }
    }
    p.d.verify();
  }
}

TEMPLATE_TEST_CASE("a 16-bit gemm adds its product before it rounds", "[mixed]", __half, __nv_bfloat16) {
  LikeHopper gpu;
  REQUIRE_OK(gpu.blas.set_engine(GENERATE(cublas::Engine::automatic, cublas::Engine::vendor)));
  Draw draw(12);
  for (std::size_t trial = 0; trial < 4 * cancelling.size(); ++trial) {
    const Terms terms = cancelling.at(trial % cancelling.size());
    if (terms.bias != 0) continue;
    Ones<TestType, TestType> p(gpu, draw, terms.old);
    CAPTURE(trial, p.a, p.b, p.d);

    REQUIRE_OK(gpu.make(draw, [&] {
      return cublas::gemm(gpu.blas, p.alpha_for(terms.product), p.a.view(), p.b.view(), terms.beta, p.d.view());
    }));

    p.d.fill(terms.product + terms.beta * terms.old);
    p.d.verify();
  }
}

TEST_CASE_METHOD(LikeHopper, "GELU gives 0 for a negative sum that half cannot hold", "[matmul]") {
  Draw draw(13);
  for (int trial = 0; trial < 24; ++trial) {
    Ones<__half, __half> p(*this, draw, NAN);
    CAPTURE(trial, p.a, p.b, p.d);

    REQUIRE_OK(cublas::matmul(blas, p.a.view(), p.b.view(), p.d.view(),
                              {.alpha = p.alpha_for(-98304), .activation = Activation::gelu}));

    p.d.fill(0);
    p.d.verify();
  }
}

TEST_CASE_METHOD(LikeHopper, "a 16-bit matmul rounds once in a branch too", "[matmul][loop]") {
  const auto taken = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream, 1));
  Draw draw(14);
  for (int trial = 0; trial < 16; ++trial) {
    Ones<__half, __half> p(*this, draw, -4096);
    Block<__half> bias(*this, draw, 1, p.d.cols(), draw.layout());
    bias.upload(0.5);
    const auto multiply = [&] {
      return cublas::matmul(blas, p.a.view(), p.b.view(), p.d.view(),
                            {.alpha = p.alpha_for(4097), .beta = 1, .bias = cublas::per_column(bias.view().row(0))});
    };
    const auto graph =
        REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return cudaxx::run_if(stream, taken, multiply); }));
    CAPTURE(trial, p.a, p.b, p.d, bias);

    REQUIRE_OK(graph.launch(stream));

    p.d.fill(1.5);
    p.d.verify();
  }
}

TEST_CASE("a 16-bit matmul needs room for a copy of d only where a pass would round it", "[matmul]") {
  skip_unless_emulator("fills the device");
  Gpu gpu;
  constexpr std::size_t side = 64;
  const auto ones = gpu.upload(std::vector(side * side, __half(1.F)));
  auto result = gpu.upload(std::vector(side * side, __half(0.F)));
  const auto a = cublas::as_matrix(ones, side, side);
  const auto multiply = [&](float beta, const cublas::Bias<__half>& bias) {
    return cublas::matmul(gpu.blas, a, a, cublas::as_matrix(result, side, side), {.beta = beta, .bias = bias});
  };
  const auto across = cublas::per_column(ones.subspan(0, side).value());
  const auto along = cublas::per_row(ones.subspan(0, side).value());
  REQUIRE_OK(multiply(0, across));
  REQUIRE_OK(gpu.stream.synchronize());

  SECTION("with no room") {
    const auto hog = take_all_but(gpu.stream, 256);
    CHECK_OK(multiply(0, across));
    CHECK_OK(multiply(1, along));
    CHECK_THAT(multiply(1, across), fails_with(Errc::out_of_memory, "room for a copy of the output"));
  }
  SECTION("with room for 16 bits") {
    const auto hog = take_all_but(gpu.stream, result.size_bytes() + 256);
    CHECK_OK(multiply(1, across));
  }
  CHECK_THAT(result, holds(std::vector(side * side, 130.F)));
}

}  // namespace
}  // namespace matmul_test
