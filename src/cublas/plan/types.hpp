#pragma once

// From an element type as a value back to the type.

#include <cudaxx/cublas/detail/strided.hpp>

#include <complex>

namespace cudaxx::cublas::detail {

/// The bytes of an element. `type` is not opaque.
constexpr std::uint32_t size_of(DataType type) noexcept {
  using enum DataType;
  switch (type) {
    case c64: return 16;
    case f64:
    case c32:
    case i64:
    case u64: return 8;
    case f32:
    case i32:
    case u32: return 4;
    case f16:
    case bf16:
    case i16:
    case u16: return 2;
    default: return 1;
  }
}

constexpr bool is_complex(DataType type) noexcept { return type == DataType::c32 || type == DataType::c64; }

/// The type of a complex number's parts; any other as it is.
constexpr DataType real_type(DataType type) noexcept {
  return type == DataType::c32 ? DataType::f32 : type == DataType::c64 ? DataType::f64 : type;
}

/// Whether it is one of BLAS's four.
constexpr bool is_blas_type(DataType type) noexcept {
  return real_type(type) == DataType::f32 || real_type(type) == DataType::f64;
}

/// `body(T())`, where `T` is that one of BLAS's four types.
template <class Body>
auto with_blas_type(DataType type, const Body& body) {
  if (type == DataType::f32) return body(float{});
  if (type == DataType::f64) return body(double{});
  return type == DataType::c32 ? body(std::complex<float>()) : body(std::complex<double>());
}

}  // namespace cudaxx::cublas::detail
