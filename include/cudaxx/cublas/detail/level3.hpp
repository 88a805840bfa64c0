#pragma once

// The functions in the library behind <cudaxx/cublas/level3.hpp>.

#include <cudaxx/cublas/detail/product.hpp>
#include <cudaxx/cublas/structured_view.hpp>

namespace cudaxx::cublas {

enum class Side;

namespace detail {

// clang-format off
template <class T> CUDAXX_EXPORT Result<void> symmetric_times_matrix(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<const T>, Scalar<T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> syrk(Context&, Scalar<T>, MatrixView<const T>, Scalar<T>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> herk(Context&, Scalar<Real<T>>, MatrixInput<T>, Scalar<Real<T>>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> syr2k(Context&, Scalar<T>, MatrixView<const T>, MatrixView<const T>, Scalar<T>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> her2k(Context&, Scalar<T>, MatrixInput<T>, MatrixInput<T>, Scalar<Real<T>>, const Structured<T>&);
template <class T> CUDAXX_EXPORT Result<void> trmm(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<const T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> trmm_in_place(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> trsm(Context&, Side, Scalar<T>, const Structured<const T>&, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> geam(Context&, Scalar<T>, MatrixInput<T>, Scalar<T>, MatrixInput<T>, MatrixView<T>);
template <class T> CUDAXX_EXPORT Result<void> dgmm(Context&, Side, VectorView<const T>, MatrixView<const T>, MatrixView<T>);
// clang-format on

}  // namespace detail
}  // namespace cudaxx::cublas
