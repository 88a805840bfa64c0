// What a routine refuses, and what it must not.

#include "cublas/engines.hpp"

#include <cudaxx/testing/emulator.hpp>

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

TEST_CASE("beside a device scalar, a plain number must be 0 or 1", "[cublas]") {
  Gpu gpu;
  const auto in = gpu.upload<float>({3});
  auto out = gpu.upload<float>({5});
  const auto a = cublas::as_matrix(in, 1, 1).value();
  const auto beta = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream, 2));

  CHECK_THAT(cublas::gemm(gpu.blas, 3, a, a, beta, cublas::as_matrix(out, 1, 1).value()),
             is_refused("alpha is on the host but beta is on the device"));
  CHECK_THAT(cublas::gemv(gpu.blas, beta, a, in, -1, out),
             is_refused("alpha is on the device but beta is on the host"));
  CHECK_THAT(out, holds({5}));
  CHECK(gpu.blas.pointer_mode().value() == cublas::PointerMode::host);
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
