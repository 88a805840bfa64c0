// MathMode::split against plain gemm and an exact product. The emulator takes small products in small panels.

#include "cublas/engines.hpp"
#include "cublas/state/state.hpp"
#include "cublas/trial.hpp"
#include "support/full_device.hpp"

#include <cmath>

namespace model {
namespace {

namespace emulator = cudaxx::testing::emulator;

struct Splitting : Gpu {
  Splitting() {
    skip_without_own_kernels();
    const auto [major, minor] = REQUIRE_OK(device.compute_capability());
    if (major != 9 && major != 10 && (major != 8 || minor != 0)) SKIP("this GPU leaves split products to plain gemm");
    REQUIRE_OK(blas.set_math_mode(cublas::MathMode::split));
    limits().least_side = 8;
  }

  cublas::detail::SplitLimits& limits() { return cublas::detail::Access::state(blas)->planner.table.split; }

  /// The product of column-major matrices with `side` rows or columns.
  std::vector<float> product(cublas::MathMode mode, const std::vector<float>& a, const std::vector<float>& b,
                             Index side) {
    const auto terms = std::ssize(a) / side;
    const auto left = upload(a);
    const auto right = upload(b);
    auto result = upload(std::vector(static_cast<std::size_t>(side * side), nan_of<float>));
    REQUIRE_OK(blas.set_math_mode(mode));
    REQUIRE_OK(cublas::gemm(blas, 1, cublas::as_matrix(left, side, terms).value(),
                            cublas::as_matrix(right, terms, side).value(), 0,
                            cublas::as_matrix(result, side, side).value()));
    return REQUIRE_OK(result.to_vector());
  }
};

/// The largest error of `c`, relative to `|a| |b|`. Of a large `c`, it takes about 8000 elements.
double largest_error(const std::vector<float>& a, const std::vector<float>& b, const std::vector<float>& c,
                     std::size_t side) {
  const std::size_t terms = a.size() / side;
  double largest = 0;
  for (std::size_t i = 0; i < c.size(); i += c.size() / 8192 + 1) {
    double sum = 0;
    double size = 0;
    for (std::size_t k = 0; k < terms; ++k) {
      const double term = double{a[i % side + k * side]} * b[k + i / side * terms];
      sum += term;
      size += std::abs(term);
    }
    REQUIRE(std::isfinite(c[i]));
    largest = std::max(largest, std::abs(c[i] - sum) / size);
  }
  return largest;
}

}  // namespace

TEST_CASE_METHOD(Splitting, "a split product errs at most twice as much as a plain one", "[cublas]") {
  const std::size_t side = emulator::active() ? 16 : 2048;
  const std::size_t terms = emulator::active() ? 256 : 4096;
  const std::string data = GENERATE("signed", "positive", "wide", "scaled both ways", "tiny", "huge");
  CAPTURE(data);
  reference::Draw draw(1);
  const auto exponent = [&](Index most) { return static_cast<int>(draw.between(-most, most)); };
  const auto number = [&] {
    const auto value = draw.value<float>();
    if (data == "tiny" || data == "huge") return std::ldexp(value, data == "tiny" ? -55 : 55);
    return data == "positive" ? std::abs(value) : std::ldexp(value, data == "wide" ? exponent(20) : 0);
  };
  std::vector<float> a(side * terms);
  std::vector<float> b(side * terms);
  for (std::size_t k = 0; k < terms; ++k) {
    const int scale = data == "scaled both ways" ? exponent(40) : 0;
    for (std::size_t i = 0; i < side; ++i) {
      a[i + k * side] = std::ldexp(number(), scale);
      b[k + i * terms] = std::ldexp(number(), -scale);
    }
  }

  const auto split = product(cublas::MathMode::split, a, b, static_cast<Index>(side));
  const auto plain = product(cublas::MathMode::full_precision, a, b, static_cast<Index>(side));

  CHECK(largest_error(a, b, split, side) <= 2 * largest_error(a, b, plain, side));
  CHECK_FALSE(std::ranges::equal(split, plain));
}

TEST_CASE_METHOD(Splitting, "a split product keeps what a half cannot hold", "[cublas]") {
  constexpr std::size_t side = 8;
  std::vector<float> a(side * side);
  std::vector<float> b(side * side);
  for (std::size_t i = 0; i < side; ++i) a[i * (side + 1)] = b[i * (side + 1)] = 1;
  SECTION("an infinity") { a[1] = infinity_of<float>; }
  SECTION("a NaN") { b[side + 2] = nan_of<float>; }
  SECTION("an overflow") { a[0] = b[0] = 0x1p100F; }
  SECTION("a number far below the rest of its row and column") { a[side] = 0x1.234568p-70F; }
  SECTION("a subnormal number") { b[side] = 0x1p-140F; }
  SECTION("a row of zeros") { b[0] = 0; }
  SECTION("nothing but zeros") { a.assign(a.size(), 0); }

  const auto split = product(cublas::MathMode::split, a, b, side);
  const auto plain = product(cublas::MathMode::full_precision, a, b, side);

  for (std::size_t i = 0; i < plain.size(); ++i) {
    CAPTURE(i, split[i], plain[i]);
    CHECK((std::isnan(plain[i]) ? std::isnan(split[i]) : split[i] == plain[i]));
  }
}

TEST_CASE_METHOD(Splitting, "a split product is right in every element, however many are beyond a half's range",
                 "[cublas][racecheck]") {
  // Two tiles each way, of which the second is cut short, and terms that end in the middle of a stage.
  constexpr Index rows = 150;
  constexpr Index cols = 133;
  constexpr Index terms = 203;
  const std::string data = GENERATE("decaying", "huge", "a few lossy sums");
  const Layout layout = GENERATE(Layout::column_major, Layout::row_major);
  CAPTURE(data, layout);
  reference::Draw draw(1);
  const auto number = [&](Index line, Index term, bool of_a) {
    const float value = 1.5F + draw.value<float>() / 2;
    if (data == "decaying") return std::ldexp(value, -3 * static_cast<int>(std::abs(line - term)));
    if (data == "huge") return std::ldexp(value, 58);
    if (line % 37 != 3) return value;
    return term % 2 == (of_a ? 1 : 0) ? value : std::ldexp(value, -40);  // Large ones meet only small ones.
  };
  const auto place = [&](Index i, Index j, Index height, Index width) {
    return static_cast<std::size_t>(layout == Layout::column_major ? i + j * height : i * width + j);
  };
  std::vector<float> a(rows * terms);
  std::vector<float> b(terms * cols);
  for (Index k = 0; k < terms; ++k) {
    for (Index i = 0; i < rows; ++i) a[place(i, k, rows, terms)] = number(i, k, true);
    for (Index j = 0; j < cols; ++j) b[place(k, j, terms, cols)] = number(j, k, false);
  }
  const auto left = upload(a);
  const auto right = upload(b);
  auto c = upload(std::vector(rows * cols, nan_of<float>));
  const auto multiply = [&] {
    return cublas::gemm(blas, 1, cublas::as_matrix(left, rows, terms, layout),
                        cublas::as_matrix(right, terms, cols, layout), 0, cublas::as_matrix(c, rows, cols));
  };

  REQUIRE_OK(multiply());

  const auto first = REQUIRE_OK(c.to_vector());
  Index wrong = 0;
  for (Index i = 0; i < rows * cols; ++i) {
    double sum = 0;
    for (Index k = 0; k < terms; ++k)
      sum += double{a[place(i % rows, k, rows, terms)]} * b[place(k, i / rows, terms, cols)];
    wrong += std::abs(first[static_cast<std::size_t>(i)] - sum) <= 5e-6 * sum + terms * 0x1p-150 ? 0 : 1;
  }
  CHECK(wrong == 0);
  if (emulator::active()) REQUIRE_OK(emulator::set_schedule_seed(1));
  REQUIRE_OK(c.fill(0));
  REQUIRE_OK(REQUIRE_OK(cudaxx::Graph::capture(stream, multiply)).launch(stream));
  CHECK(std::ranges::equal(REQUIRE_OK(c.to_vector()), first));
}

TEST_CASE_METHOD(Splitting, "a split product multiplies an infinity by the zeros that it meets", "[cublas]") {
  constexpr std::size_t side = 8;
  constexpr std::size_t terms = 100;
  std::vector a(side * terms, 0.F);
  a[2 + 70 * side] = infinity_of<float>;
  std::vector expected(side * side, 0.F);
  for (std::size_t col = 0; col < side; ++col) expected[2 + col * side] = nan_of<float>;

  const auto c = upload(product(cublas::MathMode::split, a, std::vector(side * terms, 0.F), side));

  CHECK_THAT(c, holds(expected));
}

TEST_CASE_METHOD(Splitting, "a device alpha of 0 hides NaN from a split product", "[cublas]") {
  limits().panel = 64;
  const auto nans = upload(std::vector(800, nan_of<float>));
  const auto a = cublas::as_matrix(nans, 8, 100).value();
  const auto factors = upload<float>({0, 2});
  auto c = upload(std::vector(64, 5.F));

  REQUIRE_OK(cublas::gemm(blas, factors.span().at(0).value(), a, a.transposed(), factors.span().at(1).value(),
                          cublas::as_matrix(c, 8, 8)));

  CHECK_THAT(c, holds(std::vector(64, 10.F)));
}

TEST_CASE_METHOD(Splitting, "a split product is right in any layout, in panels and in a batch", "[cublas][racecheck]") {
  limits().panel = 128;
  limits().run = 64;
  unsigned seed = 0;
  for (const auto [rows, cols, terms] : {std::array<Index, 3>{140, 9, 20}, {9, 135, 20}, {17, 9, 270}, {20, 20, 128}}) {
    Trial<float> t(*this, seed++);
    const auto a = t.matrix_batch(2, rows, terms, t.draw.layout());
    const auto b = t.matrix(terms, cols);
    const auto c = t.matrix_batch(2, rows, cols, t.draw.layout());
    const auto alpha = t.factor();
    const auto beta = t.factor();
    t.spoil_if_zero(c, beta);
    Exact products = a.value.columns(0, terms) * b.value;
    products.append(a.value.columns(terms, terms) * b.value);
    t.check(cublas::gemm_batched(blas, alpha.scalar, a.view, b.view, beta.scalar, c.view), c,
            alpha.value * products + beta.value * c.value);
  }
}

TEST_CASE_METHOD(Splitting, "a split product can be captured, and gives way when memory is short", "[cublas]") {
  const auto ones = upload(std::vector(64, 1.F));
  auto result = upload(std::vector(64, 0.F));
  const auto a = cublas::as_matrix(ones, 8, 8).value();
  const auto add = [&] { return cublas::gemm(blas, 1, a, a, 1, cublas::as_matrix(result, 8, 8).value()); };

  const auto allocations = [] { return std::ranges::count(emulator::take_calls(), "cuMemAlloc_v2"); };
  allocations();
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return add().and_then(add); }));
  REQUIRE_OK(graph.launch(stream));
  CHECK(graph.size() >= 18);
  CHECK_THAT(result, holds(std::vector(64, 16.F)));

  if (!emulator::active()) return;
  CHECK(allocations() == 1);
  const auto hog = take_all_but(stream, 4096);
  REQUIRE_OK(add());
  CHECK_THAT(result, holds(std::vector(64, 24.F)));
}

}  // namespace model
