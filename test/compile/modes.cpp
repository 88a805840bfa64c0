// Compiled once as C++20 and once as C++23, and linked into one program: the types must be the same in both.

#include <cudaxx/cublas.hpp>

#include <cstdio>

cudaxx::Result<cudaxx::DeviceBuffer<int>> count_to_three(int ordinal);

#if __cplusplus > 202002L

cudaxx::Result<cudaxx::DeviceBuffer<int>> count_to_three(int ordinal) {
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(CUDAXX_TRY(cudaxx::Device::get_device(ordinal))));
  return cudaxx::to_device(stream, std::vector{1, 2, 3});
}

#else

int main() {
  std::printf("%d\n", count_to_three(0).value().to_vector().value().back());
  std::fflush(stdout);
  count_to_three(-1).value();
}

#endif
