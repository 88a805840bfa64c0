#pragma once

// The problems that routines describe, for the planner and the kernels alike. Steps count elements.

#include <cudaxx/cublas/detail/strided.hpp>

#include "cublas/plan/kernel.hpp"

namespace cudaxx::cublas::kernels {

using detail::Strided;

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

  /// The product turned over, if that makes the result's columns contiguous or leaves it only one.
  [[nodiscard]] constexpr DenseProduct by_columns() const {
    if (cols() == 1 || (rows() > 1 && c.place.row_step <= c.place.col_step)) return *this;
    DenseProduct turned{b.transposed(), a.transposed(), c};
    turned.c.place = c.place.transposed();
    if (c.part != Written::all) turned.c.part = c.part == Written::lower ? Written::upper : Written::lower;
    return turned;
  }

  Strided a;
  Strided b;
  Output c;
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

  Banded a;
  Entry as_stored;
  Entry transposed;
  Entry diagonal;
  bool is_band;  ///< If not, it is a dense or packed triangle.
  Strided x;
  Output y;
};

/// `a += alpha * x * transpose(y)`, where `a` is stored.
struct RankOne {
  Banded a;
  Strided x;
  Strided y;
  Factor alpha;
  bool has_real_diagonal;
};

}  // namespace cudaxx::cublas::kernels
