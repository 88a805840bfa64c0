// The owning matrix, fill and copy, and calls on results.

#include "cublas/engines.hpp"
#include "cublas/kernels/copy/tiles.hpp"

#include <array>
#include <cstring>

using cublas::Layout;

namespace {

using Odd = std::array<std::uint16_t, 3>;
using Large = std::array<std::uint64_t, 4>;
using AllSizes =
    std::tuple<std::uint8_t, std::uint16_t, float, std::uint64_t, std::array<std::uint64_t, 2>, Odd, Large>;

/// A matrix among random bytes, with a copy of them all on the host.
template <class T>
struct Mirrored {
  Mirrored(const Gpu& gpu, reference::Draw& draw, std::int64_t rows, std::int64_t cols)
      : layout(draw.layout()),
        pitch((layout == Layout::column_major ? rows : cols) + (draw.coin() ? 0 : draw.between(1, 4))),
        offset(draw.coin() ? 0 : draw.between(1, 4)),
        bytes(static_cast<std::size_t>(pitch * (layout == Layout::column_major ? cols : rows) + 8) * sizeof(T)),
        buffer(gpu.upload(randomized(draw))),
        view(cublas::as_matrix(
                 elements().subspan(static_cast<std::size_t>(offset), bytes.size() / sizeof(T) - 4).value(), rows, cols,
                 layout, pitch)
                 .value()) {}

  const std::vector<std::uint8_t>& randomized(reference::Draw& draw) {
    auto state = static_cast<std::uint32_t>(draw.between(1, 1000));
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>((state = state * 1664525 + 1013904223) >> 24U);
    return bytes;
  }
  cudaxx::DeviceSpan<T> elements() {
    return cudaxx::DeviceSpan<T>::from_raw(reinterpret_cast<T*>(buffer.data()), bytes.size() / sizeof(T)).value();
  }
  void* at(std::int64_t i, std::int64_t j) {
    return &bytes[static_cast<std::size_t>(offset + (layout == Layout::column_major ? i + j * pitch : i * pitch + j)) *
                  sizeof(T)];
  }
  /// Sets the host's element (i, j) to the one at `source(i, j)`.
  template <class Source>
  void expect(Source source) {
    for (std::int64_t k = 0; k < view.rows() * view.cols(); ++k) {
      std::memcpy(at(k % view.rows(), k / view.rows()), source(k % view.rows(), k / view.rows()), sizeof(T));
    }
  }
  [[nodiscard]] bool is_as_expected() const { return buffer.to_vector().value() == bytes; }

  Layout layout;
  std::int64_t pitch;
  std::int64_t offset;
  std::vector<std::uint8_t> bytes;
  cudaxx::DeviceBuffer<std::uint8_t> buffer;
  cublas::MatrixView<T> view;
};

}  // namespace

TEMPLATE_LIST_TEST_CASE("copy and fill touch exactly their view, in any layout and shape", "[cublas]", AllSizes) {
  Gpu gpu;
  skip_without_own_kernels();
  reference::Draw draw(sizeof(TestType));
  const std::vector<std::pair<std::int64_t, std::int64_t>> shapes{{0, 3},    {1, 1},    {5000, 1}, {1, 70},
                                                                  {2, 2100}, {1500, 3}, {64, 64},  {131, 67},
                                                                  {33, 200}, {17, 300}, {520, 9},  {70, 270}};
  for (const auto& [rows, cols] : shapes) {
    for (int round = 0; round < 4; ++round) {
      Mirrored<TestType> a(gpu, draw, rows, cols);
      Mirrored<TestType> b(gpu, draw, rows, cols);
      CAPTURE(rows, cols, round, a.pitch, b.pitch);
      TestType value;
      std::memcpy(&value, b.bytes.data(), sizeof value);

      REQUIRE_OK(cublas::copy(gpu.blas, a.view, b.view));
      REQUIRE_OK(cublas::fill(gpu.blas, value, a.view));

      b.expect([&](auto i, auto j) { return a.at(i, j); });
      a.expect([&](auto, auto) { return &value; });
      CHECK(b.is_as_expected());
      CHECK(a.is_as_expected());
    }
  }
}

