#pragma once

// The functions in the library behind <cudaxx/cublas/rotations.hpp>.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/vector_view.hpp>

namespace cudaxx::cublas {

template <Element T>
struct Rotation;
template <RealElement T>
struct ModifiedRotation;

namespace detail {

// clang-format off
template <class T> CUDAXX_EXPORT Result<void> rot(Context&, VectorView<T>, VectorView<T>, Scalar<Real<T>>, Scalar<T>);
template <class T> CUDAXX_EXPORT Result<void> real_rot(Context&, VectorView<T>, VectorView<T>, Scalar<Real<T>>, Scalar<Real<T>>);
template <class T> CUDAXX_EXPORT Result<Rotation<T>> rotg(Context&, T, T);
template <class T> CUDAXX_EXPORT Result<void> rotg_into(Context&, DeviceRef<T>, DeviceRef<T>, DeviceRef<Real<T>>, DeviceRef<T>);
template <class T> CUDAXX_EXPORT Result<void> rotm(Context&, VectorView<T>, VectorView<T>, const ModifiedRotation<T>&);
template <class T> CUDAXX_EXPORT Result<void> device_rotm(Context&, VectorView<T>, VectorView<T>, DeviceRef<const ModifiedRotation<T>>);
template <class T> CUDAXX_EXPORT Result<ModifiedRotation<T>> rotmg(Context&, T&, T&, T&, T);
template <class T> CUDAXX_EXPORT Result<void> rotmg_into(Context&, DeviceRef<T>, DeviceRef<T>, DeviceRef<T>, DeviceRef<const T>, DeviceRef<ModifiedRotation<T>>);
// clang-format on

}  // namespace detail
}  // namespace cudaxx::cublas
