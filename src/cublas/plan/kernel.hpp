#pragma once

// cudaxx's own kernels, and the sizes on which they, their launches and the planner agree.

#include <cstddef>
#include <cstdint>

// clang-format off
/// An entry point has this name, and then that of its element type if it has one, as in `axpy_f32`.
#define CUDAXX_KERNELS(X)                                                                                    \
  X(axpy) X(scal) X(copy) X(swap) X(divide) X(negate) X(asum) X(nrm2) X(dot) X(dotc) X(iamax) X(iamin)       \
  X(row_sums_4) X(row_sums_8) X(few_columns) X(tiny_sums)                                                    \
  X(short_sums_4) X(short_sums_8) X(short_sums_16) X(short_sums_32)                                          \
  X(panel_sums_4) X(panel_sums_8) X(add_partials) X(add_mirrored) X(narrow_rows) X(combine)                  \
  X(tensor_sums) X(triangular_sums) X(invert_tiles) X(tensor_solve_8) X(tensor_solve_16) X(tensor_solve_32)  \
  X(band_sums) X(triangle_sums) X(rank_one) X(rank_two) X(strip_sums) X(strip_solve)                         \
  X(short_columns_8) X(short_columns_16) X(short_columns_32) X(panel_solve) X(expand)                        \
  X(measure_terms) X(measure_rows) X(split_into_halves) X(redo_sums) X(join_sums)                            \
  X(fill_words) X(copy_words) X(transpose_words) X(list_members) X(check_pivots) X(mend_norm)                \
  X(without_terms) X(solve_2) X(solve_4) X(solve_8) X(solve_16) X(solve_32) X(least_squares) X(copy_members) \
  X(redo_factors) X(redo_solves) X(cholesky_16) X(cholesky_32) X(cholesky_in_tiles) X(in_tiles)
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
/// How many packs of 16 bytes a thread of `narrow_rows` loads at once.
constexpr int narrow_batch = 4;
/// How many columns a thread of `rank_one` takes.
constexpr int rank_one_strip = 8;
/// How far apart those are, in a matrix of that size.
constexpr int rank_one_spacing(int rows, int cols) { return rows < 1024 && cols > 256 && cols > rows ? 32 : 1; }
constexpr std::int64_t rank_one_threads(int rows, int cols) {
  const int spacing = rank_one_spacing(rows, cols);
  return std::int64_t{rows} * ((cols - 1) / (spacing * rank_one_strip) + 1) * spacing;
}
/// How many columns a thread of `few_columns` takes.
constexpr int column_group = 4;
/// How many results a thread of `tiny_sums` takes.
constexpr int tiny_sums_of_thread = 8;
/// `panel_sums` cuts a long sum into at most this many, which `add_partials` then loads in one go.
constexpr int most_partials = 512;

/// How many partial results a thread of `add_partials` loads at once.
constexpr int partials_of_batch(std::size_t size) { return 64 / static_cast<int>(size); }

/// 16-bit elements are summed as floats.
constexpr std::int64_t summed_size(std::size_t size) { return size == 2 ? 4 : static_cast<std::int64_t>(size); }

/// The rows of a block of `strip_sums`, for elements of that size.
constexpr int strip_side(std::size_t size) { return size == 4 ? 64 : 32; }
/// The most columns that such a block takes; and a number at which it is quicker.
constexpr int strip_group = 8;
constexpr int narrow_strip_group(std::size_t size) { return size == 16 ? 2 : 4; }
/// The rows of a block of `strip_solve` or `tensor_solve`.
constexpr int solve_side(std::size_t size) { return size == 16 ? 32 : 64; }
/// The shared memory for a tile of that side; with its diagonal's reciprocals; and with the tile before it too.
constexpr int solve_tile_bytes(std::size_t size) {
  return static_cast<int>(size) * solve_side(size) * (solve_side(size) + 1);
}
constexpr int diagonal_tile_bytes(std::size_t size) {
  return solve_tile_bytes(size) + 3 * static_cast<int>(size) * solve_side(size);
}
constexpr int last_tiles_bytes(std::size_t size) { return diagonal_tile_bytes(size) + solve_tile_bytes(size) + 16; }
/// `strip_solve` also has its warps' sums there.
constexpr int strip_solve_bytes(std::size_t size, bool inverts) {
  return 8 * static_cast<int>(size) * solve_side(size) + (inverts ? last_tiles_bytes(size) : diagonal_tile_bytes(size));
}
/// How many lanes share the rows of a substitution.
constexpr int substitution_lanes = 8;
/// For `panel_solve`: the largest order, how many columns a warp takes at once, and a block's shared memory.
constexpr int panel_order(std::size_t size) { return size == 16 ? 64 : 128; }
constexpr int panel_width(std::size_t size) { return size == 4 ? 16 : 8; }
constexpr std::size_t panel_solve_bytes(std::size_t size) {
  return size * static_cast<std::size_t>(panel_order(size) * (panel_order(size) + substitution_lanes + 6) / 2);
}
/// How many elements of that size a thread of `combine` takes.
constexpr int combined_by_thread(std::size_t size) { return size == 4 ? 8 : size == 8 ? 4 : 2; }

