#include "cublas/engines.hpp"

#include <cublas_v2.h>

using cublas::Engine;
using cublas::MathMode;
using cublas::PointerMode;

static_assert(!std::is_copy_constructible_v<cublas::Context> && std::is_nothrow_move_constructible_v<cublas::Context>);

TEST_CASE("a new context has the default settings, whatever its handle had before", "[cublas]") {
  Gpu gpu;
  auto first = REQUIRE_OK(cublas::Context::create(gpu.stream));
  cublasHandle_t handle = first.native_handle();
  REQUIRE_OK(first.set_pointer_mode(PointerMode::device));
  REQUIRE_OK(first.set_math_mode(MathMode::tf32));
  REQUIRE_OK(first.set_engine(Engine::vendor));
  CHECK(first.pointer_mode().value() == PointerMode::device);
  CHECK(first.math_mode().value() == MathMode::tf32);
  REQUIRE_OK(std::move(first).destroy());

  const auto stream = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
  const auto second = REQUIRE_OK(cublas::Context::create(stream));

  CHECK(second.native_handle() == handle);
  CHECK(second.stream() == stream);
  CHECK(second.pointer_mode().value() == PointerMode::host);
  CHECK(second.math_mode().value() == MathMode::full_precision);
  CHECK(second.engine() == Engine::automatic);
  CHECK(second.version().value() >= cudaxx::Version{12, 0, 0});
}

TEMPLATE_LIST_TEST_CASE("typed calls work in either pointer mode, and leave it as it was", "[cublas]", Elements) {
  EachEngine gpu;
  const auto resting = GENERATE(PointerMode::host, PointerMode::device);
  REQUIRE_OK(gpu.blas.set_pointer_mode(resting));
  const auto x = gpu.upload<TestType>({1, 2, 3});
  auto y = gpu.upload<TestType>({10, 20, 30});
  auto on_device = gpu.scalar<TestType>(3);
  auto index = gpu.scalar<std::int64_t>();
  const auto check_mode = [&](const auto& result) {
    CHECK_OK(result);
    cublasPointerMode_t mode{};
    REQUIRE(RAW(cublas, cublasGetPointerMode_v2)(gpu.blas.native_handle(), &mode) == CUBLAS_STATUS_SUCCESS);
    CHECK(static_cast<PointerMode>(mode) == resting);
  };

  check_mode(cublas::axpy(gpu.blas, 2, x, y));
  check_mode(cublas::axpy(gpu.blas, on_device, x, y));
  check_mode(cublas::dot(gpu.blas, x, y));
  check_mode(cublas::dot_into(gpu.blas, x, y, on_device));
  check_mode(cublas::negate(gpu.blas, on_device, on_device));
  check_mode(cublas::iamax_into(gpu.blas, x, index));

  CHECK_THAT(y, holds({15, 30, 45}));
  CHECK(on_device.read().value() == TestType(-210));
  CHECK(index.read().value() == 2);
}

TEST_CASE("a handle that is first asked for after typed calls is in the resting mode", "[cublas]") {
  Gpu gpu;
  REQUIRE_OK(gpu.blas.set_engine(Engine::vendor));
  const auto resting = GENERATE(PointerMode::host, PointerMode::device);
  REQUIRE_OK(gpu.blas.set_pointer_mode(resting));
  auto x = gpu.upload<float>({1});
  const reference::Factor<float> on_the_other_side(gpu, 2, resting == PointerMode::host);
  const reference::Factor<float> on_the_same_side(gpu, 3, resting == PointerMode::device);

  for (const auto* factor : {&on_the_other_side, &on_the_same_side, &on_the_other_side, &on_the_other_side}) {
    REQUIRE_OK(cublas::scal(gpu.blas, factor->scalar(), x));
    CHECK(gpu.blas.pointer_mode().value() == resting);
  }

  cublasPointerMode_t mode{};
  REQUIRE(RAW(cublas, cublasGetPointerMode_v2)(gpu.blas.native_handle(), &mode) == CUBLAS_STATUS_SUCCESS);
  CHECK(static_cast<PointerMode>(mode) == resting);
  CHECK_THAT(x, holds({24}));
}

TEST_CASE("a moved-from context refuses every call", "[cublas]") {
  Gpu gpu;
  auto x = gpu.upload<float>({1});
  auto taken = std::move(gpu.blas);

  CHECK_THAT(cublas::scal(gpu.blas, 2, x), is_refused("scal: the cuBLAS context was moved from"));
  CHECK_THAT(gpu.blas.version(), is_refused("moved from"));
  CHECK_THAT(gpu.blas.set_pointer_mode(PointerMode::device), is_refused("moved from"));
  CHECK_THAT(gpu.blas.set_engine(Engine::vendor), is_refused("moved from"));
  CHECK_THAT(std::move(gpu.blas).destroy(), is_refused("moved from"));
  CHECK(cublas::asum(taken, x).value() == 1);
}

