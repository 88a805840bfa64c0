// Which products the automatic engine takes from cuBLAS.

#include "cublas/engines.hpp"
#include "cublas/state/state.hpp"

#include <cuda_fp16.h>

namespace automatic {
namespace {

namespace emulator = cudaxx::testing::emulator;
using cublas::detail::Win;

/// A product of ones for each size of win. Each tells whether an own kernel served it.
struct Products : Gpu {
  static constexpr std::int64_t rows = 1 << 17;

  std::optional<Win>& least_win() { return cublas::detail::Access::state(blas)->planner.table.least_win; }

  bool serves_a_long_band() {
    return serves(rows, 1,
                  [&](auto y) { return cublas::gbmv(blas, 1, cublas::as_band(ones, rows, rows, {0, 0}), ones, 0, y); });
  }
  bool serves_short_rows() {
    return serves(4, 2, [&](auto y) {
      return cublas::gemv(blas, 1, cublas::as_matrix(ones, 4, 2), cublas::as_vector(ones, 2), 0, y);
    });
  }
  /// An own kernel can, but would lose to cuBLAS's.
  bool serves_a_wide_panel() {
    const auto halves = upload(std::vector(std::size_t{2048} * 2048, __half(1.F)));
    return serves(std::size_t{2048} * 64, 2048, [&](auto y) {
      return cublas::gemm(blas, 1, cublas::as_matrix(halves, 2048, 2048), cublas::as_matrix(halves, 2048, 64), 0,
                          cublas::as_matrix(y, 2048, 64));
    });
  }
  bool serves_a_small_square() {
    return serves(1600, 40, [&](auto y) {
      const auto a = cublas::as_matrix(ones, 40, 40);
      return cublas::gemm(blas, 1, a, a, 0, cublas::as_matrix(y, 40, 40));
    });
  }

  bool serves(std::size_t size, float sum, const std::function<Result<void>(cudaxx::DeviceSpan<float>)>& multiply) {
    auto y = upload(std::vector(size, 0.F));
    const auto before = blas.engine_counts().tuned;
    REQUIRE_OK(multiply(y.span()));
    CHECK_THAT(y, holds(std::vector(size, sum)));
    return blas.engine_counts().tuned > before;
  }

  const cudaxx::DeviceBuffer<float> ones = upload(std::vector(rows, 1.F));
};

}  // namespace

TEST_CASE_METHOD(Products, "by default the own kernels serve a product where they win, on a real GPU", "[cublas]") {
  const bool may_serve = own_kernels_must_run() && !emulator::active();
  const bool was_measured = REQUIRE_OK(device.compute_capability()) == cudaxx::ComputeCapability{9, 0};

  CHECK(serves_a_long_band() == may_serve);
  CHECK(serves_short_rows() == (may_serve && was_measured));
  CHECK_FALSE(serves_a_wide_panel());
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  CHECK_FALSE(serves_a_long_band());
}

TEST_CASE_METHOD(Products, "where they were not measured, they serve only a fivefold win", "[cublas]") {
  skip_without_own_kernels();
  least_win() = GENERATE(Win::some, Win::fivefold);

  CHECK(serves_short_rows() == (least_win() == Win::some));
  CHECK(serves_a_long_band());
  CHECK_FALSE(serves_a_wide_panel());
}

TEST_CASE_METHOD(Products, "they serve a small gemm, unless it is to use the tensor cores", "[cublas]") {
  skip_without_own_kernels();
  least_win() = Win::some;

  CHECK(serves_a_small_square());
  REQUIRE_OK(blas.set_math_mode(cublas::MathMode::tf32));
  CHECK_FALSE(serves_a_small_square());
}

TEST_CASE_METHOD(Products, "a fivefold win is left to cuBLAS if the kernels do not load", "[cublas]") {
  skip_unless_emulator("plays a device that loads no machine code");
  least_win() = Win::fivefold;
  REQUIRE_OK(emulator::set_machine_code_loads(false));

  CHECK_FALSE(serves_a_long_band());
  CHECK_FALSE(least_win().has_value());
}

}  // namespace automatic
