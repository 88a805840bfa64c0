// BLAS calls in a loop or branch, where the driver allows less than in a plain graph. test/sequences/ tries them all.

#include <cublas_v2.h>

#include "cublas/engines.hpp"

#include <sstream>

namespace bodies {
namespace {

using Complex = std::complex<float>;
using cudaxx::Graph;

struct Branching : Gpu {
  template <class Body>
  Result<void> run_in_branch(Body body) {
    const auto graph = CUDAXX_TRY(Graph::capture(stream, [&] { return cudaxx::run_if(stream, taken, body); }));
    return graph.launch(stream);
  }

  template <class T>
  cudaxx::DeviceScalar<T> scalar(T value) const {
    return REQUIRE_OK(cudaxx::DeviceScalar<T>::create(stream, value));
  }

  cudaxx::DeviceScalar<int> taken = scalar(1);
};

}  // namespace

TEST_CASE_METHOD(Branching, "a branch refuses another stream's context, whose work would run at once", "[cublas]") {
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  auto other_blas = REQUIRE_OK(cublas::Context::create(other));
  auto x = upload<float>({1, 2});
  REQUIRE_OK(taken.write(0));
  std::ostringstream named;
  named << "the work is for " << other;

  CHECK_THAT(run_in_branch([&] { return cublas::scal(other_blas, 2, x); }), is_refused(named.str()));
  CHECK_THAT(x, holds(other, {1, 2}));
}

TEST_CASE_METHOD(Branching, "Hermitian updates take device scalars in a branch", "[cublas][loop]") {
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  const auto layout = GENERATE(cublas::Layout::column_major, cublas::Layout::row_major);
  const auto x = upload<Complex>({{1, 0}, {0, 1}});
  auto memory = upload(std::vector<Complex>(4));
  const auto a = cublas::as_matrix(x, 2, 1, layout).value();
  const auto square = cublas::as_matrix(memory, 2, 2, layout).value();
  const auto c = cublas::as_hermitian(square, cublas::Triangle::lower).value();
  const auto real = scalar(2.F);
  const auto complex = scalar(Complex(1));

  SECTION("herk") {
    REQUIRE_OK(run_in_branch([&] { return cublas::herk(blas, real, a, real, c); }));
  }
  SECTION("her2k") {
    REQUIRE_OK(run_in_branch([&] { return cublas::her2k(blas, complex, a, a, real, c); }));
  }
  SECTION("her2") {
    REQUIRE_OK(run_in_branch([&] { return cublas::her2(blas, complex, x, x, c); }));
  }

  CHECK(square.diagonal().to_vector(stream).value() == std::vector<Complex>{2, 2});
  CHECK(square.at(1, 0)->read(stream).value() == Complex(0, 2));
}

TEST_CASE_METHOD(Branching, "a sum of nothing is 0 in a branch", "[cublas][loop]") {
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  const auto none = upload<float>({});
  auto sums = upload<float>({7, 7, 7});

  REQUIRE_OK(run_in_branch([&]() -> Result<void> {
    CUDAXX_TRY(cublas::dot_into(blas, none, none, *sums.at(0)));
    CUDAXX_TRY(cublas::asum_into(blas, none, *sums.at(1)));
    return cublas::nrm2_into(blas, none, *sums.at(2));
  }));

  CHECK_THAT(sums, holds({0, 0, 0}));
}

TEST_CASE_METHOD(Branching, "a branch copies managed memory", "[cublas][loop]") {
  auto managed = REQUIRE_OK(cudaxx::ManagedBuffer<float>::allocate(stream.context(), 2));
  const auto x = upload<float>({1, 2});
  auto y = upload<float>({0, 0});

  REQUIRE_OK(run_in_branch(
      [&] { return managed.span().copy_from(stream, x).and_then([&] { return y.copy_from(managed); }); }));

  CHECK_THAT(y, holds({1, 2}));
}

TEST_CASE_METHOD(Branching, "a borrowed handle with no workspace works in a branch", "[cublas][loop]") {
  const auto current = REQUIRE_OK(stream.context().make_current());
  cublasHandle_t handle = nullptr;
  REQUIRE(RAW(cublas, cublasCreate_v2)(&handle) == CUBLAS_STATUS_SUCCESS);
  REQUIRE(RAW(cublas, cublasSetStream_v2)(handle, stream.native_handle()) == CUBLAS_STATUS_SUCCESS);
  const auto x = upload(std::vector(200'000, 1.F));
  auto sum = scalar(0.F);
  {
    auto borrowed = REQUIRE_OK(cublas::Context::borrow(handle));
    const auto gapped = cublas::as_vector(x, 100'000, 2).value();
    REQUIRE_OK(run_in_branch([&] { return cublas::dot_into(borrowed, gapped, gapped, sum); }));
  }
  CHECK(sum.read().value() == 100'000);
  CHECK(RAW(cublas, cublasDestroy_v2)(handle) == CUBLAS_STATUS_SUCCESS);
}

}  // namespace bodies
