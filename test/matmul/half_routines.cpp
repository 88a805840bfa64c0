// Level 1, gemv and the batched products in 16 bits. The data are small integers, so every right result is exact.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cublas/engines.hpp"

using cublas::Layout;

namespace {

/// A buffer of integers from -3 to 3, with what it should hold.
template <class T>
struct Integers {
  Integers(const Gpu& gpu, reference::Draw& draw, std::int64_t size)
      : values(static_cast<std::size_t>(size)), buffer(gpu.upload(drawn(draw))) {}

  std::vector<T> drawn(reference::Draw& draw) {
    for (float& value : values) value = static_cast<float>(draw.between(-3, 3));
    return {values.begin(), values.end()};
  }
  float& operator[](const T* address) { return values[static_cast<std::size_t>(address - buffer.data())]; }
  float& at(cublas::VectorView<T> x, std::int64_t i) { return (*this)[x.data() + i * x.stride()]; }
  float& at(cublas::MatrixView<T> a, std::int64_t i, std::int64_t j) { return (*this)[a.at(i, j).value().data()]; }
  [[nodiscard]] bool is_as_expected() const {
    return std::ranges::equal(buffer.to_vector().value(), values, {},
                              [](T value) { return static_cast<float>(value); });
  }

  std::vector<float> values;
  cudaxx::DeviceBuffer<T> buffer;
};

template <class In, class Out>
void check_products(Gpu& gpu, reference::Draw& draw) {
  const std::int64_t count = draw.between(1, 4);
  const std::int64_t m = draw.between(1, 9);
  const std::int64_t n = draw.between(1, 9);
  const std::int64_t k = draw.between(0, 9);
  CAPTURE(count, m, n, k);
  Integers<In> a(gpu, draw, count * m * k);
  Integers<In> b(gpu, draw, count * k * n);
  Integers<Out> c(gpu, draw, count * (m + 1) * n);
  const auto as = cublas::as_matrix_batch(a.buffer, count, m, k, draw.layout()).value();
  const auto bs = cublas::as_matrix_batch(b.buffer, count, k, n, draw.layout()).value();
  const auto cs = cublas::as_matrix_batch(c.buffer, count, m + 1, n, draw.layout()).value().block(1, 0, m, n).value();
  // Adds the product to the first `cols` columns of the first `members` members.
  const auto expect = [&](std::int64_t members, std::int64_t cols, bool shares_a, float beta) {
    for (std::int64_t e = 0; e < members * m * cols; ++e) {
      const std::int64_t member = e / (m * cols);
      float& sum = c.at(cs.at(member).value(), e % m, e / m % cols) *= beta;
      for (std::int64_t l = 0; l < k; ++l) {
        sum += a.at(as.at(shares_a ? 0 : member).value(), e % m, l) * b.at(bs.at(member).value(), l, e / m % cols);
      }
    }
    CHECK(c.is_as_expected());
  };
  const auto columns = []<class T>(cudaxx::DeviceBuffer<T>& memory, cublas::MatrixBatch<T> batch) {
    const auto first = batch.at(0).value().column(0).value();
    const auto offset = static_cast<std::size_t>(first.data() - memory.data());
    return cublas::as_vector_batch(memory.subspan(offset, memory.size() - offset).value(), batch.count(), first.size(),
                                   first.stride(), std::max<std::int64_t>(batch.batch_stride(), 1));
  };
  const auto minus_one = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, -1));

  REQUIRE_OK(cublas::gemm_batched(gpu.blas, 1, as, bs, 2, cs));
  expect(count, n, false, 2);
  REQUIRE_OK(cublas::gemm_batched(gpu.blas, 1, as.at(0), bs, minus_one, cs));
  expect(count, n, true, -1);
  REQUIRE_OK(cublas::gemv_batched(gpu.blas, 1, as, columns(b.buffer, bs), 0, columns(c.buffer, cs)));
  expect(count, 1, false, 0);
  REQUIRE_OK(cublas::gemv(gpu.blas, 1, as.at(0), bs.at(0).value().column(0), 1, cs.at(0).value().column(0)));
  expect(1, 1, false, 1);
}

}  // namespace

