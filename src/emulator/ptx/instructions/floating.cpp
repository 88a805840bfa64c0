// Floating-point arithmetic. `f32` and `f64` run on the host's own; the 16-bit types run in double and are then
// rounded.
//
// An `.approx` instruction gives the correctly rounded result, which is within the ISA's bound but may differ from a
// GPU's.
#include <cmath>
#include <functional>

#include "emulator/ptx/floats.hpp"
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

Bits operand_of(const Form& form, Bits value) { return form.flushes ? flushed(form.type, value) : value; }

template <class Arithmetic, class... Operands>
Bits in_single(const Form& form, Operands... operands) {
  const auto number = [&](Bits bits) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(form.flushes ? flushed(f32, bits) : bits));
  };
  const auto result = static_cast<float>(Arithmetic{}(number(operands)...));
  if (form.flushes && std::abs(result) == std::numeric_limits<float>::min() &&
      is_tiny(f32, Arithmetic{}(double{number(operands)}...), form.rounding)) {
    return finish(form, std::signbit(result) ? sign_of(f32) : 0);
  }
  const bool is_plain = !form.flushes && !form.saturates && !std::isnan(result);
  return is_plain ? std::bit_cast<std::uint32_t>(result) : finish(form, std::bit_cast<std::uint32_t>(result));
}

template <class Arithmetic, class... Operands>
Bits in_double(const Form& /*form*/, Operands... operands) {
  const double result = Arithmetic{}(std::bit_cast<double>(operands)...);
  if (!std::isnan(result)) return std::bit_cast<Bits>(result);
  // The second operand's NaN wins, but in a division the first's.
  constexpr std::size_t winner = sizeof...(operands) == 1 || std::is_same_v<Arithmetic, std::divides<>> ? 0 : 1;
  const std::array all{operands...};
  return propagated_nan({all[winner], all.back(), all.front()}) | quiet_nan;
}

template <class Arithmetic, class... Operands>
Bits in_halves(const Form& form, Operands... operands) {
  const auto element = [&](auto... each) {
    const double exact = Arithmetic{}(to_double(form.type, operand_of(form, each))...);
    return finish(form,
                  round_to(form.type, form.flushes && is_tiny(form.type, exact, form.rounding) ? 0 * exact : exact));
  };
  return for_each_element(form.type, element, operands...);
}

/// Arithmetic that runs with the host rounding as the instruction does.
struct Rounded {
  Handler compute;
};

void with_rounding(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const HostRounding rounding(instruction.form.rounding);
  instruction.details_as<Rounded>().compute(warp, instruction, lanes);
}

/// The handler of `Arithmetic` in the instruction's type. `Operands` is `Bits` for each.
template <class... Operands, class Arithmetic>
Handler arithmetic(Decoder& d, Arithmetic /*stateless*/) {
  const unsigned width = d.form.type.width;
  const Handler handler = width == 32   ? computes(d, inlined<in_single<Arithmetic, Operands...>>)
                          : width == 64 ? computes(d, inlined<in_double<Arithmetic, Operands...>>)
                                        : computes(d, inlined<in_halves<Arithmetic, Operands...>>);
  if (d.form.rounding == Rounding::nearest) return handler;
  d.instruction.details = Rounded{handler};
  return with_rounding;
}

/// `a * b + c` for 16-bit operands. If it is inexact its last bit is set, so that rounding it again does no harm.
double fused_for_rounding(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double part = sum - product;
  const double error = (product - (sum - part)) + (c - part);
  if (!std::isfinite(sum) || error == 0 || std::bit_cast<Bits>(sum) % 2 == 1) return sum;
  return std::nextafter(sum, error * HUGE_VAL);
}

struct FloatExtreme {
  bool is_least;
  bool keeps_nan;         ///< `.NaN`
  bool multiplies_signs;  ///< `.xorsign.abs`
};

Bits float_extreme(const Form& form, FloatExtreme wanted, Bits x, Bits y) {
  const Type type = form.type;
  const auto element = [&](Bits a, Bits b) {
    a = operand_of(form, a);
    b = operand_of(form, b);
    const bool a_is_nan = is_nan(type, a);
    const bool b_is_nan = is_nan(type, b);
    if (wanted.keeps_nan ? a_is_nan || b_is_nan : a_is_nan && b_is_nan) {
      return type.width == 64 ? b | quiet_nan : canonical_nan(type);
    }
    Bits sign = 0;
    if (wanted.multiplies_signs) {
      sign = (a ^ b) & sign_of(type);
      a &= ~sign_of(type);
      b &= ~sign_of(type);
    }
    return sign | float_extreme_of(type, wanted.is_least, a, b);
  };
  return for_each_element(type, element, x, y);
}

