#pragma once

// Keeps every index that cuBLAS computes below 2^31.
//
// Even its 64-bit functions choose kernels with 32-bit indices whenever each argument fits in an int. With a large
// stride or leading dimension, many of those then give wrong numbers or fault; with a dimension of 2^31, some never
// end. So each routine of levels 2 and 3 says along which axes its work can be cut, and runs on the pieces:
//
//   return in_pieces(call, Reach::lines, body, reads(a, Axis::m, Axis::k), reads(x, Axis::k), writes(y, Axis::m));
//
// Nearly always there is one piece, the whole. An operand that reaches too far is halved if that helps, and otherwise
// copied into packed memory. test/large/ holds the result to the same call on ordinary strides.

#include <cudaxx/cublas/mixed.hpp>
#include <cudaxx/cublas/structured_view.hpp>

#include "cublas/call/any_matrix.hpp"
#include "cublas/call/call.hpp"

#include <array>
#include <cstdlib>
#include <utility>

namespace cudaxx::cublas::detail {

/// The output's rows, its columns, the terms of its sums, or a dimension that cannot be cut.
enum class Axis : unsigned char { m, n, k, whole };

/// How far along an operand's lines a routine's kernels count.
enum class Reach {
  lines,         ///< To the end of the operand.
  members,       ///< The same in each member of a batch. A copy would hold only the first, so none is made.
  padded_lines,  ///< To the end of their last tile.
  one_tile,      ///< Within one tile; but along a vector, as `padded_lines`.
};

/// An operand as cuBLAS sees it: `lines` runs of `width` elements, `pitch` elements apart.
struct Lines {
  std::byte* data;
  std::int64_t element_size;
  std::int64_t width;
  std::int64_t lines;
  std::int64_t pitch;  ///< Negative in a reversed vector.
  Axis width_axis = Axis::whole;
  Axis line_axis = Axis::whole;
  bool is_written = false;
};

/// What the body of `in_pieces` runs cuBLAS through.
struct Piece {
  /// Runs one cuBLAS function. Views and scalars pass as their addresses.
  template <class Entry, class... Args>
  Result<void> run(Entry& entry, const Args&... arguments) const {
    return invoke(entry, handle, arguments...);
  }
  /// What to scale the output by: `beta` for the first terms of a sum, and 1 for later ones.
  template <class T>
  [[nodiscard]] Scalar<T> factor(const Scalar<T>& beta) const noexcept {
    return continues_sum ? one<T>(beta.mode()) : beta;
  }
  /// The number 1 on that side.
  template <Element T>
  [[nodiscard]] Scalar<T> one(PointerMode side) const noexcept {
    return side == PointerMode::host ? Scalar<T>(1) : Scalar<T>(device_one<T>(state));
  }

  State& state;
  cublasHandle_t handle;
  bool continues_sum;
};

// Each kind of operand, to `Lines` and back.

template <class T>
std::byte* bytes_of(T* data) noexcept {
  return static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(data)));
}

template <class T>
Lines lines_of(VectorView<T> x, Axis along) noexcept {
  return {bytes_of(x.data()), sizeof(T), 1, x.size(), inc(x), Axis::whole, along};
}
template <class T>
VectorView<T> viewed_like(VectorView<T> x, const Lines& part) noexcept {
  return Access::make<VectorView<T>>(reinterpret_cast<T*>(part.data), part.lines, part.pitch, x.device());
}

template <class T>
Lines lines_of(MatrixView<T> a, Axis rows, Axis cols) noexcept {
  if (a.layout() == Layout::row_major) return lines_of(a.transposed(), cols, rows);
  return {bytes_of(a.data()), sizeof(T), a.rows(), a.cols(), a.leading_dimension(), rows, cols};
}
template <class T>
MatrixView<T> viewed_like(MatrixView<T> a, const Lines& part) noexcept {
  const auto stored = Access::make<MatrixView<T>>(reinterpret_cast<T*>(part.data), part.width, part.lines,
                                                  Layout::column_major, part.pitch, a.device());
  return a.layout() == Layout::column_major ? stored : stored.transposed();
}

template <class T>
Lines lines_of(const Structured<T>& a) noexcept {
  if (a.storage == Storage::packed) return {bytes_of(a.data), sizeof(T), a.order, 1, 0};
  const std::int64_t width = a.storage == Storage::band ? a.bandwidth + 1 : a.order;
  return {bytes_of(a.data), sizeof(T), width, a.order, a.leading_dimension};
}
template <class T>
Structured<T> viewed_like(Structured<T> a, const Lines& part) noexcept {
  a.data = reinterpret_cast<T*>(part.data);
  a.leading_dimension = part.pitch;
  return a;
}

inline Lines lines_of(const AnyMatrix& a, Axis rows, Axis cols) noexcept {
  if (a.layout == Layout::row_major) std::swap(rows, cols);
  return {bytes_of(a.data), element_size(a.type), line_length(a), line_count(a), a.leading_dimension, rows, cols};
}
inline AnyMatrix viewed_like(AnyMatrix a, const Lines& part) noexcept {
  a.data = part.data;
  a.rows = a.layout == Layout::column_major ? part.width : part.lines;
  a.cols = a.layout == Layout::column_major ? part.lines : part.width;
  a.leading_dimension = part.pitch;
  return a;
}

/// An operand of `in_pieces`.
template <class View>
struct Cuttable {
  const View& view;
  Lines lines;
};

/// An input. A vector takes one axis, a matrix those of its rows and columns, and a triangle none.
template <class View, class... Axes>
Cuttable<View> reads(const View& view, Axes... axes) noexcept {
  return {view, lines_of(view, axes...)};
}

/// An output, likewise.
template <class View, class... Axes>
Cuttable<View> writes(const View& view, Axes... axes) noexcept {
  Cuttable<View> operand = reads(view, axes...);
  operand.lines.is_written = true;
  return operand;
}

inline constexpr std::size_t most_cuttable_operands = 4;
/// A call's operands. The unused ones at the end are empty.
using AllLines = std::array<Lines, most_cuttable_operands>;
using PieceBody = FunctionRef<Result<void>(const Piece&, const AllLines&)>;

/// Whether `in_pieces` would run these operands as they are.
bool is_one_piece(const IndexLimits& limits, Reach reach, const AllLines& operands) noexcept;

/// Whether the operand is far from every limit, as nearly all are.
inline bool is_modest(const IndexLimits& limits, const Lines& operand) noexcept {
  const std::int64_t largest = std::max({operand.width, operand.lines, std::abs(operand.pitch)});
  return largest <= limits.dimension && (largest + limits.tile) * largest < limits.index;
}

/// `in_pieces`, with no types.
Result<void> run_in_pieces(const Call& call, Reach reach, const AllLines& operands, PieceBody body);

/// Runs `body(piece, views...)` on each piece, all as one call. A dimension of 2^31 or more that cannot be cut is
/// `Errc::not_supported`.
template <class Body, class... Views>
Result<void> in_pieces(const Call& call, Reach reach, const Body& body, const Cuttable<Views>&... operands) {
  if ((is_modest(call.state().limits, operands.lines) && ...)) [[likely]] {
    return call.vendor_steps(
        [&](cublasHandle_t handle) { return body(Piece{call.state(), handle, false}, operands.view...); });
  }
  return run_in_pieces(call, reach, {operands.lines...}, [&](const Piece& piece, const AllLines& parts) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return body(piece, viewed_like(operands.view, parts[I])...);
    }(std::index_sequence_for<Views...>());
  });
}

}  // namespace cudaxx::cublas::detail
