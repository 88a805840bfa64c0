#include "support/common.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <cublas_v2.h>
#include <cuda.h>

#include <set>

TEST_CASE("an error compares with its own condition only, and prints its message", "[core]") {
  const cudaxx::Error error(Errc::out_of_memory, "no room");

  CHECK(error.code() == Errc::out_of_memory);
  CHECK(error.code() != Errc::invalid_argument);
  CHECK(Catch::Detail::stringify(error).ends_with("(no room)"));
  std::set<std::string> names;
  for (int number = 1; number <= static_cast<int>(Errc::vendor_failure); ++number) {
    names.insert(make_error_condition(static_cast<Errc>(number)).message());
  }
  CHECK(names.size() == static_cast<std::size_t>(Errc::vendor_failure));
}

TEST_CASE("one condition holds whichever library failed, and the vendor's number is kept", "[core]") {
  skip_unless_emulator();
  Gpu gpu;
  auto x = gpu.upload<float>({1});
  REQUIRE_OK(cudaxx::testing::emulator::fail_call("cuMemsetD32Async", CUDA_ERROR_OUT_OF_MEMORY));
  const auto driver = x.fill(2).error();
  REQUIRE_OK(cudaxx::testing::emulator::fail_call("cublasSscal", CUBLAS_STATUS_ALLOC_FAILED));
  const auto blas = cublas::scal(gpu.blas, 2, x).error();

  CHECK_THAT(driver, fails_with(Errc::out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY"));
  CHECK_THAT(blas, fails_with(Errc::out_of_memory, "CUBLAS_STATUS_ALLOC_FAILED"));
  CHECK(driver.code().value() == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(blas.code().value() == CUBLAS_STATUS_ALLOC_FAILED);
  CHECK(std::string(driver.code().category().name()) != blas.code().category().name());
}

TEST_CASE("the libraries give their versions, paths and symbols", "[core]") {
  using cudaxx::Library;
  skip_without_gpu();

  CHECK(cudaxx::driver_version().value() >= cudaxx::Version{12, 0, 0});
  CHECK(cudaxx::library_version(Library::driver).value() == cudaxx::driver_version().value());
  CHECK(cudaxx::library_path(Library::cublas)->find(".so") != std::string::npos);
  CHECK(cudaxx::find_symbol(Library::driver, "cuMemAlloc_v2").value() != nullptr);
  CHECK_THAT(cudaxx::find_symbol(Library::driver, "cuNoSuchCall"), fails_with(Errc::not_supported, "cuNoSuchCall"));
  CHECK(Catch::Detail::stringify(cudaxx::Version{13, 1, 0}) == "13.1.0");
}
