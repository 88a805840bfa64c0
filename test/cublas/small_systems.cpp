// The batched solvers against LAPACK: by its scaled residuals, and by its pivots.

#include <dlfcn.h>

#include "cublas/engines.hpp"
#include "cublas/host_matrix.hpp"
#include "support/contests.hpp"

namespace host_matrix {
namespace {

using cublas::Layout;
using cublas::Triangle;
using Members = std::vector<Dense>;

/// LAPACK's own tests pass a ratio below this.
constexpr long double threshold = 30;

enum class Kind { random, ill_conditioned, needs_every_pivot, huge, tiny };
constexpr std::array kinds{Kind::random, Kind::ill_conditioned, Kind::needs_every_pivot, Kind::huge, Kind::tiny};

/// Draws systems, one of each kind in turn.
template <class T>
struct Systems : EachEngine {
  using Limits = std::numeric_limits<cublas::Real<T>>;
  static constexpr long double eps = reference::epsilon<T> / 2;

  Systems() {
    skip_without_own_kernels();
    use_own_kernels(is_tuned());
    plan_as_many(true);
  }
  /// If so, these few members get the small teams of a large batch. If not, they get teams that fill the device.
  void plan_as_many(bool does) {
    cudaxx::detail::Access::state(blas)->planner.table.enough_lanes = does ? 1 : cublas::detail::Table().enough_lanes;
  }
  /// If not, cuBLAS serves on the default engine.
  void use_own_kernels(bool uses) {
    uses ? blas.set_engine(cublas::Engine::tuned).value() : favour(blas, Contest::axpy);
  }

  Dense random(Index rows, Index cols) {
    return {rows, cols, [&](Index, Index) { return Wide(draw.value<T>()); }};
  }
  Dense reflection(Index order) {
    const Dense v = random(order, 1);
    return Dense::identity(order) - 2 / (v.adjoint() * v)(0, 0).real() * (v * v.adjoint());
  }
  /// With singular values from 1 down to `least`.
  Dense graded(Index rows, Index cols, long double least) {
    const Dense values(rows, cols, [&](Index i, Index j) {
      return Wide(i == j ? std::pow(least, static_cast<long double>(i) / static_cast<long double>(cols)) : 0);
    });
    return reflection(rows) * values * reflection(cols);
  }
  /// LAPACK's tests scale by these.
  static long double scale(Kind kind) {
    const long double small = Limits::min() / eps / 4;
    return kind == Kind::huge ? 1 / small : kind == Kind::tiny ? small : 1;
  }
  Dense matrix(Kind kind, Index rows, Index cols) {
    if (kind == Kind::ill_conditioned) return graded(rows, cols, eps);
    if (kind != Kind::needs_every_pivot) return scale(kind) * graded(rows, cols, 0.01);
    return {rows, cols,
            [&](Index i, Index j) { return i == (j + 1) % rows ? Wide(1) : 1e-9L * Wide(draw.value<T>()); }};
  }
  /// Enough to leave the last warp partly empty.
  template <class Make>
  Members members(Index order, Make make) {
    Members all;
    for (std::size_t m = 0; m < (order <= 4 ? 37U : order <= 8 ? 19U : 5U); ++m) all.push_back(make(kinds[m % 5]));
    return all;
  }
  OnDevice<T> place(const Members& all) { return {*this, all, draw.layout(), draw.coin()}; }
  OnDevice<T> sides(Index order, Index rows, Index count) {
    return place(members(order, [&](Kind kind) { return scale(kind) * random(rows, count); }));
  }
  cudaxx::DeviceBuffer<int> numbers(std::size_t size) { return upload(std::vector(size, -7)); }

  /// One of each side of each size of kernel, and the next beyond them.
  static constexpr std::array<Index, 11> orders{1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33};
  Index side_count(Index order) {
    return draw.coin() ? draw.between(1, 2) : draw.between(1, std::min<Index>(2 * order + 3, 35));
  }

  static void check_solved(const Dense& a, const Dense& x, const Dense& b) {
    CHECK((b - a * x).norm() / (a.norm() * x.norm() * static_cast<long double>(a.rows) * eps) < threshold);
  }

  reference::Draw draw{7};
};

Dense exchanged(Dense a, const int* pivots) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) std::swap(a(i, j), a(pivots[i] - 1, j));
  }
  return a;
}

