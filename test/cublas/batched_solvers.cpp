#include "cublas/engines.hpp"

using cublas::Layout;
using reference::Wide;

namespace {

/// Random members with gaps around them. A heavy element in each column, off the diagonal, makes them need pivots and
/// keeps them far from singular.
template <class T>
struct Members {
  Members(const Gpu& gpu, reference::Draw& draw, std::int64_t count, std::int64_t rows, std::int64_t cols,
          Layout layout)
      : memory(gpu, draw, count * (rows + 2) * (cols + 1)),
        batch(
            cublas::as_matrix_batch(memory.span(0, count * (rows + 2) * (cols + 1)), count, rows + 2, cols + 1, layout)
                .value()
                .block(1, 1, rows, cols)
                .value()) {}

  void weigh(std::int64_t shift) {
    each([&](std::int64_t m, std::int64_t i, std::int64_t j) {
      if (i == (j + shift) % first().rows()) memory.expect(address(m, i, j), 4.L * first().rows());
    });
    memory.upload();
  }
  [[nodiscard]] cublas::MatrixView<T> first() const { return batch.at(0).value(); }
  const T* address(std::int64_t m, std::int64_t i, std::int64_t j) const {
    return batch.at(m).value().at(i, j).value().data();
  }
  Wide operator()(std::int64_t m, std::int64_t i, std::int64_t j) const { return memory.at(address(m, i, j)); }
  template <class Visit>
  void each(Visit visit) const {
    const std::int64_t rows = first().rows();
    const std::int64_t size = rows * first().cols();
    for (std::int64_t k = 0; k < batch.count() * size; ++k) visit(k / size, k % rows, k % size / rows);
  }
  /// Uploads `left(m) * this` in place of the members, which are then expected to come back as they were.
  template <class Left>
  void hide_behind(Left left) {
    const reference::Memory<T>& known = memory;
    std::vector<std::pair<const T*, Wide>> originals;
    std::vector<Wide> products;
    each([&](std::int64_t m, std::int64_t i, std::int64_t j) {
      originals.emplace_back(address(m, i, j), known.at(address(m, i, j)));
      Wide& sum = products.emplace_back();
      for (std::int64_t k = 0; k < first().rows(); ++k) sum += left(m, i, k) * (*this)(m, k, j);
    });
    for (std::size_t k = 0; k < products.size(); ++k) memory.expect(originals[k].first, products[k]);
    memory.upload();
    for (const auto& [place, value] : originals) memory.expect(place, value, 100 * reference::epsilon<T>);
  }

