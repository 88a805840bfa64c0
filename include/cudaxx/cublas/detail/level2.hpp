#pragma once

// The functions in the library behind <cudaxx/cublas/level2.hpp>.

#include <cudaxx/cublas/detail/product.hpp>
#include <cudaxx/cublas/structured_view.hpp>

namespace cudaxx::cublas {
namespace detail {

// clang-format off
template <class T> CUDAXX_EXPORT Result<void> gbmv(Context&, Scalar<T>, BandInput<T>, VectorView<const T>, Scalar<T>, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> ger(Context&, Scalar<T>, VectorView<const T>, VectorView<const T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> gerc(Context&, Scalar<T>, VectorView<const T>, VectorView<const T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> syr(Context&, Scalar<T>, VectorView<const T>, const Structured<T>&);

// Each of these serves a family, and is told which member's name to put in errors.
template <class T> CUDAXX_EXPORT Result<void> symmetric_times_vector(const char*, Context&, Scalar<T>, const Structured<const T>&, VectorView<const T>, Scalar<T>, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> triangle_times_vector(const char*, Context&, const Structured<const T>&, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> solve_triangle(const char*, Context&, const Structured<const T>&, VectorView<T>);
template <class T> CUDAXX_EXPORT Result<void> add_rank_1(const char*, Context&, Scalar<Real<T>>, VectorView<const T>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> add_rank_2(const char*, Context&, Scalar<T>, VectorView<const T>, VectorView<const T>, const Structured<T>&);
// clang-format on

}  // namespace detail
}  // namespace cudaxx::cublas
