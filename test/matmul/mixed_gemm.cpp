#include "matmul/operands.hpp"

#include <cublas_v2.h>
#include <catch2/catch_template_test_macros.hpp>
#include <cudaxx/testing/emulator.hpp>

namespace matmul_test {
namespace {

template <class A, class B, class Out, class Alpha = int>
constexpr bool has_gemm = requires(cublas::Context& blas, Alpha alpha, cublas::MatrixView<A> a, cublas::MatrixView<B> b,
                                   cublas::MatrixView<Out> c) { cublas::gemm(blas, alpha, a, b, 0, c); };

static_assert(has_gemm<const __half, __half, float> && has_gemm<std::int8_t, const std::int8_t, std::int32_t>);
static_assert(!has_gemm<__half, __nv_bfloat16, float> && !has_gemm<__half, __half, __nv_bfloat16>);
static_assert(!has_gemm<__half, __half, const __half> && !has_gemm<float, float, __half>);
static_assert(!has_gemm<std::int8_t, std::int8_t, std::int32_t, double>, "an alpha of 0.5 would become 0");

using GemmElements =
    std::tuple<std::pair<__half, __half>, std::pair<__half, float>, std::pair<__nv_bfloat16, __nv_bfloat16>,
               std::pair<__nv_bfloat16, float>, std::pair<std::int8_t, std::int32_t>>;

TEMPLATE_LIST_TEST_CASE("mixed gemm agrees with plain loops on blocks in any layout", "[mixed]", GemmElements) {
  using In = typename TestType::first_type;
  using Out = typename TestType::second_type;
  using Sum = cublas::Accumulator<Out>;
  Gpu gpu;
  Draw draw(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Index step = std::is_integral_v<In> ? 4 : 1;
    const bool is_promised = step == 1 || trial % 3 != 0;  // cuBLAS takes any other int8 product or not, as it likes
    const bool is_restricted = step > 1 && is_promised;
    const Index m = draw.between(0, 20), n = draw.between(0, 20);
    const Index k = trial % 10 == 0 ? 0 : is_restricted ? draw.between(1, 10) * step : draw.between(1, 40);
    Block<In> a(gpu, draw, m, k, is_restricted ? Layout::row_major : draw.layout(), step);
    Block<In> b(gpu, draw, k, n, is_restricted ? Layout::column_major : draw.layout(), step);
    Block<Out> c(gpu, draw, m, n, draw.layout());
    const std::vector factors{static_cast<Sum>(draw.between(-3, 3)), static_cast<Sum>(draw.between(-1, 2))};
    const auto stored = gpu.upload(factors);
    const bool on_device = draw.coin();
    const auto factor = [&](std::size_t i) {
      return on_device ? cublas::Scalar<Sum>(stored.span().at(i).value()) : cublas::Scalar<Sum>(factors[i]);
    };
    CAPTURE(trial, a, b, c, factors, on_device);

    const auto done = cublas::gemm(gpu.blas, factor(0), a.view(), b.view(), factor(1), c.view());

    if (!done && !is_promised) {
      CHECK_THAT(done, fails_with(Errc::not_supported, "unless a is row-major, b is column-major"));
      c.verify();
      continue;
    }
    CHECK_OK(done);
    if (!done) continue;
    Formula formula = plain_product<Out>();
    formula.alpha = factors[0];
    formula.beta = factors[1];
    expect_product(a, b, c, formula);
    c.verify();
  }
}

TEST_CASE("half gemm keeps partial sums that half cannot hold", "[mixed]") {
  Gpu gpu;
  constexpr std::size_t k = 1 << 15;
  std::vector<__half> row(k, __half(1024.F));
  std::fill(row.begin() + k / 2, row.end(), __half(-1024.F));
  row.back() = __half(-1016.F);
  std::vector<__half> rows;
  for (int i = 0; i < 8; ++i) rows.insert(rows.end(), row.begin(), row.end());
  const auto a = gpu.upload(rows);
  const auto b = gpu.upload(std::vector(k * 8, __half(1.F)));
  auto c = gpu.upload(std::vector(64, __half(0.F)));

  REQUIRE_OK(cublas::gemm(gpu.blas, 1, cublas::as_matrix(a, 8, k, Layout::row_major).value(),
                          cublas::as_matrix(b, k, 8).value(), 0, cublas::as_matrix(c, 8, 8).value()));

  CHECK_THAT(c, holds(std::vector(64, 8.F)));
  cublasMath_t resting{};
  REQUIRE(RAW(cublas, cublasGetMathMode)(gpu.blas.native_handle(), &resting) == CUBLAS_STATUS_SUCCESS);
  CHECK(resting == CUBLAS_DEFAULT_MATH);
}

TEST_CASE("mixed gemm ignores NaN behind a factor of 0", "[mixed]") {
  Gpu gpu;
  Draw draw(2);
  Block<__nv_bfloat16> a(gpu, draw, 5, 3, Layout::row_major);
  Block<__nv_bfloat16> b(gpu, draw, 3, 4, Layout::row_major);
  Block<__nv_bfloat16> c(gpu, draw, 5, 4, Layout::row_major);
  Formula formula = plain_product<__nv_bfloat16>();
  SECTION("in c") { c.upload(NAN); }
  SECTION("in a") {
    a.upload(NAN);
    formula.alpha = 0;
    formula.beta = 2;
  }

  REQUIRE_OK(cublas::gemm(gpu.blas, formula.alpha, a.view(), b.view(), formula.beta, c.view()));

  expect_product(a, b, c, formula);
  c.verify();
}

TEST_CASE("mixed gemm refuses what does not fit, and changes nothing", "[mixed]") {
  Gpu gpu;
  Draw draw(3);
  Block<__half> square(gpu, draw, 4, 4, Layout::column_major);
  Block<__half> c(gpu, draw, 4, 4, Layout::column_major);
  const auto a = square.view();
  const auto beta = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, 1));

