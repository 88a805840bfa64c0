#pragma once

#include "format.hpp"

namespace cudaxx::pospace::detail {

CUDAXX_SHARED Words<8> blake3_iv() {
  return {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
}

CUDAXX_SHARED void blake3_mix(Word& a, Word& b, Word& c, Word& d, Word first, Word second) {
  a += b + first;
  d = rotate_right(d ^ a, 16);
  c += d;
  b = rotate_right(b ^ c, 12);
  a += b + second;
  d = rotate_right(d ^ a, 8);
  c += d;
  b = rotate_right(b ^ c, 7);
}

/// The compression function, for a block of the first chunk.
CUDAXX_SHARED Words<8> blake3_compress(Words<8> chain, Words<16> m, Word block_bytes, Word flags) {
  const auto iv = blake3_iv();
  Words<16> v{chain[0], chain[1], chain[2], chain[3], chain[4], chain[5], chain[6],    chain[7],
              iv[0],    iv[1],    iv[2],    iv[3],    0,        0,        block_bytes, flags};
  CUDAXX_UNROLL
  for (Word round = 0; round < 7; ++round) {
    blake3_mix(v[0], v[4], v[8], v[12], m[0], m[1]);
    blake3_mix(v[1], v[5], v[9], v[13], m[2], m[3]);
    blake3_mix(v[2], v[6], v[10], v[14], m[4], m[5]);
    blake3_mix(v[3], v[7], v[11], v[15], m[6], m[7]);
    blake3_mix(v[0], v[5], v[10], v[15], m[8], m[9]);
    blake3_mix(v[1], v[6], v[11], v[12], m[10], m[11]);
    blake3_mix(v[2], v[7], v[8], v[13], m[12], m[13]);
    blake3_mix(v[3], v[4], v[9], v[14], m[14], m[15]);
    m = {m[2], m[6], m[3], m[10], m[7], m[0], m[4], m[13], m[1], m[11], m[12], m[5], m[9], m[14], m[15], m[8]};
  }
  CUDAXX_UNROLL
  for (Word i = 0; i < 8; ++i) chain[i] = v[i] ^ v[i + 8];
  return chain;
}

/// BLAKE3 of the first `Bytes` bytes of a message that is zero beyond them. Both are big-endian words.
template <Word Bytes, std::size_t N>
CUDAXX_SHARED Words<8> blake3(const Words<N>& message) {
  static_assert(Bytes > 0 && Bytes <= 4 * N && Bytes <= 1024, "one chunk only");
  constexpr Word chunk_start = 1;
  constexpr Word chunk_end_and_root = 2 | 8;

  auto chain = blake3_iv();
  CUDAXX_UNROLL
  for (Word done = 0; done < Bytes; done += 64) {
    Words<16> block{};
    CUDAXX_UNROLL
    for (Word i = 0; i < 16; ++i) {
      if (done + 4 * i < Bytes) block[i] = swap_bytes(message[done / 4 + i]);
    }
    const bool last = done + 64 >= Bytes;
    const Word flags = (done == 0 ? chunk_start : 0) | (last ? chunk_end_and_root : 0);
    chain = blake3_compress(chain, block, last ? Bytes - done : 64, flags);
  }
  CUDAXX_UNROLL
  for (Word i = 0; i < 8; ++i) chain[i] = swap_bytes(chain[i]);
  return chain;
}

}  // namespace cudaxx::pospace::detail
