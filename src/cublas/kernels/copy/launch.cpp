#include "cublas/kernels/copy/launch.hpp"

#include "core/rounding.hpp"
#include "cublas/call/operand.hpp"
#include "cublas/kernels/copy/tiles.hpp"
#include "cublas/kernels/find.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// The widest word, of at most 16 bytes, that divides `bytes`, and at which every column of both starts.
std::int64_t common_word(const Strided& to, const Strided& from, std::int64_t bytes) {
  const auto bits_of = [](const Strided& a) {
    return reinterpret_cast<std::int64_t>(a.data) | a.col_step * a.element_size;
  };
  const std::int64_t bits = 16 | bits_of(to) | bits_of(from) | bytes;
  return bits & -bits;
}

/// The word at `offset` of each element; or if a word is wider, all of each contiguous column.
Strided in_words(Strided a, std::int64_t word, std::int64_t offset, bool is_whole_column) {
  if (a.data == nullptr) return a;
  a.data = bytes_of(a.data) + offset;
  if (is_whole_column) a.rows = a.rows * a.element_size / word;
  a.row_step = is_whole_column ? word : a.row_step * a.element_size;
  a.col_step *= a.element_size;
  return a;
}

Result<void> enqueue_words(State& state, kernels::CopyArguments copy, std::int64_t word) {
  const bool fills = copy.from.data == nullptr;
  const bool crosses = !fills && copy.to.cols > 1 && copy.from.col_step < copy.from.row_step;
  const CopyTiles cutter(static_cast<std::size_t>(word));
  copy.tiling = crosses ? cutter.turned(copy.to.rows, copy.to.cols) : cutter.straight(copy.to.rows);
  const kernels::Spot tile = copy.tiling.tile;
  copy.tiles_across = static_cast<unsigned>(cudaxx::detail::count_of(copy.to.rows, tile.along));
  const auto tiles = static_cast<unsigned>(cudaxx::detail::count_of(copy.to.cols, tile.line)) * copy.tiles_across;

  constexpr std::array words{DataType::u8, DataType::u16, DataType::u32, DataType::u64, DataType::c64};
  const Kernel kernel = fills ? Kernel::fill_words : crosses ? Kernel::transpose_words : Kernel::copy_words;
  return CUDAXX_TRY(find_kernel(state, copy_kernels, kernel,
                                words.at(static_cast<std::size_t>(std::countr_zero(static_cast<unsigned>(word))))))
      ->enqueue(state.queue.handle, {.grid = {tiles}, .block = {kernels::copy_block}, .overlap_previous = true}, copy);
}

}  // namespace

Result<void> enqueue_copy(State& state, const Strided& to, const Strided& from, const void* value) {
  const std::int64_t size = to.element_size;
  const bool fills = from.data == nullptr;
  // A contiguous column is only bytes, so its words may span several elements. Otherwise an element that is more than
  // one word takes a launch for each.
  const std::int64_t wide = common_word(to, from, to.rows * size);
  const bool is_whole_column = to.row_step == 1 && (fills ? wide % size == 0 : from.row_step == 1);
  const std::int64_t word = is_whole_column ? wide : common_word(to, from, size);
  for (std::int64_t offset = 0; offset < (is_whole_column ? 1 : size); offset += word) {
    kernels::CopyArguments copy{
        in_words(to, word, offset, is_whole_column), in_words(from, word, offset, is_whole_column), {}, 0, {}};
    for (std::int64_t i = 0; fills && i < word; ++i) copy.value[i] = bytes_of(value)[(offset + i) % size];
    CUDAXX_TRY(enqueue_words(state, copy, word));
  }
  return {};
}

}  // namespace cudaxx::cublas::detail
