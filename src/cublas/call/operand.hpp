#pragma once

// Describes a routine's operands to `Call::check`.

#include <cudaxx/cublas/detail/product.hpp>
#include <cudaxx/cublas/matrix_view.hpp>

#include "cublas/call/overlap.hpp"
#include "cublas/plan/types.hpp"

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
  bool is_in_pieces = false;
  Pieces pieces{};  ///< If it is, what it really covers, which `bytes` only bounds.
};

template <class T>
constexpr std::byte* bytes_of(T* data) noexcept {
  return static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(data)));
}

/// The same elements in the order of their addresses.
inline Strided ascending(Strided x) noexcept {
  if (x.row_step >= 0) return x;
  x.data = bytes_of(x.data) + (x.rows - 1) * x.row_step * x.element_size;
  x.row_step = -x.row_step;
  return x;
}

/// Widens the operand of a batch's first member to the whole batch, whose members are `step` bytes apart.
inline Operand repeated(Operand first, std::int64_t count, std::int64_t step) noexcept {
  if (count == 0) first.bytes = {};
  if (first.bytes.empty() || step == 0) return first;
  const Pieces members{first.bytes, count, step};
  const std::int64_t width = members[count - 1].end() - first.bytes.start;
  first.bytes = {first.bytes.start, width, width, 1};
  first.is_in_pieces = true;
  first.pieces = members;
  return first;
}

/// A vector, a matrix, or the first member of a batch.
inline Operand one_member(const char* name, const Strided& a, Operand::Use use = Operand::Use::read) noexcept {
  const Strided up = ascending(a);
  const std::int64_t size = a.element_size;
  const bool is_flipped = a.row_step < 0 || (!a.by_columns() && a.rows > 1 && a.cols > 1);
  return {name,
          footprint(bytes_of(up.data), a.width() * size, up.pitch() * size, a.lines()),
          a.device,
          static_cast<unsigned char>(size_of(a.type)),
          Operand::Kind::array,
          is_flipped,
          use};
}

inline Operand in(const char* name, const Strided& a) noexcept {
  return a.is_batch ? repeated(one_member(name, a), a.members, a.member_step * a.element_size) : one_member(name, a);
}

template <class T>
Operand in(const char* name, DeviceRef<T> scalar) noexcept {
  return {name,      footprint(scalar.data(), 1, 1, 1), Access::residence(scalar),
          sizeof(T), Operand::Kind::device_scalar,      false};
}

inline Operand in(const char* name, AnyScalar scalar) noexcept {
  if (scalar.mode == PointerMode::host) return {name, {}, {}, 1, Operand::Kind::host_scalar, false};
  const auto size = static_cast<unsigned char>(size_of(scalar.type));
  return {name, footprint(bytes_of(scalar.address), size, size, 1), scalar.device, size, Operand::Kind::device_scalar,
          false};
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
