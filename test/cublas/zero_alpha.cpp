// An alpha of 0 on the device hides NaN in the inputs, whoever serves.

#include <cuda_fp16.h>

#include "cublas/engines.hpp"
#include "support/contests.hpp"

namespace zero_alpha {
namespace {

using cublas::Layout;
using cublas::Side;
using cublas::Triangle;

enum Changes { all, vector, half };

/// cuBLAS serves, on the default engine.
struct OnCublas : Gpu {
  OnCublas() {
    skip_without_own_kernels();
    favour(blas, Contest::axpy);
  }

  template <class T>
  cudaxx::DeviceScalar<T> scalar(T value) const {
    return REQUIRE_OK(cudaxx::DeviceScalar<T>::create(stream, value));
  }
};

}  // namespace

TEMPLATE_LIST_TEST_CASE("a device alpha of 0 hides NaN from each of cuBLAS's products", "[cublas]", Elements) {
  using T = TestType;
  OnCublas gpu;
  const std::int64_t n = GENERATE(3, 130);
  const Layout layout = GENERATE(Layout::column_major, Layout::row_major);
  const bool is_captured = n == 3 && layout == Layout::row_major;
  const auto size = static_cast<std::size_t>(n * n);
  const auto nans = gpu.upload(std::vector<T>(size, nan_of<T>));
  auto memory = gpu.upload(std::vector<T>(size));
  const auto a = cublas::as_matrix(nans, n, n, layout).value();
  const auto c = cublas::as_matrix(memory, n, n, layout).value();
  const auto x = cublas::as_vector(nans, n).value();
  const auto y = cublas::as_vector(memory, n).value();
  const auto zero = gpu.scalar(T(0));
  const auto real_zero = gpu.scalar(cublas::Real<T>(0));
  const auto two = gpu.scalar(T(2));
  auto& blas = gpu.blas;
  const auto lower = [](auto as, auto view) { return as(view, Triangle::lower).value(); };
  const auto symmetric = [](auto view, Triangle which) { return cublas::as_symmetric(view, which); };
  const auto hermitian = [](auto view, Triangle which) { return cublas::as_hermitian(view, which); };
  const auto triangle = cublas::as_triangular(a, Triangle::lower).value();

  const auto check = [&](const char* routine, Changes changes, T result, auto call) {
    CAPTURE(routine, n, layout == Layout::row_major);
    REQUIRE_OK(memory.fill(T(5)));
    REQUIRE_OK(is_captured ? cudaxx::Graph::capture(gpu.stream, call).value().launch(gpu.stream) : call());
    std::vector<T> expected(size, T(5));
    for (std::int64_t i = 0; i < n * n; ++i) {
      const bool is_lower = layout == Layout::column_major ? i % n >= i / n : i % n <= i / n;
      if (changes == Changes::all || (changes == Changes::vector ? i < n : is_lower))
        expected[static_cast<std::size_t>(i)] = result;
    }
    CHECK_THAT(memory, holds(expected));
  };
  check("gemv", vector, 10, [&] { return cublas::gemv(blas, zero, a, x, two, y); });
  check("gemv of an adjoint", vector, 10, [&] { return cublas::gemv(blas, zero, a.adjoint(), x, two, y); });
  check("gbmv", vector, 10, [&] { return cublas::gbmv(blas, zero, cublas::as_band(nans, n, n, {1, 1}), x, two, y); });
  check("hemv", vector, 10, [&] { return cublas::hemv(blas, zero, lower(hermitian, a), x, two, y); });
  check("gerc", all, 5, [&] { return cublas::gerc(blas, zero, x, x, c); });
  check("her", all, 5, [&] { return cublas::her(blas, real_zero, x, lower(hermitian, c)); });
  check("her2", all, 5, [&] { return cublas::her2(blas, zero, x, x, lower(hermitian, c)); });
  check("ger", all, 5, [&] { return cublas::ger(blas, zero, x, x, c); });
  check("syr", all, 5, [&] { return cublas::syr(blas, zero, x, lower(symmetric, c)); });
  check("syr2", all, 5, [&] { return cublas::syr2(blas, zero, x, x, lower(symmetric, c)); });
  const auto packed = lower(hermitian, cublas::as_packed(memory, n).value());
  check("hpr", all, 5, [&] { return cublas::hpr(blas, real_zero, x, packed); });
  check("hpr2", all, 5, [&] { return cublas::hpr2(blas, zero, x, x, packed); });
  check("gemm", all, 10, [&] { return cublas::gemm(blas, zero, a, a, two, c); });
  check("gemm with no beta", all, 0, [&] { return cublas::gemm(blas, zero, a, a, 0, c); });
  check("gemm with a host alpha", all, 10, [&] { return cublas::gemm(blas, 0, a, a, two, c); });
  check("symm", all, 10, [&] { return cublas::symm(blas, Side::left, zero, lower(symmetric, a), a, two, c); });
  check("syrk", half, 10, [&] { return cublas::syrk(blas, zero, a, two, lower(symmetric, c)); });
  check("syr2k", half, 10, [&] { return cublas::syr2k(blas, zero, a, a, two, lower(symmetric, c)); });
  check("trmm", all, 0, [&] { return cublas::trmm(blas, Side::right, zero, triangle, a, c); });
  check("trsm", all, 0, [&] { return cublas::trsm(blas, Side::left, zero, triangle, c); });
  check("geam", all, 10, [&] { return cublas::geam(blas, zero, a, two, c, c); });
  check("geam's beta", all, 10, [&] { return cublas::geam(blas, two, c, zero, a, c); });
  const auto columns = cublas::as_matrix_batch(memory, n, n, 1).value();
  check("gemm_batched", all, 10,
        [&] { return cublas::gemm_batched(blas, zero, a, cublas::as_matrix_batch(nans, n, n, 1), two, columns); });
  check("trsm_batched", all, 0, [&] { return cublas::trsm_batched(blas, Side::left, zero, triangle, columns); });
  CHECK(blas.engine_counts().vendor > 0);
}

TEST_CASE_METHOD(OnCublas,
                 "a real beta keeps an infinity out of the other part, with an alpha of 0 or in an own kernel",
                 "[cublas]") {
  using T = std::complex<float>;
  const float factor = GENERATE(0.F, 1.F);
  if (factor != 0) REQUIRE_OK(blas.set_engine(cublas::Engine::tuned));
  const auto ones = upload(std::vector<T>(2, 1));
  auto memory = upload<T>({1, {infinity_of<float>, 3}, 5, 7});
  const auto alpha = scalar(factor);
  const auto two = scalar(2.F);

  REQUIRE_OK(cublas::herk(blas, alpha, cublas::as_matrix(ones, 2, 1), two,
                          cublas::as_hermitian(cublas::as_matrix(memory, 2, 2).value(), Triangle::lower)));

  CHECK(memory.to_vector().value() == std::vector<T>{2 + factor, {infinity_of<float>, 6}, 5, 14 + factor});
}

TEST_CASE_METHOD(OnCublas, "a device alpha of 0 leaves a 16-bit product its beta, bias and activation", "[cublas]") {
  if (GENERATE(false, true)) favour(blas, Contest::padding);
  const auto nans = upload(std::vector<__half>(9, nan_of<float>));
  auto memory = upload<__half>({1, 2, 3, 4, 5, 6});
  const auto bias = upload<__half>({-8, 0, 1});
  const auto a = cublas::as_matrix(nans, 3, 3).value();
  const auto b = cublas::as_matrix(nans, 3, 2).value();
  const auto d = cublas::as_matrix(memory, 3, 2).value();
  const auto zero = scalar(0.F);
  const auto two = scalar(2.F);

  REQUIRE_OK(cublas::gemm(blas, zero, a, b, two, d));
  CHECK_THAT(memory, holds({2, 4, 6, 8, 10, 12}));
  REQUIRE_OK(cublas::matmul(
      blas, a, b, d,
      {.alpha = zero, .beta = two, .bias = cublas::per_row(bias), .activation = cublas::Activation::relu}));
  CHECK_THAT(memory, holds({0, 8, 13, 8, 20, 25}));
  REQUIRE_OK(cublas::matmul(blas, a, b, d,
                            {.alpha = zero, .bias = cublas::per_row(bias), .activation = cublas::Activation::gelu}));
  CHECK_THAT(memory, holds({0, 0, 0.8412F, 0, 0, 0.8412F}, {.absolute = 1e-3}));
}

}  // namespace zero_alpha
