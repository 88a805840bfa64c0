#pragma once

// cudaxx's own kernels, and the sizes on which they, their launches and the planner agree.

#include <cstddef>
#include <cstdint>

// clang-format off
/// An entry point has this name, and then that of its element type if it has one, as in `axpy_f32`.
#define CUDAXX_KERNELS(X)                                                                                  \
  X(axpy) X(scal) X(copy) X(swap) X(divide) X(negate) X(asum) X(nrm2) X(dot) X(dotc) X(iamax) X(iamin)     \
  X(row_sums_4) X(row_sums_8) X(few_columns)                                                               \
  X(short_sums_4) X(short_sums_8) X(short_sums_16) X(short_sums_32)                                        \
  X(panel_sums_4) X(panel_sums_8) X(add_partials) X(add_mirrored) X(narrow_rows) X(combine)                \
  X(band_sums) X(triangle_sums) X(rank_one) X(rank_two) X(strip_sums) X(strip_solve)                       \
  X(short_columns_8) X(short_columns_16) X(short_columns_32) X(expand)                                     \
  X(measure_terms) X(measure_rows) X(split_into_halves) X(redo_sums) X(join_sums)                          \
  X(fill_words) X(copy_words) X(transpose_words) X(list_members) X(check_pivots) X(mend_norm)
// clang-format on

namespace cudaxx::cublas::kernels {

#define CUDAXX_ENUMERATOR(name) name,
enum class Kernel : unsigned char { CUDAXX_KERNELS(CUDAXX_ENUMERATOR) none };
#undef CUDAXX_ENUMERATOR

constexpr unsigned product_block = 256;
/// The kernels number their threads in 32 bits.
constexpr std::int64_t most_threads = std::int64_t{1} << 31U;
/// How many threads' tiles lie along each side of the panel that a block of `panel_sums` takes.
constexpr int tiles_of_panel = 8;
/// How much of its operands that block fetches at once.
constexpr int staged_bytes = 32768;
/// The most bytes of a row that a thread of `short_sums` keeps, or of a column in `short_columns`.
constexpr int most_short_bytes = 128;
/// The side of the tile that a block of `triangle_sums` takes.
constexpr int triangle_tile = 128;
/// How many columns a thread of `rank_one` takes.
constexpr int rank_one_strip = 8;
/// How many columns a thread of `few_columns` takes.
constexpr int column_group = 4;
/// `panel_sums` cuts a long sum into at most this many, which `add_partials` then loads in one go.
constexpr int most_partials = 512;

/// 16-bit elements are summed as floats.
constexpr std::int64_t summed_size(std::size_t size) { return size == 2 ? 4 : static_cast<std::int64_t>(size); }

/// For elements of that size: the rows of a block of `strip_sums` or `strip_solve`, and how many columns it takes.
constexpr int strip_side(std::size_t size) { return size == 4 ? 64 : 32; }
constexpr int strip_group(std::size_t size) { return size == 16 ? 2 : 8; }
/// How many elements of that size a thread of `combine` takes.
constexpr int combined_by_thread(std::size_t size) { return size == 4 ? 8 : size == 8 ? 4 : 2; }

/// How `short_sums` cuts a member of the result. A tile has a thread for each row, and no more columns than rows.
struct ShortTiles {
  constexpr ShortTiles(std::int64_t rows, std::int64_t cols)
      : height(static_cast<unsigned>(rows < product_block ? rows : product_block)),
        width(static_cast<unsigned>(cols < height ? cols : height)),
        down((rows + height - 1) / height),
        across((cols + width - 1) / width) {}
  [[nodiscard]] constexpr std::int64_t count() const { return down * across; }

  unsigned height;
  unsigned width;
  std::int64_t down;
  std::int64_t across;
};

}  // namespace cudaxx::cublas::kernels
