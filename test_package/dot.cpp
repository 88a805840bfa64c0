#include <cudaxx/cublas.hpp>

int main() {
  const auto stream = cudaxx::Stream::create(cudaxx::Device()).value();
  auto blas = cudaxx::cublas::Context::create(stream).value();
  const auto x = cudaxx::to_device(stream, {1.F, 2.F, 3.F}).value();
  return cudaxx::cublas::dot(blas, x, x).value() == 14 ? 0 : 1;
}