TEST_CASE("typed calls are refused once a raw call has changed the handle's stream", "[cublas]") {
  EachEngine gpu;
  auto x = gpu.upload<float>({1});
  const auto other = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
  {
    const auto current = REQUIRE_OK(other.context().make_current());
    REQUIRE(RAW(cublas, cublasSetStream_v2)(gpu.blas.native_handle(), other.native_handle()) == CUBLAS_STATUS_SUCCESS);
  }

  CHECK_THAT(cublas::scal(gpu.blas, 2, x), is_refused("another stream"));
}

TEST_CASE("a build without kernels has no tuned engine", "[cublas]") {
  if (CUDAXX_OLDEST_ARCHITECTURE != 0) SKIP("needs a build without kernels");
  Gpu gpu;

  CHECK_THAT(gpu.blas.set_engine(Engine::tuned), fails_with(Errc::not_supported, "without nvcc"));
  CHECK(gpu.blas.engine() == Engine::automatic);
}

TEST_CASE("cuBLAS serves on a device that cannot load cudaxx's kernels", "[cublas]") {
  namespace emulator = cudaxx::testing::emulator;
  Gpu gpu;
  if (CUDAXX_OLDEST_ARCHITECTURE == 0 || (own_kernels_must_run() && !emulator::active()))
    SKIP("needs kernels that are built for other devices");
  if (emulator::active()) {
    REQUIRE_OK(emulator::set_compute_capability({9, 0}));
    REQUIRE_OK(emulator::set_machine_code_loads(false));
  }
  auto blas = REQUIRE_OK(cublas::Context::create(gpu.stream));
  const auto x = gpu.upload<float>({3, 4});

  CHECK(cublas::dot(blas, x, x).value() == 25);
  CHECK(blas.engine_counts() == cublas::EngineCounts{1, 0});
  CHECK_THAT(blas.set_engine(Engine::tuned), fails_with(Errc::not_supported, "-Dgpu_architectures"));
}

TEST_CASE("cuBLAS serves on an emulated device that is too old for cudaxx's kernels", "[cublas]") {
  skip_unless_emulator("plays an old device");
  skip_without_own_kernels();
  Gpu gpu;
  REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability({7, 5}));
  const auto x = gpu.upload<float>({3, 4});
  auto y = gpu.upload<float>({0});
  const auto row = cublas::as_matrix(x, 1, 2);

  REQUIRE_OK(cublas::gemm(gpu.blas, x.at(0), row, cublas::as_matrix(x, 2, 1), 0, cublas::as_matrix(y, 1, 1)));

  CHECK_THAT(y, holds({75}));
  const auto factors = gpu.upload<float>({2, 0, 0, 2});
  const auto pivots = gpu.upload<int>({1, 2});
  auto inverse = gpu.upload<float>({0, 0, 0, 0});
  auto info = gpu.upload<int>({-1});
  CHECK_THAT(cublas::getri_batched(gpu.blas, cublas::as_matrix_batch(factors, 1, 2, 2), pivots,
                                   cublas::as_matrix_batch(inverse, 1, 2, 2, cublas::Layout::row_major), info),
             fails_with(Errc::not_supported, "own kernels"));
  CHECK_THAT(info, holds({-1}));
  CHECK_THAT(gpu.blas.set_engine(Engine::tuned), fails_with(Errc::not_supported, "from compute capability 8.0 on"));
}

TEST_CASE("the tuned engine serves unit strides, and is the default where it was measured", "[cublas]") {
  Gpu gpu;
  auto x = gpu.upload<float>({1, 2, 3, 4});
  REQUIRE_OK(cublas::scal(gpu.blas, 2, x));
  const cublas::EngineCounts by_default = gpu.blas.engine_counts();
  if (!own_kernels_must_run()) SKIP("needs cudaxx's own kernels");
  REQUIRE_OK(gpu.blas.set_engine(Engine::tuned));
  const bool measured = gpu.device.compute_capability().value() == cudaxx::ComputeCapability{9, 0};
  CHECK(by_default == (measured ? cublas::EngineCounts{0, 1} : cublas::EngineCounts{1, 0}));

  REQUIRE_OK(cublas::scal(gpu.blas, 2, x));
  REQUIRE_OK(cublas::scal(gpu.blas, 2, cublas::as_vector(x, 2, 2).value()));

  CHECK(gpu.blas.engine_counts() == cublas::EngineCounts{by_default.vendor + 1, by_default.tuned + 1});
  CHECK_THAT(x, holds({8, 8, 24, 16}));
}