/// On the tensor cores, one instruction adds a few terms to a fragment of 16 x 8 results.
constexpr int fragment_rows = 16;
constexpr int fragment_cols = 8;
/// A warp of `tensor_sums` keeps a cell of up to two rows of that many fragments.
constexpr int fragments_across(bool is_complex) { return is_complex ? 2 : 4; }
constexpr int cell_rows = 2 * fragment_rows;
/// A cell's results leave through shared memory. This gap after each line keeps the lanes in different banks.
constexpr int cell_gap(std::size_t size, bool by_columns) {
  return by_columns || size == 16 ? 16 : fragment_cols * static_cast<int>(summed_size(size));
}
constexpr int cell_bytes(std::size_t size, bool is_complex) {
  return cell_rows *
         (fragments_across(is_complex) * fragment_cols * static_cast<int>(summed_size(size)) + cell_gap(size, false));
}
/// A stage in shared memory has that many terms of each row, in that many bytes. A block has one or two such.
constexpr int stage_terms(std::size_t size) { return 128 / static_cast<int>(size); }
constexpr int stage_pitch(std::size_t size) { return 128 + static_cast<int>(summed_size(size)); }
/// A warp fetches a slab of it at a time: as many rows as a cell has, and that many terms.
constexpr int slab_terms(std::size_t size) { return 128 / static_cast<int>(summed_size(size)); }
constexpr int stage_buffers(std::size_t size) { return size == 2 ? 1 : 2; }
/// The most warps of a block, and those for which a multiprocessor has the registers.
constexpr int most_tensor_warps = 16;
constexpr int resident_tensor_warps(std::size_t size) { return size == 2 ? 32 : 16; }
/// The most shared memory of a block.
constexpr int tensor_shared_bytes = 200 << 10;

/// The largest order of a system that a few lanes hold in their registers.
constexpr int most_held_order = 32;
/// A block takes that many warps' worth of such systems in turn, since the GPU starts blocks no faster.
constexpr int turns_of_block(std::size_t size, int order) { return size == 4 && order == 2 ? 4 : 1; }
/// The shared memory that a block gets with no special request.
constexpr int most_shared_bytes = 48 << 10;

/// How many rows of a system of at most that order a lane holds. Fewer lanes to a system have less to tell each other.
constexpr int rows_of_lane(std::size_t size, int order) {
  const int fitting = most_short_bytes / (order * static_cast<int>(size));
  return fitting < 1 ? 1 : fitting > order ? order : fitting;
}

/// Shared memory serves that many lanes at once; or twice as many, if neighbours ask for the same element.
constexpr int lanes_of_banks(std::size_t size) { return 128 / static_cast<int>(size); }
/// Whether two such groups of lanes take members in turn, so that their teams never ask one bank.
constexpr bool alternates_members(std::size_t size, int lanes) {
  return size > 4 && lanes > 1 && lanes <= lanes_of_banks(size);
}

/// How a warp's members lie in shared memory, each by columns. The odd steps keep its lanes in different banks.
struct TileShape {
  constexpr TileShape(std::size_t size, int rows, int cols, int lanes_of_member, int members_of_team = 1)
      : members(32 / lanes_of_member * members_of_team),
        pitch(rows | 1),
        spacing(odd_multiple(pitch * cols, lanes_of_member / (alternates_members(size, lanes_of_member) ? 2 : 1))) {}
  static constexpr int odd_multiple(int least, int unit) { return ((least + unit - 1) / unit | 1) * unit; }
  /// Whole packs of 16 bytes, with a margin into which a walk along a column may read on.
  [[nodiscard]] constexpr int elements() const { return ((members * spacing + 3) & -4) + most_held_order / 4; }

  int members;
  int pitch;
  int spacing;
};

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
