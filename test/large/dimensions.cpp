// Operands that really hold over 2^31 elements. Each repeats a short pattern, so the host knows every element.

#include "support/common.hpp"

#include <cuda_bf16.h>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <array>

namespace {

using cublas::Triangle;
using Index = std::int64_t;
constexpr Index two_31 = Index{1} << 31U;

constexpr std::array engines{cublas::Engine::automatic, cublas::Engine::vendor};

/// An index that has wrapped round finds another element of it, since 2^32 is no multiple of 7.
constexpr float pattern(Index i) { return static_cast<float>(i % 7 + 1) / (1U << 20U); }

struct Huge : Gpu {
  Huge() { skip_on_emulator("needs many GiB"); }
  ~Huge() {
    CHECK_OK(stream.synchronize().and_then([&] { return stream.context().trim_pool(); }));
  }

  template <class T = float>
  cudaxx::DeviceBuffer<T> zeros(Index size) const {
    auto buffer = cudaxx::DeviceBuffer<T>::zeros(stream, static_cast<std::size_t>(size));
    if (!buffer && buffer.error().code() == Errc::out_of_memory) SKIP(buffer.error());
    return REQUIRE_OK(std::move(buffer));
  }

  template <class T = float>
  cudaxx::DeviceBuffer<T> patterned(Index size) const {
    auto buffer = zeros<T>(size + 7);
    std::array<T, 7> period{};
    for (Index i = 0; i < 7; ++i) period.data()[i] = pattern(i);
    using Periods = cudaxx::DeviceSpan<decltype(period)>;
    REQUIRE_OK(
        Periods::from_raw_unchecked(reinterpret_cast<decltype(&period)>(buffer.data()), buffer.size() / 7, device)
            .fill(stream, period));
    return buffer;
  }

  template <class T>
  T at(const cudaxx::DeviceBuffer<T>& buffer, Index i) const {
    return REQUIRE_OK(buffer.at(static_cast<std::size_t>(i))->read(stream));
  }
};

/// A vector that is 1 at a few places, from its first to its last, and otherwise 0.
struct Sparse {
  explicit Sparse(Index n) : places{0, n / 2 + 1, n - 700, n - 1}, values(static_cast<std::size_t>(n)) {
    for (const Index j : places) values.data()[j] = 1;
  }
  /// Its product with the matrix whose elements are `a(i, j)`.
  template <class Element>
  [[nodiscard]] std::vector<float> times(Element a) const {
    std::vector<float> product(values.size());
    for (Index i = 0; i < std::ssize(product); ++i) {
      for (const Index j : places) product.data()[i] += a(i, j);
    }
    return product;
  }

  std::array<Index, 4> places;
  std::vector<float> values;
};

}  // namespace

