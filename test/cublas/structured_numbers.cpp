// The corners that the property tests do not draw.

#include "cublas/trial.hpp"

namespace model {

TEMPLATE_LIST_TEST_CASE("a host factor of 0 hides the NaN that it multiplies", "[cublas]", Elements) {
  using T = TestType;
  Gpu gpu;
  const auto nans = gpu.upload(std::vector<T>(4, std::numeric_limits<cublas::Real<T>>::quiet_NaN()));
  auto fives = gpu.upload(std::vector<T>(4, 5));
  const auto a = cublas::as_matrix(nans, 2, 2).value();
  const auto x = cublas::as_vector(nans, 2).value();
  const auto c = cublas::as_matrix(fives, 2, 2).value();
  const auto y = cublas::as_vector(fives, 2).value();
  const auto band = cublas::as_band(nans, 2, 2, {1, 0}).value();
  const auto symmetric = [](auto view) { return cublas::as_symmetric(view, Triangle::lower).value(); };
  const auto hermitian = [](auto view) { return cublas::as_hermitian(view, Triangle::lower).value(); };
  const auto check = [&](const char* routine, const Result<void>& done, const std::vector<T>& expected) {
    INFO(routine);
    CHECK_OK(done);
    CHECK_THAT(fives, holds(expected));
    REQUIRE_OK(fives.fill(5));
  };
  auto& blas = gpu.blas;

  check("gbmv", cublas::gbmv(blas, 0, band, x, 2, y), {10, 10, 5, 5});
  check("symv", cublas::symv(blas, 0, symmetric(a), x, 2, y), {10, 10, 5, 5});
  check("hemv", cublas::hemv(blas, 0, hermitian(a), x, 2, y), {10, 10, 5, 5});
  check("hemv, row-major", cublas::hemv(blas, 0, hermitian(a.transposed()), x, 2, y), {10, 10, 5, 5});
  check("hbmv", cublas::hbmv(blas, 0, hermitian(band), x, 2, y), {10, 10, 5, 5});
  check("hpmv", cublas::hpmv(blas, 0, hermitian(cublas::as_packed(nans, 2).value()), x, 2, y), {10, 10, 5, 5});
  check("ger", cublas::ger(blas, 0, x, x, c), {5, 5, 5, 5});
  check("gerc, row-major", cublas::gerc(blas, 0, x, x, c.transposed()), {5, 5, 5, 5});
  check("syr", cublas::syr(blas, 0, x, symmetric(c)), {5, 5, 5, 5});
  check("her", cublas::her(blas, 0, x, hermitian(c)), {5, 5, 5, 5});
  check("her2", cublas::her2(blas, 0, x, x, hermitian(c)), {5, 5, 5, 5});
  check("her, row-major", cublas::her(blas, 0, x, hermitian(c.transposed())), {5, 5, 5, 5});
  check("her2, row-major", cublas::her2(blas, 0, x, x, hermitian(c.transposed())), {5, 5, 5, 5});
  check("hpr", cublas::hpr(blas, 0, x, hermitian(cublas::as_packed(fives, 2).value())), {5, 5, 5, 5});
  check("hpr2", cublas::hpr2(blas, 0, x, x, hermitian(cublas::as_packed(fives, 2).value())), {5, 5, 5, 5});
  check("symm", cublas::symm(blas, Side::left, 0, symmetric(a), a, 2, c), {10, 10, 10, 10});
  check("hemm", cublas::hemm(blas, Side::left, 0, hermitian(a), a, 2, c), {10, 10, 10, 10});
  check("syrk", cublas::syrk(blas, 0, a, 2, symmetric(c)), {10, 10, 5, 10});
  check("herk", cublas::herk(blas, 0, a, 2, hermitian(c)), {10, 10, 5, 10});
  check("syr2k", cublas::syr2k(blas, 0, a, a, 2, symmetric(c)), {10, 10, 5, 10});
  check("her2k", cublas::her2k(blas, 0, a, a, 2, hermitian(c)), {10, 10, 5, 10});
  const auto lower = cublas::as_triangular(a, Triangle::lower).value();
  check("trmm", cublas::trmm(blas, Side::left, 0, lower, a, c), {0, 0, 0, 0});
  check("trsm", cublas::trsm(blas, Side::left, 0, lower, c), {0, 0, 0, 0});
  check("geam, a", cublas::geam(blas, 0, a, 2, c, c), {10, 10, 10, 10});
  check("geam, b", cublas::geam(blas, 2, c, 0, a, c), {10, 10, 10, 10});
  check("gemv_batched", cublas::gemv_batched(blas, 0, a, x, 2, cublas::as_vector_batch(fives, 2, 2).value()),
        {10, 10, 10, 10});
  check("gemm_batched",
        cublas::gemm_batched(blas, 0, a, cublas::as_matrix_batch(nans, 2, 2, 1).value(), 2,
                             cublas::as_matrix_batch(fives, 2, 2, 1).value()),
        {10, 10, 10, 10});
}

TEST_CASE("an inner size of 0 only scales the output, with no memory behind the inputs", "[cublas]") {
  Gpu gpu;
  const auto none = gpu.upload<float>({});
  auto fives = gpu.upload<float>({5, 5, 5, 5});
  const auto a = cublas::as_matrix(none, 2, 0).value();
  const auto c = cublas::as_symmetric(cublas::as_matrix(fives, 2, 2).value(), Triangle::upper).value();

  REQUIRE_OK(cublas::syrk(gpu.blas, 1, a, 2, c));
  CHECK_THAT(fives, holds({10, 5, 10, 10}));
  REQUIRE_OK(cublas::syr2k(gpu.blas, 1, a, a, 2, c));
  CHECK_THAT(fives, holds({20, 5, 20, 20}));
  REQUIRE_OK(cublas::gbmv(gpu.blas, 1, cublas::as_band(none, 4, 0, {1, 1}).value(), none, 2, fives));
  CHECK_THAT(fives, holds({40, 10, 40, 40}));
  REQUIRE_OK(cublas::gemv_batched(gpu.blas, 1, a, none, 2, cublas::as_vector_batch(fives, 2, 2).value()));
  CHECK_THAT(fives, holds({80, 20, 80, 80}));
}

TEST_CASE("a single row or column goes with either layout", "[cublas]") {
  using T = std::complex<double>;
  constexpr T i{0, 1};
  Gpu gpu;
  const auto square = gpu.upload<T>({1, i, -i, 2});  // [1 -i; i 2]
  const auto line = gpu.upload<T>({1, 2});
  auto result = gpu.upload<T>({0, 0});
  const auto a = cublas::as_hermitian(cublas::as_matrix(square, 2, 2).value(), Triangle::lower).value();

  for (const Layout b_layout : {Layout::column_major, Layout::row_major}) {
    for (const Layout c_layout : {Layout::column_major, Layout::row_major}) {
      const auto b = cublas::as_matrix(line, 2, 1, b_layout).value();
      const auto c = cublas::as_matrix(result, 2, 1, c_layout).value();
      REQUIRE_OK(cublas::hemm(gpu.blas, Side::left, 1, a, b, 0, c));
      CHECK_THAT(result, holds<T>({{1, -2}, {4, 1}}));
      REQUIRE_OK(cublas::hemm(gpu.blas, Side::right, 1, a, b.transposed(), 0, c.transposed()));
      CHECK_THAT(result, holds<T>({{1, 2}, {4, -1}}));
      REQUIRE_OK(cublas::dgmm(gpu.blas, Side::left, line, b, c));
      CHECK_THAT(result, holds({1, 4}));
      REQUIRE_OK(cublas::geam(gpu.blas, 2, cublas::as_matrix(result, 2, 1, b_layout).value(), 1, b, c));
      CHECK_THAT(result, holds({3, 10}));
    }
  }
}

TEST_CASE("a graph of a row-major Hermitian update reads its device alpha at each launch", "[cublas]") {
  using T = std::complex<float>;
  Gpu gpu;
  const auto x = gpu.upload<T>({1, {0, 1}});
  auto memory = gpu.upload<T>({0, 0, 0, 0});
  auto alpha = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, 1));
  const auto a =
      cublas::as_hermitian(cublas::as_matrix(memory, 2, 2, Layout::row_major).value(), Triangle::upper).value();
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(gpu.stream, [&] { return cublas::her(gpu.blas, alpha, x, a); }));

  REQUIRE_OK(graph.launch(gpu.stream));
  REQUIRE_OK(cublas::nrm2(gpu.blas, x));  // Its scratch memory is the update's too.
  REQUIRE_OK(alpha.write(2));
  REQUIRE_OK(graph.launch(gpu.stream));

  CHECK_THAT(memory, holds<T>({3, {0, -3}, 0, 3}));
}

