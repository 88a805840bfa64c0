#pragma once

// What a fused kernel and the code that launches it agree on. NVRTC compiles this file too, so it includes no standard
// header.

#include "cublas/state/scratch.hpp"

namespace cudaxx::cublas::kernels {

/// How a block covers a tile: each of its threads takes `unroll` packs of `width` elements from each vector.
struct FusedShape {
  /// The elements that a thread takes.
  [[nodiscard]] constexpr int count() const { return width * unroll; }
  [[nodiscard]] constexpr int tile() const { return block * count(); }

  int block;
  int width;
  int unroll;
};

/// The shape for vectors whose largest elements have that many bytes. Without sums, a block does one tile. With them it
/// does many, and so must keep more loads in flight. More than 16 elements in a thread would only slow the compiler.
constexpr FusedShape fused_shape(int largest_element, int vectors, bool has_sums) {
  const int width = 16 / largest_element;
  if (!has_sums) return {256, width, 1};
  const int unroll = vectors == 1 ? 4 : vectors == 2 ? 2 : 1;
  return {512, width, unroll * width <= 16 ? unroll : 16 / width};
}

/// What holds for all the vectors of a launch. Each implies those before it.
enum class FusedLayout : unsigned char {
  strided,
  contiguous,
  packed,  ///< Aligned to their packs.
};

struct FusedOperand {
  void* data;  ///< Null for a number from the host.
  union {
    long long stride;
    unsigned ticket;  ///< Of a sum. Unless it is 0, `data` is a `Mailbox`.
  };
  alignas(16) unsigned char number[16];
};

template <int Count>
struct FusedArguments {
  long long size;
  Scratch* scratch;  ///< Null without sums.
  int lead;          ///< The first tile starts this many elements before the vectors, which aligns the others.
  FusedLayout layout;
  FusedOperand operands[Count];
};

}  // namespace cudaxx::cublas::kernels
