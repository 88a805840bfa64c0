#pragma once

// What the kernels that copy a matrix and the code that launches them agree on.

#include <cstddef>
#include <cstdint>

namespace cudaxx::cublas::kernels {

constexpr unsigned copy_block = 256;

/// How many words of that size each thread moves.
constexpr unsigned copy_unroll(std::size_t word) { return word <= 4 ? 16 : static_cast<unsigned>(64 / word); }

/// One side of a tile.
struct TileSide {
  TileSide() = default;
  explicit constexpr TileSide(unsigned words) : size(words), reciprocal(((1U << 31U) + words - 1) / words) {}

  unsigned size;
  unsigned reciprocal;  ///< 2^31 / `size`, rounded up. It divides exactly whatever is below that.
};

/// Where a matrix's words are. `step` and `pitch` are the bytes to the next along the output's lines, and across them.
struct Walk {
  std::byte* data;
  std::int64_t step;
  std::int64_t pitch;
};

struct CopyArguments {
  Walk to;
  Walk from;  ///< With no data, every word is `value`.
  std::int64_t width;
  std::int64_t lines;
  TileSide tile_width;
  TileSide tile_lines;
  unsigned tiles_across;
  alignas(16) std::byte value[16];
};

}  // namespace cudaxx::cublas::kernels
