#pragma once

// The problems that routines describe, for the planner and the kernels alike. Steps count elements.

#include <cudaxx/cublas/detail/strided.hpp>

#include "cublas/plan/kernel.hpp"

namespace cudaxx::cublas::kernels {

using detail::Strided;

/// The part that starts at that row and column, cut short at the edges.
constexpr Strided block_of(Strided a, std::int64_t top, std::int64_t left, std::int64_t rows, std::int64_t cols) {
  a.data = static_cast<std::byte*>(a.data) + (top * a.row_step + left * a.col_step) * a.element_size;
  a.rows = rows < a.rows - top ? rows : a.rows - top;
  a.cols = cols < a.cols - left ? cols : a.cols - left;
  return a;
}

/// Whether each line starts at a multiple of 16 bytes, as the fastest kernels need.
inline bool has_aligned_lines(const Strided& a) {
  return (reinterpret_cast<std::int64_t>(a.data) | a.pitch() * a.element_size) % 16 == 0;
}

/// `alpha` or `beta`.
struct Factor {
  [[nodiscard]] constexpr const void* address() const { return on_device != nullptr ? on_device : on_host; }

  alignas(16) std::byte on_host[16];
  const void* on_device;  ///< Null if it is on the host.
  bool is_real;           ///< Whether that on the device has no imaginary part to read.
  bool is_host_zero;
};

/// Level 1. A routine of one vector has it as both.
struct VectorWork {
  Kernel kernel;  ///< The one that does it, if there is one.
  Strided x;
  Strided y;
  Factor alpha{};
  void* result = nullptr;
  bool is_result_on_host = false;
};

enum class Written : unsigned char { all, lower, upper };

/// Where sums go, as `place = alpha * sum + beta * place`.
struct Output {
  Strided place;
  Factor alpha;
  Factor beta;
  Written part = Written::all;
  bool has_real_diagonal = false;
};

/// `c = alpha * a * b + beta * c`, for each member.
struct DenseProduct {
  [[nodiscard]] constexpr std::int64_t rows() const { return c.place.rows; }
  [[nodiscard]] constexpr std::int64_t cols() const { return c.place.cols; }
  [[nodiscard]] constexpr std::int64_t terms() const { return a.cols; }
  [[nodiscard]] constexpr std::int64_t members() const { return c.place.members; }

  [[nodiscard]] constexpr DenseProduct transposed() const {
    DenseProduct turned{b.transposed(), a.transposed(), c};
    turned.c.place = c.place.transposed();
    if (c.part != Written::all) turned.c.part = c.part == Written::lower ? Written::upper : Written::lower;
    return turned;
  }
  /// The product turned over, if that makes the result's columns contiguous or leaves it only one.
  [[nodiscard]] constexpr DenseProduct by_columns() const {
    return cols() == 1 || (rows() > 1 && c.place.row_step <= c.place.col_step) ? *this : transposed();
  }
  [[nodiscard]] constexpr DenseProduct with_fewer_cols() const { return cols() <= rows() ? *this : transposed(); }

  Strided a;
  Strided b;
  Output c;
};

/// A product that is added to a triangle twice: once as it is, and once transposed, or with a real diagonal as its
/// adjoint.
struct MirroredProduct {
  DenseProduct product;
};

/// `c = alpha * a + beta * b`; or if it `multiplies`, the product of each two elements, for which `alpha` is 1.
struct Combination {
  /// The same turned over, if that makes the result's columns contiguous.
  [[nodiscard]] constexpr Combination by_columns() const {
    if (c.place.by_columns()) return *this;
    return {a.transposed(), b.transposed(), {c.place.transposed(), c.alpha, c.beta}, multiplies};
  }

  Strided a;
  Strided b;
  Output c;
  bool multiplies = false;
};

/// A column-major matrix in dense, band or packed storage. Element (i, j) is stored if `-upper <= i - j <= lower`, at
/// `i + j * pitch + curve * j * (j + 1) / 2`. A width of -1 leaves out the diagonal too.
struct Banded {
  /// The kernels add two of the four sizes in 32 bits, so each must be under this.
  static constexpr int size_limit = 1 << 30;