  reference::Memory<T> memory;
  cublas::MatrixBatch<T> batch;
};

cudaxx::DeviceBuffer<int> junk(const Gpu& gpu, std::int64_t size) {
  return gpu.upload(std::vector(static_cast<std::size_t>(size), -7));
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("getrf, getrs and getri solve and invert each member, in either layout", "[cublas]", Elements) {
  using T = TestType;
  EachEngine gpu;
  reference::Draw draw(1);
  constexpr std::int64_t count = 3;
  for (const Layout layout : {Layout::column_major, Layout::row_major}) {
    for (const std::int64_t n : {1, 5, 17}) {
      CAPTURE(n, layout == Layout::row_major);
      Members<T> a(gpu, draw, count, n, n, layout);
      a.weigh(1);
      auto pivots = junk(gpu, count * n);
      auto info = junk(gpu, count);
      REQUIRE_OK(cublas::getrf_batched(gpu.blas, a.batch, pivots, info));
      CHECK_THAT(info, holds({0, 0, 0}));

      Members<T> b(gpu, draw, count, n, 2, Layout::column_major);
      b.hide_behind([&](auto m, auto i, auto k) { return a(m, i, k); });
      REQUIRE_OK(cublas::getrs_batched(gpu.blas, a.batch, pivots, b.batch));
      b.memory.verify();
      b.hide_behind([&](auto m, auto i, auto k) { return a(m, k, i); });
      REQUIRE_OK(cublas::getrs_batched(gpu.blas, a.batch.transposed(), pivots, b.batch));
      b.memory.verify();
      if (layout == Layout::column_major) {
        b.hide_behind([&](auto m, auto i, auto k) { return std::conj(a(m, k, i)); });
        REQUIRE_OK(cublas::getrs_batched(gpu.blas, a.batch.adjoint(), pivots, b.batch));
        b.memory.verify();
      }

      Members<T> inverse(gpu, draw, count, n, n, layout);
      Members<T> x(gpu, draw, count, n, 2, layout);
      REQUIRE_OK(info.fill(-7));
      REQUIRE_OK(cublas::getri_batched(gpu.blas, a.batch, pivots, inverse.batch, info));
      CHECK_THAT(info, holds({0, 0, 0}));
      b.hide_behind([&](auto m, auto i, auto k) { return a(m, i, k); });
      REQUIRE_OK(cublas::gemm_batched(gpu.blas, 1, inverse.batch, b.batch, 0, x.batch));
      x.each([&](auto m, auto i, auto j) {
        x.memory.expect(x.address(m, i, j), b(m, i, j), 100 * reference::epsilon<T>);
      });
      x.memory.verify();
    }
  }
}

TEMPLATE_LIST_TEST_CASE("trsm_batched solves with each triangle, or a shared one", "[cublas]", Elements) {
  using T = TestType;
  EachEngine gpu;
  reference::Draw draw(2);
  for (int round = 0; round < 12; ++round) {
    const std::int64_t n = draw.between(1, 9);
    const bool lower = draw.coin();
    const bool shared = round % 3 == 0;
    CAPTURE(round, n, lower);
    Members<T> a(gpu, draw, 3, n, n, draw.layout());
    Members<T> b(gpu, draw, 3, n, draw.between(1, 4), draw.layout());
    a.weigh(0);
    b.hide_behind(
        [&](auto m, auto i, auto k) { return i == k || (i > k) == lower ? a(shared ? 0 : m, i, k) / 2.L : 0.L; });
    const auto triangles =
        REQUIRE_OK(cublas::as_triangular(a.batch, lower ? cublas::Triangle::lower : cublas::Triangle::upper));
    const reference::Factor<T> alpha(gpu, 2, draw.coin());

    if (shared) {
      REQUIRE_OK(cublas::trsm_batched(gpu.blas, cublas::Side::left, alpha.scalar(), triangles.at(0), b.batch));
    } else if (round % 3 == 1) {
      REQUIRE_OK(cublas::trsm_batched(gpu.blas, cublas::Side::left, alpha.scalar(), triangles, b.batch));
    } else {
      REQUIRE_OK(cublas::trsm_batched(gpu.blas, cublas::Side::right, alpha.scalar(), triangles.transposed(),
                                      b.batch.transposed()));
    }
    a.memory.verify();
    b.memory.verify();

    REQUIRE_OK(cublas::trsm_batched(gpu.blas, cublas::Side::left, 0, triangles, b.batch));
    b.each([&](auto m, auto i, auto j) { b.memory.expect(b.address(m, i, j), 0); });
    b.memory.verify();
  }
}

TEMPLATE_LIST_TEST_CASE("a large trsm_batched with a device scalar leaves its context fit to capture", "[cublas]",
                        Elements) {
  using T = TestType;
  Gpu gpu;
  reference::Draw draw(3);
  constexpr std::int64_t n = 65;
  const reference::Factor<T> alpha(gpu, 2, true);
  Members<T> a(gpu, draw, 2, n, n, Layout::column_major);
  a.weigh(0);
  const auto triangles = REQUIRE_OK(cublas::as_triangular(a.batch, cublas::Triangle::lower));
  for (const bool is_captured : {false, true}) {
    CAPTURE(is_captured);
    Members<T> b(gpu, draw, 2, n, 3, Layout::row_major);
    b.hide_behind([&](auto m, auto i, auto k) { return i >= k ? a(m, i, k) / 2.L : 0.L; });
    const auto solve = [&] {
      return cublas::trsm_batched(gpu.blas, cublas::Side::left, alpha.scalar(), triangles, b.batch);
    };
    if (is_captured) {
      const auto graph = REQUIRE_OK(cudaxx::Graph::capture(gpu.stream, solve));
      REQUIRE_OK(graph.launch(gpu.stream));
    } else {
      REQUIRE_OK(solve());
    }
    b.memory.verify();
  }
}

TEMPLATE_LIST_TEST_CASE("gels_batched fits lines, and names a member of too low a rank", "[cublas]", Elements) {
  using T = TestType;
  EachEngine gpu;
  auto a = gpu.upload<T>({1, 1, 1, 0, 1, 2, 1, 1, 1, 0, 0, 0, 1, 1, 1, -1, 0, 1});
  auto b = gpu.upload<T>({6, 0, 0, 1, 2, 3, 1, 3, 5});
  auto info = junk(gpu, 3);
  const auto sides = cublas::as_matrix_batch(b, 3, 3, 1).value();

  REQUIRE_OK(cublas::gels_batched(gpu.blas, cublas::as_matrix_batch(a, 3, 3, 2), sides, info));

  const auto fits = sides.block(0, 0, 2, 1).value();
  CHECK_THAT(fits.at(0).value(), holds(gpu.stream, {5, -3}, {.absolute = 1e-5}));
  CHECK_THAT(fits.at(2).value(), holds(gpu.stream, {3, 2}, {.absolute = 1e-5}));
  CHECK_THAT(info, holds({0, 2, 0}));
}

TEST_CASE_METHOD(EachEngine, "a singular member is reported and spoils no other, in a graph too", "[cublas]") {
  auto a = upload<double>({0, 2, 4, 0, 1, 2, 2, 4, 1, 0, 0, 1});
  auto b = upload<double>({8, 2, 1, 1, 5, 6});
  auto inverse = upload(std::vector<double>(12));
  auto pivots = junk(*this, 6);
  auto info = junk(*this, 3);
  auto inverse_info = junk(*this, 3);
  const auto systems = cublas::as_matrix_batch(a, 3, 2, 2).value();
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(cublas::getrf_batched(blas, systems, pivots, info));
    CUDAXX_TRY(cublas::getri_batched(blas, systems, pivots, cublas::as_matrix_batch(inverse, 3, 2, 2), inverse_info));
    return cublas::getrs_batched(blas, systems, pivots, cublas::as_matrix_batch(b, 3, 2, 1, Layout::row_major));
  }));
  CHECK_THAT(info, holds({-7, -7, -7}));

  REQUIRE_OK(graph.launch(stream));

  CHECK_THAT(info, holds({0, 2, 0}));
  CHECK_THAT(inverse_info, holds({0, 2, 0}));
  CHECK_THAT(pivots.subspan(0, 2).value(), holds(stream, {2, 2}));
  CHECK_THAT(b.subspan(0, 2).value(), holds(stream, {1, 2}));
  CHECK_THAT(b.subspan(4, 2).value(), holds(stream, {5, 6}));
  CHECK_THAT(inverse.subspan(0, 4).value(), holds(stream, {0, 0.25, 0.5, 0}));
}

