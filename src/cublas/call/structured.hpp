#pragma once

// Triangular, symmetric and Hermitian views as operands and as arguments of cuBLAS.

#include <cudaxx/cublas/structured_view.hpp>

#include "cublas/call/pieces.hpp"

namespace cudaxx::cublas::detail {

/// The triangle that cuBLAS sees, which for a row-major matrix is that of the transpose.
inline cublasFillMode_t fill_flag(const Form& a) noexcept {
  const bool lower = (a.triangle == Triangle::lower) == (a.layout == Layout::column_major);
  return lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}

inline cublasDiagType_t diagonal_flag(const Form& a) noexcept {
  return a.diagonal == Diagonal::unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
}

/// The leading dimension of a dense or band matrix. That of a single line may be anything, so it is made harmless.
inline std::int64_t ld(const Form& a) noexcept { return a.order > 1 ? a.leading_dimension : a.bandwidth + 1; }

/// The lines that hold `a`, as a column-major matrix.
template <class T>
Strided storage_of(const Structured<T>& a) noexcept {
  const std::int64_t width = a.storage == Storage::band ? a.bandwidth + 1 : a.order;
  return Access::make<MatrixView<T>>(a.data, width, a.storage == Storage::packed ? 1 : a.order, Layout::column_major,
                                     a.leading_dimension, a.device);
}

/// The whole square in which a dense `a` lies, in its own layout.
template <class T>
Strided square_of(const Structured<T>& a) noexcept {
  return a.layout == Layout::column_major ? storage_of(a) : storage_of(a).transposed();
}

inline Shape shape(const char* name, const Form& a) noexcept { return {name, a.order, a.order}; }

/// Whether `a` differs from its transpose by a conjugation.
template <class T>
bool is_complex_hermitian(const Structured<T>& a) noexcept {
  return ComplexElement<std::remove_const_t<T>> && a.structure == Structure::hermitian;
}

/// Whether cuBLAS, which sees the transpose of a row-major matrix, would take `a` for its conjugate.
template <class T>
bool is_seen_conjugated(const Structured<T>& a) noexcept {
  return is_complex_hermitian(a) && a.layout == Layout::row_major;
}

/// The columns of a dense triangle, so that another operand may lie in the other half or on a unit diagonal.
template <class T>
Pieces columns_of(const Structured<T>& a) noexcept {
  constexpr auto size = static_cast<std::int64_t>(sizeof(T));
  const std::int64_t skipped = a.diagonal == Diagonal::unit && a.order > 0 ? 1 : 0;
  const std::int64_t count = a.order - skipped;
  if (fill_flag(a) == CUBLAS_FILL_MODE_LOWER) {
    return {footprint(a.data + skipped, count, count, 1), count, (ld(a) + 1) * size, -size};
  }
  return {footprint(a.data + skipped * ld(a), 1, 1, 1), count, ld(a) * size, size};
}

template <class T>
Operand in(const char* name, const Structured<T>& a) noexcept {
  Operand operand{name, {}, a.device, sizeof(T), Operand::Kind::array, false};
  if (a.storage == Storage::dense) {
    operand.bytes = footprint(a.data, a.order, ld(a), a.order);
    operand.is_in_pieces = true;
    operand.pieces = columns_of(a);
  } else if (a.storage == Storage::band) {
    operand.bytes = footprint(a.data, a.bandwidth + 1, ld(a), a.order);
  } else {
    operand.bytes = footprint(a.data, 1, 1, a.order * (a.order + 1) / 2);
  }
  return operand;
}

inline unexpected<Error> cannot_conjugate(const Call& call, Storage storage) {
  return call.unsupported({"a is a complex row-major ", storage == Storage::band ? "band" : "packed",
                           " matrix, and cuBLAS cannot conjugate without transposing"});
}

inline unexpected<Error> cannot_conjugate_beside_b(const Call& call) {
  return call.unsupported(
      {"a is the adjoint of a complex matrix in the other layout than b's, and cuBLAS cannot conjugate without "
       "transposing"});
}

/// `Errc::not_supported` unless a level-3 routine can stand in, with the vectors as matrices of one row, for a level-2
/// one that would have to conjugate `a` without transposing it.
template <class... Vectors>
Result<void> require_level3_can_serve(const Call& call, Storage storage, Vectors... vectors) {
  if (storage != Storage::dense) return cannot_conjugate(call, storage);
  if (((inc(vectors) < 0) || ...)) {
    return call.unsupported(
        {"a is a complex row-major matrix, which cuBLAS cannot conjugate beside a reversed vector"});
  }
  return {};
}

}  // namespace cudaxx::cublas::detail
