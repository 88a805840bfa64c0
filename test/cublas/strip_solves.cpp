// Solves with triangles of many strips, whose diagonal tiles are inverted where that is safe.

#include "cublas/engines.hpp"
#include "cublas/host_matrix.hpp"
#include "cublas/kernels/products/arguments.hpp"
#include "support/contests.hpp"

#include <bit>

namespace host_matrix {

TEMPLATE_LIST_TEST_CASE("a solve in strips has a small residual, whatever the condition of its tiles",
                        "[cublas][racecheck]", Elements) {
  using T = TestType;
  Gpu gpu;
  skip_without_own_kernels();
  const auto [way, is_on_h100] = GENERATE(std::pair{Contest::strip_solve, false}, std::pair{Contest::strip_solve, true},
                                          std::pair{Contest::solving_tensor, true});
  if (is_on_h100) require_tensor_sums(gpu.blas);
  favour(gpu.blas, way);
  const Index side = cublas::kernels::solve_side(sizeof(T));
  const Index order = (is_on_h100 && way == Contest::strip_solve ? 9 : 6) * side + 5;  // That is two clusters.
  reference::Draw draw(sizeof(T));

  // The inverse of a random triangle grows exponentially. Only the last whole strip has one, since it spoils the rest.
  const Dense lower(order, order, [&](Index i, Index j) {
    const bool is_wild = i / side + 1 == order / side && j / side == i / side;
    const Wide drawn(draw.value<T>());
    return i == j ? drawn + 2.L : i < j ? 0 : drawn * (is_wild ? 160.L : 1.L) / static_cast<long double>(side);
  });
  const auto triangle = draw.coin() ? cublas::Triangle::lower : cublas::Triangle::upper;
  const auto last = [&](Index i) { return triangle == cublas::Triangle::lower ? i : order - 1 - i; };
  const cublas::Layout layout = draw.layout();
  OnDevice<T> a(gpu, {Dense(order, order, [&](Index i, Index j) { return lower(last(i), last(j)); })}, layout);
  const Dense held = a.members()[0];
  const auto view = cublas::as_triangular(a.batch().at(0), triangle).value();

  for (const Index cols : way == Contest::strip_solve ? std::array{1, 2} : std::array{2, 19}) {
    CAPTURE(way, cols);
    const bool is_adjoint = cols == 2;
    const Dense used = is_adjoint ? held.adjoint() : held;
    OnDevice<T> b(gpu, {used * Dense(order, cols, [&](Index, Index) { return Wide(draw.value<T>()); })}, layout);
    const Dense sides = b.members()[0];

    REQUIRE_OK(cublas::trsm(gpu.blas, cublas::Side::left, 1, is_adjoint ? view.adjoint() : view, b.batch().at(0)));

    const Dense x = b.members()[0];
    CHECK((sides - used * x).norm() / (used.norm() * x.norm() * reference::epsilon<T>) < 1);
  }
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEMPLATE_LIST_TEST_CASE("a solve in strips is exact where a tile's inverse would overflow or underflow",
                        "[cublas][racecheck]", Elements) {
  using T = TestType;
  using Limits = std::numeric_limits<cublas::Real<T>>;
  Gpu gpu;
  skip_without_own_kernels();
  favour(gpu.blas, GENERATE(Contest::strip_solve, Contest::solving_tensor));
  const Index side = cublas::kernels::solve_side(sizeof(T));
  const Index last = cublas::kernels::first_inverted_strip * side;  // Where the last strip starts.
  const Index order = last + side;
  const long double top = std::ldexp(1.L, Limits::max_exponent - 1);

  // The elements are short binary numbers, so every step of a substitution is exact.
  Dense a = Dense::identity(order);
  Dense x(order, 2, [](Index, Index) { return Wide(1); });
  const auto scale_last_tile = [&](long double factor) {
    for (Index i = last; i < order; ++i) a(i, i) = factor;
  };
  SECTION("the unknowns are nearly the largest number") {
    a = Dense(order, order, [](Index i, Index j) { return Wide(i == j ? .25L : i == j + 1 ? .125L : 0); });
    for (Index i = 0; i < order; ++i) x(i, 0) = x(i, 1) = 1.75L * top;
  }
  SECTION("a huge side cancels a huge unknown") {
    scale_last_tile(0x1p-10L);
    a(last, last - 1) = 1;
    x(last - 1, 1) = top / 4;
    x(last, 1) = 0;
  }
  SECTION("two huge unknowns cancel") {
    scale_last_tile(0x1p-10L);
    a(last, last - 2) = 1;
    a(last, last - 1) = -1;
    x(last - 2, 1) = x(last - 1, 1) = top / 4;
    x(last, 1) = 0;
  }
  SECTION("a tiny column has a huge unknown") {
    const long double tiny = 0x1p8L * Limits::min();
    scale_last_tile(0x1p44L);
    a(last - 1, last - 1) = a(last, last - 1) = tiny;
    a(last + 1, last - 2) = 1;
    for (const Index col : {0, 1}) {
      x(last - 1, col) = 0x1p-20L / tiny;
      x(last, col) = 0x1p-64L;
      x(last + 1, col) = 0x1p-44L;
    }
  }
  OnDevice<T> triangle(gpu, {a}, cublas::Layout::column_major);
  OnDevice<T> b(gpu, {a * x}, cublas::Layout::column_major);

  REQUIRE_OK(cublas::trsm(gpu.blas, cublas::Side::left, 1,
                          cublas::as_triangular(triangle.batch().at(0), cublas::Triangle::lower), b.batch().at(0)));

  CHECK(b.members()[0] == x);
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEST_CASE("a NaN that looks like an unknown that has not come passes from strip to strip", "[cublas]") {
  Gpu gpu;
  skip_without_own_kernels();
  favour(gpu.blas, GENERATE(Contest::strip_solve, Contest::solving_tensor));
  constexpr Index order = 200;
  constexpr Index place = 70;
  OnDevice<double> a(gpu,
                     {Dense(order, order, [](Index i, Index j) { return Wide(i == j  ? 2
                                                                             : i > j ? 0x1p-10L
                                                                                     : 0); })},
                     cublas::Layout::column_major);
  std::vector sides(2 * order, 0.);
  sides[place] = std::bit_cast<double>(~std::uint64_t{0});
  auto x = gpu.upload(sides);

  REQUIRE_OK(cublas::trsm(gpu.blas, cublas::Side::left, 1,
                          cublas::as_triangular(a.batch().at(0), cublas::Triangle::lower),
                          cublas::as_matrix(x, order, 2)));

  const std::vector unknowns = REQUIRE_OK(x.to_vector());
  CHECK(std::all_of(&unknowns[place], &unknowns[order], [](double unknown) { return std::isnan(unknown); }));
  CHECK(std::ranges::count(unknowns, 0.) == place + order);
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEST_CASE("solves of all sizes share one limit on shared memory, so that no thread lowers another's", "[cublas]") {
  skip_unless_emulator("reads the log of calls");
  Gpu gpu;
  skip_without_own_kernels();
  favour(gpu.blas, Contest::strip_solve);
  const auto limits_set_by = [&](Index order) {
    OnDevice<float> a(gpu, {2 * Dense::identity(order)}, cublas::Layout::column_major);
    auto x = gpu.upload(std::vector(static_cast<std::size_t>(order), 6.F));
    cudaxx::testing::emulator::take_calls();
    REQUIRE_OK(cublas::trsv(gpu.blas, cublas::as_triangular(a.batch().at(0), cublas::Triangle::lower), x));
    CHECK_THAT(x, holds(std::vector(x.size(), 3.F)));
    return std::ranges::count(cudaxx::testing::emulator::take_calls(), "cuFuncSetAttribute");
  };
  CHECK(limits_set_by(400) == 1);
  CHECK(limits_set_by(40) == 0);  // Its blocks need less, with no inverses.
  CHECK(limits_set_by(400) == 0);
}

}  // namespace host_matrix
