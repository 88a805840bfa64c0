// Floating-point types of any width, with every rounding.
#pragma once

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

constexpr Bits sign_of(Type type) { return Bits{1} << (type.width - 1U); }
constexpr Bits infinity_of(Type type) { return low_mask(type.width - 1U) & ~low_mask(type.fraction); }
/// What a GPU gives for any NaN, except in `f64`.
constexpr Bits canonical_nan(Type type) { return low_mask(type.width - 1U); }
constexpr bool has_infinity(Type type) { return type.width != e4m3.width || type.fraction != e4m3.fraction; }
constexpr Bits largest_finite(Type type) { return (has_infinity(type) ? infinity_of(type) : canonical_nan(type)) - 1; }

constexpr bool is_nan(Type type, Bits value) {
  const Bits magnitude = value & low_mask(type.width - 1U);
  return has_infinity(type) ? magnitude > infinity_of(type) : magnitude == canonical_nan(type);
}

/// The bit that makes a NaN of `f64` quiet.
constexpr Bits quiet_nan = Bits{1} << 51U;

/// An `f64` operation passes on a NaN among its operands, here the first, and otherwise makes this one.
constexpr Bits propagated_nan(std::initializer_list<Bits> operands) {
  for (const Bits operand : operands) {
    if (is_nan(f64, operand)) return operand;
  }
  return sign_of(f64) | infinity_of(f64) | quiet_nan;
}

/// A subnormal number becomes a zero of its sign.
constexpr Bits flushed(Type type, Bits value) {
  return (value & infinity_of(type)) == 0 ? value & sign_of(type) : value;
}

/// The lesser or the greater, where -0 is below 0. If only one is NaN, it is the other.
constexpr Bits float_extreme_of(Type type, bool is_least, Bits a, Bits b) {
  const auto rank = [&](Bits value) {
    return (value & sign_of(type)) != 0 ? type.truncate(~value) : value | sign_of(type);
  };
  return is_nan(type, b) || (!is_nan(type, a) && (rank(a) < rank(b)) == is_least) ? a : b;
}

/// Exact, since no type is wider.
double to_double(Type type, Bits value);

/// The number `magnitude * 2^exponent`, with that sign.
Bits round_to(Type type, bool is_negative, Bits magnitude, int exponent, Rounding rounding);
Bits round_to(Type type, double value, Rounding rounding = Rounding::nearest);

/// While it lives, the host's own arithmetic rounds that way.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding);
  ~HostRounding();
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
};

/// Whether `.ftz` flushes an exact result. It does if that would be subnormal when rounded to the type's full
/// precision, even where the rounding of subnormal numbers makes it the smallest normal one.
inline bool is_tiny(Type type, double exact, Rounding rounding) {
  return (round_to(type, 2 * exact, rounding) & infinity_of(type)) >> type.fraction < 2;
}

/// Applies `.ftz`, `.sat` and `.relu` to a result.
inline Bits finish(const Form& form, Bits value) {
  const Type type = form.type;
  if (is_nan(type, value)) return form.saturates ? 0 : type.width == 64 ? value : canonical_nan(type);
  if ((form.saturates || form.rectifies) && (value & sign_of(type)) != 0) return 0;
  const Bits one = infinity_of(type) >> 1U & infinity_of(type);
  if (form.saturates && value > one) return one;
  return form.flushes ? flushed(type, value) : value;
}

}  // namespace cudaxx::emulator::ptx
