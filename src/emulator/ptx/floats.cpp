#include "emulator/ptx/floats.hpp"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace cudaxx::emulator::ptx {
namespace {

/// The exponent of the smallest normal number.
int least_exponent(Type type) { return 2 - (1 << (type.width - type.fraction - 2U)); }

/// A finite number's magnitude, as an integer and a power of two.
std::pair<Bits, int> take_apart(Type type, Bits value) {
  const auto field = static_cast<int>((value & infinity_of(type)) >> type.fraction);
  const Bits hidden = field == 0 ? 0 : Bits{1} << type.fraction;
  return {hidden | (value & low_mask(type.fraction)), std::max(field, 1) - 1 + least_exponent(type) - type.fraction};
}

}  // namespace

double to_double(Type type, Bits value) {
  if (type.width == 64) return std::bit_cast<double>(value);
  if (type.width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(value));
  const double sign = (value & sign_of(type)) != 0 ? -1 : 1;
  if (is_nan(type, value)) return std::copysign(NAN, sign);
  if ((value & low_mask(type.width - 1U)) > largest_finite(type)) return sign * HUGE_VAL;
  const auto [magnitude, exponent] = take_apart(type, value);
  const auto power = std::bit_cast<double>(static_cast<Bits>(exponent + 1023) << 52U);
  return sign * static_cast<double>(magnitude) * power;
}

Bits round_to(Type type, bool is_negative, Bits magnitude, int exponent, Rounding rounding) {
  const Bits sign = is_negative ? sign_of(type) : 0;
  if (magnitude == 0) return sign;
  const int leading = std::max(exponent + 63 - std::countl_zero(magnitude), least_exponent(type));
  const int dropped = std::min(leading - type.fraction - exponent, 66);
  const Wide unit = Wide{1} << std::max(dropped, 0);
  const Wide rest = magnitude & (unit - 1);
  const auto kept = static_cast<Bits>(dropped < 0 ? Wide{magnitude} << -dropped : Wide{magnitude} >> dropped);

  const bool is_outward = rounding == (is_negative ? Rounding::down : Rounding::up);
  const bool to_nearest = rounding == Rounding::nearest || rounding == Rounding::away;
  const bool breaks_tie_up = rounding == Rounding::away || kept % 2 == 1;
  const bool grows = to_nearest ? 2 * rest > unit || (2 * rest == unit && breaks_tie_up) : is_outward && rest != 0;
  // The leading bit of `kept`, and any carry out of it, add to the exponent's field.
  const Bits result = (static_cast<Bits>(leading - least_exponent(type)) << type.fraction) + kept + (grows ? 1 : 0);
  if (result <= largest_finite(type)) return sign | result;
  return sign | (has_infinity(type) && (to_nearest || is_outward) ? infinity_of(type) : largest_finite(type));
}

Bits round_to(Type type, double value, Rounding rounding) {
  if (type.width == 64) return std::bit_cast<Bits>(value);
  if (std::isnan(value)) return canonical_nan(type);
  if (std::isinf(value)) return (value < 0 ? sign_of(type) : 0) | (largest_finite(type) + (has_infinity(type) ? 1 : 0));
  const auto [magnitude, exponent] = take_apart(f64, std::bit_cast<Bits>(value));
  return round_to(type, std::signbit(value), magnitude, exponent, rounding);
}

HostRounding::HostRounding(Rounding rounding) {
  constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
  std::fesetround(modes[static_cast<std::size_t>(rounding)]);
}

HostRounding::~HostRounding() { std::fesetround(FE_TONEAREST); }

}  // namespace cudaxx::emulator::ptx
