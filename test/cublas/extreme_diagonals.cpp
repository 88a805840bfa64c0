// Solves whose answers are ordinary numbers, though the reciprocal of a diagonal element is not.

#include "cublas/engines.hpp"
#include "cublas/host_matrix.hpp"
#include "support/contests.hpp"

namespace host_matrix {
namespace {

using cublas::Layout;
using cublas::Side;
using cublas::Triangle;

/// The elements are small whole numbers times a power of two, so every step is exact, even among subnormal numbers.
template <class T>
struct Extremes : Gpu {
  using Limits = std::numeric_limits<cublas::Real<T>>;

  Extremes() {
    skip_without_own_kernels();
    GENERATE(true, false) ? favour(blas, Contest::axpy) : blas.set_engine(cublas::Engine::tuned).value();
  }

  /// Subnormal, huge, and on both sides of the bounds within which cuBLAS is trusted.
  static std::vector<long double> scales() {
    const int bound = sizeof(cublas::Real<T>) == 4 ? 96 : 960;
    std::vector<long double> all;
    for (const int exponent : {Limits::min_exponent - 12, -bound - 3, -bound, 0, bound - 3, Limits::max_exponent - 6})
      all.push_back(std::ldexp(1.L, exponent));
    return all;
  }

  Wide unit() { return cublas::ComplexElement<T> && draw.coin() ? Wide(0, 1) : draw.coin() ? 1 : -1; }
  Dense units(Index rows, Index cols) {
    return {rows, cols, [&](Index, Index) { return unit(); }};
  }
  /// A diagonal of that size, and the next one in that triangle.
  Dense two_diagonals(Index order, Triangle triangle, long double size) {
    const Index next = triangle == Triangle::lower ? 1 : -1;
    return {order, order, [&](Index i, Index j) { return (i == j ? size : i - j == next ? size / 4 : 0) * unit(); }};
  }
  Triangle triangle() { return draw.coin() ? Triangle::lower : Triangle::upper; }

  static void check(const Dense& found, const Dense& x) {
    CHECK((found - x).norm() / (x.norm() * reference::epsilon<T>) < 8);
  }