TEST_CASE_METHOD(EachEngine, "a batch may have more members than a grid has layers", "[cublas]") {
  skip_on_emulator("tries cuBLAS's own limits");
  constexpr std::size_t count = 70000;
  auto a = upload(std::vector<float>(count, 2));
  auto b = upload(std::vector<float>(count, 8));
  auto c = upload(std::vector<float>(count));
  auto pivots = junk(*this, count);
  auto info = junk(*this, count);
  const auto batch = [](auto& memory) { return cublas::as_matrix_batch(memory, count, 1, 1).value(); };

  REQUIRE_OK(cublas::getrf_batched(blas, batch(a), pivots, info));
  REQUIRE_OK(cublas::getrs_batched(blas, batch(a), pivots, batch(b)));
  REQUIRE_OK(cublas::getri_batched(blas, batch(a), pivots, batch(c), info));
  REQUIRE_OK(cublas::trsm_batched(blas, cublas::Side::left, 1, cublas::as_triangular(batch(a), cublas::Triangle::lower),
                                  batch(b)));
  REQUIRE_OK(cublas::gels_batched(blas, batch(c), batch(b), info));

  CHECK_THAT(b, holds(std::vector<float>(count, 4)));
}

TEST_CASE_METHOD(Gpu, "the batched solvers refuse what does not fit, and change nothing", "[cublas]") {
  const std::vector<float> values{1, 2, 3, 4, 5, 6, 7, 8};
  auto a = upload(values);
  auto b = upload(values);
  auto pivots = junk(*this, 4);
  auto info = junk(*this, 2);
  const auto squares = cublas::as_matrix_batch(a, 2, 2, 2).value();
  const auto sides = cublas::as_matrix_batch(b, 2, 2, 2).value();
  const auto unsupported = [](const char* text) { return fails_with(Errc::not_supported, text); };

  CHECK_THAT(cublas::getrf_batched(blas, squares.block(0, 0, 2, 1), pivots, info),
             is_refused("a is 2 x 1, but must be square"));
  CHECK_THAT(cublas::getrf_batched(blas, squares, pivots.subspan(0, 3), info),
             is_refused("pivots has 3 elements but 2 members need 4"));
  CHECK_THAT(cublas::getrf_batched(blas, squares, pivots, info.subspan(0, 1)), is_refused("info has 1 elements"));
  CHECK_THAT(cublas::getrf_batched(blas, squares, pivots, pivots.subspan(0, 2)), is_refused("pivots overlaps info"));
  CHECK_THAT(cublas::getrf_batched(blas, cublas::as_matrix_batch(a, 2, 2, 2, Layout::column_major, 2, 2), pivots, info),
             is_refused("a's members overlap each other"));
  CHECK_THAT(cublas::getrs_batched(blas, squares, pivots, squares), is_refused("b overlaps a"));
  CHECK_THAT(cublas::getrs_batched(blas, squares, pivots, sides.slice(0, 1)),
             is_refused("a is a batch of 2 but b is a batch of 1"));
  CHECK_THAT(cublas::getrs_batched(blas, squares.at(0), pivots, sides), is_refused("not one matrix"));
  CHECK_THAT(cublas::solve_batched(blas, squares, squares, info), is_refused("b overlaps a"));
  CHECK_THAT(cublas::solve_batched(blas, squares.block(0, 0, 2, 1), sides, info), is_refused("must be square"));
  CHECK_THAT(cublas::solve_batched(blas, squares, sides.block(0, 0, 1, 2), info), is_refused("b is 1 x 2"));
  CHECK_THAT(cublas::solve_batched(blas, squares.slice(0, 1), sides, info), is_refused("a is a batch of 1"));
  CHECK_THAT(cublas::solve_batched(blas, squares, sides, pivots), is_refused("info has 4 elements"));
  const auto lower = [](const auto& batch) { return cublas::as_symmetric(batch, cublas::Triangle::lower); };
  CHECK_THAT(cublas::potrf_batched(blas, lower(squares), pivots), is_refused("info has 4 elements"));
  CHECK_THAT(cublas::potrf_batched(blas, lower(squares.block(0, 0, 2, 1)), info), is_refused("2 x 1"));
  CHECK_THAT(cublas::potrf_batched(blas, lower(cublas::as_matrix_batch(a, 2, 2, 2, Layout::column_major, 2, 2)), info),
             is_refused("a's members overlap each other"));
  CHECK_THAT(cublas::gels_batched(blas, squares.block(0, 0, 1, 2), sides.block(0, 0, 1, 1), info),
             unsupported("as many rows"));
  CHECK_THAT(cublas::gels_batched(blas, squares, sides.block(0, 0, 1, 1), info),
             is_refused("a is 2 x 2 but b is 1 x 1"));
  CHECK_THAT(squares.block(1, 1, 2, 1), is_refused("block: "));
  CHECK_THAT(a, holds(values));
  CHECK_THAT(b, holds(values));
  CHECK_THAT(info, holds({-7, -7}));

  REQUIRE_OK(cublas::getrf_batched(blas, squares.block(0, 0, 0, 0), pivots.subspan(0, 0), info));
  CHECK_THAT(info, holds({0, 0}));
}
