#pragma once

#include "format.hpp"

namespace cudaxx::pospace::detail {

/// A seed as little-endian words.
using Key = Words<8>;

CUDAXX_SHARED void chacha_quarter_round(Word& a, Word& b, Word& c, Word& d) {
  a += b;
  d = rotate_right(d ^ a, 16);
  c += d;
  b = rotate_right(b ^ c, 20);
  a += b;
  d = rotate_right(d ^ a, 24);
  c += d;
  b = rotate_right(b ^ c, 25);
}

/// Block `counter` of the ChaCha8 keystream with a zero nonce, as big-endian words: a bit string.
CUDAXX_SHARED Words<16> chacha8_block(const Key& key, Word counter) {
  const Words<16> start{0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, key[0],  key[1], key[2], key[3],
                        key[4],     key[5],     key[6],     key[7],     counter, 0,      0,      0};
  Words<16> v = start;
  CUDAXX_UNROLL
  for (Word half_round = 0; half_round < 8; ++half_round) {
    const Word slant = half_round % 2;  // columns, then diagonals
    CUDAXX_UNROLL
    for (Word i = 0; i < 4; ++i) {
      chacha_quarter_round(v[i], v[4 + (i + slant) % 4], v[8 + (i + 2 * slant) % 4], v[12 + (i + 3 * slant) % 4]);
    }
  }
  CUDAXX_UNROLL
  for (Word i = 0; i < 16; ++i) v[i] = swap_bytes(v[i] + start[i]);
  return v;
}

}  // namespace cudaxx::pospace::detail
