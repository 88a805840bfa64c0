// The own kernels of levels 2 and 3, at the sizes where their work spans lanes, tiles and blocks.

#include "cublas/tuned.hpp"

namespace model {
namespace {

namespace emulator = cudaxx::testing::emulator;

template <class T, Storage storage>
void check_symmetric_product(Trial<T>& t, Index order, auto routine) {
  constexpr Structure structure = storage == Storage::dense ? Structure::symmetric : Structure::hermitian;
  const auto a = t.template mirrored<structure, storage>(order, t.read);
  const auto x = t.vector(order);
  const auto y = t.vector(order);
  const auto alpha = scale(t);
  const auto beta = t.factor();
  t.spoil_if_zero(y, beta);
  t.check(routine(t.blas, alpha.scalar, a.view, x.view, beta.scalar, y.view), y,
          alpha.value * (a.value * x.value) + beta.value * y.value,
          !t.is_complex || storage == Storage::dense || a.view.layout() == Layout::column_major);
}

template <class T, Storage storage>
void check_triangular_product(Trial<T>& t, Index order, auto routine) {
  const auto a = t.template triangular<storage>(order);
  const auto x = t.vector(order);
  t.check(routine(t.blas, a.view, x.view), x, a.value * x.value, !t.conjugated);
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("own products of thin matrices are right", "[cublas][racecheck]", Elements) {
  using T = TestType;
  at_sizes<T, Shape>("gemv", {{300, 1, 29}, {70, 1, 45}, {1, 1, 2500}, {3, 1, 1100}, {7, 1, 900}, {40, 1, 1100}},
                     check_gemm<T>, Contest::row_sums);
  at_sizes<T, Shape>("short sums", {{700, 8, 8}, {3, 500, 5}, {300, 13, 128 / sizeof(T)}, {5, 40, 7}, {70, 270, 3}},
                     check_gemm<T>, Contest::short_sums);
  if constexpr (sizeof(T) == 4) {
    at_sizes<T, Shape>("tiny sums", {{1, 1, 1}, {2100, 1, 3}, {3, 701, 16}, {130, 16, 2}}, check_gemm<T>,
                       Contest::tiny_sums);
    at_sizes<T, Shape>("tiny sums of a batch", {{700, 1, 5}, {7, 3, 2}}, check_gemm_batched<T>, Contest::tiny_sums);
  }
  at_sizes<T, Shape>("few columns", {{300, 2, 40}, {5, 270, 33}, {8, 8, 900}, {3, 2, 4500}, {17, 15, 70}},
                     check_gemm<T>, Contest::few_columns);
  at_sizes<T, Shape>("panels",
                     {{8, 8, 900}, {4, 32, 150}, {17, 9, 33}, {32, 32, 70}, {20, 20, 20}, {70, 33, 5}, {37, 45, 300}},
                     check_gemm<T>, Contest::panels);
  at_sizes<T, Shape>("herk",
                     {{1, 1, 700},
                      {5, 5, 600},
                      {16, 16, 300},
                      {31, 31, 100},
                      {70, 70, 150},
                      {33, 33, 300},
                      {40, 40, 3},
                      {270, 270, 8}},
                     check_herk<T>);
}

TEMPLATE_LIST_TEST_CASE("own updates of rank 2k and elementwise sums are right", "[cublas][racecheck]", Elements) {
  using T = TestType;
  at_sizes<T, Shape>("her2k", {{1, 1, 700}, {8, 8, 900}, {31, 31, 100}}, check_her2k<T>);
  at_sizes<T, Shape>("geam", {{3, 1500, 0}, {700, 7, 0}, {256, 9, 0}}, [](Trial<T>& t, Shape shape) {
    const auto a = t.matrix(shape.rows, shape.cols);
    const auto b = t.matrix(shape.rows, shape.cols);
    const auto c = t.matrix(shape.rows, shape.cols);
    const auto alpha = t.factor();
    const auto beta = t.factor();
    t.check(cublas::geam(t.blas, alpha.scalar, a.view, beta.scalar, b.view, c.view), c,
            alpha.value * a.value + beta.value * b.value);
  });
}

TEMPLATE_LIST_TEST_CASE("the own ger is right with many short lines", "[cublas][racecheck]", Elements) {
  using T = TestType;
  at_sizes<T, Shape>("ger", {{3, 700, 1}, {257, 5, 1}, {37, 300, 1}, {300, 37, 1}}, [](Trial<T>& t, Shape shape) {
    const auto a = t.matrix(shape.rows, shape.cols);
    const auto x = t.vector(shape.rows);
    const auto y = t.vector(shape.cols);
    const auto alpha = scale(t);
    t.check(cublas::ger(t.blas, alpha.scalar, x.view, y.view, a.view), a,
            alpha.value * (x.value * transpose(y.value)) + a.value);
  });
}

TEMPLATE_LIST_TEST_CASE("own products of triangles and bands are right", "[cublas][racecheck]", Elements) {
  using T = TestType;
  const std::initializer_list<Index> orders{128, 129, 260};
  at_sizes<T, Index>("symv", {33, 260, 801},
                     [](Trial<T>& t, Index n) { check_symmetric_product<T, Storage::dense>(t, n, ROUTINE(symv)); });
  at_sizes<T, Index>("hpmv", orders,
                     [](Trial<T>& t, Index n) { check_symmetric_product<T, Storage::packed>(t, n, ROUTINE(hpmv)); });
  at_sizes<T, Index>("hbmv", {50, 150},
                     [](Trial<T>& t, Index n) { check_symmetric_product<T, Storage::band>(t, n, ROUTINE(hbmv)); });
  at_sizes<T, Index>(
      "hbmv in tiles", {128, 300, 700},
      [](Trial<T>& t, Index n) {
        t.narrowest_band = 64;
        t.widest_band = 200;
        check_symmetric_product<T, Storage::band>(t, n, ROUTINE(hbmv));
        check_triangular_product<T, Storage::band>(t, n, ROUTINE(tbmv));
      },
      Contest::band_tiles);
  at_sizes<T, Index>("trmv", orders,
                     [](Trial<T>& t, Index n) { check_triangular_product<T, Storage::dense>(t, n, ROUTINE(trmv)); });
  at_sizes<T, Index>("tbmv", {50, 256, 257},
                     [](Trial<T>& t, Index n) { check_triangular_product<T, Storage::band>(t, n, ROUTINE(tbmv)); });
  at_sizes<T, Index>("gbmv", {40, 150, 300}, [](Trial<T>& t, Index rows) {
    const auto a = t.band(rows, 160);
    const auto x = t.vector(160);
    const auto y = t.vector(rows);
    const auto alpha = scale(t);
    t.check(cublas::gbmv(t.blas, alpha.scalar, a.view, x.view, 1, y.view), y,
            alpha.value * (a.value * x.value) + y.value);
  });
}

TEMPLATE_LIST_TEST_CASE("own products of small batches are right", "[cublas][racecheck]", Elements) {
  using T = TestType;
  at_sizes<T, Shape>("gemm_batched", {{35, 40, 60}, {3, 2, 50}, {20, 1, 150}}, check_gemm_batched<T>);
}

TEST_CASE_METHOD(Tuned, "a float syrk of much work is right in the larger tiles", "[cublas][racecheck]") {
  constexpr Index order = 100;
  constexpr Index terms = 6800;
  favour(blas, Contest::triangle_panels);
  const Layout layout = GENERATE(Layout::column_major, Layout::row_major);
  const Triangle triangle = layout == Layout::column_major ? Triangle::lower : Triangle::upper;
  reference::Draw draw(1);
  std::vector<float> values(order * terms);
  for (float& value : values) value = static_cast<float>(draw.between(-3, 3));  // so that the sums are exact
  const auto at = [&](Index i, Index k) {
    return values[static_cast<std::size_t>(layout == Layout::column_major ? i + k * order : i * terms + k)];
  };
  std::vector expected(order * order, 1.F);
  for (Index i = 0; i < order * order; ++i) {
    const bool is_stored = triangle == Triangle::lower ? i % order >= i / order : i % order <= i / order;
    for (Index k = 0; is_stored && k < terms; ++k)
      expected[static_cast<std::size_t>(i)] += at(i % order, k) * at(i / order, k);
  }
  const auto a = upload(values);
  auto c = upload(std::vector(order * order, 1.F));

  REQUIRE_OK(cublas::syrk(blas, 1, cublas::as_matrix(a, order, terms, layout), 1,
                          cublas::as_symmetric(cublas::as_matrix(c, order, order).value(), triangle)));

  CHECK_THAT(c, holds(expected));
  CHECK(blas.engine_counts().vendor == 0);
}

TEST_CASE_METHOD(Tuned, "a syrk or herk that goes through gemm keeps the other triangle", "[cublas]") {
  using T = std::complex<double>;
  constexpr Index order = 40;
  constexpr Index terms = 90;
  favour(blas, Contest::square);
  Trial<T> t(*this, GENERATE(0U, 1U, 2U, 3U));
  SECTION("syrk") {
    const auto c = t.mirrored<Structure::symmetric, Storage::dense>(order, t.written);
    const auto a = t.matrix(order, terms);
    const auto alpha = scale(t);
    const auto beta = t.factor();
    t.spoil_if_zero(c, beta);
    t.check(cublas::syrk(blas, alpha.scalar, a.view, beta.scalar, c.view), c,
            alpha.value * (a.value * transpose(a.value)) + beta.value * c.value);
  }
  SECTION("herk, whose diagonal stays real") {
    const auto c = t.mirrored<Structure::hermitian, Storage::dense>(order, t.written);
    const auto alpha = scale<T, double>(t);
    const auto beta = t.factor<double>();
    t.spoil_if_zero(c, beta);
    auto a = t.input(order, terms);
    while ((a.view.view.layout() == c.view.layout()) == a.view.conjugated) a = t.input(order, terms);
    t.check(cublas::herk(blas, alpha.scalar, a.view, beta.scalar, c.view), c,
            alpha.value * (a.value * adjoint(a.value)) + beta.value * c.value);
  }
  CHECK(blas.engine_counts().vendor == 1);
}

TEST_CASE_METHOD(Tuned, "a single line may have either layout in a herk or her2k that goes through gemm", "[cublas]") {
  using T = std::complex<float>;
  const bool is_rank_2k = GENERATE(false, true);
  favour(blas, is_rank_2k ? Contest::mirroring : Contest::square);
  const Layout layout = GENERATE(Layout::column_major, Layout::row_major);
  const auto [order, terms] = GENERATE(std::pair<Index, Index>{1, 3}, std::pair<Index, Index>{3, 1});
  const auto line = upload(std::vector(3, T(0, 1)));
  const auto a = cublas::as_matrix(line, order, terms, layout).value();
  auto sums = upload(std::vector<T>(static_cast<std::size_t>(order * order)));
  const auto square = cublas::as_matrix(sums, order, order, GENERATE(Layout::column_major, Layout::row_major)).value();
  const auto c = cublas::as_hermitian(square, Triangle::lower);

  REQUIRE_OK(is_rank_2k ? cublas::her2k(blas, 1, a, a, 0, c) : cublas::herk(blas, 1, a, 0, c));

  const T sum(static_cast<float>(terms * (is_rank_2k ? 2 : 1)));
  CHECK(square.column(0)->to_vector(stream).value() == std::vector(static_cast<std::size_t>(order), sum));
}

TEST_CASE_METHOD(Tuned, "an infinity reaches only the results whose sums it is in", "[cublas]") {
  constexpr float infinity = infinity_of<float>;
  const auto ones = upload(std::vector(9, 1.F));
  auto x = upload<float>({1, 1, infinity});
  SECTION("of a triangle") {
    REQUIRE_OK(
        cublas::trmv(blas, cublas::as_triangular(cublas::as_matrix(ones, 3, 3).value(), Triangle::lower).value(), x));
    CHECK_THAT(x, holds({1.F, 2.F, infinity}));
  }
  SECTION("of a band") {
    auto y = upload<float>({0, 0, 0});
    REQUIRE_OK(cublas::gbmv(blas, 1, cublas::as_band(ones, 3, 3, {1, 1}).value(), x, 0, y));
    CHECK_THAT(y, holds({2.F, infinity, infinity}));
  }
  SECTION("of a solve with a diagonal") {
    const auto diagonal = cublas::as_band(ones, 3, 3, {0, 0}).value();
    skip_unless_emulator("cuBLAS serves it");
    REQUIRE_OK(cublas::tbsv(blas, cublas::as_triangular(diagonal, Triangle::upper).value(), x));
    CHECK_THAT(x, holds({1.F, 1.F, infinity}));
  }
  SECTION("of a thin product, whose rows are padded") {
    constexpr Index length = 1100;
    favour(blas, Contest::panels);
    std::vector values(2 * length, 1.F);
    values[1] = infinity;
    const auto a = upload(values);
    const auto terms = upload(std::vector(length, 1.F));
    auto y = upload<float>({0, 0});
    REQUIRE_OK(cublas::gemv(blas, 1, cublas::as_matrix(a, 2, length).value(), terms, 0, y));
    CHECK_THAT(y, holds({float{length}, infinity}));
  }
}

TEMPLATE_LIST_TEST_CASE("to an own product, a 0 on the device hides NaN as one on the host does", "[cublas]",
                        Elements) {
  using T = TestType;
  using Real = cublas::Real<T>;
  Tuned gpu;
  auto& blas = gpu.blas;
  const Real keep = GENERATE(Real{0}, Real{1}, Real{2});
  CAPTURE(keep);
  const auto factors = gpu.upload<T>({0, keep});
  const auto zero = factors.span().at(0).value();
  const auto beta = factors.span().at(1).value();
  const auto nans = gpu.upload(std::vector<T>(std::size_t{8} * 4500, nan_of<T>));
  const auto matrix = [](const auto& memory, Index rows, Index cols) {
    return cublas::as_matrix(memory, rows, cols).value();
  };
  const auto x = [&](Index size) { return cublas::as_vector(nans, size).value(); };
  const auto lower = [](auto view) { return cublas::as_symmetric(view, Triangle::lower).value(); };
  // With a beta of 0, the output holds NaN too.
  const auto check = [&](const char* what, Index size, const auto& multiply) {
    INFO(what);
    auto y = gpu.upload(std::vector<T>(static_cast<std::size_t>(size), keep == 0 ? nan_of<T> : 5));
    REQUIRE_OK(multiply(y.span()));
    CHECK_THAT(y, holds(std::vector<T>(y.size(), 5 * keep)));
  };
  const auto check_gemm = [&](const char* what, Shape shape) {
    check(what, shape.rows * shape.cols, [&](auto c) {
      return cublas::gemm(blas, zero, matrix(nans, shape.rows, shape.terms), matrix(nans, shape.terms, shape.cols),
                          beta, matrix(c, shape.rows, shape.cols));
    });
  };
  const auto check_syrk = [&](const char* what, Index order, Index terms) {
    check(what, order * order, [&](auto memory) -> Result<void> {
      const auto c = matrix(memory, order, order);
      const auto corner = c.block(0, 1, order - 1, order - 1).value();  // Its upper triangle is the rest of c.
      CUDAXX_TRY(cublas::syrk(blas, zero, matrix(nans, order, terms), beta, lower(c)));
      return cublas::syrk(blas, zero, matrix(nans, order - 1, terms), beta,
                          cublas::as_symmetric(corner, Triangle::upper));
    });
  };

  check("gemv", 3, [&](auto y) { return cublas::gemv(blas, zero, matrix(nans, 3, 4), x(4), beta, y); });
  check_gemm("short sums", {40, 5, 7});
  check_gemm("few columns", {17, 9, 40});
  check_gemm("a panel", {17, 19, 40});
  check_gemm("partial sums", {8, 8, 4500});
  check("gbmv", 9,
        [&](auto y) { return cublas::gbmv(blas, zero, cublas::as_band(nans, 9, 9, {1, 1}), x(9), beta, y); });
  for (const Index order : {9, 130}) {
    check("hpmv", order, [&](auto y) {
      const auto a = cublas::as_hermitian(cublas::as_packed(nans, order).value(), Triangle::lower);
      return cublas::hpmv(blas, zero, a, x(order), beta, y);
    });
  }
  if (keep == 1) check("ger", 12, [&](auto a) { return cublas::ger(blas, zero, x(3), x(4), matrix(a, 3, 4)); });
  check_syrk("syrk", 5, 40);
  CHECK(blas.engine_counts().vendor == 0);
  favour(blas, Contest::square);
  check_syrk("syrk by way of gemm", 20, 50);
  CHECK(blas.engine_counts().vendor == 2);
}

TEST_CASE_METHOD(Tuned, "an alpha of 0 and a beta of 1 on the device leave an infinity as it is", "[cublas]") {
  using T = std::complex<float>;
  const auto zero = REQUIRE_OK(cudaxx::DeviceScalar<T>::create(stream, 0));
  const auto ones = upload<T>({1});
  auto y = upload<T>({{infinity_of<T>, 3}});

  REQUIRE_OK(cublas::gemv(blas, zero, cublas::as_matrix(ones, 1, 1), ones, 1, y));

  CHECK(REQUIRE_OK(y.to_vector()) == std::vector<T>{{infinity_of<T>, 3}});
}

TEST_CASE_METHOD(Tuned, "own products repeat bit for bit, in a graph too", "[cublas]") {
  constexpr Index order = 802;  // A smaller symv has no partial sums to add.
  reference::Draw draw(1);
  std::vector<float> values(order * order);
  for (float& value : values) value = draw.value<float>();
  const auto memory = upload(values);
  const auto tall = cublas::as_matrix(memory, order * order / 4, 4).value();
  const auto square = cublas::as_symmetric(cublas::as_matrix(memory, order, order).value(), Triangle::upper).value();
  auto results = upload(std::vector<float>(order + 16));
  const auto multiply = [&]() -> Result<void> {
    CUDAXX_TRY(cublas::symv(blas, 1, square, memory.subspan(0, order).value(), 0, results.subspan(0, order).value()));
    return cublas::gemm(blas, 1, tall.transposed(), tall, 0,
                        cublas::as_matrix(results.subspan(order, 16).value(), 4, 4).value());
  };
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, multiply));
  REQUIRE_OK(multiply());
  const std::vector<float> first = REQUIRE_OK(results.to_vector());

