// PTX's types, and the masks that name lanes of a warp.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "emulator/ptx/limits.hpp"

namespace cudaxx::emulator::ptx {

/// A value of any type, in the low bits. The higher ones mean nothing, so whoever reads it extends it.
using Bits = std::uint64_t;
using Address = std::uint64_t;
__extension__ using Wide = __int128;

/// Its block's number times the block's size, plus its place in the block.
using ThreadId = std::uint32_t;

/// A bulk copy or a `wgmma`, which goes on after its instruction. A launch numbers them from 1.
using Operation = std::uint32_t;

/// One bit for each lane.
using Lanes = std::uint32_t;
constexpr Lanes all_lanes = ~Lanes{0};
constexpr unsigned lane_count = limits::warp_size;

constexpr Lanes only(unsigned lane) { return Lanes{1} << lane; }
constexpr bool has(Lanes lanes, unsigned lane) { return (lanes >> lane & 1U) != 0; }
constexpr unsigned first_of(Lanes lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }
/// The lanes of `lanes` that come before all of `others`.
constexpr Lanes before_any(Lanes lanes, Lanes others) { return lanes & (others - 1) & ~others; }

template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  if (lanes == all_lanes) {
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < lane_count; ++lane) visit(lane);
  } else {
    for (; lanes != 0; lanes &= lanes - 1) visit(first_of(lanes));
  }
}

/// The lanes of `lanes` for which `holds`.
template <class Holds>
Lanes lanes_where(Lanes lanes, Holds holds) {
  Lanes found = 0;
  for_each_lane(lanes, [&](unsigned lane) { found |= Lanes{static_cast<bool>(holds(lane))} << lane; });
  return found;
}

constexpr Bits low_mask(Bits count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

constexpr std::size_t aligned_up(std::size_t offset, std::size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

struct Type {
  enum class Kind : std::uint8_t { bits, unsigned_integer, signed_integer, predicate, floating };

  Kind kind = Kind::bits;
  std::uint8_t width = 64;    ///< Of one element, in bits.
  std::uint8_t fraction = 0;  ///< The bits of a floating-point type's fraction.
  std::uint8_t count = 1;     ///< 2 for a packed pair.

  constexpr bool is_signed() const { return kind == Kind::signed_integer; }
  constexpr bool is_floating() const { return kind == Kind::floating; }
  constexpr unsigned bytes() const { return width * count / 8U; }

  constexpr Bits truncate(Bits value) const { return value << (64U - width) >> (64U - width); }
  /// With its sign, if it has one.
  constexpr Bits extend(Bits value) const {
    const auto with_sign = static_cast<std::int64_t>(value << (64U - width)) >> (64U - width);
    return is_signed() ? static_cast<Bits>(with_sign) : truncate(value);
  }
  /// An integer's value.
  constexpr Wide value_of(Bits value) const {
    return is_signed() ? Wide{static_cast<std::int64_t>(extend(value))} : Wide{truncate(value)};
  }
  /// The nearest value that an integer type holds.
  constexpr Bits saturate(Wide value) const {
    const Wide largest = low_mask(width - (is_signed() ? 1U : 0U));
    const Wide least = is_signed() ? -largest - 1 : 0;
    return static_cast<Bits>(value < least ? least : value > largest ? largest : value);
  }

  bool operator==(const Type&) const = default;
};

constexpr Type u32{Type::Kind::unsigned_integer, 32};
constexpr Type s32{Type::Kind::signed_integer, 32};
constexpr Type f64{Type::Kind::floating, 64, 52};
constexpr Type f32{Type::Kind::floating, 32, 23};
constexpr Type f16{Type::Kind::floating, 16, 10};
constexpr Type bf16{Type::Kind::floating, 16, 7};
constexpr Type tf32{Type::Kind::floating, 19, 10};  ///< It lies in the high bits of a float.
constexpr Type e4m3{Type::Kind::floating, 8, 3};    ///< It has no infinities.
constexpr Type e5m2{Type::Kind::floating, 8, 2};

/// The type of that name, without its dot.
constexpr std::optional<Type> type_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Type>, 8> others{{{"pred", {Type::Kind::predicate, 1}},
                                                                     {"f64", f64},
                                                                     {"f32", f32},
                                                                     {"f16", f16},
                                                                     {"bf16", bf16},
                                                                     {"tf32", tf32},
                                                                     {"e4m3", e4m3},
                                                                     {"e5m2", e5m2}}};
  constexpr std::array<std::string_view, 7> widths{"2", "4", "8", "16", "32", "64", "128"};
  const std::uint8_t count = name.ends_with("x2") ? 2 : 1;
  if (count == 2) name.remove_suffix(2);
  for (const auto& [known, type] : others) {
    if (name == known) return Type{type.kind, type.width, type.fraction, count};
  }
  const std::size_t kind = name.empty() ? name.npos : std::string_view("bus").find(name[0]);
  for (unsigned i = 0; kind != name.npos && i < widths.size(); ++i) {
    if (name.substr(1) == widths[i])
      return Type{static_cast<Type::Kind>(kind), static_cast<std::uint8_t>(2U << i), 0, count};
  }
  return {};
}

}  // namespace cudaxx::emulator::ptx