TEMPLATE_TEST_CASE("level 1 in 16 bits agrees with plain loops at any stride", "[matmul]", __half, __nv_bfloat16) {
  Gpu gpu;
  skip_without_own_kernels();
  reference::Draw draw(1);
  auto on_device = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream));
  for (const std::int64_t n : {0, 1, 77, 2048, 9001, 20000}) {
    Integers<TestType> first(gpu, draw, 2 * n + 1);
    Integers<TestType> second(gpu, draw, 2 * n + 1);
    const bool is_packed = n % 2 == 0;
    const auto x = cublas::as_vector(first.buffer, n, is_packed ? 1 : 2).value();
    auto y =
        cublas::as_vector(second.buffer.subspan(is_packed ? 0 : 1, 2 * static_cast<std::size_t>(n)).value(), n).value();
    if (!is_packed) y = y.reversed();
    CAPTURE(n);
    float product = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < n; ++i) {
      product += first.at(x, i) * second.at(y, i);
      squares += first.at(x, i) * first.at(x, i);
      const float scaled = -2 * (second.at(y, i) + 3 * first.at(x, i));
      second.at(y, i) = std::exchange(first.at(x, i), scaled);
    }

    CHECK(cublas::dot(gpu.blas, x, y).value() == product);
    CHECK(std::abs(cublas::nrm2(gpu.blas, x).value() - std::sqrt(squares)) <= 1e-6 * std::sqrt(squares));
    REQUIRE_OK(cublas::dot_into(gpu.blas, x, y, on_device));
    CHECK(on_device.read().value() == product);
    REQUIRE_OK(on_device.write(3));
    REQUIRE_OK(cublas::axpy(gpu.blas, on_device, x, y));
    REQUIRE_OK(cublas::scal(gpu.blas, -2, y));
    REQUIRE_OK(cublas::swap(gpu.blas, x, y));
    CHECK(first.is_as_expected());
    CHECK(second.is_as_expected());
    REQUIRE_OK(cublas::copy(gpu.blas, x, y));
    for (std::int64_t i = 0; i < n; ++i) second.at(y, i) = first.at(x, i);
    CHECK(second.is_as_expected());
  }
}

TEST_CASE_METHOD(Gpu, "16-bit sums are floats, and level 1 keeps its corner cases", "[matmul]") {
  skip_without_own_kernels();
  const auto large = upload(std::vector<__half>(4, 60000.F));
  const auto huge = upload<__nv_bfloat16>({0x3p100F, 0x4p100F});
  const auto bad = upload(std::vector<__half>(4, nan_of<float>));
  auto y = upload(std::vector<__half>(4, 1.F));

  CHECK(cublas::dot(blas, large, y).value() == 240000);
  CHECK(std::abs(cublas::nrm2(blas, huge).value() / 0x5p100F - 1) < 1e-6);
  REQUIRE_OK(cublas::axpy(blas, 0, bad, y));
  const auto zero = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(stream, 0));
  REQUIRE_OK(cublas::axpy(blas, zero, bad, y));
  const auto subnormal = upload<__nv_bfloat16>({0x3p-133F, 0x4p-133F});
  CHECK(cublas::nrm2(blas, subnormal).value() == 0x5p-133F);
  CHECK(cublas::nrm2(blas, y).value() == 2);
  CHECK_THAT(cublas::axpy(blas, 1, large.subspan(0, 3), y), is_refused("axpy: x has 3 elements but y has 4"));
  CHECK_THAT(cublas::copy(blas, y.subspan(0, 3), y.subspan(1, 3)), is_refused("y overlaps x"));
  CHECK_THAT(cudaxx::Graph::capture(stream, [&] { return cublas::dot(blas, y, y).transform([](float) {}); }),
             is_refused("capture"));
}

TEMPLATE_TEST_CASE("gemv and the batched products in 16 bits agree with plain loops", "[matmul]", __half,
                   __nv_bfloat16) {
  Gpu gpu;
  reference::Draw draw(2);
  for (int round = 0; round < 12; ++round) {
    check_products<TestType, TestType>(gpu, draw);
    check_products<TestType, float>(gpu, draw);
  }
}

TEST_CASE_METHOD(Gpu, "a 16-bit product refuses what does not fit", "[matmul]") {
  auto a = upload(std::vector<__half>(8, 1.F));
  auto y = upload<float>({1, 2, 3, 4});
  const auto as = cublas::as_matrix_batch(a, 2, 2, 2).value();
  const auto x = cublas::as_vector(a, 2).value();

  CHECK_THAT(cublas::gemv(blas, 1, as.at(0), x, 0, y), is_refused("gemv: a is 2 x 2 but y has 4 elements"));
  CHECK_THAT(cublas::gemv(blas, 1, as.at(0), x.reversed(), 0, y.subspan(0, 2)),
             fails_with(Errc::not_supported, "reversed"));
  CHECK_THAT(cublas::gemm_batched(blas, 1, as, as, 0, cublas::as_matrix_batch(y, 1, 2, 2)),
             is_refused("a is a batch of 2"));
  CHECK_THAT(cublas::gemm_batched(blas, 1, as, as, 0, as), is_refused("c overlaps a"));
  CHECK_THAT(cublas::gemv_batched(blas, 1, as, x, 0, cublas::as_vector_batch(y, 2, 2, 1, 1)),
             is_refused("y's members overlap"));
  CHECK_THAT(y, holds({1, 2, 3, 4}));
}