TEST_CASE("a block's threads cover a copy's tile, whatever the matrix's shape", "[cublas]") {
  namespace kernels = cublas::kernels;
  const std::size_t word = GENERATE(1U, 2U, 4U, 8U, 16U);
  const auto covers = [&](kernels::Sweep sweep, kernels::Spot tile) {
    const unsigned moves = kernels::copy_unroll(word);
    return sweep.threads.along * sweep.threads.line <= kernels::copy_block &&
           sweep.threads.along * (sweep.moves_along ? moves : 1) >= tile.along &&
           sweep.threads.line * (sweep.moves_along ? 1 : moves) >= tile.line;
  };
  for (std::int64_t side = 1; side < 10'000; side += 1 + side / 300) {
    CAPTURE(word, side);
    const cublas::detail::CopyTiles cutter(word);
    const kernels::Tiling straight = cutter.straight(side);
    REQUIRE(covers(straight.writing, straight.tile));
    for (const auto& [tile, writing, reading, pitch] : {cutter.turned(side, 5000), cutter.turned(5000, side + 1)}) {
      REQUIRE((covers(writing, tile) && covers(reading, tile)));
      REQUIRE((pitch >= tile.line && tile.along * pitch <= kernels::turned_room(word)));
    }
  }
}

TEST_CASE_METHOD(Gpu, "fill takes any vector, and works in a capture", "[cublas]") {
  skip_without_own_kernels();
  auto x = upload<int>({1, 2, 3, 4, 5});
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(cublas::fill(blas, 7, x));
    return cublas::fill(blas, -1, cublas::as_vector(x, 3, 2).value().reversed());
  }));
  CHECK_THAT(x, holds({1, 2, 3, 4, 5}));
  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(x, holds({-1, 7, -1, 7, -1}));
}

TEST_CASE_METHOD(Gpu, "copy refuses other shapes and overlaps, and needs kernels only for gaps", "[cublas]") {
  auto x = upload<int>({1, 2, 3, 4, 5, 6, 7, 8});
  const auto all = cublas::as_matrix(x, 2, 4).value();
  const auto left = all.block(0, 0, 2, 2).value();

  CHECK_THAT(cublas::copy(blas, left, all.block(0, 2, 2, 1)), is_refused("copy: a is 2 x 2 but b is 2 x 1"));
  CHECK_THAT(cublas::copy(blas, left, all.block(0, 1, 2, 2)), is_refused("b overlaps a"));
  CHECK_THAT(cublas::copy(blas, left.transposed(), left), is_refused("b overlaps a"));
  REQUIRE_OK(cublas::copy(blas, left, left));
  REQUIRE_OK(cublas::copy(blas, left, all.block(0, 2, 2, 2)));
  REQUIRE_OK(cublas::fill(blas, 0, all.column(0)));
  CHECK_THAT(x, holds({0, 0, 3, 4, 1, 2, 3, 4}));
  if (!own_kernels_must_run())
    CHECK_THAT(cublas::fill(blas, 0, all.row(0)), fails_with(Errc::not_supported, "kernels"));
}

TEST_CASE_METHOD(Gpu, "a Matrix owns its elements", "[cublas]") {
  auto a = REQUIRE_OK(cublas::Matrix<double>::zeros(stream, 2, 3, Layout::row_major));
  REQUIRE_OK(a.view().at(1, 0).value().write(stream, 5));
  const auto moved = std::move(a);

  CHECK((moved.rows() == 2 && moved.cols() == 3 && moved.layout() == Layout::row_major));
  CHECK_THAT(moved.elements(), holds(stream, {0, 0, 0, 5, 0, 0}));
  CHECK_THAT(cublas::fill(blas, 1, a.view()), is_refused("moved"));  // NOLINT(bugprone-use-after-move)
  const auto empty = REQUIRE_OK(cublas::Matrix<char>::allocate(stream, 0, 4));
  CHECK(empty.view().leading_dimension() == 1);
  CHECK_THAT(cublas::Matrix<char>::allocate(stream, -1, 2), is_refused("the shape is -1 x 2"));
  CHECK_THAT(cublas::Matrix<char>::zeros(stream, INT64_MAX / 2, 4), is_refused("more than an address can reach"));
}