TEST_CASE_METHOD(Huge, "a triangle of over 2^31 elements, dense or packed, is right or refused", "[large][slow]") {
  const Index n = GENERATE(47'000, 93'000);
  const Triangle triangle = GENERATE(Triangle::lower, Triangle::upper);
  const bool is_packed = GENERATE(false, true);
  const bool upper = triangle == Triangle::upper;
  CAPTURE(n, upper, is_packed);
  const auto place = [&](Index i, Index j) {
    return !is_packed ? i + j * n : upper ? i + j * (j + 1) / 2 : i + j * n - j * (j + 1) / 2;
  };
  const auto stored = [&](Index i, Index j) { return (upper ? i <= j : i >= j) ? pattern(place(i, j)) : 0; };
  const auto unit = [&](Index i, Index j) { return i == j ? 1 : stored(i, j); };
  auto memory = patterned(place(n - 1, n - 1) + 1);
  const Sparse sparse(n);
  const auto x = upload(sparse.values);
  auto y = upload(sparse.values);
  const auto packed = cublas::as_packed(memory, n).value();
  const auto dense = [&] { return cublas::as_matrix(memory, n, n).value(); };
  const auto column = [&](auto& vector) { return cublas::as_matrix(vector, n, 1).value(); };
  const cudaxx::testing::Tolerance close{.absolute = 3e-7};

  for (const auto engine : engines) {
    CAPTURE(engine);
    REQUIRE_OK(blas.set_engine(engine).and_then([&] { return y.fill(0); }));
    REQUIRE_OK(is_packed ? cublas::spmv(blas, 1, cublas::as_symmetric(packed, triangle).value(), x, 0, y)
                         : cublas::symv(blas, 1, cublas::as_symmetric(dense(), triangle).value(), x, 0, y));
    CHECK_THAT(y, holds(sparse.times([&](Index i, Index j) { return std::max(stored(i, j), stored(j, i)); }), close));
  }

  for (const bool transposed : {false, true}) {
    CAPTURE(transposed);
    const auto product = sparse.times([&](Index i, Index j) { return transposed ? unit(j, i) : unit(i, j); });
    const auto triangle_of = [&](auto whole) {
      const auto view = cublas::as_triangular(whole, triangle, cublas::Diagonal::unit).value();
      return transposed ? view.transposed() : view;
    };
    for (const auto engine : engines) {
      CAPTURE(engine);
      REQUIRE_OK(blas.set_engine(engine).and_then([&] { return y.copy_from(x); }));
      REQUIRE_OK(is_packed ? cublas::tpmv(blas, triangle_of(packed), y) : cublas::trmv(blas, triangle_of(dense()), y));
      CHECK_THAT(y, holds(product, close));
    }
    if (is_packed && upper != transposed) {
      CHECK_THAT(cublas::tpsv(blas, triangle_of(packed), y), fails_with(Errc::not_supported, "use trsv"));
      continue;
    }
    REQUIRE_OK(is_packed ? cublas::tpsv(blas, triangle_of(packed), y) : cublas::trsv(blas, triangle_of(dense()), y));
    CHECK_THAT(y, holds(sparse.values, close));
    if (is_packed) continue;
    REQUIRE_OK(cublas::trmm(blas, cublas::Side::left, 1, triangle_of(dense()), column(x), column(y)));
    CHECK_THAT(y, holds(product, close));
    REQUIRE_OK(cublas::trsm(blas, cublas::Side::left, 1, triangle_of(dense()), column(y)));
    CHECK_THAT(y, holds(sparse.values, close));
  }

  // These add 4 in all wherever both indices are among the places.
  for (const auto engine : engines) {
    REQUIRE_OK(blas.set_engine(engine));
    REQUIRE_OK(is_packed ? cublas::spr(blas, 1, x, cublas::as_symmetric(packed, triangle).value())
                         : cublas::syr(blas, 0.5, x, cublas::as_symmetric(dense(), triangle).value()));
  }
  if (is_packed) {
    REQUIRE_OK(cublas::spr2(blas, 1, x, x, cublas::as_symmetric(packed, triangle).value()));
  } else {
    const auto c = cublas::as_symmetric(dense(), triangle).value();
    REQUIRE_OK(cublas::syr2(blas, 0.5, x, x, c));
    REQUIRE_OK(cublas::syrk(blas, 1, column(x), 1, c));
    REQUIRE_OK(cublas::syr2k(blas, 0.5, column(x), column(x), 1, c));
  }
  for (const Index i : sparse.places) {
    for (const Index j : sparse.places) {
      if (stored(i, j) != 0) CHECK(at(memory, place(i, j)) == 4 + stored(i, j));
    }
  }
}

TEST_CASE_METHOD(Huge, "a complex update of rank 2 reaches all of a matrix of over 2^31 elements", "[large][slow]") {
  using T = std::complex<float>;
  constexpr Index n = 47'000;
  auto memory = zeros<T>(n * n);
  const auto ones = upload(std::vector<T>(n, 1));
  const auto column = cublas::as_matrix(ones, n, 1).value();
  const auto c =
      cublas::as_matrix(memory, n, n, GENERATE(cublas::Layout::column_major, cublas::Layout::row_major)).value();

  REQUIRE_OK(cublas::syr2k(blas, 1, column, column, 1, cublas::as_symmetric(c, Triangle::lower).value()));
  REQUIRE_OK(cublas::her2k(blas, 1, column, column, 1, cublas::as_hermitian(c, Triangle::upper).value()));

  CHECK_THAT(c.diagonal(), holds(stream, std::vector<T>(n, 4)));
  CHECK_THAT(c.row(n - 1)->slice(0, n - 1).value(), holds(stream, std::vector<T>(n - 1, 2)));
  CHECK_THAT(c.column(n - 1)->slice(0, n - 1).value(), holds(stream, std::vector<T>(n - 1, 2)));
}