enum class SignChange : std::uint8_t { clear, flip };

Bits change_sign(const Form& form, SignChange change, Bits x) {
  const auto element = [&](Bits a) {
    if (is_nan(form.type, a)) return form.type.width == 64 ? a | quiet_nan : canonical_nan(form.type);
    return change == SignChange::flip ? operand_of(form, a) ^ sign_of(form.type)
                                      : operand_of(form, a) & ~sign_of(form.type);
  };
  return for_each_element(form.type, element, x);
}

/// The seeds of a `double` reciprocal or root use only the high word of the operand and of the result.
template <bool of_root>
Bits coarse_reciprocal(const Form& /*form*/, Bits a) {
  const double number = std::bit_cast<double>(flushed(f64, a) & ~low_mask(32));
  const double result = 1 / (of_root ? std::sqrt(number) : number);
  return (std::isnan(result) || is_nan(f64, a) ? canonical_nan(f64) : flushed(f64, std::bit_cast<Bits>(result))) &
         ~low_mask(32);
}

Handler decode_function(Decoder& d, bool is_approximate) {
  if (d.is({"rcp", "rsqrt"}) && is_approximate && d.form.type == f64 && d.form.flushes) {
    return d.name == "rsqrt" ? computes(d, inlined<coarse_reciprocal<true>>)
                             : computes(d, inlined<coarse_reciprocal<false>>);
  }
  if (d.name == "rcp") return arithmetic<Bits>(d, [](auto a) { return 1 / a; });
  if (d.name == "sqrt") return arithmetic<Bits>(d, [](auto a) { return std::sqrt(a); });
  if (d.name == "rsqrt") return arithmetic<Bits>(d, [](double a) { return 1 / std::sqrt(a); });
  if (d.name == "sin") return arithmetic<Bits>(d, [](double a) { return std::sin(a); });
  if (d.name == "cos") return arithmetic<Bits>(d, [](double a) { return std::cos(a); });
  if (d.name == "lg2") return arithmetic<Bits>(d, [](double a) { return std::log2(a); });
  if (d.name == "ex2") return arithmetic<Bits>(d, [](double a) { return std::exp2(a); });
  return arithmetic<Bits>(d, [](double a) { return std::tanh(a); });
}

}  // namespace

Handler decode_floating(Decoder& d) {
  const bool is_function = d.is({"rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"});
  if (!is_function && !d.is({"add", "sub", "mul", "fma", "mad", "div", "min", "max", "abs", "neg", "copysign"}))
    return nullptr;
  if (!d.peek_type().is_floating()) return nullptr;
  const Type type = d.take_only_type();
  if (type.width % 16 != 0 || (type.count == 2 && type.width != 16)) throw Unsupported{};
  d.take_rounding();
  d.form.flushes = d.take("ftz");
  d.form.saturates = d.take("sat");
  d.form.rectifies = d.take("relu");
  const bool is_approximate = d.take("approx");
  if (is_function) return decode_function(d, is_approximate);

  if (d.name == "add") return arithmetic<Bits, Bits>(d, std::plus());
  if (d.name == "sub") return arithmetic<Bits, Bits>(d, std::minus());
  if (d.name == "mul") return arithmetic<Bits, Bits>(d, std::multiplies());
  if (d.name == "div" && is_approximate) {
    // It multiplies by a reciprocal, which is 0 for a huge divisor.
    return arithmetic<Bits, Bits>(d, [](auto a, auto b) { return std::abs(b) > 0x1p126F ? a * (0 / b) : a / b; });
  }
  if (d.name == "div") {
    d.take("full");
    return arithmetic<Bits, Bits>(d, std::divides());
  }
  if (d.is({"fma", "mad"}) && type.width == 16)
    return computes(d, inlined<in_halves<Inlined<fused_for_rounding>, Bits, Bits, Bits>>);
  if (d.is({"fma", "mad"}))
    return arithmetic<Bits, Bits, Bits>(d, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
  if (d.name == "copysign")
    return computes(d, [](Form f, Bits sign, Bits a) { return (a & ~sign_of(f.type)) | (sign & sign_of(f.type)); });
  if (d.is({"abs", "neg"}))
    return computes(d, inlined<change_sign>, d.name == "abs" ? SignChange::clear : SignChange::flip);
  if (d.arguments.size() == 4) throw Unsupported{};
  const FloatExtreme wanted{
      .is_least = d.name == "min", .keeps_nan = d.take("NaN"), .multiplies_signs = d.take("xorsign") && d.take("abs")};
  return computes(d, inlined<float_extreme>, wanted);
}

}  // namespace cudaxx::emulator::ptx
