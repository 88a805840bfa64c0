// A test that calls cuBLAS itself, on the handle that cudaxx lends.

#include <cublas_v2.h>
#include <cudaxx/cublas.hpp>

int main() {
  const auto stream = cudaxx::Stream::create(cudaxx::Device()).value();
  const auto blas = cudaxx::cublas::Context::create(stream).value();
  auto x = cudaxx::to_device(stream, {1.F, -3.F}).value();
  const auto current = stream.context().make_current().value();
  const float factor = 2;
  int largest = 0;
  if (cublasSscal(blas.native_handle(), 2, &factor, x.data(), 1) != CUBLAS_STATUS_SUCCESS) return 1;
  if (cublasIsamax(blas.native_handle(), 2, x.data(), 1, &largest) != CUBLAS_STATUS_SUCCESS) return 2;
  return largest == 2 && x.to_vector().value() == std::vector{2.F, -6.F} ? 0 : 3;
}
