// The corners of the arithmetic: reversed and empty operands, NaN, infinities and extreme sizes.

#include "cublas/engines.hpp"
#include "cublas/state/state.hpp"

#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <algorithm>
#include <bit>

using Catch::Matchers::WithinRel;

TEMPLATE_LIST_TEST_CASE("a reversed vector has the same norms, and its own order", "[cublas]", Elements) {
  EachEngine gpu;
  auto memory = gpu.upload<TestType>({1, 2, 9});
  auto y = gpu.upload<TestType>({10, 20, 30});
  const auto x = cublas::VectorView<TestType>(memory).reversed();

  CHECK(cublas::asum(gpu.blas, x).value() == 12);
  CHECK_THAT(cublas::nrm2(gpu.blas, x).value(), WithinRel(std::sqrt(86.0), 1e-6));
  CHECK(cublas::iamax(gpu.blas, x).value() == 0);
  CHECK(cublas::iamin(gpu.blas, x).value() == 2);
  CHECK(cublas::dot(gpu.blas, x, y).value() == TestType(160));
  REQUIRE_OK(cublas::scal(gpu.blas, 2, x));
  CHECK_THAT(memory, holds({2, 4, 18}));
}

TEMPLATE_LIST_TEST_CASE("empty vectors reduce to zero, and have no largest element", "[cublas]", Elements) {
  EachEngine gpu;
  auto x = gpu.upload<TestType>({});
  auto result = gpu.scalar<TestType>(5);

  CHECK(cublas::nrm2(gpu.blas, x).value() == 0);
  REQUIRE_OK(cublas::dot_into(gpu.blas, x, x, result));
  CHECK(result.read().value() == TestType(0));
  CHECK_THAT(cublas::iamax(gpu.blas, x), is_refused("iamax: x is empty"));
}

TEMPLATE_LIST_TEST_CASE("a factor of 0 keeps NaN in scal and ignores it in axpy", "[cublas]", Elements) {
  EachEngine gpu;
  const reference::Factor<TestType> zero(gpu, 0, GENERATE(false, true));
  auto x = gpu.upload<TestType>({nan_of<TestType>, infinity_of<TestType>, 3});
  auto y = gpu.upload<TestType>({5, 5, 5});

  REQUIRE_OK(cublas::axpy(gpu.blas, zero.scalar(), x, y));
  REQUIRE_OK(cublas::scal(gpu.blas, zero.scalar(), x));

  CHECK_THAT(y, holds({5, 5, 5}));
  const auto scaled = x.to_vector().value();
  CHECK(std::isnan(std::real(scaled[0])));
  CHECK(std::isnan(std::real(scaled[1])));
  CHECK(scaled[2] == TestType(0));
  gpu.check_served();
}

TEMPLATE_LIST_TEST_CASE("nrm2 neither overflows nor underflows", "[cublas]", Elements) {
  using Real = cublas::Real<TestType>;
  EachEngine gpu;
  const auto norm = [&](const std::vector<TestType>& values) {
    const auto x = gpu.upload(values);
    return cublas::nrm2(gpu.blas, x).value();
  };
  const int reach = std::is_same_v<Real, float> ? 36 : 300;
  for (int exponent = -reach; exponent <= reach; exponent += reach / 12) {
    const auto scale = static_cast<Real>(std::pow(10.0, exponent));
    CAPTURE(scale);
    CHECK_THAT(norm({3 * scale, 4 * scale}), WithinRel(5 * scale, 4 * std::numeric_limits<Real>::epsilon()));
    CHECK_THAT(norm({scale, 1, 1 / scale}), WithinRel(static_cast<Real>(std::hypot(scale, 1.0L, 1 / scale)),
                                                      4 * std::numeric_limits<Real>::epsilon()));
  }

  const Real inf = infinity_of<Real>;
  const Real nan = nan_of<Real>;
  CHECK(norm({inf, inf}) == inf);
  CHECK(norm({inf, nan}) == inf);
  CHECK(norm({nan, -inf}) == inf);
  if constexpr (cublas::ComplexElement<TestType>) CHECK(norm({1, {nan, inf}}) == inf);
  CHECK(std::isnan(norm({nan, 1})));
  CHECK(std::isnan(norm({nan, std::numeric_limits<Real>::max() / 2})));
  CHECK(norm({std::numeric_limits<Real>::max(), std::numeric_limits<Real>::max()}) == inf);
  gpu.check_served();
}

