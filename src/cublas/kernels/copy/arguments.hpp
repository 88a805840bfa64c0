#pragma once

// What the kernels that copy a matrix and the code that launches them agree on.

#include <cudaxx/cublas/detail/strided.hpp>

#include <cstddef>
#include <cstdint>

namespace cudaxx::cublas::kernels {

constexpr unsigned copy_block = 256;

/// How many words of that size each thread moves.
constexpr unsigned copy_unroll(std::size_t word) { return word <= 4 ? 32 : static_cast<unsigned>(64 / word); }

/// How many words of that size a tile may take in shared memory. One of two lines is padded most.
constexpr unsigned turned_room(std::size_t word) { return copy_unroll(word) * copy_block * 3 / 2; }

/// A word's place in a tile or matrix, or the way from one word to another.
struct Spot {
  unsigned along;
  unsigned line;
};

/// How a block sweeps its tile. Its threads stand in a rectangle, which moves by its own size along one side.
struct Sweep {
  Spot threads;
  bool moves_along;
};

struct Tiling {
  Spot tile;
  Sweep writing;
  Sweep reading;          ///< Only for an input whose lines cross the output's.
  unsigned turned_pitch;  ///< Likewise: the words between two of its lines in shared memory.
};

/// A column is the words of one of the output's lines. Steps count bytes, which spares each thread their products.
struct CopyArguments {
  detail::Strided to;
  detail::Strided from;  ///< With no data, every word is `value`.
  Tiling tiling;
  unsigned tiles_across;
  alignas(16) std::byte value[16];
};

}  // namespace cudaxx::cublas::kernels
