// What matmul refuses before it needs cuBLASLt, so these run on the emulator too.

#include "cublas/matmul/lt_product.hpp"
#include "matmul/operands.hpp"

#include <cudaxx/testing/emulator.hpp>

namespace matmul_test {
namespace {

template <class A, class B, class Out>
constexpr bool has_matmul = requires(cublas::Context& blas, cublas::MatrixView<A> a, cublas::MatrixView<B> b,
                                     cublas::MatrixView<Out> d) { cublas::matmul(blas, a, b, d); };
template <class Values>
constexpr bool makes_bias = requires { cublas::per_row(std::declval<Values>()); };

static_assert(has_matmul<const float, float, float> && has_matmul<__nv_fp8_e5m2, const __nv_fp8_e4m3, __half>);
static_assert(!has_matmul<float, float, const float> && !has_matmul<float, float, double>);
static_assert(!has_matmul<__nv_fp8_e5m2, __nv_fp8_e5m2, float> && !has_matmul<__nv_fp8_e4m3, __half, float>);
static_assert(!has_matmul<std::complex<float>, std::complex<float>, std::complex<float>>);
static_assert(makes_bias<cudaxx::DeviceBuffer<float>&> && !makes_bias<cudaxx::DeviceBuffer<float>>);
using Factor = decltype(cublas::MatmulOptions<float>::alpha);
static_assert(std::is_convertible_v<Result<cudaxx::DeviceScalar<float>>&, Factor> &&
              !std::is_convertible_v<Result<cudaxx::DeviceScalar<float>>, Factor>);
static_assert(!std::is_copy_constructible_v<cublas::MatmulPlan>);

struct SmallProduct : Gpu {
  Draw draw{4};
  Block<float> a{*this, draw, 2, 3, Layout::row_major};
  Block<float> b{*this, draw, 3, 4, Layout::row_major};
  Block<float> d{*this, draw, 2, 4, Layout::row_major};
  cudaxx::DeviceBuffer<float> four = upload<float>({1, 2, 3, 4});

  Result<void> multiply(const cublas::MatmulOptions<float>& options) {
    return cublas::matmul(blas, a.view(), b.view(), d.view(), options);
  }
};

TEST_CASE_METHOD(SmallProduct, "matmul refuses what does not fit, and changes nothing", "[matmul]") {
  const auto scalar = four.span().at(0).value();
  const auto corner = d.view().block(0, 0, 2, 2).value();

  CHECK_THAT(cublas::matmul(blas, b.view(), a.view(), d.view()), is_refused("matmul: a is 3 x 4 but b is 2 x 3"));
  CHECK_THAT(cublas::matmul(blas, a.view(), b.view(), corner), is_refused("b is 3 x 4 but d is 2 x 2"));
  CHECK_THAT(multiply({.bias = cublas::per_row(four)}),
             is_refused("the bias has 4 elements, one per row, but d is 2 x 4"));
  CHECK_THAT(multiply({.bias = cublas::per_column(a.view().row(0).value())}),
             is_refused("the bias has 3 elements, one per column, but d is 2 x 4"));
  CHECK_THAT(cublas::matmul(blas, corner, b.view().block(0, 0, 2, 4).value(), d.view()), is_refused("d overlaps a"));
  CHECK_THAT(multiply({.bias = cublas::per_column(d.view().row(1).value())}), is_refused("d overlaps the bias"));
  CHECK_THAT(multiply({.alpha = d.view().at(1, 1).value(), .beta = scalar}), is_refused("d overlaps alpha"));
  CHECK_THAT(multiply({.alpha = scalar, .beta = 2}), is_refused("alpha is on the device but beta is on the host"));
  CHECK_THAT(multiply({.b_scale = scalar}), is_refused("scales are for FP8, but a and b are float"));
  CHECK_THAT(multiply({.bias = cublas::per_column(cublas::VectorView<float>(four).reversed())}),
             fails_with(Errc::not_supported, "reversed bias"));
  CHECK_THAT(cublas::MatmulPlan::create(blas, b.view(), a.view(), d.view()),
             is_refused("MatmulPlan::create: a is 3 x 4 but b is 2 x 3"));
  d.verify();
  CHECK(cublas::matmul_cache_size(blas) == 0);
}

TEST_CASE_METHOD(Gpu, "matmul and its plans take results beside options in braces", "[matmul]") {
  auto x = upload<float>({1, 2, 3, 4, 10, 20});
  auto y = upload<float>({1, 1, 1, 1});
  const auto a = cublas::as_matrix(x, 2, 3).value();
  const auto d = cublas::as_matrix(y, 2, 2);
  const auto square = a.block(0, 0, 2, 2).value();

  REQUIRE_OK(cublas::matmul(blas, square, a.block(0, 0, 2, 2), d, {.beta = 1}));
  CHECK_THAT(y, holds({8, 11, 16, 23}));

  const cublas::MatmulOptions<float> options{.alpha = x.at(1), .bias = cublas::per_column(x.subspan(4, 2))};
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(blas, a.block(0, 0, 2, 2), square, d, options));
  REQUIRE_OK(plan.tune(blas, square, a.block(0, 0, 2, 2), d, options));
  REQUIRE_OK(plan.run(blas, square, square, d, options));
  CHECK_THAT(y, holds({24, 30, 50, 64}));
}

TEST_CASE_METHOD(SmallProduct, "matmul gives the first error of its operands and options", "[matmul]") {
  const auto outside = a.view().block(9, 0, 2, 3);
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(blas, a.view(), b.view(), d.view()));

