#include "cublas/kernels/copy/launch.hpp"

#include "core/rounding.hpp"
#include "cublas/kernels/copy/tiles.hpp"
#include "cublas/kernels/images.hpp"
#include "driver/module/kernel_cache.hpp"

#include <string>

namespace cudaxx::cublas::detail {
namespace {

/// The widest word, of at most 16 bytes, that divides all of these.
template <class... Numbers>
std::int64_t common_word(Numbers... numbers) {
  const std::int64_t bits = (std::int64_t{16} | ... | numbers);
  return bits & -bits;
}

std::int64_t bits_of(const kernels::Walk& walk) { return reinterpret_cast<std::int64_t>(walk.data) | walk.pitch; }

Result<void> enqueue_words(const cudaxx::detail::StreamState& stream, kernels::CopyArguments copy, std::int64_t word) {
  const bool crosses = copy.lines > 1 && copy.from.pitch < copy.from.step;
  const CopyTiles cutter(static_cast<std::size_t>(word));
  copy.tiling = crosses ? cutter.turned(copy.width, copy.lines) : cutter.straight(copy.width);
  const kernels::Spot tile = copy.tiling.tile;
  copy.tiles_across = static_cast<unsigned>(cudaxx::detail::count_of(copy.width, tile.along));
  const auto tiles = static_cast<unsigned>(cudaxx::detail::count_of(copy.lines, tile.line)) * copy.tiles_across;

  const std::string routine = copy.from.data == nullptr ? "fill_" : crosses ? "transpose_" : "copy_";
  const auto cache = cudaxx::detail::kernel_cache(stream);
  return CUDAXX_TRY(cache->find(copy_kernels(), routine + std::to_string(word)))
      ->enqueue(stream.handle, {.grid = {tiles}, .block = {kernels::copy_block}, .overlap_previous = true}, copy);
}

}  // namespace

Result<void> enqueue_copy(const cudaxx::detail::StreamState& stream, const MatrixCopy& copy) {
  const std::int64_t size = copy.element_size;
  const bool fills = copy.from.data == nullptr;
  kernels::CopyArguments words{copy.to, copy.from, copy.width, copy.lines, {}, 0, {}};
  const auto take_value = [&](std::int64_t offset, std::int64_t word) {
    for (std::int64_t i = 0; fills && i < word; ++i) words.value[i] = copy.value[(offset + i) % size];
  };

  // A contiguous line is only bytes, so its words may span several elements.
  const std::int64_t wide = common_word(bits_of(copy.to), bits_of(copy.from), copy.width * size);
  if (copy.to.step == size && (fills ? wide % size == 0 : copy.from.step == size)) {
    words.width = copy.width * size / wide;
    words.to.step = wide;
    words.from.step = fills ? 0 : wide;
    take_value(0, wide);
    return enqueue_words(stream, words, wide);
  }
  // Otherwise an element that is more than one word takes a launch for each.
  const std::int64_t word = common_word(bits_of(copy.to), bits_of(copy.from), size);
  for (std::int64_t offset = 0; offset < size; offset += word) {
    words.to.data = copy.to.data + offset;
    if (!fills) words.from.data = copy.from.data + offset;
    take_value(offset, word);
    CUDAXX_TRY(enqueue_words(stream, words, word));
  }
  return {};
}

}  // namespace cudaxx::cublas::detail