  const void* data;
  int rows;
  int cols;
  int lower;
  int upper;
  std::int64_t pitch;
  int curve;  ///< 1 or -1 in packed storage, whose columns grow or shrink.
};

/// How a matrix, or its diagonal, enters a sum.
enum class Entry : unsigned char { absent, plain, conjugated, real, one };

/// `y = alpha * (a + transpose(a) + diagonal(a)) * x + beta * y`, with each of the three entering in its own way. That
/// covers general, triangular, symmetric and Hermitian matrices in either layout.
struct BandedProduct {
  [[nodiscard]] constexpr bool is_in_place() const { return y.place.data == x.data; }
  /// Whether a triangle, as it enters, is an upper one.
  [[nodiscard]] constexpr bool is_upper() const { return (a.upper < 0) == (as_stored == Entry::absent); }

  Banded a;
  Entry as_stored;
  Entry transposed;
  Entry diagonal;
  bool is_band;  ///< If not, it is a dense or packed triangle.
  Strided x;
  Output y;
};

/// Such a product of a triangular, symmetric or Hermitian matrix with any number of columns. If it `solves`, then
/// `x = alpha * inverse(a) * x`.
struct StructuredColumns {
  BandedProduct product;
  bool solves;
};

/// What `tensor_sums` takes: a product, a mirrored one, or one in which only a triangle of `a` is stored.
struct TensorWork {
  /// Whether `b` is the transpose or the adjoint of `a`.
  [[nodiscard]] constexpr bool is_square_of_a() const { return product.c.part != Written::all && !is_mirrored; }
  [[nodiscard]] constexpr bool is_in_place() const { return product.c.place.data == product.b.data; }
  [[nodiscard]] constexpr int rounds() const { return is_mirrored || other_triangle != Entry::absent ? 2 : 1; }

  DenseProduct product;
  bool is_mirrored = false;
  Written triangle = Written::all;
  Entry diagonal = Entry::plain;
  Entry other_triangle = Entry::absent;  ///< How the stored one enters once more, transposed.
};

/// `a += alpha * x * transpose(y)`, where `a` is stored.
struct RankOne {
  Banded a;
  Strided x;
  Strided y;
  Factor alpha;
  bool has_real_diagonal;
  bool is_mirrored = false;  ///< The term is added again, transposed, or with a real diagonal as its adjoint.
};

/// A batch of linear systems `a * x = b`, and what the batched routine of that name does to each.
struct Systems {
  enum class Task : unsigned char { getrf, getrs, getri, solve, trsm, gels, potrf };

  Task task;
  Strided a;
  Strided b{};  ///< Becomes `x`, or the inverse.
  int* pivots = nullptr;
  int* info = nullptr;
  Written part = Written::all;  ///< Of `a`.
  bool has_unit_diagonal = false;
  Factor alpha{};       ///< Only for trsm.
  int rows_before = 0;  ///< For potrf, where `a` is a diagonal block of a larger matrix.
};

/// `in_tiles` keeps the reciprocals of a diagonal in that many columns.
constexpr int columns_of_divisors = 2;

/// The shared memory for the pivots of that many members, with room for that order.
constexpr std::int64_t pivots_bytes(const Systems& systems, int members, std::int64_t order) {
  const bool has_none = systems.task == Systems::Task::gels || systems.task == Systems::Task::potrf;
  return has_none ? 0 : members * order * std::int64_t{sizeof(int)};
}

/// Of the members that stay in shared memory. Each has its sides as its last columns.
constexpr TileShape shape_in_tile(const Systems& systems, int lanes, int members_of_team = 1) {
  const int more = systems.task == Systems::Task::gels || systems.b.cols == 0 ? 0 : columns_of_divisors;
  return {systems.a.element_size, static_cast<int>(systems.a.rows),
          static_cast<int>(systems.a.cols + systems.b.cols) + more, lanes, members_of_team};
}

}  // namespace cudaxx::cublas::kernels