  reference::Draw draw{3};
};

/// cuBLAS has other kernels for small orders than for large ones.
constexpr std::array<Index, 3> extreme_orders{1, 3, 70};

}  // namespace

TEMPLATE_LIST_TEST_CASE("a triangle with a tiny or huge diagonal is solved, whoever serves", "[cublas]", Elements) {
  using T = TestType;
  Extremes<T> gpu;
  for (const Index n : extreme_orders) {
    for (const long double scale : gpu.scales()) {
      CAPTURE(n, scale);
      const Triangle triangle = gpu.triangle();
      const Dense a = gpu.two_diagonals(n, triangle, scale);
      const Layout layout = gpu.draw.layout();
      OnDevice<T> dense(gpu, {a}, layout);
      const auto view = cublas::as_triangular(dense.batch().at(0), triangle).value();

      const Side side = gpu.draw.coin() ? Side::left : Side::right;
      const Dense x = side == Side::left ? gpu.units(n, 3) : gpu.units(3, n);
      OnDevice<T> b(gpu, {side == Side::left ? a.adjoint() * x : x * a.adjoint()}, layout);
      REQUIRE_OK(cublas::trsm(gpu.blas, side, 2, view.adjoint(), b.batch().at(0)));
      gpu.check(b.members()[0], 2 * x);

      const auto check_vector = [&](const char* routine, auto solve) {
        CAPTURE(routine);
        const Dense one = gpu.units(n, 1);
        OnDevice<T> v(gpu, {a * one}, Layout::row_major);
        REQUIRE_OK(solve(v.batch().at(0)->column(0).value()));
        gpu.check(v.members()[0], one);
      };
      check_vector("trsv", [&](auto v) { return cublas::trsv(gpu.blas, view, v); });

      const Dense lines = layout == Layout::column_major ? a : a.transposed();
      const bool starts_at_diagonal = (triangle == Triangle::lower) == (layout == Layout::column_major);
      std::vector<T> packed;
      std::vector<T> band;
      for (Index j = 0; j < n; ++j) {
        for (Index i = starts_at_diagonal ? j : 0; i < (starts_at_diagonal ? n : j + 1); ++i)
          packed.push_back(reference::narrow<T>(lines(i, j)));
        for (const Index i : {starts_at_diagonal ? j : j - 1, starts_at_diagonal ? j + 1 : j})
          band.push_back(i >= 0 && i < n ? reference::narrow<T>(lines(i, j)) : nan_of<T>);
      }
      const auto in_packed = gpu.upload(packed);
      const auto in_band = gpu.upload(band);
      const auto widths = triangle == Triangle::lower ? cublas::Bandwidth{1, 0} : cublas::Bandwidth{0, 1};
      check_vector("tpsv", [&](auto v) {
        return cublas::tpsv(gpu.blas, cublas::as_triangular(cublas::as_packed(in_packed, n, layout), triangle), v);
      });
      check_vector("tbsv", [&](auto v) {
        return cublas::tbsv(gpu.blas, cublas::as_triangular(cublas::as_band(in_band, n, n, widths, layout), triangle),
                            v);
      });
    }
  }
}

TEMPLATE_LIST_TEST_CASE("members with tiny or huge pivots are solved, whoever serves", "[cublas]", Elements) {
  using T = TestType;
  Extremes<T> gpu;
  for (const Index n : {1, 3, 34}) {
    CAPTURE(n);
    const Dense x = gpu.units(n, 2);
    const Dense upper = gpu.two_diagonals(n, Triangle::upper, 4);
    const Dense lu = gpu.two_diagonals(n, Triangle::lower, 1) * upper;
    const Dense turned(n, n, [&](Index i, Index j) { return lu((i + 1) % n, j); });
    const auto scaled = [&](const Dense& one, Layout layout) {
      std::vector<Dense> all;
      for (const long double scale : gpu.scales()) all.push_back(scale * one);
      return OnDevice<T>(gpu, all, layout);
    };
    const auto check = [&](const char* routine, const Dense& matrix, auto solve) {
      auto b = scaled(matrix * x, gpu.draw.layout());
      REQUIRE_OK(solve(b.batch()));
      for (int m = 0; const Dense& found : b.members()) {
        CAPTURE(routine, m++);
        gpu.check(found, x);
      }
    };
    auto info = gpu.upload(std::vector(gpu.scales().size(), -1));
    auto pivots = gpu.upload(std::vector(info.size() * static_cast<std::size_t>(n), -1));

    auto triangles = scaled(upper, gpu.draw.layout());
    check("trsm_batched", upper, [&](auto b) {
      return cublas::trsm_batched(gpu.blas, Side::left, 1, cublas::as_triangular(triangles.batch(), Triangle::upper),
                                  b);
    });
    auto a = scaled(turned, Layout::column_major);
    check("solve_batched", turned, [&](auto b) { return cublas::solve_batched(gpu.blas, a.batch(), b, info); });
    REQUIRE_OK(cublas::getrf_batched(gpu.blas, a.batch(), pivots, info));
    CHECK_THAT(info, holds(std::vector(info.size(), 0)));
    check("getrs_batched", turned, [&](auto b) { return cublas::getrs_batched(gpu.blas, a.batch(), pivots, b); });
    check("getrs_batched with the adjoint", turned.adjoint(),
          [&](auto b) { return cublas::getrs_batched(gpu.blas, a.batch().adjoint(), pivots, b); });

    auto inverses = scaled(turned, gpu.draw.layout());
    REQUIRE_OK(cublas::getri_batched(gpu.blas, a.batch(), pivots, inverses.batch(), info));
    // The inverse of the first member overflows, and that of the last is partly subnormal.
    const std::vector<Dense> found = inverses.members();
    for (std::size_t m = 1; m < found.size(); ++m) {
      CAPTURE(m);
      const long double off = (gpu.scales()[m] * turned * found[m] - Dense::identity(n)).norm();
      CHECK(off / reference::epsilon<T> < (m + 1 < found.size() ? 16 : 256));
    }
  }
}

}  // namespace host_matrix
