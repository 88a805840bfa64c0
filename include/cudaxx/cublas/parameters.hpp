#pragma once

/// @file
/// Parameter types for routines that take their element type `T` from the output. Nothing is deduced from these, so
/// numbers, buffers and writable views convert to them.
///
/// ```cpp
/// // In `template <Element T> Result<void> f(ScalarOf<T> alpha, MatrixView<T> c)`, alpha may be an int.
/// cublas::ScalarOf<double> alpha = 2;
/// ```

#include <cudaxx/cublas/matrix_view.hpp>
#include <cudaxx/cublas/scalar.hpp>

namespace cudaxx::cublas {

/// A factor.
template <class T>
using ScalarOf = std::type_identity_t<Scalar<T>>;
/// A real factor.
template <class T>
using RealScalarOf = Scalar<Real<T>>;
/// A read-only vector.
template <class T>
using InputOf = std::type_identity_t<VectorView<const T>>;
/// A read-only matrix.
template <class T>
using MatrixViewOf = std::type_identity_t<MatrixView<const T>>;
/// A read-only matrix, or its adjoint.
template <class T>
using MatrixInputOf = std::type_identity_t<MatrixInput<T>>;

}  // namespace cudaxx::cublas
