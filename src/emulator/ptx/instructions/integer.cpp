// Integer arithmetic.
#include <algorithm>

#include "emulator/ptx/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

enum Part : std::uint8_t { low_part, high_part, both_parts };

/// What `mul` gives.
Bits product(const Form& form, Bits a, Bits b) {
  const Type type = form.type;
  if (form.mode != high_part) return type.extend(a) * type.extend(b);
  if (type.is_signed()) return static_cast<Bits>(type.value_of(a) * type.value_of(b) >> type.width);
  __extension__ using Unsigned = unsigned __int128;
  return static_cast<Bits>(Unsigned{type.truncate(a)} * type.truncate(b) >> type.width);
}

Bits product_of_24_bits(const Form& form, Bits a, Bits b) {
  const Type narrow{form.type.kind, 24};
  return narrow.extend(a) * narrow.extend(b) >> (form.mode == high_part ? 16U : 0U);
}

Bits add_to_product(const Form& form, Bits part, Bits c) {
  return form.saturates ? s32.saturate(s32.value_of(part) + s32.value_of(c)) : part + c;
}

enum CarryUse : std::uint8_t { takes_carry = 1, gives_carry = 2, subtracts = 4, multiplies = 8 };

void add_with_carry(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Form& form = instruction.form;
  const auto uses = [&](CarryUse use) { return (form.second_mode & use) != 0; };
  for_each_lane(lanes, [&](unsigned lane) {
    const auto operand = [&](unsigned i) { return warp.in(instruction.in[i])[lane]; };
    const Wide first = form.type.truncate(uses(multiplies) ? product(form, operand(0), operand(1)) : operand(0));
    const Wide second = Wide{form.type.truncate(operand(uses(multiplies) ? 2 : 1))} +
                        (uses(takes_carry) && has(warp.carry, lane) ? 1 : 0);
    const Wide sum = uses(subtracts) ? first - second : first + second;
    warp.out(instruction.out[0])[lane] = static_cast<Bits>(sum);
    if (uses(gives_carry)) warp.carry = (warp.carry & ~only(lane)) | (sum >> form.type.width != 0 ? only(lane) : 0);
  });
  warp.mark(instruction.out[0], lanes, warp.unwritten_inputs(instruction));
}

Handler decode_carrying(Decoder& d, bool gives) {
  const bool is_product = d.name.starts_with("mad");
  if (is_product) d.form.mode = d.choose({"lo", "hi"});
  d.form.second_mode =
      static_cast<std::uint8_t>((d.name.ends_with('c') ? takes_carry : 0) | (gives ? gives_carry : 0) |
                                (d.name.starts_with("sub") ? subtracts : 0) | (is_product ? multiplies : 0));
  d.take_operands(is_product ? 3 : 2);
  return add_with_carry;
}

/// `mode` is the first byte of `b` that counts, and `second_mode` the number of terms.
Bits dot_product(const Form& form, Bits a, Bits b, Bits sum) {
  const Type left{form.type.kind, static_cast<std::uint8_t>(32 / form.second_mode)};
  const Type right{form.source.kind, 8};
  for (unsigned i = 0; i < form.second_mode; ++i)
    sum += left.extend(a >> i * left.width) * right.extend(b >> (form.mode + i) * 8);
  return sum;
}

Bits extreme(const Form& form, Bits x, Bits y) {
  const auto choose = [&](Bits a, Bits b) {
    const Bits chosen = (form.type.value_of(a) < form.type.value_of(b)) == (form.mode == 0) ? a : b;
    return form.rectifies && form.type.value_of(chosen) < 0 ? 0 : chosen;
  };
  return for_each_element(form.type, choose, x, y);
}

/// The ISA leaves division by zero open. A GPU gives all ones.
Bits quotient_or_remainder(const Form& form, Bits a, Bits b) {
  const Type type = form.type;
  if (type.truncate(b) == 0) return ~Bits{0};
  if (!type.is_signed())
    return form.mode == 0 ? type.truncate(a) / type.truncate(b) : type.truncate(a) % type.truncate(b);
  return static_cast<Bits>(form.mode == 0 ? type.value_of(a) / type.value_of(b) : type.value_of(a) % type.value_of(b));
}

}  // namespace

Handler decode_integer(Decoder& d) {
  if (!d.is({"add", "sub", "mul", "mad", "addc", "subc", "madc", "mul24", "mad24", "min", "max", "div", "rem", "abs",
             "neg", "sad", "dp4a", "dp2a"})) {
    return nullptr;
  }
  if (d.take_only_type().count == 2 && !d.is({"add", "min", "max"})) throw Unsupported{};
  if (const bool gives = d.is({"add", "sub", "mad", "addc", "subc", "madc"}) && d.take("cc");
      gives || d.is({"addc", "subc", "madc"})) {
    return decode_carrying(d, gives);
  }
  d.form.saturates = d.is({"add", "sub", "mad", "mad24"}) && d.take("sat");
  if (d.is({"mul", "mad", "mul24", "mad24"})) d.form.mode = d.choose({"lo", "hi", "wide"});

  if (d.is({"add", "sub"}) && d.form.saturates) {
    d.form.mode = d.name == "sub" ? 1 : 0;
    return computes(d, [](Form f, Bits a, Bits b) {
      return s32.saturate(s32.value_of(a) + (f.mode == 0 ? 1 : -1) * s32.value_of(b));
    });
  }
  if (d.name == "add" && d.form.type.count == 2) {
    return computes(d, [](Form f, Bits a, Bits b) { return for_each_element(f.type, std::plus(), a, b); });
  }
  if (d.name == "add") return computes(d, [](Form, Bits a, Bits b) { return a + b; });
  if (d.name == "sub") return computes(d, [](Form, Bits a, Bits b) { return a - b; });
  if (d.name == "neg") return computes(d, [](Form, Bits a) { return -a; });
  if (d.name == "abs") return computes(d, [](Form f, Bits a) { return f.type.value_of(a) < 0 ? -a : a; });
  if (d.name == "mul") return computes(d, inlined<product>);
  if (d.name == "mul24") return computes(d, inlined<product_of_24_bits>);
  if (d.name == "mad")
    return computes(d, [](Form f, Bits a, Bits b, Bits c) { return add_to_product(f, product(f, a, b), c); });
  if (d.name == "mad24")
    return computes(d,
                    [](Form f, Bits a, Bits b, Bits c) { return add_to_product(f, product_of_24_bits(f, a, b), c); });
  if (d.name == "sad") {
    return computes(d, [](Form f, Bits a, Bits b, Bits c) {
      return c + (f.type.value_of(a) < f.type.value_of(b) ? b - a : a - b);
    });
  }
  if (d.is({"dp4a", "dp2a"})) {
    d.form.source = d.take_type();
    d.form.second_mode = d.name == "dp4a" ? 4 : 2;
    d.form.mode = d.name == "dp2a" && d.choose({"lo", "hi"}) == high_part ? 2 : 0;
    return computes(d, inlined<dot_product>);
  }
  d.form.mode = d.is({"max", "rem"}) ? 1 : 0;
  if (d.is({"div", "rem"})) return computes(d, inlined<quotient_or_remainder>);
  d.form.rectifies = d.take("relu");
  return computes(d, inlined<extreme>);
}

}  // namespace cudaxx::emulator::ptx
