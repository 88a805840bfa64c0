#pragma once

// The functions in the library behind <cudaxx/cublas/level1.hpp>.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/vector_view.hpp>

namespace cudaxx::cublas {
namespace detail {

enum class Conjugate : bool { no, yes };
enum class Extreme : bool { largest, smallest };

// Exported templates have no constraints, which some compilers put in the symbol and others do not.
// clang-format off
template <class T> CUDAXX_EXPORT Result<void> axpy(Context&, Scalar<T>, VectorView<const T>, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> scal(Context&, Scalar<T>, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> real_scal(Context&, Scalar<Real<T>>, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> copy(Context&, VectorView<const T>, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> swap(Context&, VectorView<T>, VectorView<T>);

template <class T> CUDAXX_EXPORT Result<Real<T>> asum(Context&, VectorView<const T>);
template <class T> CUDAXX_EXPORT Result<void> asum_into(Context&, VectorView<const T>, DeviceRef<Real<T>>);
template <class T> CUDAXX_EXPORT Result<Real<T>> nrm2(Context&, VectorView<const T>);
template <class T> CUDAXX_EXPORT Result<void> nrm2_into(Context&, VectorView<const T>, DeviceRef<Real<T>>);
template <class T> CUDAXX_EXPORT Result<T> dot(Context&, Conjugate, VectorView<const T>, VectorView<const T>);
template <class T> CUDAXX_EXPORT Result<void> dot_into(Context&, Conjugate, VectorView<const T>, VectorView<const T>, DeviceRef<T>);
template <class T> CUDAXX_EXPORT Result<std::int64_t> find(Context&, Extreme, VectorView<const T>);
template <class T> CUDAXX_EXPORT Result<void> find_into(Context&, Extreme, VectorView<const T>, DeviceRef<std::int64_t>);

template <class T> CUDAXX_EXPORT Result<void> divide(Context&, DeviceRef<const T>, DeviceRef<const T>, DeviceRef<T>);
template <class T> CUDAXX_EXPORT Result<void> negate(Context&, DeviceRef<const T>, DeviceRef<T>);
// clang-format on

}  // namespace detail
}  // namespace cudaxx::cublas