TEST_CASE_METHOD(Huge, "a dimension of over 2^31 is cut into pieces", "[large][slow][long]") {
  constexpr Index n = two_31 + 5;
  constexpr std::array<Index, 4> places{0, two_31 / 2 + 1, two_31 - 1, n - 1};
  const auto a_memory = patterned(n);
  auto y_memory = zeros(n);
  const auto tall = cublas::as_matrix(a_memory, n, 1).value();
  const auto y = cublas::as_matrix(y_memory, n, 1).value();
  auto one = upload<float>({1});
  const auto unit = cublas::as_matrix(one, 1, 1).value();
  const auto check_multiple = [&](const Result<void>& done, float factor) {
    REQUIRE_OK(done);
    for (const Index i : places) CHECK(at(y_memory, i) == factor * pattern(i));
  };

  check_multiple(cublas::gemv(blas, 1, tall, one, 0, y_memory), 1);
  check_multiple(cublas::gemm(blas, 1, tall, unit, 1, y), 2);
  check_multiple(cublas::ger(blas, 1, tall.column(0).value(), one, y), 3);
  check_multiple(cublas::geam(blas, 1, tall, 1, y, y), 4);
  check_multiple(cublas::matmul(blas, tall, unit, y, {.beta = 1}), 5);
  check_multiple(cublas::dgmm(blas, cublas::Side::right, one, tall, y), 1);

  float sum = 0;
  REQUIRE_OK(y_memory.fill(0));
  for (const Index i : places) {
    REQUIRE_OK(y.at(i, 0)->write(stream, 1));
    sum += pattern(i);
  }
  for (const auto wide : {tall.transposed(), cublas::as_matrix(a_memory, 1, n).value()}) {
    for (const auto engine : engines) {
      CAPTURE(engine);
      REQUIRE_OK(blas.set_engine(engine).and_then([&] { return cublas::gemv(blas, 1, wide, y_memory, 0, one); }));
      CHECK(at(one, 0) == sum);
      REQUIRE_OK(cublas::gemm(blas, 1, wide, y, 0, unit));
      CHECK(at(one, 0) == sum);
    }
  }
}

TEST_CASE_METHOD(Gpu, "a dimension of 2^31 that cannot be cut is refused before any work", "[large]") {
  auto small = upload<float>({1});
  const auto unit = cublas::as_matrix(small, 1, 1).value();
  // Nothing may touch these, so they need no memory.
  const auto pretend = [&]<class T>(T, std::uintptr_t address) {
    return cudaxx::DeviceSpan<T>::from_raw_unchecked(reinterpret_cast<T*>(address), two_31, device);
  };
  const auto first = pretend(float{}, 1ULL << 60U);
  const auto second = pretend(float{}, 1ULL << 61U);
  const auto wide = cublas::as_matrix(first, 1, two_31).value();
  const auto narrow = cublas::as_matrix(pretend(__nv_bfloat16{}, 1ULL << 60U), 1, two_31).value();
  const auto diagonal =
      cublas::as_triangular(cublas::as_band(first, two_31, two_31, {}).value(), Triangle::lower).value();
  const auto too_long = fails_with(Errc::not_supported, "a dimension of 2147483648 cannot be cut");

  CHECK_THAT(cublas::matmul(blas, wide, wide.transposed(), unit), too_long);
  CHECK_THAT(cublas::MatmulPlan::create(blas, wide, wide.transposed(), unit), too_long);
  CHECK_THAT(cublas::tbmv(blas, diagonal, second), too_long);
  CHECK_THAT(cublas::gemm_batched(blas, 1, unit, unit, 0, cublas::as_matrix_batch(second, two_31, 1, 1).value()),
             too_long);
  CHECK_THAT(cublas::MatmulPlan::create(blas, wide.transposed(), unit, cublas::as_matrix(second, two_31, 1).value()),
             fails_with(Errc::not_supported, "matmul takes this product in pieces"));
  const auto upper = cublas::as_triangular(cublas::as_packed(first, 46341).value(), Triangle::upper).value();
  CHECK_THAT(cublas::tpsv(blas, upper, second.subspan(0, 46341).value()), fails_with(Errc::not_supported, "46341"));
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));  // An own kernel can take this one.
  CHECK_THAT(cublas::gemm(blas, 1, narrow, narrow.transposed(), 0, unit), too_long);
  CHECK_THAT(small, holds({1}));
}
