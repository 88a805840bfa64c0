// Integer arithmetic.
#include <algorithm>
#include <functional>

#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// Of a product.
enum class Part : std::uint8_t { low, high, both };

/// What `mul` gives.
Bits product(const Form& form, Part part, Bits a, Bits b) {
  const Type type = form.type;
  if (part != Part::high) return type.extend(a) * type.extend(b);
  if (type.is_signed()) return static_cast<Bits>(type.value_of(a) * type.value_of(b) >> type.width);
  __extension__ using Unsigned = unsigned __int128;
  return static_cast<Bits>(Unsigned{type.truncate(a)} * type.truncate(b) >> type.width);
}

Bits product_of_24_bits(const Form& form, Part part, Bits a, Bits b) {
  const Type narrow{form.type.kind, 24};
  return narrow.extend(a) * narrow.extend(b) >> (part == Part::high ? 16U : 0U);
}

template <auto multiply>
Bits multiply_and_add(const Form& form, Part part, Bits a, Bits b, Bits c) {
  const Bits term = multiply(form, part, a, b);
  return form.saturates ? s32.saturate(s32.value_of(term) + s32.value_of(c)) : term + c;
}

template <class Operation>
Bits saturating(const Form& /*form*/, Bits a, Bits b) {
  return s32.saturate(Operation{}(s32.value_of(a), s32.value_of(b)));
}

struct Carrying {
  bool takes_carry;
  bool gives_carry;
  bool subtracts;
  std::optional<Part> of_product{};  ///< For `mad`, whose first term is a product.
};

void add_with_carry(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Form& form = instruction.form;
  const auto& how = instruction.details_as<Carrying>();
  for_each_lane(lanes, [&](unsigned lane) {
    const auto operand = [&](unsigned i) { return warp.in(instruction.in(i))[lane]; };
    const Wide first =
        form.type.truncate(how.of_product ? product(form, *how.of_product, operand(0), operand(1)) : operand(0));
    // A subtraction adds the complement and 1, so after it the flag means that nothing was borrowed.
    const Bits second = operand(how.of_product ? 2 : 1);
    const bool carries = how.takes_carry ? has(warp.carry, lane) : how.subtracts;
    const Wide sum = first + form.type.truncate(how.subtracts ? ~second : second) + (carries ? 1 : 0);
    warp.out(instruction.out(0))[lane] = static_cast<Bits>(sum);
    if (how.gives_carry) warp.carry = (warp.carry & ~only(lane)) | (sum >> form.type.width != 0 ? only(lane) : 0);
  });
  warp.mark(instruction.out(0), lanes, warp.unwritten_inputs(instruction));
}

Handler decode_carrying(Decoder& d, bool gives) {
  Carrying how{.takes_carry = d.name.ends_with('c'), .gives_carry = gives, .subtracts = d.name.starts_with("sub")};
  if (d.name.starts_with("mad")) how.of_product = d.choose<Part>({"lo", "hi"});
  d.take_operands(how.of_product ? 3 : 2);
  d.instruction.details = how;
  return add_with_carry;
}

Handler decode_product(Decoder& d) {
  const auto part = d.choose<Part>({"lo", "hi", "wide"});
  if (d.name == "mul") return computes(d, inlined<product>, part);
  if (d.name == "mul24") return computes(d, inlined<product_of_24_bits>, part);
  if (d.name == "mad") return computes(d, inlined<multiply_and_add<product>>, part);
  return computes(d, inlined<multiply_and_add<product_of_24_bits>>, part);
}

struct DotProduct {
  unsigned terms;
  unsigned first_byte;  ///< Of `b`.
};

Bits dot_product(const Form& form, DotProduct dot, Bits a, Bits b, Bits sum) {
  const Type left{form.type.kind, static_cast<std::uint8_t>(32 / dot.terms)};
  const Type right{form.source.kind, 8};
  for (unsigned i = 0; i < dot.terms; ++i)
    sum += left.extend(a >> i * left.width) * right.extend(b >> (dot.first_byte + i) * 8);
  return sum;
}

enum class Extreme : std::uint8_t { least, greatest };

Bits extreme(const Form& form, Extreme wanted, Bits x, Bits y) {
  const auto choose = [&](Bits a, Bits b) {
    const Bits chosen = (form.type.value_of(a) < form.type.value_of(b)) == (wanted == Extreme::least) ? a : b;
    return form.rectifies && form.type.value_of(chosen) < 0 ? 0 : chosen;
  };
  return for_each_element(form.type, choose, x, y);
}

/// The ISA leaves division by zero open. A GPU gives all ones.
template <class Operation>
Bits quotient_or_remainder(const Form& form, Bits a, Bits b) {
  const Type type = form.type;
  if (type.truncate(b) == 0) return ~Bits{0};
  if (!type.is_signed()) return Operation{}(type.truncate(a), type.truncate(b));
  return static_cast<Bits>(Operation{}(type.value_of(a), type.value_of(b)));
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
  if (d.is({"mul", "mad", "mul24", "mad24"})) return decode_product(d);

  if (d.name == "add" && d.form.saturates) return computes(d, inlined<saturating<std::plus<>>>);
  if (d.name == "sub" && d.form.saturates) return computes(d, inlined<saturating<std::minus<>>>);
  if (d.name == "add" && d.form.type.count == 2) {
    return computes(d, [](Form f, Bits a, Bits b) { return for_each_element(f.type, std::plus(), a, b); });
  }
  if (d.name == "add") return computes(d, [](Form, Bits a, Bits b) { return a + b; });
  if (d.name == "sub") return computes(d, [](Form, Bits a, Bits b) { return a - b; });
  if (d.name == "neg") return computes(d, [](Form, Bits a) { return -a; });
  if (d.name == "abs") return computes(d, [](Form f, Bits a) { return f.type.value_of(a) < 0 ? -a : a; });
  if (d.name == "sad") {
    return computes(d, [](Form f, Bits a, Bits b, Bits c) {
      return c + (f.type.value_of(a) < f.type.value_of(b) ? b - a : a - b);
    });
  }
  if (d.is({"dp4a", "dp2a"})) {
    d.form.source = d.take_type();
    const DotProduct dot = d.name == "dp4a" ? DotProduct{4, 0} : DotProduct{2, 2U * d.choose({"lo", "hi"})};
    return computes(d, inlined<dot_product>, dot);
  }
  if (d.name == "div") return computes(d, inlined<quotient_or_remainder<std::divides<>>>);
  if (d.name == "rem") return computes(d, inlined<quotient_or_remainder<std::modulus<>>>);
  d.form.rectifies = d.take("relu");
  return computes(d, inlined<extreme>, d.name == "min" ? Extreme::least : Extreme::greatest);
}

}  // namespace cudaxx::emulator::ptx
