// A user's program: the README's example, and what it says when it cannot run.

#include <cudaxx/cublas.hpp>

#include <cstdio>

namespace cublas = cudaxx::cublas;

cudaxx::Result<float> run() {
  auto device = CUDAXX_TRY(cudaxx::Device::get_device(0));
  auto stream = CUDAXX_TRY(cudaxx::Stream::create(device));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  auto x = CUDAXX_TRY(cudaxx::to_device(stream, std::vector{1.f, 2.f, 3.f}));
  auto y = CUDAXX_TRY(cudaxx::to_device(stream, std::vector{4.f, 5.f, 6.f}));
  CUDAXX_TRY(cublas::axpy(blas, 2, x, y));
  return cublas::dot(blas, x, y);
}

int main() {
  const auto result = run();
  if (!result) {
    const bool unavailable = result.error().code() == cudaxx::Errc::unavailable;
    std::printf("%s: %s\n", unavailable ? "unavailable" : "failed", result.error().message().c_str());
    return 1;
  }
  std::printf("%g from %s\n", *result, cudaxx::library_path(cudaxx::Library::cublas)->c_str());
}