namespace {

/// The fixture on every way to a norm: each engine, and the automatic one as on a GPU where nothing was measured.
struct EachNorm : Gpu {
  EachNorm() {
    if (way == "vendor") REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
    if (way == "another GPU")
      cublas::detail::Access::state(blas)->planner.table.least_win = cublas::detail::Win::fivefold;
    if (way == "tuned" && own_kernels_must_run()) REQUIRE_OK(blas.set_engine(cublas::Engine::tuned));
  }

  /// What `nrm2` and `nrm2_into` give for the values, with NaN in the gaps between them.
  template <class T>
  std::vector<cublas::Real<T>> norms(const std::vector<T>& values) {
    const auto spacing = static_cast<std::size_t>(std::abs(stride));
    std::vector<T> spread(values.size() * spacing, nan_of<T>);
    for (std::size_t i = 0; i < values.size(); ++i) spread[i * spacing] = values[i];
    const auto memory = upload(spread);
    const auto forward = cublas::as_vector(memory, std::ssize(values), std::abs(stride)).value();
    const auto x = stride < 0 ? forward.reversed() : forward;
    auto result = REQUIRE_OK(cudaxx::DeviceScalar<cublas::Real<T>>::create(stream));
    REQUIRE_OK(cublas::nrm2_into(blas, x, result));
    return {REQUIRE_OK(cublas::nrm2(blas, x)), REQUIRE_OK(result.read())};
  }

  const std::string way = GENERATE("default", "vendor", "tuned", "another GPU");
  const std::int64_t stride = GENERATE(1, 2, -1, -3);
};

}  // namespace

TEMPLATE_LIST_TEST_CASE("nrm2 counts subnormal elements", "[cublas][racecheck]", Elements) {
  using T = TestType;
  using Real = cublas::Real<T>;
  EachNorm gpu;
  CAPTURE(gpu.way, gpu.stride);
  const Real tiny = std::numeric_limits<Real>::denorm_min();
  const Real quarter = std::numeric_limits<Real>::min() / 4;

  CHECK(gpu.norms(std::vector<T>(4, 71362 * tiny)) == std::vector(2, 2 * 71362 * tiny));  // 1e-40 in float
  CHECK(gpu.norms<T>({-tiny}) == std::vector(2, tiny));
  CHECK(gpu.norms<T>({0, 0, 0}) == std::vector(2, Real{0}));
  CHECK(gpu.norms(std::vector<T>(std::size_t{70} * 70, 3 * tiny)) == std::vector(2, 210 * tiny));
  for (const Real beside_normal : gpu.norms<T>({3 * quarter, -4 * quarter}))
    CHECK_THAT(beside_normal, WithinRel(5 * quarter, 4 * std::numeric_limits<Real>::epsilon()));
  if constexpr (cublas::ComplexElement<T>)
    CHECK(gpu.norms<T>({{300 * tiny, 0}, {0, 400 * tiny}}) == std::vector(2, 500 * tiny));
}

TEMPLATE_LIST_TEST_CASE("nrm2 prefers an infinity to NaN", "[cublas][racecheck]", Elements) {
  using T = TestType;
  EachNorm gpu;
  CAPTURE(gpu.way, gpu.stride);
  std::vector<T> values(2500, 1);
  values[7] = nan_of<T>;

  for (const auto norm : gpu.norms(values)) CHECK(std::isnan(norm));
  values.back() = -infinity_of<T>;
  CHECK(gpu.norms(values) == std::vector(2, infinity_of<T>));
  if constexpr (cublas::ComplexElement<T>)
    CHECK(gpu.norms<T>({1, {nan_of<T>, infinity_of<T>}}) == std::vector(2, infinity_of<T>));
}

