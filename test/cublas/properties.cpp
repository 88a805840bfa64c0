// Seeded draws of shapes, strides, offsets, layouts and sides, against plain loops in long double.

#include "cublas/engines.hpp"

#include <algorithm>

namespace {

using reference::Draw;
using reference::epsilon;
using reference::Wide;

long double magnitude(Wide value) { return std::abs(value.real()) + std::abs(value.imag()); }

/// The error allowed in a sum of `n` terms. It is the documented bound up to 14 terms, and tighter beyond, so that a
/// lost term shows.
template <class T>
long double sum_error(std::int64_t n, long double sum_of_magnitudes) {
  return static_cast<long double>(std::min<std::int64_t>(n + 2, 16)) * epsilon<T> * sum_of_magnitudes;
}

/// Runs a reduction in its returning form or its `_into` form.
template <class R, class Returning, class Into>
R reduce(EachEngine& gpu, bool on_device, Returning returning, Into into) {
  if (!on_device) return REQUIRE_OK(returning());
  auto result = gpu.scalar<R>(R(-7));
  REQUIRE_OK(into(result));
  return REQUIRE_OK(result.read());
}

template <class T>
void check_reductions(EachEngine& gpu, const reference::Vector<T>& x, const reference::Vector<T>& y, bool on_device) {
  using Real = cublas::Real<T>;
  const std::int64_t n = x.view.size();
  long double sum = 0;
  long double squares = 0;
  long double product_size = 0;
  Wide product = 0;
  Wide conjugated = 0;
  std::vector<Real> sizes;
  for (std::int64_t i = 0; i < n; ++i) {
    sum += magnitude(x[i]);
    squares += std::norm(x[i]);
    product += x[i] * y[i];
    conjugated += std::conj(x[i]) * y[i];
    product_size += magnitude(x[i]) * magnitude(y[i]);
    sizes.push_back(static_cast<Real>(magnitude(x[i])));
  }

#define REDUCE(R, routine, ...)                                               \
  reduce<R>(                                                                  \
      gpu, on_device, [&] { return cublas::routine(gpu.blas, __VA_ARGS__); }, \
      [&](auto& result) { return cublas::routine##_into(gpu.blas, __VA_ARGS__, result); })
  CHECK(std::abs(REDUCE(Real, asum, x.view) - sum) <= sum_error<T>(n, sum));
  CHECK(std::abs(REDUCE(Real, nrm2, x.view) - std::sqrt(squares)) <= sum_error<T>(n, std::sqrt(squares)));
  CHECK(std::abs(Wide(REDUCE(T, dot, x.view, y.view)) - product) <= sum_error<T>(n, product_size));
  CHECK(std::abs(Wide(REDUCE(T, dotc, x.view, y.view)) - conjugated) <= sum_error<T>(n, product_size));
  if (n > 0) {
    CHECK(REDUCE(std::int64_t, iamax, x.view) == std::ranges::max_element(sizes) - sizes.begin());
    CHECK(REDUCE(std::int64_t, iamin, x.view) == std::ranges::min_element(sizes) - sizes.begin());
  }
#undef REDUCE
}

template <class T>
void check_level1(EachEngine& gpu, Draw& draw, std::int64_t n, std::int64_t x_stride, std::int64_t y_stride) {
  reference::Vector<T> x(gpu, draw, n, x_stride);
  reference::Vector<T> y(gpu, draw, n, y_stride);
  const bool on_device = draw.coin();
  const reference::Factor<T> alpha(gpu, draw.value<T>(), on_device);
  REQUIRE_OK(gpu.blas.set_pointer_mode(draw.coin() ? cublas::PointerMode::host : cublas::PointerMode::device));
  CAPTURE(n, x_stride, y_stride, on_device, x.view.data(), y.view.data());
  check_reductions(gpu, x, y, on_device);

  REQUIRE_OK(cublas::swap(gpu.blas, x.view, y.view));
  for (std::int64_t i = 0; i < n; ++i) {
    const Wide old = x[i];
    x.expect(i, y[i]);
    y.expect(i, old);
  }
  x.memory.verify();
  y.memory.verify();

  REQUIRE_OK(cublas::axpy(gpu.blas, alpha.scalar(), x.view, y.view));
  for (std::int64_t i = 0; i < n; ++i) {
    y.expect(i, y[i] + alpha.value * x[i],
             2 * epsilon<T> * (magnitude(alpha.value) * magnitude(x[i]) + magnitude(y[i])));
  }
  y.memory.verify();

  REQUIRE_OK(cublas::copy(gpu.blas, x.view, y.view));
  for (std::int64_t i = 0; i < n; ++i) y.expect(i, x[i]);
  y.memory.verify();

  REQUIRE_OK(cublas::scal(gpu.blas, alpha.scalar(), y.view));
  for (std::int64_t i = 0; i < n; ++i) {
    y.expect(i, alpha.value * y[i], 2 * epsilon<T> * magnitude(alpha.value) * magnitude(y[i]));
  }
  y.memory.verify();
  x.memory.verify();
}

/// A matrix operand of that shape: a view, its transpose, or its adjoint.
template <class T>
struct Operand {
  Operand(const Gpu& gpu, Draw& draw, std::int64_t rows, std::int64_t cols)
      : form(draw.between(0, 2)), stored(gpu, draw, form == 0 ? rows : cols, form == 0 ? cols : rows) {}

  [[nodiscard]] cublas::MatrixInput<T> input() const {
    if (form == 2) return stored.view.adjoint();
    return form == 0 ? stored.view : stored.view.transposed();
  }
  Wide operator()(std::int64_t i, std::int64_t j) const {
    return form == 0 ? stored(i, j) : form == 1 ? stored(j, i) : std::conj(stored(j, i));
  }
  /// Whether cuBLAS would have to conjugate it without transposing, for a result of that layout.
  [[nodiscard]] bool only_conjugates(cublas::Layout result) const {
    return cublas::ComplexElement<T> && form == 2 && stored.view.layout() != result;
  }

  std::int64_t form;
  reference::Matrix<T> stored;
};

std::int64_t draw_extent(Draw& draw) { return draw.between(0, draw.between(0, 3) == 0 ? 24 : 3); }

template <class T>
T draw_factor(Draw& draw) {
  return draw.between(0, 3) == 0 ? T(draw.coin() ? 1 : 0) : draw.value<T>();
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("level 1 is right at any offset and length", "[cublas][racecheck]", Elements) {
  EachEngine gpu;
  Draw draw(1);
  // Around a pack, a cache line, a block, a tile, and several blocks of a reduction.
  for (const std::int64_t around : {3, 33, 256, 1024, 2048, 4096, 9000}) {
    for (int trial = 0; trial < (around < 2000 ? 4 : 1); ++trial) {
      check_level1<TestType>(gpu, draw, around + draw.between(-2, 2), 1, 1);
    }
  }
  gpu.check_served();
}

TEMPLATE_LIST_TEST_CASE("level 1 is right at any stride and direction", "[cublas]", Elements) {
  EachEngine gpu;
  Draw draw(2);
  for (const std::int64_t x_stride : {1, -1, 2, -3}) {
    for (const std::int64_t y_stride : {1, -1, 3, -2}) {
      for (const std::int64_t n : {std::int64_t{0}, std::int64_t{1}, draw.between(2, 100)}) {
        check_level1<TestType>(gpu, draw, n, x_stride, y_stride);
      }
    }
  }
}

TEMPLATE_LIST_TEST_CASE("level 1 is right on vectors that fill the device", "[cublas][slow]", Elements) {
  EachEngine gpu;
  Draw draw(3);
  check_level1<TestType>(gpu, draw, draw.between(100'000, 200'000), 1, 1);
  gpu.check_served();
}

TEMPLATE_LIST_TEST_CASE("gemm is right in any mix of layouts, blocks and adjoints", "[cublas]", Elements) {
  using T = TestType;
  EachEngine gpu;
  Draw draw(4);
  for (int trial = 0; trial < 120; ++trial) {
    const std::int64_t rows = draw_extent(draw);
    const std::int64_t cols = draw_extent(draw);
    const std::int64_t inner = draw_extent(draw);
    const Operand<T> a(gpu, draw, rows, inner);
    const Operand<T> b(gpu, draw, inner, cols);
    reference::Matrix<T> c(gpu, draw, rows, cols);
    const bool on_device = draw.coin();
    const reference::Factor<T> alpha(gpu, draw_factor<T>(draw), on_device);
    const reference::Factor<T> beta(gpu, draw_factor<T>(draw), on_device);
    CAPTURE(trial, rows, cols, inner, a.form, b.form, on_device);

    const auto done = cublas::gemm(gpu.blas, alpha.scalar(), a.input(), b.input(), beta.scalar(), c.view);
    if (!c.view.empty() && (a.only_conjugates(c.view.layout()) || b.only_conjugates(c.view.layout()))) {
      CHECK_THAT(done, fails_with(Errc::not_supported, "cannot conjugate without transposing"));
    } else {
      REQUIRE_OK(done);
      for (std::int64_t i = 0; i < rows * cols; ++i) {
        Wide sum = beta.value * c(i % rows, i / rows);
        long double size = magnitude(beta.value) * magnitude(c(i % rows, i / rows));
        for (std::int64_t k = 0; k < inner; ++k) {
          sum += alpha.value * a(i % rows, k) * b(k, i / rows);
          size += magnitude(alpha.value) * magnitude(a(i % rows, k)) * magnitude(b(k, i / rows));
        }
        c.expect(i % rows, i / rows, sum, sum_error<T>(inner + 1, size));
      }
    }
    c.memory.verify();
    a.stored.memory.verify();
  }
}

TEMPLATE_LIST_TEST_CASE("gemv is right in either layout, at any stride", "[cublas]", Elements) {
  using T = TestType;
  EachEngine gpu;
  Draw draw(5);
  for (int trial = 0; trial < 120; ++trial) {
    const std::int64_t rows = draw_extent(draw);
    const std::int64_t cols = draw_extent(draw);
    const Operand<T> a(gpu, draw, rows, cols);
    const reference::Vector<T> x(gpu, draw, cols);
    reference::Vector<T> y(gpu, draw, rows);
    const bool on_device = draw.coin();
    const reference::Factor<T> alpha(gpu, draw_factor<T>(draw), on_device);
    const reference::Factor<T> beta(gpu, draw_factor<T>(draw), on_device);
    CAPTURE(trial, rows, cols, a.form, x.view.stride(), y.view.stride(), on_device);

    const auto done = cublas::gemv(gpu.blas, alpha.scalar(), a.input(), x.view, beta.scalar(), y.view);
    const bool reversed = (x.view.stride() < 0 && cols > 1) || (y.view.stride() < 0 && rows > 1);
    if (rows > 0 && cols > 0 && reversed && a.only_conjugates(cublas::Layout::column_major)) {
      CHECK_THAT(done, fails_with(Errc::not_supported, "reversed"));
    } else {
      REQUIRE_OK(done);
      for (std::int64_t i = 0; i < rows; ++i) {
        Wide sum = beta.value * y[i];
        long double size = magnitude(beta.value) * magnitude(y[i]);
        for (std::int64_t k = 0; k < cols; ++k) {
          sum += alpha.value * a(i, k) * x[k];
          size += magnitude(alpha.value) * magnitude(a(i, k)) * magnitude(x[k]);
        }
        y.expect(i, sum, sum_error<T>(cols + 1, size));
      }
    }
    y.memory.verify();
    x.memory.verify();
  }
}
