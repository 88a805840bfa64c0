#pragma once

// What the kernels of levels 2 and 3 and the code that launches them agree on. Steps count elements.

#include <cstddef>
#include <cstdint>

namespace cudaxx::cublas::kernels {

constexpr unsigned product_block = 256;
/// How many threads' tiles lie along each side of the panel that a block of `panel_sums` takes.
constexpr int tiles_of_panel = 8;
/// How much of its operands that block fetches at once.
constexpr int staged_bytes = 32768;
/// The most bytes of a row of `a` that a thread of `short_sums` keeps.
constexpr int most_short_bytes = 128;
/// The side of the tile that a block of `triangle_sums` takes.
constexpr int triangle_tile = 128;
/// How many columns a thread of `rank_one` takes.
constexpr int rank_one_strip = 8;

/// `alpha` or `beta`.
struct Factor {
  alignas(16) std::byte on_host[16];
  const void* on_device;  ///< Null if it is on the host.
  bool is_real;           ///< Whether that on the device has no imaginary part to read.
};

/// A batch of matrices at any steps. A matrix is a batch of one, and a vector is one column.
struct Strided {
  [[nodiscard]] constexpr Strided transposed() const { return {data, col_step, row_step, member_step, conjugated}; }

  const void* data;
  std::int64_t row_step;
  std::int64_t col_step;
  std::int64_t member_step;
  bool conjugated;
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
  Strided a;
  Strided b;
  Output c;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t terms;
  std::int64_t members = 1;
};

/// A product whose members may be the stretches of one long sum. The last then has fewer terms.
struct CutProduct {
  DenseProduct product;
  std::int64_t terms_of_last_member;
};

/// A product whose results are cut into tiles.
struct TiledProduct {
  DenseProduct product;
  unsigned height;  ///< At most a block's threads.
  unsigned width;   ///< At most `height`.
  unsigned tiles_down;
  unsigned tiles_across;
  unsigned tiles_of_block;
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
  Banded a;
  Entry as_stored;
  Entry transposed;
  Entry diagonal;
  Strided x;
  Output y;
};

/// A product with a whole triangle, which leaves partial sums for `add_partials` to finish.
struct TriangleProduct {
  BandedProduct product;
  void* partials;
};

/// `a += alpha * x * transpose(y)`, where `a` is stored.
struct RankOne {
  Banded a;
  Strided x;
  Strided y;
  Factor alpha;
  bool has_real_diagonal;
};

/// The sum of the members of `partials` goes to `c`.
struct PartialSums {
  Strided partials;
  Output c;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t members;
};

/// Work in which `lanes` neighbouring threads, a power of two up to 32, share each sum.
template <class Work>
struct SharedByLanes {
  Work work;
  unsigned lanes;
};

}  // namespace cudaxx::cublas::kernels