  CHECK_THAT(cublas::gemm(gpu.blas, 1, a.block(0, 0, 4, 3).value(), a, 0, c.view()),
             is_refused("gemm: a is 4 x 3 but b is 4 x 4"));
  CHECK_THAT(cublas::gemm(gpu.blas, 1, a, c.view(), 0, c.view()), is_refused("c overlaps b"));
  CHECK_THAT(cublas::gemm(gpu.blas, 2, a, a, beta, c.view()),
             is_refused("alpha is on the host but beta is on the device"));
  c.verify();
}

TEST_CASE("int8 gemm names the rule that a product breaks", "[mixed]") {
  Gpu gpu;
  const auto memory = gpu.upload(std::vector<std::int8_t>(64, 1));
  auto result = gpu.upload(std::vector<std::int32_t>(4, 7));
  const auto whole = REQUIRE_OK(cublas::as_matrix(memory, 8, 8));
  const auto good = REQUIRE_OK(whole.block(0, 0, 2, 2));
  const auto c = REQUIRE_OK(cublas::as_matrix(result, 2, 2));

  CHECK_THAT(cublas::gemm(gpu.blas, 1, whole.block(1, 0, 2, 2).value(), good, 0, c),
             fails_with(Errc::not_supported, "aligned to 4 bytes, but a starts at"));
  CHECK_THAT(cublas::gemm(gpu.blas, 1, good, cublas::as_matrix(memory, 2, 2).value(), 0, c),
             fails_with(Errc::not_supported, "multiples of 4, but that of b is 2"));
  if (cudaxx::testing::emulator::fail_call("cublasGemmEx", CUBLAS_STATUS_NOT_SUPPORTED)) {
    CHECK_THAT(cublas::gemm(gpu.blas, 1, good, good, 0, c), fails_with(Errc::not_supported, "only some shapes"));
  }
  CHECK_THAT(result, holds({7, 7, 7, 7}));
}

TEST_CASE("float products round their inputs to TF32 only on request", "[mixed]") {
  Gpu gpu;
  constexpr std::size_t n = 128;
  constexpr float beyond_tf32 = 1 + 0x1p-12F;
  const auto a_memory = gpu.upload(std::vector(n * n, beyond_tf32));
  const auto b_memory = gpu.upload(std::vector(n * n, 1.F / n));
  auto c_memory = gpu.upload(std::vector(n * n, 0.F));
  const auto a = REQUIRE_OK(cublas::as_matrix(a_memory, n, n));
  const auto b = REQUIRE_OK(cublas::as_matrix(b_memory, n, n));
  const auto c = REQUIRE_OK(cublas::as_matrix(c_memory, n, n));

  using enum cublas::MathMode;
  for (const auto mode : {full_precision, tf32, pedantic, full_precision}) {
    CAPTURE(mode);
    const std::vector expected(n * n, mode == tf32 ? 1 : beyond_tf32);
    REQUIRE_OK(gpu.blas.set_math_mode(mode));
    REQUIRE_OK(cublas::gemm(gpu.blas, 1, a, b, 0, c));
    CHECK_THAT(c_memory, holds(expected));
    if (cudaxx::backend().value() == cudaxx::Backend::emulator) continue;
    REQUIRE_OK(c_memory.fill(0));
    REQUIRE_OK(cublas::matmul(gpu.blas, a, b, c));
    CHECK_THAT(c_memory, holds(expected));
  }
}

}  // namespace
}  // namespace matmul_test
