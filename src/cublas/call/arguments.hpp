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

/// The increment of a vector.
inline std::int64_t inc(const Strided& x) noexcept { return x.row_step; }

/// The leading dimension of a matrix.
inline std::int64_t ld(const Strided& a) noexcept { return a.pitch(); }

/// The flag with which cuBLAS reads a matrix into a result of that layout; nothing if it would have to only conjugate.
inline std::optional<cublasOperation_t> operation(Layout layout, bool conjugated, Layout result) noexcept {
  if (layout != result) return conjugated ? CUBLAS_OP_C : CUBLAS_OP_T;
  if (conjugated) return {};
  return CUBLAS_OP_N;
}

inline std::optional<cublasOperation_t> operation(const Strided& a, Layout result) noexcept {
  return operation(a.layout, a.conjugated, result);
}

/// An address that converts to the pointer which an entry takes. The entry must be for the elements' type.
struct Address {
  template <class T>
  operator T*() const noexcept {
    return static_cast<T*>(const_cast<void*>(value));
  }

  const void* value;
};

template <class Plain>
  requires std::is_arithmetic_v<Plain> || std::is_enum_v<Plain>
Plain to_c(Plain value) noexcept {
  return value;
}
inline Address to_c(const void* address) noexcept { return {address}; }
/// cuBLAS wants a vector's lowest address, even with a negative increment.
inline Address to_c(const Strided& a) noexcept { return {ascending(a).data}; }
template <class T>
Address to_c(DeviceRef<T> scalar) noexcept {
  return {scalar.data()};
}
template <class T>
Address to_c(const Scalar<T>& scalar) noexcept {
  return {scalar.address()};
}

constexpr cudaDataType c_type(DataType type) noexcept { return static_cast<cudaDataType>(type); }

static_assert(c_type(DataType::f32) == CUDA_R_32F && c_type(DataType::f64) == CUDA_R_64F);
static_assert(c_type(DataType::f16) == CUDA_R_16F && c_type(DataType::bf16) == CUDA_R_16BF);
static_assert(c_type(DataType::e4m3) == CUDA_R_8F_E4M3 && c_type(DataType::e5m2) == CUDA_R_8F_E5M2);
static_assert(c_type(DataType::i8) == CUDA_R_8I && c_type(DataType::i32) == CUDA_R_32I);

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
