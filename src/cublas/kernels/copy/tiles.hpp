#pragma once

// Cuts a copy into tiles, so that a block's threads cover each with evenly spaced words.

#include "core/rounding.hpp"
#include "cublas/kernels/copy/arguments.hpp"

#include <algorithm>
#include <bit>

namespace cudaxx::cublas::detail {

class CopyTiles {
 public:
  explicit CopyTiles(std::size_t word) noexcept : word_(static_cast<unsigned>(word)) {}

  /// For an input whose lines run as the output's. A tile has as few of them as fill it.
  [[nodiscard]] kernels::Tiling straight(std::int64_t width) const noexcept {
    const unsigned words = unroll_ * block;
    const unsigned lines = words / std::bit_ceil(at_most(width, words));
    const bool is_long = width > block && threads_for_each(lines) >= 32;  // Each line then has whole warps.
    const unsigned along = is_long ? words / lines : at_most(width, block);
    const kernels::Spot tile{along, is_long ? lines : unroll_ * (block / along)};
    return {tile, sweep_along(tile), {}, 0};
  }

  /// For an input whose lines cross the output's. A tile has few lines, since a short run slows a store more than a
  /// load. If the matrix is thin, the other side takes the room that is left.
  [[nodiscard]] kernels::Tiling turned(std::int64_t width, std::int64_t lines) const noexcept {
    const bool is_narrow = width < std::min<std::int64_t>(lines, thin);
    const unsigned usual_lines = word_ <= 4 ? 64 : 32;
    const unsigned side = is_narrow ? at_most(width, thin) : at_most(lines, lines <= thin ? thin : usual_lines);
    const kernels::Spot tile = is_narrow ? kernels::Spot{side, long_side(side)} : kernels::Spot{long_side(side), side};
    const auto [threads, moves_across] = sweep_along({tile.line, tile.along});
    // A pitch of an odd number of banks spreads a warp over all of them.
    const unsigned of_bank = tile.line < 16 ? 1 : cudaxx::detail::count_of(4U, word_);
    return {tile,
            sweep_along(tile),
            {{threads.line, threads.along}, !moves_across},
            cudaxx::detail::round_up(tile.line, of_bank) | of_bank};
  }

 private:
  static constexpr unsigned block = kernels::copy_block;
  /// A side up to this long is not cut.
  static constexpr unsigned thin = 64;

  static unsigned at_most(std::int64_t size, unsigned most) noexcept {
    return static_cast<unsigned>(std::min<std::int64_t>(size, most));
  }
  /// How many threads a block has for each of that many long lines. It is a round number, to keep them aligned.
  static unsigned threads_for_each(unsigned lines) noexcept { return block / lines / 8 * 8; }

  /// The sweep in which neighbouring threads go along the tile's lines.
  static kernels::Sweep sweep_along(kernels::Spot tile) noexcept {
    if (tile.along <= block) return {{tile.along, block / tile.along}, false};
    return {{threads_for_each(tile.line), tile.line}, true};
  }

  [[nodiscard]] unsigned long_side(unsigned other) const noexcept {
    if (other < unroll_) return unroll_ * threads_for_each(other);
    return block / std::bit_ceil(cudaxx::detail::count_of(other, unroll_));
  }

  unsigned word_;
  unsigned unroll_ = kernels::copy_unroll(word_);
};

}  // namespace cudaxx::cublas::detail
