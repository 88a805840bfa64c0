// What a routine refuses, and what it must not.

#include "cublas/engines.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <set>

TEST_CASE("wrong shapes are named, and nothing runs", "[cublas]") {
  EachEngine gpu;
  auto x = gpu.upload<float>({1, 2});
  auto y = gpu.upload<float>({1, 2, 3});
  auto memory = gpu.upload<float>({1, 2, 3, 4, 5, 6});
  const auto a = cublas::as_matrix(memory, 2, 3).value();

  CHECK(cublas::axpy(gpu.blas, 2, x, y).error().message() == "axpy: x has 2 elements but y has 3");
  CHECK_THAT(cublas::copy(gpu.blas, x, y), is_refused("copy: x has 2 elements but y has 3"));
  CHECK_THAT(cublas::swap(gpu.blas, x, y), is_refused("swap: x has 2 elements but y has 3"));
  CHECK_THAT(cublas::dotc(gpu.blas, x, y), is_refused("dotc: x has 2 elements but y has 3"));
  CHECK_THAT(cublas::gemv(gpu.blas, 1, a, x, 0, y), is_refused("gemv: a is 2 x 3 but x has 2 elements"));
  CHECK_THAT(cublas::gemm(gpu.blas, 1, a, a, 0, cublas::as_matrix(x, 2, 1).value()),
             is_refused("gemm: a is 2 x 3 but b is 2 x 3"));
  CHECK_THAT(cublas::gemm(gpu.blas, 1, a, a.transposed(), 0, cublas::as_matrix(x, 2, 1).value()),
             is_refused("c is 2 x 1"));

  CHECK(gpu.blas.engine_counts() == cublas::EngineCounts{});
  CHECK_THAT(x, holds({1, 2}));
  CHECK_THAT(y, holds({1, 2, 3}));
}

TEST_CASE("a call's scalars must be on one side", "[cublas]") {
  Gpu gpu;
  const auto in = gpu.upload<float>({3});
  auto out = gpu.upload<float>({5});
  const auto a = cublas::as_matrix(in, 1, 1).value();
  const auto beta = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, 2));

  CHECK_THAT(cublas::gemm(gpu.blas, 1, a, a, beta, cublas::as_matrix(out, 1, 1).value()),
             is_refused("alpha is on the host but beta is on the device"));
  CHECK_THAT(cublas::gemv(gpu.blas, beta, a, in, 1, out), is_refused("alpha is on the device but beta is on the host"));
  CHECK_THAT(out, holds({5}));
  CHECK(gpu.blas.pointer_mode().value() == cublas::PointerMode::host);
}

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

TEST_CASE("an operand on another device is refused", "[cublas]") {
  skip_unless_emulator("needs two devices");
  Gpu gpu;
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const auto far_stream = REQUIRE_OK(cudaxx::Stream::create(cudaxx::Device::get_device(1).value()));
  auto far = REQUIRE_OK(cudaxx::to_device(far_stream, std::vector{1.F}));
  auto near = gpu.upload<float>({1});

  CHECK_THAT(cublas::axpy(gpu.blas, 1, far, near), is_refused("axpy: x is on device 1 but the stream is on device 0"));
  CHECK_THAT(cublas::scal(gpu.blas, far.span().at(0).value(), near), is_refused("alpha is on device 1"));
  CHECK_THAT(cublas::nrm2_into(gpu.blas, near, far.span().at(0).value()), is_refused("result is on device 1"));
}

TEST_CASE("a moved-from operand is refused, not taken for an empty one", "[cublas]") {
  Gpu gpu;
  auto x = gpu.upload<float>({1});
  auto alpha = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, 2));
  auto taken = std::move(x);
  const auto taken_alpha = std::move(alpha);

  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK_THAT(cublas::asum(gpu.blas, x), is_refused("moved from"));
  CHECK_THAT(cublas::as_vector(x, 0), is_refused("moved from"));
  CHECK_THAT(cublas::scal(gpu.blas, alpha, taken), is_refused("moved from"));
  // NOLINTEND(bugprone-use-after-move)
}
