// What dlpack_peers.py calls. Each function works on a stream of its own, so only DLPack's rules order the two sides.

#include <cudaxx/cublas.hpp>
#include <cudaxx/interop/dlpack.hpp>

namespace cublas = cudaxx::cublas;

namespace {

cublas::Context& bridge_blas() {
  static auto& blas =
      *new cublas::Context(cublas::Context::create(cudaxx::Stream::create(cudaxx::Device()).value()).value());
  return blas;
}

}  // namespace

extern "C" {

void* own_stream() { return bridge_blas().stream().native_handle(); }

/// A column-major matrix of 4096 x 2048 sevens, which are still being written.
DLManagedTensor* make_sevens(CUstream_st* consumer) {
  auto matrix = cublas::Matrix<float>::zeros(bridge_blas().stream(), 4096, 2048).value();
  for (int value = 200; value >= 7; --value)
    cublas::fill(bridge_blas(), static_cast<float>(value), matrix.view()).value();
  return cudaxx::to_dlpack(std::move(matrix), cudaxx::Stream::borrow(consumer).value()).value().release();
}

/// Doubles the second column of a matrix in place.
void double_a_column(DLManagedTensor* tensor) {
  const auto adopted = cudaxx::DlpackBuffer<float>::adopt(bridge_blas().stream(), cudaxx::DlpackTensor(tensor)).value();
  cublas::scal(bridge_blas(), 2, adopted.matrix().value().column(1).value()).value();
}

std::size_t bytes_in_use() {
  const cudaxx::DeviceContext context = bridge_blas().stream().context();
  context.synchronize().value();
  return context.pool_statistics().value().used;
}
}