  for (unsigned seed = 1; seed <= 2; ++seed) {
    if (emulator::active()) REQUIRE_OK(emulator::set_schedule_seed(seed));
    REQUIRE_OK(results.fill(0));
    REQUIRE_OK(graph.launch(stream));
    CHECK(REQUIRE_OK(results.to_vector()) == first);
  }
  CHECK(blas.engine_counts().vendor == 0);
}

TEST_CASE_METHOD(Tuned, "a graph's products share scratch memory that no other graph or call uses", "[cublas]") {
  constexpr Index terms = 4800;
  const auto ones = upload(std::vector(2 * terms, 1.F));
  const auto a = cublas::as_matrix(ones, 2, terms).value();
  auto results = upload(std::vector(12, 0.F));
  const auto add_twice = [&](Index first) -> Result<void> {
    const auto c = cublas::as_matrix(results, 2, 6)->block(0, first, 2, 2).value();
    CUDAXX_TRY(cublas::gemm(blas, 1, a, a.transposed(), 1, c));
    return cublas::gemm(blas, 1, a, a.transposed(), 1, c);
  };
  const auto allocations = [] { return std::ranges::count(emulator::take_calls(), "cuMemAlloc_v2"); };
  allocations();
  const auto first = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return add_twice(0); }));
  const auto second = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return add_twice(2); }));
  if (emulator::active()) CHECK(allocations() == 2);
  const auto one = REQUIRE_OK(cudaxx::Stream::create(device));
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  REQUIRE_OK(stream.synchronize());

  REQUIRE_OK(first.launch(one));
  REQUIRE_OK(second.launch(other));
  REQUIRE_OK(add_twice(4));

  REQUIRE_OK(stream.context().synchronize());
  CHECK_THAT(results, holds(std::vector(12, 2.F * terms)));
}

}  // namespace model