TEST_CASE("structured routines and batches reach past 2^31 elements", "[cublas][slow]") {
  skip_on_emulator("needs 8 GiB");
  constexpr std::size_t far = (std::size_t{1} << 31) + 8;
  Gpu gpu;
  auto memory = REQUIRE_OK(cudaxx::DeviceBuffer<float>::allocate(gpu.stream, far + 8));
  const auto from = [&](std::size_t offset) { return memory.span().subspan(offset, memory.size() - offset).value(); };
  const auto head = [&](std::size_t offset) { return memory.span().subspan(offset, 8).value(); };

  // The operands interleave in two lines, `pitch` apart. Small integers make every result exact.
  const auto results = [&](std::size_t pitch) {
    const auto ld = static_cast<Index>(pitch);
    const auto square = [&](std::size_t offset) {
      return cublas::as_matrix(from(offset), 2, 2, Layout::column_major, ld).value();
    };
    const auto columns = [&](std::size_t offset) {
      return cublas::as_matrix_batch(from(offset), 2, 2, 1, Layout::column_major, 2, ld).value();
    };
    const auto pairs = [&](std::size_t offset) { return cublas::as_vector_batch(from(offset), 2, 2, 1, ld).value(); };
    const auto a = square(0);
    const auto b = square(2);
    const auto c = square(4);
    const auto x = square(6).row(0).value();
    const auto y = square(6).row(1).value();
    const auto band = cublas::as_band(memory, 2, 2, {1, 0}, Layout::column_major, ld).value();
    const auto lower = cublas::as_triangular(a, Triangle::lower).value();
    const auto symmetric = cublas::as_symmetric(a, Triangle::lower).value();
    std::vector<std::pair<std::string, std::vector<float>>> found;
    const auto record = [&](const char* routine, auto call) {
      REQUIRE_OK(head(0).copy_from(gpu.stream, std::vector<float>{2, 3, 4, 5, 6, 7, 8, 9}));
      REQUIRE_OK(head(pitch).copy_from(gpu.stream, std::vector<float>{1, 4, 9, 2, 7, 5, 3, 6}));
      INFO(routine);
      CHECK_OK(call());
      for (const std::size_t line : {std::size_t{0}, pitch})
        found.emplace_back(routine, head(line).to_vector(gpu.stream).value());
    };
#define RECORD(routine, ...) record(#routine, [&] { return cublas::routine(gpu.blas, __VA_ARGS__); })
    RECORD(rot, x, y, 2, 3);
    RECORD(rotm, x, y, {-1, 1, 2, 3, 4});
    RECORD(gbmv, 1, band, x, 2, y);
    RECORD(symv, 1, symmetric, x, 2, y);
    RECORD(sbmv, 1, cublas::as_symmetric(band, Triangle::lower).value(), x, 2, y);
    RECORD(trmv, lower, x);
    RECORD(trsv, lower, x);
    RECORD(tbmv, cublas::as_triangular(band, Triangle::lower).value(), x);
    RECORD(tbsv, cublas::as_triangular(band, Triangle::lower).value(), x);
    RECORD(ger, 1, x, y, c);
    RECORD(syr, 1, x, symmetric);
    RECORD(syr2, 1, x, y, symmetric);
    RECORD(symm, Side::left, 1, symmetric, b, 2, c);
    RECORD(syrk, 1, b, 2, symmetric);
    RECORD(syr2k, 1, b, c, 2, symmetric);
    RECORD(trmm, Side::left, 1, lower, b, c);
    RECORD(trsm, Side::left, 1, lower, b);
    RECORD(geam, 1, a, 2, b.transposed(), c);
    RECORD(dgmm, Side::left, x, a, c);
    RECORD(gemv_batched, 1, a, pairs(2), 2, pairs(4));
    RECORD(gemm_batched, 1, a, columns(2), 2, columns(4));
#undef RECORD
    return found;
  };

  const auto near_results = results(8);
  const auto far_results = results(far);
  for (std::size_t i = 0; i < near_results.size(); ++i) {
    INFO(near_results[i].first);
    CHECK(far_results[i].second == near_results[i].second);
  }
}

}  // namespace model
