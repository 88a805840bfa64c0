// Runs cuSOLVER and cuSPARSE on cudaxx's stream and buffers. No step waits: only the shared stream orders them.

#include <cusolverDn.h>
#include <cusparse.h>

#include "support/common.hpp"

TEST_CASE_METHOD(Gpu, "cuSOLVER factors a matrix that cudaxx then solves with", "[interop]") {
  auto memory = upload<double>({2, 1, 1, 8.5});
  auto b = upload<double>({8, 36});
  auto info = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream, -1));
  const auto current = REQUIRE_OK(stream.context().make_current());
  cusolverDnHandle_t solver = nullptr;
  REQUIRE(cusolverDnCreate(&solver) == CUSOLVER_STATUS_SUCCESS);
  REQUIRE(cusolverDnSetStream(solver, stream.native_handle()) == CUSOLVER_STATUS_SUCCESS);
  int room = 0;
  REQUIRE(cusolverDnDpotrf_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, 2, memory.data(), 2, &room) ==
          CUSOLVER_STATUS_SUCCESS);
  auto work = REQUIRE_OK(cudaxx::DeviceBuffer<double>::allocate(stream, static_cast<std::size_t>(room)));
  const auto lower = REQUIRE_OK(cublas::as_triangular(cublas::as_matrix(memory, 2, 2), cublas::Triangle::lower));

  REQUIRE_OK(cublas::scal(blas, 2, memory));
  REQUIRE(cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, 2, memory.data(), 2, work.data(), room, info.data()) ==
          CUSOLVER_STATUS_SUCCESS);
  REQUIRE_OK(cublas::trsv(blas, lower, b));
  REQUIRE_OK(cublas::trsv(blas, lower.transposed(), b));

  CHECK(info.read().value() == 0);
  CHECK_THAT(b, holds({1, 2}, {.absolute = 1e-14}));
  CHECK(cusolverDnDestroy(solver) == CUSOLVER_STATUS_SUCCESS);
}

TEST_CASE_METHOD(Gpu, "cuSPARSE multiplies between two cudaxx calls", "[interop]") {
  auto starts = upload<int>({0, 2, 3});
  auto columns = upload<int>({0, 1, 1});
  auto values = upload<float>({1, 2, 3});
  auto x = upload<float>({1, 2});
  auto y = upload<float>({0, 0});
  const auto current = REQUIRE_OK(stream.context().make_current());
  const auto succeeds = [](cusparseStatus_t status) { REQUIRE(status == CUSPARSE_STATUS_SUCCESS); };
  cusparseHandle_t sparse = nullptr;
  cusparseSpMatDescr_t a = nullptr;
  cusparseDnVecDescr_t from = nullptr;
  cusparseDnVecDescr_t to = nullptr;
  succeeds(cusparseCreate(&sparse));
  succeeds(cusparseSetStream(sparse, stream.native_handle()));
  succeeds(cusparseCreateCsr(&a, 2, 2, 3, starts.data(), columns.data(), values.data(), CUSPARSE_INDEX_32I,
                             CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  succeeds(cusparseCreateDnVec(&from, 2, x.data(), CUDA_R_32F));
  succeeds(cusparseCreateDnVec(&to, 2, y.data(), CUDA_R_32F));
  const float one = 1;
  const float zero = 0;
  std::size_t room = 0;
  succeeds(cusparseSpMV_bufferSize(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, from, &zero, to, CUDA_R_32F,
                                   CUSPARSE_SPMV_ALG_DEFAULT, &room));
  auto work = REQUIRE_OK(cudaxx::DeviceBuffer<std::byte>::allocate(stream, room));

  REQUIRE_OK(cublas::scal(blas, 2, x));
  succeeds(cusparseSpMV(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, from, &zero, to, CUDA_R_32F,
                        CUSPARSE_SPMV_ALG_DEFAULT, work.data()));

  CHECK(cublas::asum(blas, y).value() == 22);
  succeeds(cusparseDestroyDnVec(from));
  succeeds(cusparseDestroyDnVec(to));
  succeeds(cusparseDestroySpMat(a));
  succeeds(cusparseDestroy(sparse));
}
