// The exact bytes that an operand covers.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "emulator/ptx/launch.hpp"

namespace cudaxx::emulator {

using Address = std::uint64_t;
using Index = std::int64_t;

/// A batch of column-major matrices, or of their triangles. A strided vector is one row; plain bytes are one column.
/// All counts are positive and all strides are at least 0.
struct Region {
  static constexpr Index all = std::numeric_limits<Index>::max() / 2;

  Address address = 0;
  Index item = 1;  ///< Bytes per element: the unit of `ld` and `stride`.
  Index rows = 1;
  Index cols = 1;
  Index ld = 0;
  Index batch = 1;
  Index stride = 0;
  Index below = all;  ///< Diagonals covered below the main one; -1 leaves out the main one too.
  Index above = all;

  static Index clamped(std::uint64_t count) { return count < all ? static_cast<Index>(count) : all; }
  static Region bytes(Address address, std::uint64_t count);

  /// Bytes from `address` to the end of the last column; the largest value if that overflows.
  std::uint64_t extent() const;

  bool operator==(const Region&) const = default;
};

/// Whether two regions that lie within allocations share a byte.
bool overlap(const Region& a, const Region& b);

/// What an operation does to which bytes of an allocation.
struct Reach {
  Region region;
  ptx::Effect effect;
  /// For a kernel: the ascending ranges within `region` that it touched.
  std::shared_ptr<const std::vector<ptx::Range>> ranges{};

  bool writes() const { return effect != ptx::Effect::reads; }
};

/// Whether the two may not happen at once. Two atomic updates may.
bool conflict(const Reach& a, const Reach& b);

}  // namespace cudaxx::emulator
