// Which operands may share a buffer.

#include "cublas/engines.hpp"

#include <set>

TEST_CASE("an output that overlaps an input is refused", "[cublas]") {
  Gpu gpu;
  auto memory = gpu.upload<float>({1, 2, 3, 4});
  const auto other = gpu.upload<float>({1, 0, 0, 1});
  const auto c = cublas::as_matrix(memory, 2, 2).value();
  const cublas::VectorView<float> all(memory);

  CHECK_THAT(cublas::gemm(gpu.blas, 1, cublas::as_matrix(other, 2, 2).value(), c, 0, c), is_refused("c overlaps b"));
  CHECK_THAT(cublas::gemv(gpu.blas, 1, c, other.span().subspan(0, 2).value(), 0, c.diagonal()),
             is_refused("y overlaps a"));
  CHECK_THAT(cublas::copy(gpu.blas, all.slice(0, 3).value(), all.slice(1, 3).value()), is_refused("y overlaps x"));
  CHECK_THAT(cublas::swap(gpu.blas, all, all.reversed()), is_refused("overlaps"));
  CHECK_THAT(cublas::scal(gpu.blas, all.at(1).value(), all), is_refused("x overlaps alpha"));
  CHECK_THAT(cublas::asum_into(gpu.blas, all, all.at(3).value()), is_refused("result overlaps x"));
  CHECK_THAT(memory, holds({1, 2, 3, 4}));
}

TEST_CASE("an elementwise routine takes one view twice", "[cublas]") {
  EachEngine gpu;
  auto x = gpu.upload<float>({1, 2, 3});

  REQUIRE_OK(cublas::axpy(gpu.blas, 2, x, x));
  REQUIRE_OK(cublas::copy(gpu.blas, x, x));
  REQUIRE_OK(cublas::swap(gpu.blas, x, x));

  CHECK_THAT(x, holds({3, 6, 9}));
}

TEST_CASE("two parts of one matrix are refused exactly if they share an element", "[cublas]") {
  Gpu gpu;
  reference::Draw draw(7);
  constexpr std::int64_t side = 6;
  auto memory = gpu.upload(std::vector<float>(side * side));
  const auto other = gpu.upload(std::vector<float>(side * side));
  const auto whole = cublas::as_matrix(memory, side, side).value();
  int refused = 0;

  for (int trial = 0; trial < 400; ++trial) {
    const std::int64_t rows = draw.between(1, 4);
    const std::int64_t cols = draw.between(1, 4);
    const std::int64_t inner = draw.between(1, 4);
    std::set<std::int64_t> cells;
    const auto place = [&](std::int64_t height, std::int64_t width) {
      const bool transposed = draw.coin();
      if (transposed) std::swap(height, width);
      const std::int64_t top = draw.between(0, side - height);
      const std::int64_t left = draw.between(0, side - width);
      for (std::int64_t i = 0; i < height * width; ++i) cells.insert(top + i % height + (left + i / height) * side);
      const auto block = whole.block(top, left, height, width).value();
      return transposed ? block.transposed() : block;
    };
    const auto a = place(rows, inner);
    const auto c = place(rows, cols);
    const bool shared = std::ssize(cells) < rows * (inner + cols);
    refused += shared ? 1 : 0;

    CAPTURE(trial);
    CHECK(cublas::gemm(gpu.blas, 1, a, cublas::as_matrix(other, inner, cols).value(), 0, c).has_value() != shared);
  }
  CHECK(refused > 50);
  CHECK(refused < 350);
}

TEST_CASE("two strided vectors of one buffer are refused exactly if they share an element", "[cublas]") {
  Gpu gpu;
  reference::Draw draw(8);
  auto memory = gpu.upload(std::vector<float>(40));

  for (int trial = 0; trial < 400; ++trial) {
    const std::int64_t n = draw.between(2, 6);
    std::set<const float*> elements;
    const auto place = [&] {
      const auto rest = memory.span().subspan(static_cast<std::size_t>(draw.between(0, 8)), 32).value();
      const auto x = cublas::as_vector(rest, n, draw.between(1, 4)).value();
      for (std::int64_t i = 0; i < n; ++i) elements.insert(x.data() + i * x.stride());
      return draw.coin() ? x : x.reversed();
    };
    const auto x = place();
    const auto y = place();
    const bool legal = std::ssize(elements) == 2 * n || (x.data() == y.data() && x.stride() == y.stride());

    CAPTURE(trial);
    CHECK(cublas::axpy(gpu.blas, 1, x, y).has_value() == legal);
  }
}

