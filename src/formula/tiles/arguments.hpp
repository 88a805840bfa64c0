#pragma once

// What a tiled formula's kernel and the code that launches it agree on. NVRTC compiles this file too, so it includes no
// standard header.
//
// The kernel sees a matrix as lines, which are its rows or its columns, each with `width` places. Block (s, b) takes
// strip s of the places, and band b of the lines: tile b, and every `bands`th after it.

#include "cublas/state/scratch.hpp"

namespace cudaxx::tiles {

/// How a block covers a tile. Its threads stand in a rectangle, and each takes some packs from each of some lines.
struct Tiling {
  [[nodiscard]] constexpr int block() const { return threads_along * threads_across; }
  /// How many places of a line a thread takes.
  [[nodiscard]] constexpr int places() const { return packs * pack; }
  [[nodiscard]] constexpr int width() const { return threads_along * places(); }
  [[nodiscard]] constexpr int height() const { return threads_across * lines; }

  int threads_along;
  int threads_across;
  int pack;  ///< The neighbouring elements that one instruction moves.
  int packs;
  int lines;
  bool lines_are_rows;
  bool threads_go_across;  ///< Whether neighbouring threads take neighbouring lines, rather than packs.
  bool is_whole;           ///< Whether the tiles cover the matrix exactly.
  bool is_dense;           ///< Whether the places of every operand are neighbours in memory.
};

/// What an operand has one value for.
enum class Per : unsigned char { element, line, place, all };

struct TiledOperand {
  void* data;  ///< Null for a number from the host.
  long long place_step;
  long long line_step;  ///< Of a table, its size.
  const void* extra;    ///< The blocks' partial results, or what a table says of a bad index.
  alignas(8) unsigned char number[16];
};

template <int Count>
struct TiledArguments {
  long long lines;
  long long width;
  unsigned strips;
  unsigned bands;
  cublas::kernels::Scratch* scratch;  ///< Null unless blocks merge their results.
  const void** bad_index_flag;
  TiledOperand operands[Count];
};

}  // namespace cudaxx::tiles
