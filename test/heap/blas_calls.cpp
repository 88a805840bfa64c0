#include "cublas/engines.hpp"
#include "heap/watch.hpp"

#include <cuda_bf16.h>
#include <cudaxx/formula.hpp>

namespace {

/// The allocations that cudaxx makes in a second run of `call`; the first may look up symbols.
template <class Call>
int allocations_in(Call call) {
  static_cast<void>(call());
  const HeapWatch watch;
  const bool succeeded = call().has_value();
  return succeeded || watch.allocations > 0 ? watch.allocations : -1;
}

}  // namespace

TEST_CASE("a successful BLAS call allocates nothing on the heap", "[cublas]") {
  EachEngine gpu;
  cublas::Context& blas = gpu.blas;
  auto x = gpu.upload<double>({1, 2, 3, 4});
  auto y = gpu.upload<double>({1, 2, 3, 4});
  auto z = gpu.upload<double>({1, 2, 3, 4});
  auto number = gpu.scalar<double>(1);
  auto index = gpu.scalar<std::int64_t>();
  const auto a = cublas::as_matrix(x, 2, 2).value();
  const auto c = cublas::as_matrix(y, 2, 2, cublas::Layout::row_major).value();

  CHECK(allocations_in([&] { return cublas::axpy(blas, 2, x, y); }) == 0);
  CHECK(allocations_in([&] { return cublas::scal(blas, number, x); }) == 0);
  CHECK(allocations_in([&] { return cublas::copy(blas, x, y); }) == 0);
  CHECK(allocations_in([&] { return cublas::swap(blas, x, y); }) == 0);
  CHECK(allocations_in([&] { return cublas::asum(blas, x); }) == 0);
  CHECK(allocations_in([&] { return cublas::nrm2_into(blas, x, number); }) == 0);
  CHECK(allocations_in([&] { return cublas::dot(blas, x, y); }) == 0);
  CHECK(allocations_in([&] { return cublas::iamax(blas, x); }) == 0);
  CHECK(allocations_in([&] { return cublas::iamax_into(blas, x, index); }) == 0);
  CHECK(allocations_in([&] { return cublas::divide(blas, number, number, number); }) == 0);
  CHECK(allocations_in([&] { return cublas::gemv(blas, 1, a, a.diagonal(), 0, c.row(0).value()); }) == 0);
  CHECK(allocations_in([&] { return cublas::gemm(blas, 1, a, a.adjoint(), 0, c); }) == 0);

  // A refusal builds its message, which shows that the count works.
  CHECK(allocations_in([&] { return cublas::copy(blas, a.diagonal(), z); }) > 0);
}

TEST_CASE("a successful call on structured views or batches allocates nothing on the heap", "[cublas]") {
  using T = std::complex<double>;
  Gpu gpu;
  cublas::Context& blas = gpu.blas;
  auto memory = gpu.upload(std::vector<T>(32, 1));
  const auto squares = cublas::as_matrix_batch(memory, 8, 2, 2, cublas::Layout::row_major).value();
  const auto a = squares.at(0).value();
  const auto b = squares.at(1).value();
  const auto x = squares.at(2)->row(0).value();
  const auto y = squares.at(2)->row(1).value();
  const auto alpha = squares.at(3)->at(0, 0).value();
  const auto band = cublas::as_band(memory, 2, 2, {1, 0}).value();
  const auto triangular = cublas::as_triangular(a, cublas::Triangle::lower).value();
  const auto hermitian = cublas::as_hermitian(a, cublas::Triangle::lower).value();
  const auto inputs = squares.slice(4, 2).value();
  const auto outputs = squares.slice(6, 2).value();
  const auto vectors = cublas::as_vector_batch(memory, 2, 2).value();
  constexpr auto left = cublas::Side::left;

  CHECK(allocations_in([&] { return cublas::rot(blas, x, y, 0, 1); }) == 0);
  CHECK(allocations_in([&] { return cublas::rotg(blas, 3., 4.); }) == 0);
  CHECK(allocations_in([&] { return cublas::gbmv(blas, 1, band, x, 0, y); }) == 0);
  CHECK(allocations_in([&] { return cublas::hemv(blas, 1, hermitian, x, 0, y); }) == 0);
  CHECK(allocations_in([&] { return cublas::trsv(blas, triangular.adjoint(), x); }) == 0);
  CHECK(allocations_in([&] { return cublas::gerc(blas, alpha, x, y, b); }) == 0);
  CHECK(allocations_in([&] { return cublas::her2(blas, alpha, x, y, hermitian); }) == 0);
  CHECK(allocations_in([&] { return cublas::hemm(blas, left, 1, hermitian, b, 0, inputs.at(0).value()); }) == 0);
  CHECK(allocations_in([&] { return cublas::herk(blas, 1, b, 0, hermitian); }) == 0);
  CHECK(allocations_in([&] { return cublas::trmm(blas, left, 1, triangular, b); }) == 0);
  CHECK(allocations_in([&] { return cublas::geam(blas, 1, a.transposed(), 1, b, b); }) == 0);
  CHECK(allocations_in([&] { return cublas::dgmm(blas, left, x, a, b); }) == 0);
  CHECK(allocations_in([&] { return cublas::gemv_batched(blas, 1, inputs, x, 0, vectors); }) == 0);
  CHECK(allocations_in([&] { return cublas::gemm_batched(blas, 1, inputs, a, 0, outputs); }) == 0);
}

TEST_CASE("mixed gemm, and matmul once it has a plan, allocate nothing on the heap", "[matmul]") {
  Gpu gpu;
  cublas::Context& blas = gpu.blas;
  auto memory = gpu.upload(std::vector<__nv_bfloat16>(16, 1.F));
  const auto squares = cublas::as_matrix(memory, 8, 2, cublas::Layout::row_major).value();
  const auto a = squares.block(0, 0, 2, 2).value();
  const auto d = squares.block(4, 0, 2, 2).value();
  const auto bias = squares.row(2).value();

  CHECK(allocations_in([&] { return cublas::gemm(blas, 1, a, a, 0, d); }) == 0);
  auto plan = REQUIRE_OK(cublas::MatmulPlan::create(blas, a, a, d));
  CHECK(allocations_in([&] { return plan.run(blas, a, a, d); }) == 0);
  CHECK(allocations_in([&] { return cublas::matmul(blas, a, a, d, {.bias = cublas::per_column(bias)}); }) == 0);
  CHECK(allocations_in([&] { return cublas::matmul(blas, a, a, d, {.bias = cublas::per_row(bias)}); }) == 0);
}

TEST_CASE("a repeated formula allocates nothing, and so compiles nothing", "[formula]") {
  if (CUDAXX_HAS_NVRTC == 0) SKIP("needs NVRTC");
  using namespace cudaxx::formula;
  Gpu gpu;
  auto x = gpu.upload<float>({1, 2});
  auto total = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream));
  float step = 0;

  CHECK(allocations_in([&] {
          return evaluate(gpu.blas, "x += step; total += x;", inout("x", x), in("step", ++step), sum("total", total));
        }) == 0);
  CHECK(total.read().value() == 9);
}