TEST_CASE("a graph of nrm2_into judges its vector anew at each launch", "[cublas]") {
  EachEngine gpu;
  auto memory = gpu.upload(std::vector(3200, 0.F));
  auto norm = gpu.scalar<float>();
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(
      gpu.stream, [&] { return cublas::nrm2_into(gpu.blas, cublas::as_vector(memory, 1600, 2), norm); }));

  for (const float value : {0x1p-140F, 2.F, 0x1p-149F, 0.F}) {
    REQUIRE_OK(memory.fill(value));
    REQUIRE_OK(graph.launch(gpu.stream));
    CHECK_THAT(norm.read().value(), WithinRel(40 * value, 1e-6F));
  }
  gpu.check_served();
}

TEST_CASE("the other reductions count subnormal elements too", "[cublas]") {
  EachEngine gpu;
  constexpr float tiny = 0x1p-140F;
  const auto memory = gpu.upload<float>({2 * tiny, 9, 4 * tiny, 9, tiny, 9});
  const auto x = cublas::as_vector(memory, 3, 2).value();
  const auto ones = gpu.upload<float>({1, 1, 1});

  CHECK(cublas::asum(gpu.blas, x).value() == 7 * tiny);
  CHECK(cublas::dot(gpu.blas, x, ones).value() == 7 * tiny);
  CHECK(cublas::iamax(gpu.blas, x).value() == 1);
  CHECK(cublas::iamin(gpu.blas, x).value() == 2);
}

TEMPLATE_TEST_CASE("sums carry infinities and NaN", "[cublas]", float, double) {
  EachEngine gpu;
  const TestType inf = infinity_of<TestType>;
  const auto ones = gpu.upload<TestType>({1, 1});
  const auto opposed = gpu.upload<TestType>({inf, -inf});
  const auto with_nan = gpu.upload<TestType>({inf, nan_of<TestType>});

  CHECK(cublas::asum(gpu.blas, opposed).value() == inf);
  CHECK(std::isnan(cublas::asum(gpu.blas, with_nan).value()));
  CHECK(std::isnan(cublas::dot(gpu.blas, opposed, ones).value()));
  CHECK(cublas::dot(gpu.blas, opposed, opposed).value() == inf);
}

