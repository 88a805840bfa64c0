// Constants of the Autonomys format, and the little that host and device code need to share a function.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// Shared functions are always inlined and unrolled: that makes every array index a constant, and arrays registers.
#ifdef __CUDACC__
#define CUDAXX_SHARED __host__ __device__ __forceinline__ constexpr
#else
#define CUDAXX_SHARED [[gnu::always_inline]] constexpr
#endif
#ifdef __CUDA_ARCH__
#define CUDAXX_UNROLL _Pragma("unroll")
#else
#define CUDAXX_UNROLL _Pragma("GCC unroll 16")
#endif

namespace cudaxx::pospace::detail {

using Word = std::uint32_t;
template <std::size_t N>
using Words = std::array<Word, N>;

inline constexpr Word x_bits = 20;
inline constexpr Word y_bits = 26;
inline constexpr Word extra_bits = y_bits - x_bits;
inline constexpr Word first_table_size = 1U << x_bits;
inline constexpr int last_table = 7;
inline constexpr Word proof_length = 64;

inline constexpr Word chunk_count = 32768;
inline constexpr Word bucket_count = 2 * chunk_count;

// A match group is a grid: y = group_width * group + group_columns * row + column.
inline constexpr Word group_rows = 119;
inline constexpr Word group_columns = 127;
inline constexpr Word group_width = group_rows * group_columns;
inline constexpr Word group_count = (1U << y_bits) / group_width + 1;

/// A left entry matches the next group's entries in this many cells. Step m is m rows on, wrapping round.
inline constexpr Word match_steps = 64;

/// How many columns on the cell of `step` lies, for a left entry in `group`.
CUDAXX_SHARED Word column_shift(Word group, Word step) {
  const Word root = 2 * step + group % 2;
  return root * root % group_columns;
}

CUDAXX_SHARED Word rotate_right(Word word, Word count) { return word >> count | word << (32 - count); }

CUDAXX_SHARED Word swap_bytes(Word word) {
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) return __byte_perm(word, 0, 0x0123);
#endif
  return word >> 24 | (word >> 8 & 0xff00U) | (word << 8 & 0xff0000U) | word << 24;
}

/// The top `x_bits` of the y values in the last table that answer a challenge. An s-bucket's challenge is its number.
CUDAXX_SHARED Word challenge_target(Word challenge) { return swap_bytes(challenge) >> (32 - x_bits); }

}  // namespace cudaxx::pospace::detail
