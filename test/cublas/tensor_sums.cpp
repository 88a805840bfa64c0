// Products on an H100's tensor cores, at sizes that span fragments, warps, stages, tiles and stretches.

#include "cublas/tuned.hpp"

namespace model {
namespace {

/// The shape is that of a product from the left.
template <class T, bool is_in_place>
void check_trmm(Trial<T>& t, Shape shape) {
  const Side side = t.side();
  const auto columns = [&] {
    return side == Side::left ? t.matrix(shape.rows, shape.cols) : t.matrix(shape.cols, shape.rows);
  };
  const auto a = t.template triangular<Storage::dense>(shape.rows);
  const auto b = columns();
  const auto c = is_in_place ? b : columns();
  const auto alpha = scale(t);
  t.check(cublas::trmm(t.blas, side, alpha.scalar, a.view, b.view, c.view), c,
          alpha.value * on_side(side, a.value, b.value), !t.conjugated && b.view.layout() == c.view.layout());
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("products on the tensor cores are right", "[cublas][racecheck]", Elements) {
  using T = TestType;
  at_sizes<T, Shape>("gemm",
                     {{5, 2, 1}, {70, 2, 45}, {5, 7, 1301}, {17, 25, 530}, {67, 45, 3}, {35, 131, 37}, {139, 70, 210}},
                     check_gemm<T>, Contest::tensor);
  at_sizes<T, Shape>("gemm_batched", {{21, 3, 17}, {9, 70, 300}}, check_gemm_batched<T>, Contest::tensor);
  at_sizes<T, Shape>("herk", {{5, 5, 600}, {30, 30, 300}, {70, 70, 210}, {131, 131, 3}, {150, 150, 41}}, check_herk<T>,
                     Contest::triangle_tensor);
  at_sizes<T, Shape>("her2k", {{257, 257, 2}, {270, 270, 21}}, check_her2k<T, true>, Contest::mirrored_tensor);
  at_sizes<T, Shape>("trmm", {{9, 300, 0}, {31, 1, 0}, {33, 70, 0}, {73, 41, 0}, {130, 19, 0}, {290, 3, 0}},
                     check_trmm<T, false>, Contest::triangular_tensor);
}

TEMPLATE_LIST_TEST_CASE("products on the tensor cores are right at random sizes", "[cublas][slow]", Elements) {
  using T = TestType;
  Tuned gpu;
  const unsigned trials = cudaxx::testing::emulator::active() ? 9 : 150;
  for (unsigned seed = sizeof(T) * trials; gpu.blas.engine_counts().tuned < trials; ++seed) {
    REQUIRE(gpu.blas.engine_counts().vendor == 0);
    Trial<T> t(gpu, seed);
    const auto size = [&](Index bits) { return t.draw.between(9, Index{16} << t.draw.between(0, bits)); };
    const Index rows = size(5);
    const Shape shape{rows, seed % 3 == 1 ? rows : size(5), seed % 3 == 2 ? rows : size(8)};
    if (shape.rows * shape.cols * shape.terms > 1 << 21) continue;
    favour(gpu.blas, std::array{Contest::tensor, Contest::triangle_tensor, Contest::triangular_tensor}.at(seed % 3));
    std::array{check_gemm<T>, check_herk<T>, check_trmm<T, false>}.at(seed % 3)(t, shape);
  }
}

TEMPLATE_TEST_CASE("long sums of a few rows with no gaps are exact, however many terms are left over",
                   "[cublas][racecheck]", float, std::complex<double>) {
  using T = TestType;
  constexpr Index rows = 3;
  constexpr Index cols = 2;
  Tuned gpu;
  favour(gpu.blas, std::array{Contest::tensor, Contest::triangle_tensor});
  const Index terms = GENERATE(65540, 65543);
  const auto element = [](Index i, Index k) { return T(static_cast<float>((k * (i + 2) + k / 7) % 5 - 2)); };
  const auto operand = [&](Index count, Index first) {
    std::vector<T> values(static_cast<std::size_t>(count * terms));
    for (Index n = 0; T & value : values) {
      value = element(first + n % count, n / count);
      ++n;
    }
    return gpu.upload(values);
  };
  const auto sum = [&](Index i, Index j) {
    T total = 0;
    for (Index k = 0; k < terms; ++k) total += element(i, k) * element(j, k);
    return total;
  };
  const auto left = operand(rows, 0);
  const auto right = operand(cols, 1);
  const auto a = cublas::as_matrix(left, rows, terms).value();
  auto c = gpu.upload(std::vector(rows * cols, T(1)));
  auto square = gpu.upload(std::vector(rows * rows, T(1)));
  std::vector<T> products;
  std::vector<T> squares;
  for (Index n = 0; n < rows * rows; ++n) {
    if (n < rows * cols) products.push_back(T(2) * sum(n % rows, 1 + n / rows) + T(3));
    squares.push_back(n % rows <= n / rows ? sum(n % rows, n / rows) : T(1));
  }

  REQUIRE_OK(cublas::gemm(gpu.blas, 2, a, cublas::as_matrix(right, terms, cols, cublas::Layout::row_major), 3,
                          cublas::as_matrix(c, rows, cols)));
  REQUIRE_OK(
      cublas::syrk(gpu.blas, 1, a, 0, cublas::as_symmetric(cublas::as_matrix(square, rows, rows), Triangle::upper)));

  CHECK_THAT(c, holds(products));
  CHECK_THAT(square, holds(squares));
  CHECK(gpu.blas.engine_counts().vendor == 0);
}

TEST_CASE("a long her2k and a trmm in place on the tensor cores go through partial sums", "[cublas]") {
  using T = std::complex<float>;
  at_sizes<T, Shape>("her2k", {{257, 257, 200}}, check_her2k<T, true>, Contest::mirrored_tensor);
  at_sizes<T, Shape>("trmm", {{515, 9, 0}}, check_trmm<T, true>, Contest::triangular_tensor);
}

TEST_CASE_METHOD(Tuned, "on the tensor cores, an infinity reaches only the rows of a triangle that use it",
                 "[cublas]") {
  constexpr Index order = 40;
  constexpr Index place = 21;
  favour(blas, Contest::triangular_tensor);
  const Triangle triangle = GENERATE(Triangle::lower, Triangle::upper);
  const Diagonal diagonal = GENERATE(Diagonal::unit, Diagonal::stored);
  const auto ones = upload(std::vector(order * order, 1.F));
  std::vector values(2 * order, 1.F);
  values[place] = infinity_of<float>;
  const auto b = upload(values);
  auto c = upload(values);
  for (Index i = 0; i < 2 * order; ++i) {
    const bool is_reached = i < order && (triangle == Triangle::lower ? i >= place : i <= place);
    const Index terms = triangle == Triangle::lower ? i % order + 1 : order - i % order;
    values[static_cast<std::size_t>(i)] = is_reached ? infinity_of<float> : static_cast<float>(terms);
  }

  REQUIRE_OK(cublas::trmm(blas, Side::left, 1,
                          cublas::as_triangular(cublas::as_matrix(ones, order, order).value(), triangle, diagonal),
                          cublas::as_matrix(b, order, 2), cublas::as_matrix(c, order, 2)));

  CHECK_THAT(c, holds(values));
  CHECK(blas.engine_counts().vendor == 0);
}

TEST_CASE_METHOD(Tuned, "on the tensor cores, a symmetric matrix keeps an infinity from becoming NaN", "[cublas]") {
  constexpr Index order = 40;
  favour(blas, Contest::triangular_tensor);
  const auto ones = upload(std::vector(order * order, 1.F));
  std::vector values(2 * order, 1.F);
  values[21] = infinity_of<float>;
  const auto b = upload(values);
  auto c = upload(std::vector(2 * order, 1.F));
  const auto a =
      cublas::as_symmetric(cublas::as_matrix(ones, order, order), GENERATE(Triangle::lower, Triangle::upper));

  REQUIRE_OK(cublas::symm(blas, Side::left, 1, a, cublas::as_matrix(b, order, 2), 2, cublas::as_matrix(c, order, 2)));

  std::vector expected(order, infinity_of<float>);
  expected.resize(2 * order, order + 2);
  CHECK_THAT(c, holds(expected));
  CHECK(blas.engine_counts().vendor == 0);
}

TEST_CASE_METHOD(Tuned, "an update of rank 2k with a complex alpha is exact, on the tensor cores or not", "[cublas]") {
  using T = std::complex<double>;
  constexpr Index order = 260;
  favour(blas, Contest::mirrored_tensor);
  const bool is_hermitian = GENERATE(false, true);
  const auto a = upload(std::vector(order, T(3, 1)));
  const auto b = upload(std::vector(order, T(1, 7)));
  auto sums = upload(std::vector<T>(order * order));
  const auto c = cublas::as_matrix(sums, order, order).value();
  const auto left = cublas::as_matrix(a, order, 1).value();
  const auto right = cublas::as_matrix(b, order, 1).value();

  REQUIRE_OK(is_hermitian ? cublas::her2k(blas, T(2, 1), left, right, 0, cublas::as_hermitian(c, Triangle::lower))
                          : cublas::syr2k(blas, T(2, 1), left, right, 0, cublas::as_symmetric(c, Triangle::lower)));

  CHECK(c.column(0)->to_vector(stream).value() == std::vector(order, is_hermitian ? T(80) : T(-60, 80)));
  CHECK(blas.engine_counts().tuned == (is_hermitian ? 0 : 1));
}

TEST_CASE_METHOD(Tuned, "on the tensor cores, an alpha of 0 on the device hides NaN", "[cublas]") {
  favour(blas, Contest::tensor);
  const Index terms = GENERATE(5, 1000);
  const auto zero = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(stream, 0));
  const auto nans = upload(std::vector(5000, nan_of<float>));
  auto c = upload(std::vector(25, nan_of<float>));

  REQUIRE_OK(cublas::gemm(blas, zero, cublas::as_matrix(nans, 5, terms), cublas::as_matrix(nans, terms, 5), zero,
                          cublas::as_matrix(c, 5, 5)));

  CHECK_THAT(c, holds(std::vector(25, 0.F)));
  CHECK(blas.engine_counts().vendor == 0);
}

}  // namespace model
