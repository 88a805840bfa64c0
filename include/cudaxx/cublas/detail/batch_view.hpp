#pragma once

// The checks and the arithmetic behind <cudaxx/cublas/batch_view.hpp>.

#include <cudaxx/cublas/structured_view.hpp>

namespace cudaxx::cublas {
namespace detail {

CUDAXX_EXPORT Result<void> check_matrix_batch(DeviceRange memory, std::int64_t count, std::int64_t rows,
                                              std::int64_t cols, Layout layout, std::int64_t leading_dimension,
                                              std::int64_t batch_stride);
CUDAXX_EXPORT Result<void> check_vector_batch(DeviceRange memory, std::int64_t count, std::int64_t size,
                                              std::int64_t stride, std::int64_t batch_stride);

template <class T>
MatrixView<T> advanced(MatrixView<T> a, std::int64_t by) noexcept {
  if (a.empty()) return a;
  return Access::make<MatrixView<T>>(a.data() + by, a.rows(), a.cols(), a.layout(), a.leading_dimension(),
                                     Access::residence(a));
}
template <class T>
AdjointView<T> advanced(AdjointView<T> a, std::int64_t by) noexcept {
  return advanced(a.adjoint(), by).adjoint();
}
template <class T, Structure structure>
StructuredView<T, structure, Storage::dense> advanced(StructuredView<T, structure, Storage::dense> a,
                                                      std::int64_t by) noexcept {
  if (a.order() > 0) Access::state(a).data += by;
  return a;
}
template <class T>
VectorView<T> advanced(VectorView<T> x, std::int64_t by) noexcept {
  return x.empty() ? x : Access::make<VectorView<T>>(x.data() + by, x.size(), x.stride(), Access::residence(x));
}

}  // namespace detail
}  // namespace cudaxx::cublas
