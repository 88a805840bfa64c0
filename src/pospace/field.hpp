// Arithmetic modulo r, the prime of BLS12-381's scalar field.
#pragma once

#include "format.hpp"

namespace cudaxx::pospace::detail {

/// 32 bytes of a record, as they lie in (little-endian) memory.
struct alignas(16) Chunk {
  Words<8> words;
};

/// A 256-bit number, least significant limb first.
struct alignas(16) Scalar {
  std::array<std::uint64_t, 4> limbs;
};

/// A constant to multiply by, held times 2^256. Montgomery's product with it leaves a plain `Scalar` plain.
struct Factor {
  Scalar scaled;
};

__extension__ using DoubleLimb = unsigned __int128;

CUDAXX_SHARED Scalar modulus() {
  return {{0xffffffff00000001, 0x53bda402fffe5bfe, 0x3339d80809a1d805, 0x73eda753299d7d48}};
}

/// Reads a chunk as a big-endian number.
CUDAXX_SHARED Scalar to_scalar(const Chunk& chunk) {
  Scalar scalar{};
  CUDAXX_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    scalar.limbs[3 - i] = std::uint64_t{swap_bytes(chunk.words[2 * i])} << 32 | swap_bytes(chunk.words[2 * i + 1]);
  }
  return scalar;
}

CUDAXX_SHARED Chunk to_chunk(const Scalar& scalar) {
  Chunk chunk{};
  CUDAXX_UNROLL
  for (Word i = 0; i < 8; ++i) chunk.words[7 - i] = swap_bytes(static_cast<Word>(scalar.limbs[i / 2] >> (i % 2 * 32)));
  return chunk;
}

/// `a += b`, modulo 2^256.
CUDAXX_SHARED void add_limbs(Scalar& a, const Scalar& b) {
  DoubleLimb sum = 0;
  CUDAXX_UNROLL
  for (Word i = 0; i < 4; ++i) {
    sum = (sum >> 64) + a.limbs[i] + b.limbs[i];
    a.limbs[i] = static_cast<std::uint64_t>(sum);
  }
}

/// `a -= b`, modulo 2^256. Returns whether `a` was less than `b`.
CUDAXX_SHARED bool subtract_limbs(Scalar& a, const Scalar& b) {
  std::uint64_t borrow = 0;
  CUDAXX_UNROLL
  for (Word i = 0; i < 4; ++i) {
    const DoubleLimb difference = DoubleLimb{a.limbs[i]} - b.limbs[i] - borrow;
    a.limbs[i] = static_cast<std::uint64_t>(difference);
    borrow = static_cast<std::uint64_t>(difference >> 127);
  }
  return borrow != 0;
}

CUDAXX_SHARED bool is_reduced(Scalar a) { return subtract_limbs(a, modulus()); }

/// Correct whenever the true difference is in [-r, r).
CUDAXX_SHARED Scalar operator-(Scalar a, const Scalar& b) {
  if (subtract_limbs(a, b)) add_limbs(a, modulus());
  return a;
}

CUDAXX_SHARED Scalar operator+(Scalar a, const Scalar& b) {
  add_limbs(a, b);
  return a - modulus();
}

/// `sum += a * limb`. Returns the fifth limb.
CUDAXX_SHARED std::uint64_t multiply_add(Scalar& sum, const Scalar& a, std::uint64_t limb) {
  DoubleLimb column = 0;
  CUDAXX_UNROLL
  for (Word i = 0; i < 4; ++i) {
    column = DoubleLimb{a.limbs[i]} * limb + sum.limbs[i] + static_cast<std::uint64_t>(column >> 64);
    sum.limbs[i] = static_cast<std::uint64_t>(column);
  }
  return static_cast<std::uint64_t>(column >> 64);
}

CUDAXX_SHARED Scalar operator*(const Scalar& a, const Factor& b) {
  constexpr std::uint64_t minus_inverse = 0xfffffffeffffffff;  // -1 / r, modulo 2^64
  Scalar sum{};                                                // stays below 2r, which fits in four limbs
  CUDAXX_UNROLL
  for (Word i = 0; i < 4; ++i) {
    std::uint64_t top = multiply_add(sum, a, b.scaled.limbs[i]);
    top += multiply_add(sum, modulus(), sum.limbs[0] * minus_inverse);
    sum = {{sum.limbs[1], sum.limbs[2], sum.limbs[3], top}};
  }
  return sum - modulus();
}

CUDAXX_SHARED Factor operator*(const Factor& a, const Factor& b) { return {a.scaled * b}; }

}  // namespace cudaxx::pospace::detail
