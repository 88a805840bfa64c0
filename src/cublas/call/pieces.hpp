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

/// An operand, with the axes of its rows and columns.
struct Cuttable {
  [[nodiscard]] Axis width_axis() const noexcept { return matrix.by_columns() ? rows : cols; }
  [[nodiscard]] Axis line_axis() const noexcept { return matrix.by_columns() ? cols : rows; }

  Strided matrix;
  Axis rows = Axis::whole;
  Axis cols = Axis::whole;
  bool is_written = false;
};

/// The same for as long as one call, with no copy.
struct CuttableRef {
  const Strided& matrix;
  Axis rows;
  Axis cols;
  bool is_written;

  operator Cuttable() const noexcept { return {matrix, rows, cols, is_written}; }
};

/// An input. A vector takes one axis, a matrix two, and a triangle's storage none.
inline CuttableRef reads(const Strided& a, Axis rows = Axis::whole, Axis cols = Axis::whole) noexcept {
  return {a, rows, cols, false};
}

/// An output, likewise.
inline CuttableRef writes(const Strided& a, Axis rows = Axis::whole, Axis cols = Axis::whole) noexcept {
  return {a, rows, cols, true};
}

/// What the body of `in_pieces` runs cuBLAS through.
struct Piece {
  /// Runs one cuBLAS function. Views and scalars pass as their addresses.
  template <class Entry, class... Args>
  Result<void> run(Entry& entry, const Args&... arguments) const {
    return invoke(entry, handle, arguments...);
  }
  /// The number 1, on the side of the call's scalars.
  [[nodiscard]] const void* one(DataType type) const noexcept { return one_on(call.mode(), call.state(), type); }
  /// What to scale the output by: `beta` for the first terms of a sum, and 1 for later ones.
  [[nodiscard]] const void* factor(const void* beta, DataType type) const noexcept {
    return continues_sum ? one(type) : beta;
  }

  const Call& call;
  cublasHandle_t handle;
  bool continues_sum;
};

/// A call's operands. The unused ones at the end are empty.
using Cuttables = std::array<Cuttable, 4>;
using PieceBody = FunctionRef<Result<void>(const Piece&, const Cuttables&)>;

/// Whether `in_pieces` would run these operands as they are.
bool is_one_piece(const IndexLimits& limits, Reach reach, const Cuttables& operands) noexcept;

/// Whether one tile of such lines would pass the limit. cuBLAS refuses some of those calls, however few the lines, so
/// they get a packed copy. A call of several steps must not find itself short of memory for that midway.
inline bool is_far_apart(const IndexLimits& limits, const Strided& a) noexcept {
  return a.lines() > 1 && !a.empty() && std::abs(a.pitch()) >= limits.index / limits.tile;
}

/// Whether the operand is far from every limit, as nearly all are.
inline bool is_modest(const IndexLimits& limits, const Strided& a) noexcept {
  const std::int64_t largest = std::max({a.rows, a.cols, std::abs(a.pitch())});
  return largest <= limits.dimension && (largest + limits.tile) * largest < limits.index;
}

/// `in_pieces`, for operands of any size.
Result<void> run_in_pieces(const Call& call, Reach reach, const Cuttables& operands, PieceBody body);

/// Runs `body(piece, matrices...)` on each piece, all as one call. A dimension of 2^31 or more that cannot be cut is
/// `Errc::not_supported`.
template <class Body, std::same_as<CuttableRef>... Operands>
Result<void> in_pieces(const Call& call, Reach reach, const Body& body, const Operands&... operands) {
  if ((is_modest(call.limits(), operands.matrix) && ...)) [[likely]]
    return call.vendor_steps(
        [&](cublasHandle_t handle) { return body(Piece{call, handle, false}, operands.matrix...); });
  return run_in_pieces(call, reach, {operands...}, [&](const Piece& piece, const Cuttables& parts) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return body(piece, parts[I].matrix...);
    }(std::index_sequence_for<Operands...>());
  });
}

}  // namespace cudaxx::cublas::detail