TEST_CASE_METHOD(Gpu, "a vector is a matrix of one column", "[cublas]") {
  const auto x = upload<float>({1, 2, 3});
  const auto ends = cublas::as_vector(x, 2, 2).value();
  auto outer = REQUIRE_OK(cublas::Matrix<float>::allocate(stream, 3, 2));

  REQUIRE_OK(
      cublas::gemm(blas, 1, cublas::as_matrix(x), cublas::as_matrix(ends).value().transposed(), 0, outer.view()));

  CHECK_THAT(outer.view(), holds(stream, {1, 2, 3, 3, 6, 9}));
  CHECK_THAT(cublas::as_matrix(ends.reversed()), is_refused("the vector is reversed"));
}

TEMPLATE_LIST_TEST_CASE("a plain 0 or 1 goes beside a device scalar", "[cublas]", Elements) {
  using T = TestType;
  Gpu gpu;
  const auto two = REQUIRE_OK(cudaxx::DeviceScalar<T>::create(gpu.stream, 2));
  const auto x = gpu.upload<T>({3});
  auto y = gpu.upload<T>({nan_of<T>});
  const auto a = cublas::as_matrix(x).value();
  const auto c = cublas::as_matrix(y).value();

  REQUIRE_OK(cublas::gemv(gpu.blas, two, a, x, 0, y));
  CHECK_THAT(y, holds({18}));
  REQUIRE_OK(cublas::gemm(gpu.blas, 1, a, a, two, c));
  CHECK_THAT(y, holds({45}));
  REQUIRE_OK(cublas::syrk(gpu.blas, two, a, 1, cublas::as_symmetric(c, cublas::Triangle::lower)));
  CHECK_THAT(y, holds({63}));
  REQUIRE_OK(cublas::geam(gpu.blas, 0, a, two, c, c));
  CHECK_THAT(y, holds({126}));
  REQUIRE_OK(cublas::gemm_batched(gpu.blas, two, a, a, 1, cublas::as_matrix_batch(y, 1, 1, 1)));
  CHECK_THAT(y, holds({144}));
  if constexpr (cublas::RealElement<T>) {
    REQUIRE_OK(y.fill(nan_of<T>));
    REQUIRE_OK(cublas::matmul(gpu.blas, a, a, c, {.alpha = two}));
    CHECK_THAT(y, holds({18}));
  }
}

TEST_CASE_METHOD(Gpu, "routines take results of views, so an LU needs one check for each call", "[cublas]") {
  auto memory = upload<double>({2, 4, 6, 1, 5, 9, 1, 3, 9});
  const auto a = cublas::as_matrix(memory, 3, 3).value();
  const auto factor = [&]() -> Result<void> {
    for (std::int64_t k = 0, rest = a.rows() - 1; rest > 0; ++k, --rest) {
      const auto below = a.block(k + 1, k, rest, 1);
      CUDAXX_TRY(cublas::trsm(blas, cublas::Side::right, 1,
                              cublas::as_triangular(a.block(k, k, 1, 1), cublas::Triangle::upper), below));
      CUDAXX_TRY(cublas::gemm(blas, -1, below, a.block(k, k + 1, 1, rest), 1, a.block(k + 1, k + 1, rest, rest)));
    }
    return {};
  };

  REQUIRE_OK(factor());

  CHECK_THAT(memory, holds({2, 2, 3, 1, 3, 2, 1, 1, 4}));
  CHECK(cublas::dot(blas, a.row(0), a.column(2)).value() == 7);
  CHECK_THAT(cublas::axpy(blas, a.at(0, 0), a.row(3), a.column(4)), is_refused("row: "));
  CHECK_THAT(cublas::as_symmetric(a.block(2, 2, 2, 2), cublas::Triangle::lower), is_refused("block: "));
}
