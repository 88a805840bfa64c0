// The own kernels for a triangular or symmetric matrix with columns: solves, and products from either side.

#include "cublas/tuned.hpp"

#include <cmath>

namespace model {
namespace {

namespace emulator = cudaxx::testing::emulator;

/// The order of the matrix, and how many columns it meets from the left, or rows from the right.
struct Columns {
  Index order;
  Index count;
};

/// A thread for each column; one tile; and several, with a last one cut short and with several groups of columns.
constexpr std::initializer_list<Columns> sizes{{3, 600}, {8, 300}, {16, 257}, {31, 40}, {33, 3},
                                               {64, 9},  {65, 1},  {128, 8},  {150, 11}};

template <class T>
Operand<cublas::MatrixView<T>> columns_beside(Trial<T>& t, Side side, Columns size) {
  return side == Side::left ? t.matrix(size.order, size.count) : t.matrix(size.count, size.order);
}

enum class Applies : bool { matrix, inverse };

template <class T>
void check_in_place(Trial<T>& t, Columns size, Applies applies, auto routine) {
  const Side side = t.side();
  const auto a = t.template triangular<Storage::dense>(size.order);
  const auto b = columns_beside(t, side, size);
  const auto alpha = scale(t);
  const Exact applied = applies == Applies::inverse ? inverse(a.value) : a.value;
  t.check(routine(t.blas, side, alpha.scalar, a.view, b.view), b, alpha.value * on_side(side, applied, b.value),
          !t.conjugated);
}

template <class T, Storage storage>
void check_vector_solve(Trial<T>& t, Index order, auto routine) {
  const auto a = t.template triangular<storage>(order);
  const auto x = t.vector(order);
  t.check(routine(t.blas, a.view, x.view), x, inverse(a.value) * x.value, !t.conjugated);
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("own triangular solves are right", "[cublas][racecheck]", Elements) {
  using T = TestType;
  const auto check_trsm = [](Trial<T>& t, Columns size) { check_in_place(t, size, Applies::inverse, ROUTINE(trsm)); };
  at_sizes<T, Columns>("trsm", sizes, check_trsm);
  at_sizes<T, Columns>("trsm in panels", {{33, 70}, {57, 9}, {64, 300}}, check_trsm, Contest::panel_halves);
  at_sizes<T, Columns>("trsm on the tensor cores", {{33, 70}, {64, 9}, {65, 2}, {200, 19}, {70, 803}}, check_trsm,
                       Contest::solving_tensor);
  SECTION("trsm by halves") {
    const Columns size{131, 19};
    Tuned gpu;
    favour(gpu.blas, Contest::panel_halves);
    // Only a factor on the host is taken.
    for (unsigned seed = sizeof(T); gpu.blas.engine_counts().tuned < 8; ++seed) {
      REQUIRE(seed < 50);
      Trial<T> trial(gpu, seed);
      check_trsm(trial, size);
    }
  }
  const std::initializer_list<Index> orders{64, 130, 200};
  at_sizes<T, Index>("trsv", orders,
                     [](Trial<T>& t, Index n) { check_vector_solve<T, Storage::dense>(t, n, ROUTINE(trsv)); });
  at_sizes<T, Index>("tpsv", orders,
                     [](Trial<T>& t, Index n) { check_vector_solve<T, Storage::packed>(t, n, ROUTINE(tpsv)); });
  at_sizes<T, Index>("tbsv", orders,
                     [](Trial<T>& t, Index n) { check_vector_solve<T, Storage::band>(t, n, ROUTINE(tbsv)); });
}

TEMPLATE_LIST_TEST_CASE("own products of a triangle and columns are right", "[cublas][racecheck]", Elements) {
  using T = TestType;
  at_sizes<T, Columns>("trmm in place", sizes,
                       [](Trial<T>& t, Columns size) { check_in_place(t, size, Applies::matrix, ROUTINE(trmm)); });
  const auto check_hemm = [](Trial<T>& t, Columns size) {
    const Side side = t.side();
    const auto a = t.template mirrored<Structure::hermitian, Storage::dense>(size.order, t.read);
    const auto b = columns_beside(t, side, size);
    const auto c = columns_beside(t, side, size);
    const auto alpha = scale(t);
    const auto beta = t.factor();
    t.spoil_if_zero(c, beta);
    t.check(cublas::hemm(t.blas, side, alpha.scalar, a.view, b.view, beta.scalar, c.view), c,
            alpha.value * on_side(side, a.value, b.value) + beta.value * c.value,
            b.view.layout() == c.view.layout() && (!t.is_complex || a.view.layout() == c.view.layout()));
  };
  at_sizes<T, Columns>("hemm", sizes, check_hemm);
  at_sizes<T, Columns>("hemm on the tensor cores", {{9, 70}, {33, 1}, {73, 41}, {290, 3}}, check_hemm,
                       Contest::triangular_tensor);
  SECTION("hemm by way of gemm") {
    Tuned gpu;
    favour(gpu.blas, Contest::expanding);
    for (unsigned seed = 0; seed < 12; ++seed) {
      Trial<T> trial(gpu, seed);
      check_hemm(trial, {1 + 7 * seed, 1 + 5 * seed % 23});
    }
    CHECK(gpu.blas.engine_counts().tuned == 0);  // It counts as the gemm does.
  }
}

TEMPLATE_LIST_TEST_CASE("an own solve divides by numbers whose reciprocal is out of range", "[cublas]", Elements) {
  using Real = cublas::Real<TestType>;
  using Limits = std::numeric_limits<Real>;
  Tuned gpu;
  const Index order = GENERATE(2, 70);
  const Real divisor = GENERATE(Limits::denorm_min() * 16, std::ldexp(Real{1}, Limits::max_exponent - 1));
  std::vector<TestType> diagonal_and_zeros(static_cast<std::size_t>(2 * order));
  for (std::size_t i = 0; i < diagonal_and_zeros.size(); i += 2) diagonal_and_zeros[i] = divisor;
  const auto band = gpu.upload(diagonal_and_zeros);
  auto x = gpu.upload(std::vector<TestType>(band.size() / 2, divisor / 2));

  REQUIRE_OK(cublas::tbsv(
      gpu.blas, cublas::as_triangular(cublas::as_band(band, order, order, {1, 0}).value(), Triangle::lower), x));

  CHECK_THAT(x, holds(std::vector<TestType>(x.size(), 0.5)));
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEST_CASE_METHOD(Tuned, "an infinity reaches no earlier row of a triangle, and no other column", "[cublas]") {
  const Index order = GENERATE(5, 150, 300);
  const bool solves = GENERATE(false, true);
  CAPTURE(order, solves);
  const auto ones = upload(std::vector(static_cast<std::size_t>(order * order), 1.F));
  const auto a = cublas::as_triangular(cublas::as_matrix(ones, order, order).value(), Triangle::lower).value();
  std::vector values(static_cast<std::size_t>(2 * order), 0.F);
  values[static_cast<std::size_t>(order - 1)] = infinity_of<float>;
  auto memory = upload(values);
  const auto b = cublas::as_matrix(memory, order, 2).value();

  REQUIRE_OK(solves ? cublas::trsm(blas, Side::left, 1, a, b) : cublas::trmm(blas, Side::left, 1, a, b));

  CHECK_THAT(memory, holds(values));
}

TEST_CASE_METHOD(Tuned, "own solves repeat bit for bit, in a graph too", "[cublas]") {
  constexpr Index order = 300;
  reference::Draw draw(1);
  std::vector<float> values(order * order);
  for (float& value : values) value = draw.value<float>() / order;
  const auto memory = upload(values);
  const auto whole = cublas::as_matrix(memory, order, order).value();
  const auto a = cublas::as_triangular(whole, Triangle::upper, Diagonal::unit).value();
  auto results = upload(std::vector<float>(order * 9));
  const auto solve = [&] {
    return results.copy_from(memory.subspan(0, results.size()).value()).and_then([&] {
      return cublas::trsm(blas, Side::left, 1, a, cublas::as_matrix(results, order, 9));
    });
  };
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, solve));
  REQUIRE_OK(solve());
  const std::vector<float> first = REQUIRE_OK(results.to_vector());

  for (unsigned seed = 1; seed <= 2; ++seed) {
    if (emulator::active()) REQUIRE_OK(emulator::set_schedule_seed(seed));
    REQUIRE_OK(graph.launch(stream));
    CHECK(REQUIRE_OK(results.to_vector()) == first);
  }
  CHECK(blas.engine_counts().vendor == 0);
}

}  // namespace model
