// `cvt`, between any two types.
#include <cmath>

#include "emulator/ptx/floats.hpp"
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

struct Conversion {
  bool to_whole_number;  ///< `.rni` and its kin
  bool stays_finite;     ///< `.satfinite`
};

/// In a conversion, `.ftz` concerns only `f32`, and not even that on the way to `f16`.
Bits source_of(const Form& form, Bits a) {
  return form.flushes && form.source == f32 && form.type != f16 ? flushed(f32, a) : a;
}

double whole_number(double value, Rounding rounding) {
  if (rounding == Rounding::nearest) return std::nearbyint(value);
  return rounding == Rounding::toward_zero ? std::trunc(value)
         : rounding == Rounding::down      ? std::floor(value)
                                           : std::ceil(value);
}

/// The result fills a wider register by its own sign.
Bits integer_to_integer(const Form& form, Bits a) {
  return form.type.extend(form.saturates ? form.type.saturate(form.source.value_of(a)) : form.source.extend(a));
}

Bits integer_to_float(const Form& form, Bits a) {
  const Wide value = form.source.value_of(a);
  return finish(form, round_to(form.type, value < 0, static_cast<Bits>(value < 0 ? -value : value), 0, form.rounding));
}

Bits float_to_integer(const Form& form, Bits a) {
  const double value = whole_number(to_double(form.source, source_of(form, a)), form.rounding);
  const bool is_wide = form.source.width == 64 || form.type.width == 64;
  if (std::isnan(value)) return is_wide ? form.type.extend(sign_of(form.type)) : 0;
  return form.type.saturate(static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)));
}

/// Between `f64` and another type, a NaN keeps its sign and what fits of its payload.
Bits convert_nan(const Form& form, Bits a) {
  const Type to = form.type;
  const Type from = form.source;
  if (form.saturates) return 0;
  if (to.width != 64 && from.width != 64) return canonical_nan(to);
  if (form.flushes && from == f32) a = canonical_nan(f32);
  const Bits payload = a << (64U - from.fraction) >> (64U - to.fraction);
  return ((a & sign_of(from)) != 0 ? sign_of(to) : 0) | infinity_of(to) | Bits{1} << (to.fraction - 1U) | payload;
}

Bits float_element(Form form, Conversion conversion, Bits a) {
  if (is_nan(form.source, a)) return convert_nan(form, a);
  double value = to_double(form.source, source_of(form, a));
  if (conversion.to_whole_number) value = whole_number(value, form.rounding);
  Bits result = round_to(form.type, value, form.rounding);
  if (conversion.stays_finite && (result & ~sign_of(form.type)) > largest_finite(form.type)) --result;
  form.flushes = form.flushes && form.type == f32;
  if (form.flushes && is_tiny(f32, value, form.rounding)) result &= sign_of(f32);
  return finish(form, result);
}

/// A pair comes from another pair, or from two operands with the upper one first.
Bits float_to_float(const Form& form, Conversion conversion, Bits a, Bits b) {
  if (form.type == tf32) return float_element(form, conversion, a) << 13U;
  if (form.type.count == 1) return float_element(form, conversion, a);
  if (form.source.count == 2) b = std::exchange(a, a >> form.source.width);
  return float_element(form, conversion, a) << form.type.width | float_element(form, conversion, b);
}

/// A GPU does `.rna` in integers, and so treats a NaN as it does an infinity.
Bits to_tf32_away(const Form& /*form*/, Conversion conversion, Bits a) {
  constexpr Bits unit = Bits{1} << 13U;
  const auto is_finite = [](Bits value) { return (value & infinity_of(f32)) != infinity_of(f32); };
  const Bits result = (is_finite(a) ? a + unit / 2 : a) / unit * unit;
  return conversion.stays_finite && !is_finite(result) ? result - unit : result;
}

Bits pack_integers(const Form& form, Bits a, Bits b, Bits rest) {
  const auto narrow = [&](Bits value) { return form.type.truncate(form.type.saturate(s32.value_of(value))); };
  return (rest << form.type.width | narrow(a)) << form.type.width | narrow(b);
}

}  // namespace

Handler decode_conversion(Decoder& d) {
  if (d.name != "cvt") return nullptr;
  const Type to = d.form.type = d.take_type();
  const Type from = d.form.source = d.take_type();
  d.form.saturates = d.take("sat");
  if (d.take("pack")) {
    if (to.width > 16) throw Mismatch{};
    d.take_operands(d.take("b32") ? 3 : 2);
    return lanewise(d, inlined<pack_integers>);
  }
  d.form.flushes = d.take("ftz");
  d.form.rectifies = d.take("relu");
  d.take_rounding();
  const auto whole = d.take_any({"rni", "rzi", "rmi", "rpi"});
  if (whole) d.form.rounding = static_cast<Rounding>(*whole);
  const Conversion conversion{.to_whole_number = whole.has_value(), .stays_finite = d.take("satfinite")};
  d.take_operands(to.count > from.count ? 2 : 1);
  if (to == tf32 && d.form.rounding == Rounding::away) return lanewise(d, inlined<to_tf32_away>, conversion);
  const bool is_plain = !whole && !conversion.stays_finite && !d.form.flushes && !d.form.saturates;
  if (to == f32 && (from == f32 || from == bf16) && is_plain) {
    return lanewise(d, [](Form f, Bits a) { return a << (32U - f.source.width); });
  }
  if (from.is_floating())
    return to.is_floating() ? lanewise<Taint::all_inputs>(d, inlined<float_to_float>, conversion)
                            : lanewise(d, inlined<float_to_integer>);
  return to.is_floating() ? lanewise(d, inlined<integer_to_float>) : lanewise(d, inlined<integer_to_integer>);
}

}  // namespace cudaxx::emulator::ptx