TEST_CASE("an overlap is found however many lines lie before it", "[cublas]") {
  Gpu gpu;
  auto memory = REQUIRE_OK(cudaxx::DeviceBuffer<float>::allocate(gpu.stream, std::size_t{4096} * 4096));
  const auto a = cublas::as_matrix(memory, 4096, 4096).value();
  const auto low = a.block(100, 0, 3996, 4096).value();

  CHECK_THAT(cublas::dgmm(gpu.blas, cublas::Side::left, a.diagonal().slice(0, 3996).value(), low, low),
             is_refused("c overlaps d"));
}

TEST_CASE("long vectors with unrelated strides are refused exactly if they share an element", "[cublas]") {
  Gpu gpu;
  reference::Draw draw(9);
  auto memory = REQUIRE_OK(cudaxx::DeviceBuffer<float>::zeros(gpu.stream, 200'000));
  int refused = 0;

  for (int trial = 0; trial < 400; ++trial) {
    const std::int64_t n = draw.between(65, 300);
    std::set<const float*> elements;
    const auto place = [&] {
      const auto rest = memory.subspan(static_cast<std::size_t>(draw.between(0, 9000)), 190'000).value();
      const auto x = cublas::as_vector(rest, n, draw.between(100, 600)).value();
      for (std::int64_t i = 0; i < n; ++i) elements.insert(x.data() + i * x.stride());
      return x;
    };
    const auto x = place();
    const auto y = place();
    const bool shared = std::ssize(elements) < 2 * n;
    refused += shared ? 1 : 0;

    CAPTURE(trial);
    CHECK(cublas::copy(gpu.blas, x, y).has_value() != shared);
  }
  CHECK(refused > 50);
  CHECK(refused < 350);
}

TEST_CASE("batches with unrelated spacings are refused exactly if they share an element", "[cublas]") {
  Gpu gpu;
  reference::Draw draw(10);
  auto memory = REQUIRE_OK(cudaxx::DeviceBuffer<float>::zeros(gpu.stream, 600'000));
  const auto other = gpu.upload(std::vector<float>(9));
  int refused = 0;

  for (int trial = 0; trial < 300; ++trial) {
    const std::int64_t count = draw.coin() ? draw.between(1, 3) : draw.between(65, 100);
    const std::int64_t rows = draw.between(1, 3);
    const std::int64_t cols = draw.between(1, 3);
    const std::int64_t spread = count > 3 ? 2000 : 12;
    const auto place = [&](std::multiset<const float*>& elements) {
      const auto rest = memory.subspan(static_cast<std::size_t>(draw.between(0, spread)), 500'000).value();
      const std::int64_t ld = rows + draw.between(0, spread);
      const std::int64_t step = draw.between(1, spread);
      for (std::int64_t i = 0; i < count * rows * cols; ++i) {
        elements.insert(rest.data() + i % rows + i / rows % cols * ld + i / rows / cols * step);
      }
      return cublas::as_matrix_batch(rest, count, rows, cols, cublas::Layout::column_major, ld, step).value();
    };
    std::multiset<const float*> read;
    std::multiset<const float*> written;
    const auto a = place(read);
    const auto c = place(written);
    const bool shared =
        std::ranges::any_of(written, [&](auto at) { return read.contains(at) || written.count(at) > 1; });
    refused += shared ? 1 : 0;

    CAPTURE(trial);
    CHECK(cublas::gemm_batched(gpu.blas, 1, a, cublas::as_matrix(other, cols, cols).value(), 0, c).has_value() !=
          shared);
  }
  CHECK(refused > 40);
  CHECK(refused < 260);
}