TEMPLATE_LIST_TEST_CASE("iamax gives the first of a tie, and skips NaN", "[cublas]", Elements) {
  EachEngine gpu;
  const auto largest = [&](const std::vector<TestType>& values, bool reversed = false) {
    const auto memory = gpu.upload(values);
    const cublas::VectorView<const TestType> x(memory);
    return cublas::iamax(gpu.blas, reversed ? x.reversed() : x).value();
  };
  const auto nan = nan_of<TestType>;

  CHECK(largest({1, -5, 5, 5}) == 1);
  CHECK(largest({0, 0, 0}) == 0);
  CHECK(largest({nan, 1, 2}) == 2);
  CHECK(largest({1, 2, nan}) == 1);
  CHECK(largest({nan, 0}) == 0);
  CHECK(largest({nan, nan, nan}) == 0);
  CHECK(largest({1, infinity_of<TestType>, nan}) == 1);
  std::vector<TestType> plateau(50'000, 1);
  std::fill(plateau.begin() + 20'001, plateau.end(), TestType(-2));
  CHECK(largest(plateau) == 20'001);
  gpu.check_served();
  CHECK(largest({1, -5, 5, 5, 2}, true) == 1);
}

TEMPLATE_LIST_TEST_CASE("iamin gives the first of a tie, and skips NaN", "[cublas]", Elements) {
  EachEngine gpu;
  const auto smallest = [&](const std::vector<TestType>& values) {
    const auto x = gpu.upload(values);
    return cublas::iamin(gpu.blas, x).value();
  };
  const auto nan = nan_of<TestType>;

  CHECK(smallest({5, -1, 1, 1}) == 1);
  CHECK(smallest({nan, 2, 1}) == 2);
  CHECK(smallest({2, 1, nan}) == 1);
  CHECK(smallest({nan, nan, nan}) == 0);
  CHECK(smallest({infinity_of<TestType>, infinity_of<TestType>}) == 0);
  CHECK(smallest({infinity_of<TestType>, 1, nan}) == 1);
  std::vector<TestType> plateau(50'000, 2);
  std::fill(plateau.begin() + 20'001, plateau.end(), TestType(-1));
  CHECK(smallest(plateau) == 20'001);
  gpu.check_served();
}

TEMPLATE_LIST_TEST_CASE("device scalars divide and negate, in place too", "[cublas][racecheck]", Elements) {
  EachEngine gpu;
  const TestType dividend = reference::narrow<TestType>({6, 8});
  auto a = gpu.scalar(dividend);
  auto b = gpu.scalar<TestType>(4);
  auto c = gpu.scalar<TestType>();

  REQUIRE_OK(cublas::divide(gpu.blas, a, b, c));
  CHECK(c.read().value() == dividend / TestType(4));
  REQUIRE_OK(cublas::negate(gpu.blas, b, c));
  CHECK(c.read().value() == TestType(-4));
  REQUIRE_OK(cublas::divide(gpu.blas, a, b, b));
  CHECK(b.read().value() == dividend / TestType(4));
  REQUIRE_OK(cublas::divide(gpu.blas, a, b, a));
  REQUIRE_OK(cublas::negate(gpu.blas, a, a));
  CHECK(std::abs(a.read().value() + TestType(4)) <= 16 * reference::epsilon<TestType>);

  REQUIRE_OK(b.write(0));
  REQUIRE_OK(cublas::divide(gpu.blas, a, b, c));
  CHECK_FALSE(std::isfinite(std::real(c.read().value())));
  gpu.check_served();
}

TEMPLATE_TEST_CASE("a real factor scales each part of a complex vector alone", "[cublas]", std::complex<float>,
                   std::complex<double>) {
  EachEngine gpu;
  auto x = gpu.upload<TestType>({{1, 2}, {infinity_of<TestType>, 3}});
  const auto two = gpu.scalar<cublas::Real<TestType>>(2);

  REQUIRE_OK(cublas::scal(gpu.blas, two, x));
  REQUIRE_OK(cublas::scal(gpu.blas, 0.25, x));

  CHECK(x.to_vector().value() == std::vector<TestType>{{0.5, 1}, {infinity_of<TestType>, 1.5}});
  gpu.check_served();

  auto y = gpu.upload<TestType>({{1, 2}, {3, 4}, {5, infinity_of<TestType>}});
  REQUIRE_OK(cublas::scal(gpu.blas, 2, cublas::as_vector(y, 2, 2)->reversed()));
  CHECK(y.to_vector().value() == std::vector<TestType>{{2, 4}, {3, 4}, {10, infinity_of<TestType>}});
}

TEMPLATE_LIST_TEST_CASE("an inner size of 0 only scales the output", "[cublas]", Elements) {
  Gpu gpu;
  const auto none = gpu.upload<TestType>({});
  const auto layout = GENERATE(cublas::Layout::column_major, cublas::Layout::row_major);
  const auto a = cublas::as_matrix(none, 2, 0, layout).value();
  auto c = gpu.upload<TestType>({5, 5, 5, 5});
  auto y = gpu.upload<TestType>({5, 5});
  auto poisoned = gpu.upload<TestType>({nan_of<TestType>, 5});

  REQUIRE_OK(cublas::gemm(gpu.blas, 1, a, a.transposed(), 2, cublas::as_matrix(c, 2, 2).value()));
  REQUIRE_OK(cublas::gemv(gpu.blas, 1, a, none, 2, y));
  REQUIRE_OK(cublas::gemv(gpu.blas, 1, a, none, 0, poisoned));

  CHECK_THAT(c, holds({10, 10, 10, 10}));
  CHECK_THAT(y, holds({10, 10}));
  CHECK_THAT(poisoned, holds({0, 0}));
}

TEMPLATE_LIST_TEST_CASE("a beta of 0 overwrites NaN", "[cublas]", Elements) {
  Gpu gpu;
  const bool on_device = GENERATE(false, true);
  const reference::Factor<TestType> one(gpu, 1, on_device);
  const reference::Factor<TestType> zero(gpu, 0, on_device);
  const auto memory = gpu.upload<TestType>({1, 2, 3, 4});
  const auto a = cublas::as_matrix(memory, 2, 2).value();
  auto c = gpu.upload(std::vector<TestType>(4, nan_of<TestType>));
  auto y = gpu.upload(std::vector<TestType>(2, nan_of<TestType>));

  REQUIRE_OK(cublas::gemm(gpu.blas, one.scalar(), a, a, zero.scalar(), cublas::as_matrix(c, 2, 2).value()));
  REQUIRE_OK(cublas::gemv(gpu.blas, one.scalar(), a, a.diagonal(), zero.scalar(), y));

  CHECK_THAT(c, holds({7, 10, 15, 22}));
  CHECK_THAT(y, holds({13, 18}));
}

TEST_CASE("an alpha of 0 hides NaN from gemm, unless it is on the device and the vendor engine is chosen", "[cublas]") {
  EachEngine gpu;
  const bool on_device = GENERATE(false, true);
  const reference::Factor<float> zero(gpu, 0, on_device);
  const reference::Factor<float> two(gpu, 2, on_device);
  const auto memory = gpu.upload(std::vector(4, nan_of<float>));
  const auto a = cublas::as_matrix(memory, 2, 2).value();
  auto c = gpu.upload<float>({5, 5, 5, 5});

  REQUIRE_OK(cublas::gemm(gpu.blas, zero.scalar(), a, a, two.scalar(), cublas::as_matrix(c, 2, 2).value()));

  CHECK_THAT(c, holds(std::vector(4, on_device && !gpu.is_tuned() ? nan_of<float> : 10.F)));
}

TEST_CASE("float gemm keeps full precision unless TF32 is asked for", "[cublas]") {
  Gpu gpu;
  constexpr std::size_t n = 256;
  constexpr float fine = 1 + 0x1p-15F;  // TF32 rounds it to 1
  const auto ones = gpu.upload(std::vector(n * n, 1.F));
  const auto fines = gpu.upload(std::vector(n * n, fine));
  auto c = gpu.upload(std::vector(n * n, 0.F));
  const auto corner_of_product = [&] {
    REQUIRE_OK(cublas::gemm(gpu.blas, 1, cublas::as_matrix(fines, n, n).value(), cublas::as_matrix(ones, n, n).value(),
                            0, cublas::as_matrix(c, n, n).value()));
    return c.span().at(0).value().read(gpu.stream).value();
  };

  CHECK(corner_of_product() == n * fine);
  REQUIRE_OK(gpu.blas.set_math_mode(cublas::MathMode::pedantic));
  CHECK(corner_of_product() == n * fine);
  if (cudaxx::backend().value() == cudaxx::Backend::cuda && gpu.device.compute_capability()->major >= 8) {
    REQUIRE_OK(gpu.blas.set_math_mode(cublas::MathMode::tf32));
    CHECK(corner_of_product() == n);
  }
}

TEST_CASE("reductions repeat bit for bit, on either side", "[cublas]") {
  EachEngine gpu;
  reference::Draw draw(6);
  std::vector<float> values(cudaxx::backend().value() == cudaxx::Backend::cuda ? 3'000'001 : 10'001);
  std::ranges::generate(values, [&] { return draw.value<float>(); });
  const auto x = gpu.upload(values);
  auto on_device = gpu.scalar<float>();
  const auto reduce_all = [&] {
    REQUIRE_OK(cublas::dot_into(gpu.blas, x, x, on_device));
    return std::vector{cublas::asum(gpu.blas, x).value(), cublas::nrm2(gpu.blas, x).value(),
                       cublas::dot(gpu.blas, x, x).value(), on_device.read().value()};
  };

  const auto first = reduce_all();
  for (int run = 0; run < 10; ++run) CHECK(reduce_all() == first);
}

TEMPLATE_LIST_TEST_CASE("a chain of calls with no wait between them keeps its order", "[cublas]", Elements) {
  EachEngine gpu;
  const std::size_t n = cudaxx::backend().value() == cudaxx::Backend::cuda ? 5'000'003 : 1003;
  auto x = gpu.upload(std::vector<TestType>(n, 0));
  auto y = gpu.upload(std::vector<TestType>(n, 1));
  auto norm = gpu.scalar<cublas::Real<TestType>>();
  // Shifted by one, each call reads what other blocks of the call before wrote.
  const auto tail = x.span().subspan(1, n - 1).value();
  const auto head = y.span().subspan(0, n - 1).value();

  for (int step = 0; step < 20; ++step) {
    REQUIRE_OK(cublas::axpy(gpu.blas, 1, y, x));
    REQUIRE_OK(cublas::swap(gpu.blas, tail, head));
    REQUIRE_OK(cublas::swap(gpu.blas, x.span().subspan(1, n - 1).value(), head));
    REQUIRE_OK(cublas::scal(gpu.blas, -1, y));
    REQUIRE_OK(cublas::asum_into(gpu.blas, y, norm));
  }

  CHECK(norm.read().value() == static_cast<cublas::Real<TestType>>(n));
  CHECK(cublas::asum(gpu.blas, x).value() == 0);
  gpu.check_served();
}

TEST_CASE("level 1 and gemv reach past 2^31 elements", "[cublas][slow]") {
  skip_on_emulator("needs 17 GiB");
  EachEngine gpu;
  constexpr std::size_t n = (std::size_t{1} << 31U) + 1027;
  if (gpu.device.total_memory().value() < 10 * n) SKIP("needs 20 GiB of device memory");
  auto x = REQUIRE_OK(cudaxx::DeviceBuffer<float>::zeros(gpu.stream, n));
  auto y = REQUIRE_OK(cudaxx::DeviceBuffer<float>::zeros(gpu.stream, n));
  const auto read = [&](const auto& buffer, std::size_t i) { return buffer.span().at(i)->read(gpu.stream).value(); };
  for (const auto& [i, value] : {std::pair{std::size_t{5}, 3.F}, {n - 900, 12.F}, {n - 1, -4.F}}) {
    REQUIRE_OK(x.span().at(i)->span().fill(gpu.stream, value));
  }

  CHECK(cublas::asum(gpu.blas, x).value() == 19);
  CHECK_THAT(cublas::nrm2(gpu.blas, x).value(), WithinRel(13.F, 1e-6F));
  CHECK(cublas::iamax(gpu.blas, x).value() == n - 900);
  auto index = gpu.scalar<std::int64_t>();
  REQUIRE_OK(cublas::iamax_into(gpu.blas, x, index));
  CHECK(index.read().value() == n - 900);
  REQUIRE_OK(cublas::copy(gpu.blas, x, y));
  REQUIRE_OK(cublas::scal(gpu.blas, 2, y));
  REQUIRE_OK(cublas::axpy(gpu.blas, 1, x, y));
  REQUIRE_OK(cublas::swap(gpu.blas, x, y));
  CHECK(cublas::dot(gpu.blas, x, y).value() == 3 * 169);
  CHECK(read(x, n - 900) == 36);
  CHECK(read(y, n - 1) == -4);
  gpu.check_served();

  const auto two_rows = cublas::as_matrix(x, 2, 1027, cublas::Layout::row_major, n - 1027).value();
  const auto ones = gpu.upload(std::vector(1027, 1.F));
  auto sums = gpu.upload<float>({0, 0});
  REQUIRE_OK(cublas::gemv(gpu.blas, 1, two_rows, ones, 0, sums));
  CHECK_THAT(sums, holds({9, 24}));
}
