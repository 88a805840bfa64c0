// Built with libc++, which has std::mdspan.

#include <cudaxx/cublas.hpp>
#include <cudaxx/interop/std_expected.hpp>
#include <cudaxx/interop/std_mdspan.hpp>

int main() {
  const auto stream = cudaxx::to_std_expected(cudaxx::Stream::create(cudaxx::Device())).value();
  auto buffer = cudaxx::to_device(stream, std::vector{0, 1, 2, 3, 4, 5}).value();

  const auto matrix = cudaxx::from_mdspan(std::mdspan(buffer.data(), 2, 3)).value();
  const auto transposed = cudaxx::to_std_mdspan(matrix.transposed());
  const auto column = cudaxx::to_std_mdspan(matrix.column(1).value()).value();

  const bool right = transposed.extent(0) == 3 && transposed.mapping()(2, 1) == 5 &&
                     cudaxx::from_mdspan(column).value().to_vector(stream).value() == std::vector{1, 4};
  return right ? 0 : 1;
}