  CHECK_THAT(cublas::matmul(blas, outside, b.view(), d.view(), {.beta = four.at(4)}), is_refused("block: "));
  CHECK_THAT(cublas::MatmulPlan::create(blas, a.view(), outside, d.view(), {.beta = 1}), is_refused("block: "));
  CHECK_THAT(plan.tune(blas, a.view(), b.view(), outside), is_refused("block: "));
  CHECK_THAT(plan.run(blas, outside, b.view(), d.view(), {.alpha = 2}), is_refused("block: "));
  CHECK_THAT(multiply({.alpha = four.at(4)}), is_refused("at: "));
  CHECK_THAT(multiply({.beta = four.at(4)}), is_refused("at: "));
  CHECK_THAT(multiply({.bias = cublas::per_column(four.subspan(1, 4))}), is_refused("subspan: "));
  CHECK_THAT(multiply({.bias = cublas::per_row(a.view().column(3))}), is_refused("column: "));
  CHECK_THAT(multiply({.a_scale = four.at(4)}), is_refused("at: "));
  CHECK_THAT(multiply({.b_scale = four.at(4)}), is_refused("at: "));
  CHECK_THAT(multiply({.a_scale = four.at(0)}), is_refused("scales are for FP8"));
  d.verify();

  cublas::MatmulOptions<float> options{.bias = cublas::per_row(four.subspan(4, 2))};
  options.bias = std::nullopt;
  CHECK_OK(multiply(options));
}

TEST_CASE_METHOD(Gpu, "every kind of view is made from the result of a span, or gives its error", "[matmul]") {
  auto x = upload<float>({0, 1, 2, 3, 4, 5, 6});
  const auto good = x.subspan(1, 6);
  const auto check = [&](auto first_element_of) {
    CHECK(first_element_of(good).value() == x.data() + 1);
    CHECK_THAT(first_element_of(x.subspan(2, 6)), is_refused("subspan: "));
  };
  const auto data = [](const auto& view) { return view.data(); };
  const auto member = [](const auto& batch) { return batch.at(0).value().data(); };

  check([&](const auto& span) { return cublas::as_vector(span, 3, 2).transform(data); });
  check([&](const auto& span) { return cublas::as_matrix(span).transform(data); });
  check([&](const auto& span) { return cublas::as_matrix(span, 2, 3, Layout::row_major).transform(data); });
  check([&](const auto& span) { return cublas::as_band(span, 3, 3, {.lower = 1}).transform(data); });
  check([&](const auto& span) { return cublas::as_packed(span, 3).transform(data); });
  check([&](const auto& span) { return cublas::as_matrix_batch(span, 3, 1, 2).transform(member); });
  check([&](const auto& span) { return cublas::as_vector_batch(span, 3, 2).transform(member); });
}

TEST_CASE_METHOD(Gpu, "rotm takes results beside a rotation in braces", "[matmul]") {
  auto x = upload<float>({1, 2});
  const cublas::ModifiedRotation<float> identity;

  REQUIRE_OK(cublas::rotm(blas, x.subspan(0, 1), x.subspan(1, 1), {.flag = 0, .h21 = 3, .h12 = 4}));
  REQUIRE_OK(cublas::rotm(blas, x.subspan(0, 1), x.subspan(1, 1), identity));

  CHECK_THAT(x, holds({9, 5}));
  CHECK_THAT(cublas::rotm(blas, x, x.subspan(1, 2), {.flag = 0}), is_refused("subspan: "));
}

