// The arithmetic of an H100's tensor cores, bit for bit.
#pragma once

#include "emulator/ptx/matrices/fragment.hpp"

namespace cudaxx::emulator::ptx {

/// How the terms of one result are added.
enum class Summation : std::uint8_t {
  /// Exact products and `c` are lined up under the largest of them, cut short, and added. That keeps 25 bits below the
  /// leading one, or only 13 for FP8. A float result is cut short too; a half is rounded.
  fused,
  /// `wmma` takes TF32 in two fused sums, one after the other.
  fused_twice,
  /// `mma` has no FP8 unit: it takes two fused sums of halves, and then adds `c`.
  through_halves,
  /// One fused multiply-add after another: in double, and in float for `m8n8k4` of halves.
  chained,
  /// Of integers, which wrap unless the product saturates.
  exact,
};

struct Product {
  Type a;
  Type b;
  Type c;
  Type d;
  Summation summation = Summation::fused;
  Rounding rounding = Rounding::nearest;  ///< Of doubles.
  bool saturates = false;
  bool negates = false;  ///< It subtracts the product from `c`.
};

/// `a * b + c`. If `b` has more lines than `c` has columns, each 8 rows of `a` have their own 8 of them. A result is
/// unwritten if anything that went into it is.
Matrix multiply(const Product& product, const Matrix& a, const Matrix& b, const Matrix& c);

}  // namespace cudaxx::emulator::ptx