/// LAPACK's getrf: the pivots, and then `info`.
template <class T>
std::vector<int> lapacks_pivots(const Dense& a) {
  static void* const library = dlopen("libopenblas.so.0", RTLD_NOW);
  REQUIRE(library != nullptr);
  const char type = cublas::ComplexElement<T> ? (sizeof(T) == 8 ? 'c' : 'z') : (sizeof(T) == 4 ? 's' : 'd');
  const auto getrf = reinterpret_cast<void (*)(const int*, const int*, T*, const int*, int*, int*)>(
      dlsym(library, (type + std::string("getrf_")).c_str()));
  std::vector<T> values(a.values.size());
  std::ranges::transform(a.values, values.begin(), reference::narrow<T>);
  const int order = static_cast<int>(a.rows);
  std::vector<int> pivots(static_cast<std::size_t>(order) + 1);
  getrf(&order, &order, values.data(), &order, pivots.data(), &pivots.back());
  return pivots;
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("LU, its solves and its inverse have LAPACK's residuals", "[cublas][racecheck]", Elements) {
  Systems<TestType> gpu;
  const bool is_own = gpu.is_tuned();
  for (const Index n : gpu.orders) {
    CAPTURE(n);
    auto a = gpu.place(gpu.members(n, [&](Kind kind) { return gpu.matrix(kind, n, n); }));
    const Members before = a.members();
    auto info = gpu.numbers(before.size());
    const auto check_solves = [&](auto solve, auto as_used) {
      auto b = gpu.sides(n, n, gpu.side_count(n));
      const Members sides = b.members();
      REQUIRE_OK(solve(b.batch()));
      const Members x = b.members();
      const std::vector<int> singular = info.to_vector().value();
      for (std::size_t m = 0; m < x.size(); ++m) {
        CAPTURE(m, x[m].cols);
        CHECK((singular[m] == 0 || kinds[m % 5] == Kind::ill_conditioned));
        if (singular[m] == 0) gpu.check_solved(std::invoke(as_used, before[m]), x[m], sides[m]);
      }
    };
    check_solves([&](auto b) { return cublas::solve_batched(gpu.blas, a.batch(), b, info); }, std::identity());
    check_solves([&](auto b) { return cublas::solve_batched(gpu.blas, a.batch().adjoint(), b, info); },
                 &Dense::adjoint);
    CHECK(a.members() == before);

    auto pivots = gpu.numbers(before.size() * static_cast<std::size_t>(n));
    REQUIRE_OK(cublas::getrf_batched(gpu.blas, a.batch(), pivots, info));
    const Members factors = a.members();
    const std::vector<int> rows = pivots.to_vector().value();
    const bool is_turned = a.batch().at(0)->layout() == Layout::row_major;
    for (std::size_t m = 0; m < before.size(); ++m) {
      const Dense lu = is_turned ? factors[m].transposed() : factors[m];
      const Dense whole =
          exchanged(is_turned ? before[m].transposed() : before[m], &rows[m * static_cast<std::size_t>(n)]);
      const Dense product = lu.half(Triangle::lower, true) * lu.half(Triangle::upper);
      CHECK((product - whole).norm() / (whole.norm() * static_cast<long double>(n) * gpu.eps) < threshold);
    }

    // Either engine can use the other's factors.
    if (n % 2 == 1) gpu.use_own_kernels(!is_own);
    const auto with = [&](auto factored) {
      return [&, factored](auto b) { return cublas::getrs_batched(gpu.blas, factored, pivots, b); };
    };
    check_solves(with(a.batch()), std::identity());
    check_solves(with(a.batch().transposed()), &Dense::transposed);
    check_solves(with(a.batch().adjoint()), &Dense::adjoint);

    auto inverses = gpu.sides(n, n, n);
    const std::vector<int> singular = info.to_vector().value();
    REQUIRE_OK(cublas::getri_batched(gpu.blas, a.batch(), pivots, inverses.batch(), info));
    CHECK_THAT(info, holds(singular));
    for (std::size_t m = 0; const Dense& x : inverses.members()) {
      // From which side the residual is small depends on the method.
      const long double off =
          std::min((Dense::identity(n) - x * before[m]).norm(), (Dense::identity(n) - before[m] * x).norm());
      if (singular[m] == 0)
        CHECK(off / (before[m].norm() * x.norm() * static_cast<long double>(n) * gpu.eps) < threshold);
      ++m;
    }
    gpu.use_own_kernels(is_own);
  }
}

TEMPLATE_LIST_TEST_CASE("own LU has LAPACK's pivots and info, with ties and zero columns too", "[cublas]", Elements) {
  Systems<TestType> gpu;
  if (!gpu.is_tuned()) return;
  for (Index n = 1; n <= 32; ++n) {
    // Each column has two elements of one magnitude, so all the arithmetic is exact.
    Members all{gpu.graded(n, n, 0.1), Dense(n, n, [](Index, Index) { return Wide(); })};
    for (Index j = 0; j < n; ++j) {
      all[1](gpu.draw.between(0, n - 1), j) = 1;
      all[1](gpu.draw.between(0, n - 1), j) = -1;
    }
    OnDevice<TestType> a(gpu, all, Layout::column_major);
    all = a.members();
    auto pivots = gpu.numbers(2 * static_cast<std::size_t>(n));
    auto info = gpu.numbers(2);
    REQUIRE_OK(cublas::getrf_batched(gpu.blas, a.batch(), pivots, info));
    for (std::size_t m = 0; m < 2; ++m) {
      CAPTURE(n, m);
      const auto size = static_cast<std::size_t>(n);
      std::vector<int> found = pivots.subspan(m * size, size)->to_vector(gpu.stream).value();
      found.push_back(info.to_vector()->at(m));
      CHECK(found == lapacks_pivots<TestType>(all[m]));
    }
  }
  gpu.check_served();
}

TEMPLATE_LIST_TEST_CASE("own LU finds a pivot that is the largest by one bit", "[cublas]", Elements) {
  Systems<TestType> gpu;
  if (!gpu.is_tuned()) return;
  for (const Index n : {4, 8, 13, 16, 21, 32}) {
    const Index largest = gpu.draw.between(1, n - 1);
    const auto element = [&](Index i, Index j) { return Wide(j > 0 ? i == j : 1 + (i == largest ? 2 * gpu.eps : 0)); };
    OnDevice<TestType> a(gpu, {Dense(n, n, element)}, Layout::column_major);
    auto pivots = gpu.numbers(static_cast<std::size_t>(n));
    auto info = gpu.numbers(1);
    CAPTURE(n);

    REQUIRE_OK(cublas::getrf_batched(gpu.blas, a.batch(), pivots, info));

    CHECK(pivots.to_vector()->at(0) == largest + 1);
  }
}

TEMPLATE_LIST_TEST_CASE("members that leave registers idle give the same results there as in shared memory",
                        "[cublas][racecheck]", Elements) {
  using enum Contest;
  Systems<TestType> gpu;
  if (!gpu.is_tuned()) return;
  for (const auto& [n, count] : {std::pair<Index, Index>{1, 1}, {2, 7}, {3, 2}, {6, 11}, {11, 1}, {23, 9}}) {
    const Members matrices = gpu.members(n, [&, order = n](Kind) { return gpu.graded(order, order, 0.5); });
    const Members sides(matrices.size(), gpu.random(n, count));
    const Layout layout = gpu.draw.layout();
    auto info = gpu.numbers(matrices.size());
    auto pivots = gpu.numbers(matrices.size() * static_cast<std::size_t>(n));
    const auto results = [&] {
      OnDevice<TestType> a(gpu, matrices, layout);
      OnDevice<TestType> b(gpu, sides, Layout::row_major);
      OnDevice<TestType> inverses(gpu, matrices, Layout::column_major);
      REQUIRE_OK(cublas::solve_batched(gpu.blas, a.batch(), b.batch(), info));
      REQUIRE_OK(cublas::getrf_batched(gpu.blas, a.batch(), pivots, info));
      REQUIRE_OK(cublas::getrs_batched(gpu.blas, a.batch().adjoint(), pivots, b.batch()));
      REQUIRE_OK(cublas::getri_batched(gpu.blas, a.batch(), pivots, inverses.batch(), info));
      REQUIRE_OK(cublas::trsm_batched(gpu.blas, cublas::Side::left, 3,
                                      cublas::as_triangular(a.batch(), Triangle::upper), b.batch()));
      return std::array{b.members(), inverses.members()};
    };
    favour(gpu.blas, std::array{getrf, getrs, getri, solve, trsm_batched});
    const auto in_registers = results();
    gpu.use_own_kernels(true);  // The tuned engine takes tiles wherever they are offered.
    const auto in_tiles = results();
    for (std::size_t i = 0; i < 2 * matrices.size(); ++i) {
      CAPTURE(n, i);
      const Dense& expected = in_registers[i % 2][i / 2];
      CHECK((in_tiles[i % 2][i / 2] - expected).norm() / (expected.norm() * gpu.eps) < threshold);
    }
  }
  gpu.check_served();
}

TEMPLATE_LIST_TEST_CASE("teams of any size give the same factors and solutions", "[cublas][racecheck]", Elements) {
  Systems<TestType> gpu;
  if (!gpu.is_tuned()) return;
  for (const auto& [n, count] : {std::pair<Index, Index>{2, 3}, {7, 9}, {10, 13}, {19, 2}}) {
    const Members matrices = gpu.members(n, [&, order = n](Kind) {
      const Dense root = gpu.graded(order, order, 0.5);
      return root * root.adjoint();
    });
    const Members sides = gpu.members(n, [&, order = n, cols = count](Kind) { return gpu.random(order, cols); });
    auto info = gpu.numbers(matrices.size());
    const auto results = [&](bool as_many) {
      gpu.plan_as_many(as_many);
      OnDevice<TestType> a(gpu, matrices, Layout::row_major);
      OnDevice<TestType> qr(gpu, matrices, Layout::column_major);
      OnDevice<TestType> b(gpu, sides, Layout::column_major);
      REQUIRE_OK(cublas::solve_batched(gpu.blas, a.batch(), b.batch(), info));
      REQUIRE_OK(cublas::gels_batched(gpu.blas, qr.batch(), b.batch(), info));
      REQUIRE_OK(cublas::potrf_batched(gpu.blas, cublas::as_hermitian(a.batch(), Triangle::upper), info));
      REQUIRE_OK(cublas::trsm_batched(gpu.blas, cublas::Side::left, 1,
                                      cublas::as_triangular(a.batch(), Triangle::upper), b.batch()));
      return std::array{a.members(), b.members()};
    };
    const auto of_small_teams = results(true);
    const auto of_large_teams = results(false);
    for (std::size_t i = 0; i < 2 * matrices.size(); ++i) {
      CAPTURE(n, i);
      const Dense& expected = of_small_teams[i % 2][i / 2];
      CHECK((of_large_teams[i % 2][i / 2] - expected).norm() / (expected.norm() * gpu.eps) < 2 * threshold);
    }
  }
}

TEST_CASE("a block of the smallest systems reaches each of its members, and no more", "[cublas][racecheck]") {
  Systems<float> gpu;
  if (!gpu.is_tuned()) return;
  const std::size_t count = GENERATE(128U, 131U, 229U);
  Members matrices;
  Members sides;
  for (std::size_t m = 0; m < count; ++m) {
    const Dense root = gpu.graded(2, 2, 0.5);
    matrices.push_back(root * root.adjoint());
    sides.push_back(gpu.random(2, 1));
  }
  const bool has_gaps = count == 229;
  OnDevice<float> a(gpu, matrices, Layout::column_major, has_gaps);
  OnDevice<float> b(gpu, sides, Layout::column_major, has_gaps);
  auto info = gpu.numbers(count + 1);
  std::vector expected(count, 0);
  expected.push_back(-7);

  REQUIRE_OK(cublas::solve_batched(gpu.blas, a.batch(), b.batch(), info.subspan(0, count)));
  REQUIRE_OK(cublas::potrf_batched(gpu.blas, cublas::as_hermitian(a.batch(), Triangle::lower), info.subspan(0, count)));

  CHECK_THAT(info, holds(expected));
  const Members factors = a.members();
  for (std::size_t m = 0; const Dense& x : b.members()) {
    CAPTURE(m);
    gpu.check_solved(matrices[m], x, sides[m]);
    const Dense lower = factors[m].half(Triangle::lower);
    CHECK((lower * lower.adjoint() - matrices[m]).norm() / gpu.eps < threshold);
    ++m;
  }
}

TEST_CASE("a system is solved with as many sides as shared memory can hold, or more", "[cublas]") {
  Systems<float> gpu;
  if (!gpu.is_tuned()) return;
  constexpr Index order = 31;
  OnDevice<float> a(gpu, {gpu.graded(order, order, 0.5)}, Layout::column_major);
  auto info = gpu.numbers(1);
  for (const Index count : {360, 361, 363}) {
    OnDevice<float> b(gpu, {gpu.random(order, count)}, Layout::column_major);
    const Dense sides = b.members()[0];
    CAPTURE(count);

    REQUIRE_OK(cublas::solve_batched(gpu.blas, a.batch(), b.batch(), info));

    gpu.check_solved(a.members()[0], b.members()[0], sides);
  }
  gpu.check_served();
}

TEMPLATE_LIST_TEST_CASE("gaps around the members change no bit of the own solvers' results", "[cublas][racecheck]",
                        Elements) {
  Systems<TestType> gpu;
  if (!gpu.is_tuned()) return;
  for (const Index n : {4, 8, 16, 32}) {
    const Members matrices = gpu.members(n, [&](Kind) { return gpu.random(n, n); });
    const Members columns = gpu.members(n, [&](Kind) { return gpu.random(n, 1); });
    auto info = gpu.numbers(matrices.size());
    auto pivots = gpu.numbers(matrices.size() * static_cast<std::size_t>(n));
    const auto results = [&](Layout layout, bool has_gaps) {
      OnDevice<TestType> a(gpu, matrices, layout, has_gaps);
      OnDevice<TestType> x(gpu, columns, layout, has_gaps);
      OnDevice<TestType> b(gpu, matrices, layout, has_gaps);
      REQUIRE_OK(cublas::solve_batched(gpu.blas, a.batch(), x.batch(), info));
      REQUIRE_OK(cublas::getrf_batched(gpu.blas, a.batch(), pivots, info));
      REQUIRE_OK(cublas::getrs_batched(gpu.blas, a.batch().transposed(), pivots, b.batch()));
      return std::array{a.members(), x.members(), b.members()};
    };
    for (const Layout layout : {Layout::column_major, Layout::row_major}) {
      CAPTURE(n, layout == Layout::row_major);
      CHECK(results(layout, false) == results(layout, true));
    }
  }
}

TEMPLATE_LIST_TEST_CASE("Cholesky and the solves with its factor have LAPACK's residuals", "[cublas][racecheck]",
                        Elements) {
  Systems<TestType> gpu;
  for (const Index n : {1, 2, 4, 5, 8, 11, 13, 16, 19, 27, 32, 33, 70}) {
    const Triangle half = gpu.draw.coin() ? Triangle::lower : Triangle::upper;
    const Triangle other = half == Triangle::lower ? Triangle::upper : Triangle::lower;
    CAPTURE(n, half == Triangle::lower);
    auto a = gpu.place(gpu.members(n, [&](Kind kind) {
      const Dense root = gpu.graded(n, n, kind == Kind::ill_conditioned ? std::sqrt(20 * gpu.eps) : 0.1);
      return gpu.scale(kind) * (root * root.adjoint());
    }));
    const Members before = a.members();
    auto info = gpu.numbers(before.size());
    REQUIRE_OK(cublas::potrf_batched(gpu.blas, cublas::as_hermitian(a.batch(), half), info));
    CHECK_THAT(info, holds(std::vector(before.size(), 0)));

    auto b = gpu.sides(n, n, gpu.side_count(n));
    const Members sides = b.members();
    const auto factor = cublas::as_triangular(a.batch(), half).value();
    for (const auto& step :
         {half == Triangle::lower ? factor : factor.adjoint(), half == Triangle::lower ? factor.adjoint() : factor})
      REQUIRE_OK(cublas::trsm_batched(gpu.blas, cublas::Side::left, 1, step, b.batch()));
    const Members x = b.members();
    for (std::size_t m = 0; const Dense& after : a.members()) {
      CAPTURE(m);
      const Dense lower = half == Triangle::lower ? after.half(half) : after.half(half).adjoint();
      CHECK((lower * lower.adjoint() - before[m]).norm() / (before[m].norm() * static_cast<long double>(n) * gpu.eps) <
            threshold);
      CHECK(after.half(other, true) == before[m].half(other, true));
      gpu.check_solved(before[m], x[m], sides[m]);
      ++m;
    }
  }
}

TEST_CASE_METHOD(Gpu, "Cholesky keeps its precision when products may use TF32", "[cublas]") {
  skip_without_own_kernels();
  REQUIRE_OK(blas.set_math_mode(cublas::MathMode::tf32));
  constexpr Index order = 160;
  OnDevice<float> a(*this, {Dense(order, order, [](Index i, Index j) { return Wide(i == j ? .701L : .7L); })},
                    cublas::Layout::column_major);
  const Dense held = a.members()[0];
  auto info = upload<int>({-1});

  REQUIRE_OK(cublas::potrf_batched(blas, cublas::as_hermitian(a.batch(), cublas::Triangle::lower), info));

  CHECK_THAT(info, holds({0}));
  const Dense factor = a.members()[0].half(cublas::Triangle::lower);
  CHECK((factor * factor.adjoint() - held).norm() / (held.norm() * reference::epsilon<float>) < 30);
}

TEMPLATE_LIST_TEST_CASE("trsm_batched takes each side, triangle, diagonal and layout", "[cublas][racecheck]",
                        Elements) {
  Systems<TestType> gpu;
  for (const Index n : gpu.orders) {
    const Triangle half = gpu.draw.coin() ? Triangle::lower : Triangle::upper;
    const bool is_unit = gpu.draw.coin();
    const bool is_left = gpu.draw.coin();
    const bool is_adjoint = gpu.draw.coin();
    CAPTURE(n, half == Triangle::lower, is_unit, is_left, is_adjoint);
    auto a = gpu.place(gpu.members(n, [&](Kind) { return Dense::identity(n) - 0.3L * gpu.random(n, n); }));
    const Index count = gpu.side_count(n);
    auto b = gpu.sides(n, is_left ? n : count, is_left ? count : n);
    const Members sides = b.members();
    const auto triangles =
        cublas::as_triangular(a.batch(), half, is_unit ? cublas::Diagonal::unit : cublas::Diagonal::stored).value();
    const reference::Factor<TestType> alpha(gpu, -2, gpu.draw.coin());
    REQUIRE_OK(cublas::trsm_batched(gpu.blas, is_left ? cublas::Side::left : cublas::Side::right, alpha.scalar(),
                                    is_adjoint ? triangles.adjoint() : triangles, b.batch()));
    const Members x = b.members();
    for (std::size_t m = 0; const Dense& whole : a.members()) {
      const Dense used = is_adjoint ? whole.half(half, is_unit).adjoint() : whole.half(half, is_unit);
      is_left ? gpu.check_solved(used, x[m], -2 * sides[m])
              : gpu.check_solved(used.transposed(), x[m].transposed(), -2 * sides[m].transposed());
      ++m;
    }
  }
}

TEMPLATE_LIST_TEST_CASE("least squares leave a residual that is orthogonal to the columns", "[cublas][racecheck]",
                        Elements) {
  Systems<TestType> gpu;
  for (const auto& [rows, cols] :
       {std::pair<Index, Index>{1, 1}, {4, 4}, {7, 3}, {8, 8}, {20, 13}, {32, 32}, {100, 4}, {45, 34}}) {
    CAPTURE(rows, cols);
    auto a = gpu.place(gpu.members(rows, [&, m = rows, n = cols](Kind kind) { return gpu.matrix(kind, m, n); }));
    auto b = gpu.sides(rows, rows, gpu.side_count(cols));
    const Members before = a.members();
    const Members sides = b.members();
    auto info = gpu.numbers(before.size());
    REQUIRE_OK(cublas::gels_batched(gpu.blas, a.batch(), b.batch(), info));
    const std::vector<int> deficient = info.to_vector().value();
    const Members after = a.members();
    const Members results = b.members();
    for (std::size_t m = 0; m < before.size(); ++m) {
      CAPTURE(m);
      CHECK((deficient[m] == 0 || kinds[m % 5] == Kind::ill_conditioned));
      if (deficient[m] != 0) continue;
      const Dense x = results[m].top(cols);
      const long double unit = before[m].norm() * static_cast<long double>(rows) * gpu.eps;
      const long double slope = (before[m].adjoint() * (sides[m] - before[m] * x)).norm();
      CHECK(slope / (unit * (before[m].norm() * x.norm() + sides[m].norm())) < threshold);
      const Dense r = after[m].top(cols).half(Triangle::upper);
      CHECK((r.adjoint() * r - before[m].adjoint() * before[m]).norm() / (unit * before[m].norm()) < threshold);
    }
  }
}

TEMPLATE_LIST_TEST_CASE("a singular, indefinite or NaN member spoils no other, bit for bit", "[cublas]", Elements) {
  using T = TestType;
  Systems<T> gpu;
  for (const Index n : {3, 7, 12, 40}) {
    CAPTURE(n);
    const Dense root = gpu.graded(n, n, 0.1);
    const Members healthy(5, root * root.adjoint());
    Members mixed = healthy;
    for (Index i = 0; i < n; ++i) mixed[1](i, n - 2) = mixed[1](n - 2, i) = 0;
    mixed[3](1, 0) = mixed[3](0, 1) = nan_of<T>;
    const Members sides(5, gpu.random(n, 2));
    auto info = gpu.numbers(5);
    auto pivots = gpu.numbers(5 * static_cast<std::size_t>(n));
    const auto check = [&](const char* routine, auto call) {
      CAPTURE(routine);
      const auto outcome = [&](const Members& matrices) {
        OnDevice<T> a(gpu, matrices, Layout::column_major);
        OnDevice<T> b(gpu, sides, Layout::column_major);
        REQUIRE_OK(call(a.batch(), b.batch()));
        return std::pair(a.members(), b.members());
      };
      const auto expected = outcome(healthy);
      auto found = outcome(mixed);
      const std::vector<int> numbers = info.to_vector().value();
      CHECK(numbers[1] == n - 1);
      for (const std::size_t m : {0U, 2U, 4U}) {
        CHECK(numbers[m] == 0);
        CHECK(found.first[m] == expected.first[0]);
        CHECK(found.second[m] == expected.second[0]);
      }
      return found.second;
    };
    check("getrf", [&](auto a, auto) { return cublas::getrf_batched(gpu.blas, a, pivots, info); });
    check("gels", [&](auto a, auto b) { return cublas::gels_batched(gpu.blas, a, b, info); });
    CHECK(check("solve", [&](auto a, auto b) { return cublas::solve_batched(gpu.blas, a, b, info); })[1] == sides[1]);
    check("potrf", [&](auto a, auto) {
      return cublas::potrf_batched(gpu.blas, cublas::as_hermitian(a, Triangle::upper), info);
    });
    CHECK(info.to_vector()->at(3) == 2);
  }
}

TEST_CASE_METHOD(Gpu, "cuBLAS alone takes a tiny complex pivot for 0, and overflows in least squares", "[cublas]") {
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  auto tiny = upload<std::complex<float>>({4e-32F, 1e-32F, 1e-32F, 1e-32F, 4e-32F, 1e-32F, 1e-32F, 1e-32F, 4e-32F});
  auto huge = upload<float>({3e30F, 4e30F});
  auto b = upload<float>({3e30F, 4e30F});
  auto numbers = upload<int>({0, 0, 0, 0});
  REQUIRE_OK(cublas::getrf_batched(blas, cublas::as_matrix_batch(tiny, 1, 3, 3), numbers.subspan(0, 3),
                                   numbers.subspan(3, 1)));
  CHECK(numbers.to_vector()->at(3) != 0);
  REQUIRE_OK(cublas::gels_batched(blas, cublas::as_matrix_batch(huge, 1, 2, 1), cublas::as_matrix_batch(b, 1, 2, 1),
                                  numbers.subspan(2, 1)));
  CHECK_FALSE(std::abs(b.to_vector()->at(0) - 1) < 0.5);
}

TEST_CASE_METHOD(Gpu, "columns and sides of very different sizes are solved, whoever serves", "[cublas]") {
  using Complex = std::complex<float>;
  skip_without_own_kernels();
  favour(blas, GENERATE(Contest::axpy, Contest::solve, Contest::solve_tiles, Contest::gels));
  auto info = upload<int>({-1});
  const auto batch = [](auto& memory, int cols) { return cublas::as_matrix_batch(memory, 1, 3, cols).value(); };

  const auto square = upload<Complex>({1e-30F, 0, 0, 0, 1e30F, 0, 0, 0, 1});
  auto side = upload<Complex>({2e-30F, 3e30F, 4});
  REQUIRE_OK(cublas::solve_batched(blas, batch(square, 3), batch(side, 1), info));
  CHECK_THAT(info, holds({0}));
  CHECK_THAT(side, holds({2, 3, 4}, {.relative = 1e-6}));

  auto tall = upload<float>({3e4F, 4e4F, 0, 0, 0, 1e-30F});
  auto sides = upload<float>({3e37F, 4e37F, 0, 3e-30F, 4e-30F, 5e-30F});
  REQUIRE_OK(cublas::gels_batched(blas, batch(tall, 2), batch(sides, 2), info));
  CHECK_THAT(info, holds({0}));
  const std::vector<float> x = sides.to_vector().value();
  CHECK(std::abs(x[0] / 1e33F - 1) < 1e-5);
  CHECK(std::abs(x[3] / 1e-34F - 1) < 1e-5);
  CHECK(std::abs(x[4] / 5 - 1) < 1e-5);
}

TEMPLATE_LIST_TEST_CASE("rows of very different sizes are solved, whoever serves", "[cublas][racecheck]", Elements) {
  Systems<TestType> gpu;
  // The square of each is 0 or infinite.
  const long double tiny = 1024 * static_cast<long double>(Systems<TestType>::Limits::min());
  const std::vector<std::array<long double, 2>> sizes{{1, 1}, {1, tiny}, {1 / tiny, 1}, {1, 1}, {tiny, tiny}};
  for (const Index n : {3, 40}) {
    CAPTURE(n);
    const Dense x = gpu.random(n, 2);
    Members matrices;
    Members sides;
    for (const auto& size : sizes) {
      const Dense heavy = static_cast<long double>(n) * Dense::identity(n) - gpu.random(n, n);
      matrices.emplace_back(n, n, [&](Index i, Index j) { return size[i < 2 ? 0 : 1] * heavy(i, j); });
      sides.push_back(matrices.back() * x);
    }
    auto info = gpu.numbers(sizes.size());
    auto pivots = gpu.numbers(sizes.size() * static_cast<std::size_t>(n));
    const auto check = [&](const char* routine, auto solve) {
      OnDevice<TestType> a(gpu, matrices, Layout::column_major);
      auto b = gpu.place(sides);
      REQUIRE_OK(solve(a.batch(), b.batch()));
      CHECK_THAT(info, holds(std::vector(sizes.size(), 0)));
      for (std::size_t m = 0; const Dense& found : b.members()) {
        CAPTURE(routine, m++);
        CHECK((found - x).norm() / (x.norm() * gpu.eps) < threshold);
      }
    };
    check("gels", [&](auto a, auto b) { return cublas::gels_batched(gpu.blas, a, b, info); });
    check("solve", [&](auto a, auto b) { return cublas::solve_batched(gpu.blas, a, b, info); });
    check("getrf and getrs", [&](auto a, auto b) {
      return cublas::getrf_batched(gpu.blas, a, pivots, info).and_then([&] {
        return cublas::getrs_batched(gpu.blas, a, pivots, b);
      });
    });
  }
}

TEMPLATE_LIST_TEST_CASE("tiny numbers beside a small pivot are not lost, whoever serves", "[cublas]", Elements) {
  Systems<TestType> gpu;
  // The product of the two underflows, though the square of the first does not.
  const long double small = sizeof(cublas::Real<TestType>) == 4 ? 0x1p-46L : 0x1p-470L;
  const long double tiny = 1024 * static_cast<long double>(Systems<TestType>::Limits::min());
  for (const Index n : {3, 40}) {
    CAPTURE(n);
    Dense matrix = small * Dense::identity(n);
    matrix(1, 0) = tiny;
    auto info = gpu.numbers(1);
    auto pivots = gpu.numbers(static_cast<std::size_t>(n));
    OnDevice<TestType> lu(gpu, {matrix}, Layout::column_major);
    REQUIRE_OK(cublas::getrf_batched(gpu.blas, lu.batch(), pivots, info));
    CHECK(std::abs(lu.members()[0](1, 0) * small / tiny - 1.L) < threshold * gpu.eps);

    const Dense x = tiny / small * gpu.random(n, 1);
    matrix = small * gpu.graded(n, n, 0.5);
    auto a = gpu.place({matrix});
    auto b = gpu.place({matrix * x});
    REQUIRE_OK(cublas::gels_batched(gpu.blas, a.batch(), b.batch(), info));
    CHECK((b.members()[0] - x).norm() / (x.norm() * gpu.eps) < threshold);
  }
}

TEMPLATE_LIST_TEST_CASE("least squares are right where a column's norm overflows", "[cublas][racecheck]", Elements) {
  Systems<TestType> gpu;
  constexpr long double big = 0.75L * Systems<TestType>::Limits::max();
  for (const Index rows : {4, 100}) {
    CAPTURE(rows);
    // The second column, and the second side, are orthogonal to the first. Each member has its own sizes of those four.
    const auto two_columns = [&](long double first, long double second) {
      return Dense(rows, 2, [&](Index i, Index j) { return Wide(j == 0 ? first : i % 2 == 0 ? second : -second); });
    };
    const std::vector<std::array<long double, 4>> sizes{{big, 1, big / 1024, 1e-30L},
                                                        {1, 2, 3, 4},
                                                        {1, 2, big, big},
                                                        {big, big, big, big / 2},
                                                        {1e-30L, big, 1e-30L, big}};
    Members matrices;
    Members sides;
    for (const auto& size : sizes) {
      matrices.push_back(two_columns(size[0], size[1]));
      sides.push_back(two_columns(size[2], size[3]));
    }
    auto a = gpu.place(matrices);
    auto b = gpu.place(sides);
    auto info = gpu.numbers(sizes.size());
    REQUIRE_OK(cublas::gels_batched(gpu.blas, a.batch(), b.batch(), info));
    CHECK_THAT(info, holds(std::vector(sizes.size(), 0)));
    for (std::size_t m = 0; const Dense& x : b.members()) {
      CAPTURE(m);
      const auto& size = sizes[m++];
      CHECK(std::abs(x(0, 0) * size[0] / size[2] - 1.L) < threshold * gpu.eps);
      CHECK(std::abs(x(1, 1) * size[1] / size[3] - 1.L) < threshold * gpu.eps);
    }
    CHECK(std::abs(std::abs(a.members()[2](1, 1)) / (2 * std::sqrt(static_cast<long double>(rows))) - 1) <
          threshold * gpu.eps);
  }
}

TEST_CASE("solve_batched takes one matrix for all, and batches with nothing in them", "[cublas]") {
  Systems<float> gpu;
  const auto a = gpu.upload<float>({0, 2, 4, 0});
  auto b = gpu.upload<float>({8, 2, 4, 6});
  auto info = gpu.numbers(2);
  const auto sides = cublas::as_matrix_batch(b, 2, 2, 1).value();
  REQUIRE_OK(cublas::solve_batched(gpu.blas, cublas::as_matrix(a, 2, 2), sides, info));
  CHECK_THAT(b, holds({1, 2, 3, 1}));
  CHECK_THAT(info, holds({0, 0}));

  REQUIRE_OK(info.fill(-7));
  REQUIRE_OK(cublas::potrf_batched(gpu.blas, cublas::as_symmetric(sides.block(0, 0, 0, 0), Triangle::lower), info));
  CHECK_THAT(info, holds({0, 0}));
  REQUIRE_OK(cublas::solve_batched(gpu.blas, cublas::as_matrix(a, 2, 2), sides.slice(0, 0), info.subspan(0, 0)));
  CHECK_THAT(b, holds({1, 2, 3, 1}));
}

}  // namespace host_matrix