TEST_CASE_METHOD(SmallProduct, "matmul refuses moved-from owners", "[matmul]") {
  const auto taken = std::move(four);
  CHECK_THAT(multiply({.bias = cublas::per_column(four)}), is_refused("the bias"));  // NOLINT(bugprone-use-after-move)
  const auto other = std::move(blas);
  CHECK_THAT(multiply({}), is_refused("the cuBLAS context"));
}

TEST_CASE_METHOD(SmallProduct, "an empty matmul succeeds, and has no plan", "[matmul]") {
  const auto no_rows = a.view().block(2, 0, 0, 3).value();
  const auto nothing = d.view().block(0, 0, 0, 4).value();

  CHECK_OK(cublas::matmul(blas, no_rows, b.view(), nothing, {.bias = cublas::per_column(four)}));
  CHECK_THAT(cublas::MatmulPlan::create(blas, no_rows, b.view(), nothing), is_refused("d is 0 x 4"));
  d.verify();
}

TEST_CASE_METHOD(SmallProduct, "matmul refuses a bias on another device", "[matmul]") {
  skip_unless_emulator();
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const auto elsewhere =
      REQUIRE_OK(cudaxx::Device::get_device(1).and_then([](auto id) { return cudaxx::Stream::create(id); }));
  const auto bias = REQUIRE_OK(cudaxx::DeviceBuffer<float>::zeros(elsewhere, 4));
  CHECK_THAT(multiply({.bias = cublas::per_column(bias)}), is_refused("the bias is on device 1"));
}

TEST_CASE("FP8 matmul names the rule that a problem breaks", "[matmul]") {
  Gpu gpu;
  Draw draw(5);
  Block<__nv_fp8_e4m3> inputs(gpu, draw, 48, 48, Layout::row_major, 16);
  Block<__half> results(gpu, draw, 32, 32, Layout::row_major, 8);
  const auto part = [&](Index col, Index rows, Index cols) { return inputs.view().block(0, col, rows, cols).value(); };
  const auto a = part(0, 16, 16);
  const auto d = results.view().block(0, 0, 16, 16).value();
  const auto breaks = [](const std::string& rule) { return fails_with(Errc::not_supported, rule); };

  const auto capability = REQUIRE_OK(gpu.device.compute_capability());
  if (capability < cudaxx::ComputeCapability{8, 9}) {
    CHECK_THAT(cublas::matmul(gpu.blas, a, a.transposed(), d), breaks("needs compute capability 8.9"));
  } else if (capability.major == 9) {
    CHECK_THAT(cublas::matmul(gpu.blas, a, a, d), breaks("a column-major b, but a is row-major and b is row-major"));
  }
  CHECK_THAT(cublas::matmul(gpu.blas, part(0, 16, 24), part(0, 16, 24).transposed(), d),
             breaks("multiple of 16 bytes, but a is 16 x 24 FP8 E4M3"));
  CHECK_THAT(cublas::matmul(gpu.blas, a, part(8, 16, 16).transposed(), d), breaks("aligned to 8 bytes"));
  CHECK_THAT(cublas::matmul(gpu.blas, a, part(0, 12, 16).transposed(), d.block(0, 0, 16, 12).value()),
             breaks("but d is 16 x 12 half"));
  results.verify();
}

}  // namespace
TEST_CASE("a bias that is not aligned to 16 bytes is fused only from compute capability 8.0", "[matmul]") {
  using namespace cublas::detail;
  const MatrixForm column = MatrixForm::column(DataType::f16, 8);
  Problem problem{
      .d = column, .a = column, .b = MatrixForm::row(DataType::f16, 1), .bias = {{column, cublas::BiasAxis::per_row}}};
  CHECK(may_fuse_bias(problem, {7, 5}));

  problem.bias->values.alignment = 8;

  CHECK_FALSE(may_fuse_bias(problem, {7, 5}));
  CHECK(may_fuse_bias(problem, {8, 0}));
}

TEST_CASE("a heuristic result whose state is not success is passed over", "[matmul]") {
  std::array<cublasLtMatmulHeuristicResult_t, 2> results{};
  results[0].state = CUBLAS_STATUS_NOT_SUPPORTED;
  results[1].algo.data[0] = 7;

  const auto usable = cublas::detail::usable_algorithms(results);

  REQUIRE(usable.size() == 1);
  CHECK(usable[0].data[0] == 7);
}

}  // namespace matmul_test
