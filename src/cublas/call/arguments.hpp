#pragma once

// Turns views and scalars into the arguments of cuBLAS's C functions.

#include "cublas/call/operand.hpp"
#include "loader/cublas_api.hpp"

#include <algorithm>
#include <optional>

namespace cudaxx::cublas::detail {

/// The one of four entries that is for `T`.
template <Element T, class S, class D, class C, class Z>
constexpr auto& pick(S& s, D& d, C& c, Z& z) noexcept {
  if constexpr (std::is_same_v<T, float>) {
    return s;
  } else if constexpr (std::is_same_v<T, double>) {
    return d;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return c;
  } else {
    return z;
  }
}

/// The one of two entries, single and double precision, that is for `T`.
template <Element T, class Single, class Double>
constexpr auto& pick(Single& single, Double& twice) noexcept {
  return pick<T>(single, twice, single, twice);
}

/// The increment of a vector. That of a single element may be anything, so it is made harmless.
template <class T>
std::int64_t inc(VectorView<T> x) noexcept {
  return x.size() > 1 ? x.stride() : 1;
}

/// A vector that is not reversed, as a matrix of one column. cuBLAS sees that as one row.
template <class T>
MatrixView<T> as_column(VectorView<T> x) noexcept {
  return Access::make<MatrixView<T>>(x.data(), x.size(), 1, Layout::row_major, inc(x), Access::residence(x));
}

/// The leading dimension of a matrix. That of a single line may be anything, so it is made harmless.
template <class T>
std::int64_t ld(MatrixView<T> a) noexcept {
  const MatrixView<T> stored = as_stored(a);
  return stored.cols() > 1 && !a.empty() ? a.leading_dimension() : std::max<std::int64_t>(stored.rows(), 1);
}

template <class T>
std::int64_t ld(const MatrixInput<T>& a) noexcept {
  return ld(a.view);
}

/// The flag with which cuBLAS reads a matrix into a result of that layout; nothing if it would have to only conjugate.
inline std::optional<cublasOperation_t> operation(Layout layout, bool conjugated, Layout result) noexcept {
  if (layout != result) return conjugated ? CUBLAS_OP_C : CUBLAS_OP_T;
  if (conjugated) return {};
  return CUBLAS_OP_N;
}

template <class T>
std::optional<cublasOperation_t> operation(const MatrixInput<T>& a, Layout result) noexcept {
  return operation(a.view.layout(), a.conjugated, result);
}

template <class Plain>
  requires std::is_scalar_v<Plain>
Plain to_c(Plain value) noexcept {
  return value;
}
inline cuComplex* to_c(std::complex<float>* pointer) noexcept { return reinterpret_cast<cuComplex*>(pointer); }
inline cuDoubleComplex* to_c(std::complex<double>* pointer) noexcept {
  return reinterpret_cast<cuDoubleComplex*>(pointer);
}
inline const cuComplex* to_c(const std::complex<float>* pointer) noexcept {
  return reinterpret_cast<const cuComplex*>(pointer);
}
inline const cuDoubleComplex* to_c(const std::complex<double>* pointer) noexcept {
  return reinterpret_cast<const cuDoubleComplex*>(pointer);
}

/// cuBLAS wants a vector's lowest address, even with a negative increment.
template <class T>
auto* to_c(VectorView<T> x) noexcept {
  return to_c(ascending(x).data());
}
template <class T>
auto* to_c(MatrixView<T> a) noexcept {
  return to_c(a.data());
}
template <class T>
auto* to_c(const MatrixInput<T>& a) noexcept {
  return to_c(a.view);
}
template <class T>
auto* to_c(DeviceRef<T> scalar) noexcept {
  return to_c(scalar.data());
}
template <class T>
auto* to_c(const Scalar<T>& scalar) noexcept {
  return to_c(scalar.address());
}

/// Calls `entry` with each argument converted.
template <class Entry, class... Args>
Result<void> invoke(Entry& entry, cublasHandle_t handle, const Args&... arguments) {
  return entry(handle, to_c(arguments)...);
}

}  // namespace cudaxx::cublas::detail

/// Instantiates a routine for the real types, for the complex types, or for all four.
#define CUDAXX_INSTANTIATE_SD(routine)              \
  template decltype(routine<float>) routine<float>; \
  template decltype(routine<double>) routine<double>
#define CUDAXX_INSTANTIATE_CZ(routine)                                          \
  template decltype(routine<std::complex<float>>) routine<std::complex<float>>; \
  template decltype(routine<std::complex<double>>) routine<std::complex<double>>
#define CUDAXX_INSTANTIATE_SDCZ(routine) \
  CUDAXX_INSTANTIATE_SD(routine);        \
  CUDAXX_INSTANTIATE_CZ(routine)
