// What a table entry holds and how it follows from its parents. Bit strings are big-endian words, padded with zeros.
#pragma once

#include "blake3.hpp"
#include "field.hpp"

namespace cudaxx::pospace::detail {

using Metadata = Words<3>;
using Proof = Words<proof_length * x_bits / 32>;

struct Entry {
  Word y;
  Metadata metadata;
};

CUDAXX_SHARED Word metadata_bits(int table) {
  return Words<last_table>{20, 40, 80, 80, 60, 40, 0}[static_cast<std::size_t>(table - 1)];
}

/// Writes the `width` bits of `from` into `to`, whose bits from `offset` on are still zero.
template <std::size_t N>
CUDAXX_SHARED void put_bits(Words<N>& to, Word offset, const Metadata& from, Word width) {
  const Word shift = offset % 32;
  CUDAXX_UNROLL
  for (Word i = 0; i < from.size(); ++i) {
    if (32 * i < width) to[offset / 32 + i] |= from[i] >> shift;
    if (shift != 0 && 32 * (i + 1) < shift + width) to[offset / 32 + i + 1] |= from[i] << (32 - shift);
  }
}

/// Bits [offset, offset + width) of the string at `from`.
CUDAXX_SHARED Metadata get_bits(const Word* from, Word offset, Word width) {
  const Word shift = offset % 32;
  Metadata bits{};
  CUDAXX_UNROLL
  for (Word i = 0; i < bits.size(); ++i) {
    if (32 * i >= width) continue;
    bits[i] = from[offset / 32 + i] << shift;
    if (shift != 0 && 32 * (i + 1) < shift + width) bits[i] |= from[offset / 32 + i + 1] >> (32 - shift);
    if (width - 32 * i < 32) bits[i] &= ~(~Word{0} >> (width - 32 * i));
  }
  return bits;
}

/// The number that the keystream gives the entry of table 1 at `index`.
CUDAXX_SHARED Word keystream_value(const Word* keystream, Word index) {
  return get_bits(keystream, index * x_bits, x_bits)[0] >> (32 - x_bits);
}

/// The entry of table 1 for `x` and its keystream value.
CUDAXX_SHARED Entry first_entry(Word x, Word value) {
  return {value << extra_bits | x >> (x_bits - extra_bits), {x << (32 - x_bits), 0, 0}};
}

/// The entry of `Table` for a matching pair. Up to table 3 its metadata is the parents', joined; later, part of the
/// hash.
template <int Table>
CUDAXX_SHARED Entry child_entry(const Entry& left, const Metadata& right) {
  constexpr Word parent_bits = metadata_bits(Table - 1);
  Words<6> message{left.y << (32 - y_bits)};
  put_bits(message, y_bits, left.metadata, parent_bits);
  put_bits(message, y_bits + parent_bits, right, parent_bits);
  const Words<8> hash = blake3<(y_bits + 2 * parent_bits + 7) / 8>(message);
  constexpr Word width = metadata_bits(Table);
  return {hash[0] >> (32 - y_bits), get_bits(Table <= 3 ? message.data() : hash.data(), y_bits, width)};
}

/// `chunk` XOR the proof's hash.
CUDAXX_SHARED Chunk masked(Chunk chunk, const Proof& proof) {
  const Words<8> mask = blake3<sizeof(Proof)>(proof);
  CUDAXX_UNROLL
  for (Word i = 0; i < 8; ++i) chunk.words[i] ^= swap_bytes(mask[i]);
  return chunk;
}

}  // namespace cudaxx::pospace::detail
