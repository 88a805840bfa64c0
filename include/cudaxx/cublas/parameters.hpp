#pragma once

/// @file
/// Parameter types for routines that take their element type `T` from the output. Nothing is deduced from these, so
/// numbers, buffers, writable views and `Result`s of them convert to them.
///
/// ```cpp
/// // In `template <Element T> Result<void> f(ScalarOf<T> alpha, MatrixView<T> c)`, alpha may be an int.
/// cublas::ScalarOf<double> alpha = 2;
/// ```

#include <cudaxx/cublas/detail/parameters.hpp>
#include <cudaxx/cublas/scalar.hpp>

namespace cudaxx::cublas {

/// A factor.
template <class T>
using ScalarOf = std::type_identity_t<OrResult<Scalar<T>>>;
/// A real factor.
template <class T>
using RealScalarOf = OrResult<Scalar<Real<T>>>;
/// A read-only vector.
template <class T>
using InputOf = std::type_identity_t<OrResult<VectorView<const T>>>;
/// A read-only matrix.
template <class T>
using MatrixViewOf = std::type_identity_t<OrResult<MatrixView<const T>>>;
/// A read-only matrix, or its adjoint.
template <class T>
using MatrixInputOf = std::type_identity_t<OrResult<MatrixInput<T>>>;

/// A read-only matrix of `Operand`'s element type.
template <class Operand>
using MatrixViewFor = MatrixViewOf<element_t<Operand>>;

/// A writable `View` of one of BLAS's four types, or a `Result` of one. A routine leaves the element type of `View` as
/// `void`, which stands for any, unless the call names it, as in `gemm<float>`.
template <class Operand, class View>
concept OutputView = Element<element_t<Operand>> && detail::IsView<Operand, View>;

}  // namespace cudaxx::cublas
