#include "support/common.hpp"

#include <cublas_v2.h>
#include <cuda.h>

#include "build_options.hpp"
#if CUDAXX_HAS_NVRTC
#include <nvrtc.h>
#endif

TEST_CASE_METHOD(Gpu, "a raw call's status gives the error that cudaxx's own call does", "[driver]") {
  CHECK_OK(cudaxx::status_to_result(CUDA_SUCCESS));
  const auto current = REQUIRE_OK(stream.context().make_current());
  CUmodule module = nullptr;
  const auto raw = cudaxx::status_to_result(RAW(driver, cuModuleLoadDataEx)(&module, "no PTX", 0, nullptr, nullptr),
                                            "cuModuleLoadDataEx");
  const auto own = cudaxx::Module::load(stream.context(), "no PTX");
  REQUIRE_FALSE((raw || own));
  CHECK(raw.error().code() == own.error().code());
  CHECK(own.error().message().find(raw.error().message()) != std::string::npos);
}

TEST_CASE_METHOD(Gpu, "a status's type tells its library", "[driver]") {
  CHECK_THAT(cudaxx::status_to_result(CUDA_ERROR_OUT_OF_MEMORY), fails_with(Errc::out_of_memory, "a raw call: "));
  CHECK_THAT(cudaxx::status_to_result(CUBLAS_STATUS_NOT_SUPPORTED, "mine"),
             fails_with(Errc::not_supported, "mine: CUBLAS_STATUS_NOT_SUPPORTED (15)"));
  CHECK_THAT(cudaxx::status_to_result(cudaxx::Library::driver, 12345, "mine"),
             fails_with(Errc::vendor_failure, "12345"));
#if CUDAXX_HAS_NVRTC
  CHECK_THAT(cudaxx::status_to_result(NVRTC_ERROR_COMPILATION), fails_with(Errc::compilation_failed, "(6)"));
#endif
}
