#pragma once

// What the routines with run-time element types need to know of their operands.

#include <cudaxx/cublas/mixed.hpp>

#include "cublas/call/operand.hpp"
#include "cublas/call/shapes.hpp"

#include <library_types.h>

#include <algorithm>

namespace cudaxx::cublas::detail {

constexpr cudaDataType to_c(DataType type) noexcept { return static_cast<cudaDataType>(type); }

static_assert(to_c(DataType::f32) == CUDA_R_32F && to_c(DataType::f64) == CUDA_R_64F);
static_assert(to_c(DataType::f16) == CUDA_R_16F && to_c(DataType::bf16) == CUDA_R_16BF);
static_assert(to_c(DataType::e4m3) == CUDA_R_8F_E4M3 && to_c(DataType::e5m2) == CUDA_R_8F_E5M2);
static_assert(to_c(DataType::i8) == CUDA_R_8I && to_c(DataType::i32) == CUDA_R_32I);

constexpr unsigned char element_size(DataType type) noexcept {
  switch (type) {
    case DataType::f64: return 8;
    case DataType::f32:
    case DataType::i32: return 4;
    case DataType::f16:
    case DataType::bf16: return 2;
    default: return 1;
  }
}

/// The elements in one contiguous line of a matrix.
template <class Matrix>
std::int64_t line_length(const Matrix& a) noexcept {
  return a.layout == Layout::column_major ? a.rows : a.cols;
}

template <class Matrix>
std::int64_t line_count(const Matrix& a) noexcept {
  return a.layout == Layout::column_major ? a.cols : a.rows;
}

inline bool is_empty(const AnyMatrix& a) noexcept { return a.rows == 0 || a.cols == 0; }

/// The leading dimension. That of a single line may be anything, so it is made harmless.
inline std::int64_t ld(const AnyMatrix& a) noexcept {
  return line_count(a) > 1 && !is_empty(a) ? a.leading_dimension : std::max<std::int64_t>(line_length(a), 1);
}

inline bool is_host_zero(AnyScalar scalar) noexcept {
  if (scalar.mode != PointerMode::host) return false;
  if (scalar.type == DataType::f64) return *static_cast<const double*>(scalar.address) == 0;
  if (scalar.type == DataType::f32) return *static_cast<const float*>(scalar.address) == 0;
  return *static_cast<const std::int32_t*>(scalar.address) == 0;
}

inline Shape shape_of(const char* name, const AnyMatrix& a) noexcept { return {name, a.rows, a.cols}; }

/// An array of `count` runs of `width` elements, `pitch` elements apart.
inline Operand in_runs(const char* name, const void* data, DataType type, Residence device, std::int64_t width,
                       std::int64_t pitch, std::int64_t count) noexcept {
  const unsigned char size = element_size(type);
  if (width == 0 || count == 0) return {name, {}, device, size, Operand::Kind::array, false};
  const Footprint bytes = footprint(static_cast<const std::byte*>(data), width * size, pitch * size, count);
  return {name, bytes, device, size, Operand::Kind::array, false};
}

inline Operand in(const char* name, const AnyMatrix& a) noexcept {
  return in_runs(name, a.data, a.type, a.device, line_length(a), ld(a), line_count(a));
}

inline Operand in(const char* name, AnyScalar scalar) noexcept {
  if (scalar.mode == PointerMode::host) return {name, {}, {}, 1, Operand::Kind::host_scalar, false};
  Operand operand = in_runs(name, scalar.address, scalar.type, scalar.device, 1, 1, 1);
  operand.kind = Operand::Kind::device_scalar;
  return operand;
}

}  // namespace cudaxx::cublas::detail
