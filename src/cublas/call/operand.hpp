#pragma once

// Describes a routine's operands to `Call::check`.

#include <cudaxx/cublas/matrix_view.hpp>
#include <cudaxx/cublas/scalar.hpp>

#include "cublas/call/overlap.hpp"

#include <optional>

namespace cudaxx::cublas::detail {

struct Operand {
  enum class Kind : unsigned char { array, host_scalar, device_scalar };
  enum class Use : unsigned char {
    read,
    write,
    write_elementwise,  ///< Written, and may be the very same view as another array.
  };

  const char* name;
  Footprint bytes;
  Residence device;
  unsigned char alignment;
  Kind kind;
  bool is_flipped;  ///< Reversed or row-major: two views of one footprint are the same only if this agrees.
  Use use = Use::read;
  std::optional<Pieces> pieces = std::nullopt;  ///< If set, what it really covers, which `bytes` only bounds.
};

/// The same elements in the order of their addresses.
template <class T>
VectorView<T> ascending(VectorView<T> x) noexcept {
  return x.stride() < 0 ? x.reversed() : x;
}

/// The same memory as cuBLAS sees it, which for a row-major matrix is its transpose.
template <class T>
MatrixView<T> as_stored(MatrixView<T> a) noexcept {
  return a.layout() == Layout::column_major ? a : a.transposed();
}

template <class T>
inline Operand in(const char* name, VectorView<T> x) noexcept {
  const VectorView<T> up = ascending(x);
  const bool is_reversed = x.stride() < 0 && x.size() > 1;
  return {
      name,       footprint(up.data(), 1, up.stride(), x.size()), Access::residence(x), sizeof(T), Operand::Kind::array,
      is_reversed};
}

template <class T>
Operand in(const char* name, MatrixView<T> a) noexcept {
  const MatrixView<T> stored = as_stored(a);
  return {name,
          footprint(a.data(), stored.rows(), a.leading_dimension(), stored.cols()),
          Access::residence(a),
          sizeof(T),
          Operand::Kind::array,
          a.layout() == Layout::row_major && a.rows() > 1 && a.cols() > 1};
}

template <class T>
Operand in(const char* name, const MatrixInput<T>& a) noexcept {
  return in(name, a.view);
}

template <class T>
Operand in(const char* name, DeviceRef<T> scalar) noexcept {
  return {name,      footprint(scalar.data(), 1, 1, 1), Access::residence(scalar),
          sizeof(T), Operand::Kind::device_scalar,      false};
}

template <class T>
Operand in(const char* name, const Scalar<T>& scalar) noexcept {
  if (scalar.mode() == PointerMode::host) return {name, {}, {}, 1, Operand::Kind::host_scalar, false};
  return in(name, Access::make<DeviceRef<const T>>(scalar.address(), Access::residence(scalar)));
}

/// An operand that is written, and so must overlap no other.
template <class View>
Operand out(const char* name, const View& view) noexcept {
  Operand operand = in(name, view);
  operand.use = Operand::Use::write;
  return operand;
}

/// An operand that is written element by element, and so may also be one of the inputs.
template <class View>
Operand out_elementwise(const char* name, const View& view) noexcept {
  Operand operand = in(name, view);
  operand.use = Operand::Use::write_elementwise;
  return operand;
}

}  // namespace cudaxx::cublas::detail
