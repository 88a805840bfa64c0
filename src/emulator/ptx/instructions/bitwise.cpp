// Moves, logic, shifts and bit fields.
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// `mov` with several terms on one side, which share the type's bits. A 128-bit register is two terms.
void move_parts(Warp& warp, const Instruction& instruction, Lanes lanes) {
  __extension__ using Whole = unsigned __int128;
  const unsigned width = instruction.form.type.width * instruction.form.type.count;
  const std::size_t in_width = width / instruction.inputs.size();
  const std::size_t out_width = width / instruction.outputs.size();
  for_each_lane(lanes, [&](unsigned lane) {
    Whole whole = 0;
    for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
      whole |= Whole{warp.in(instruction.in(i))[lane] & low_mask(in_width)} << i * in_width;
    }
    for (std::size_t i = 0; i < instruction.outputs.size(); ++i)
      warp.out(instruction.out(i))[lane] = static_cast<Bits>(whole >> i * out_width);
  });
  const Lanes unwritten = tainted(warp, instruction, Taint::all_inputs);
  for (const Operand output : instruction.outputs) warp.mark(output, lanes, unwritten);
}

/// `and` and `or`. A written operand that settles the result, such as a 0 in `and`, hides an unwritten one.
template <bool is_and>
void logic(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Type type = instruction.form.type;
  Lanes unwritten = warp.unwritten_inputs(instruction) & lanes;
  for (unsigned i = 0; i < 2 && unwritten != 0; ++i) {
    const Row& values = warp.in(instruction.in(i));
    const auto settles = [&](unsigned lane) { return type.truncate(is_and ? values[lane] : ~values[lane]) == 0; };
    unwritten &= ~lanes_where(unwritten & ~warp.unwritten(instruction.in(i)), settles);
  }
  const auto compute = [](Form, Bits a, Bits b) { return is_and ? a & b : a | b; };
  compute_lanes<Taint::any_input, decltype(compute)>(warp, instruction, lanes);
  warp.mark(instruction.out(0), lanes, unwritten);
}

Bits shift_right(const Form& form, Bits a, Bits count) {
  return static_cast<Bits>(form.type.value_of(a) >> std::min<Bits>(u32.truncate(count), 64));
}

/// What becomes of a count that is too large for 32 bits.
enum class Excess : std::uint8_t { clamps, wraps };

Bits limited(Excess excess, Bits count) {
  return excess == Excess::clamps ? std::min<Bits>(u32.truncate(count), 32) : count % 32;
}

struct FunnelShift {
  Excess excess;
  bool goes_left;
};

Bits funnel_shift(const Form& /*form*/, FunnelShift shift, Bits low, Bits high, Bits count) {
  const Bits both = high << 32U | u32.truncate(low);
  return shift.goes_left ? both << limited(shift.excess, count) >> 32U : both >> limited(shift.excess, count);
}

Bits mask_of_field(const Form& /*form*/, Excess excess, Bits start, Bits length) {
  return low_mask(limited(excess, length)) << limited(excess, start);
}

Bits reversed(const Form& form, Bits a) {
  Bits result = 0;
  for (unsigned i = 0; i < form.type.width; ++i) result = result << 1U | (a >> i & 1U);
  return result;
}

/// The end from which a bit's place is counted.
enum class CountedFrom : std::uint8_t { lowest, highest };

Bits highest_bit(const Form& form, CountedFrom end, Bits a) {
  const auto found = static_cast<Bits>(std::bit_width(form.type.truncate(form.type.value_of(a) < 0 ? ~a : a)));
  return found == 0 || end == CountedFrom::lowest ? found - 1 : form.type.width - found;
}

Bits extract_field(const Form& form, Bits a, Bits position, Bits length) {
  position %= 256;
  length %= 256;
  if (length == 0) return 0;
  const Type field{form.type.kind, static_cast<std::uint8_t>(std::min<Bits>(length, 64))};
  return field.extend(shift_right(form, a, position));
}

Bits insert_field(const Form& /*form*/, Bits field, Bits into, Bits position, Bits length) {
  if (position % 256 >= 64) return into;
  const Bits mask = low_mask(length % 256) << position % 256;
  return (into & ~mask) | (field << position % 256 & mask);
}

Bits extend_field(const Form& form, Excess excess, Bits a, Bits count) {
  const auto width = static_cast<std::uint8_t>(limited(excess, count));
  return width == 0 ? 0 : Type{form.type.kind, width}.extend(a);
}

/// The place of the `offset`th set bit from `base`, upwards or downwards.
Bits nth_set_bit(const Form& /*form*/, Bits mask, Bits base, Bits offset) {
  const Wide signed_offset = s32.value_of(offset);
  Wide left = signed_offset < 0 ? -signed_offset : signed_offset;
  for (Bits place = u32.truncate(base); place < 32; place += signed_offset < 0 ? ~Bits{0} : 1) {
    if ((mask >> place & 1U) != 0 && --left <= 0) return place;
    if (signed_offset == 0) break;
  }
  return ~Bits{0};
}

enum class Permutation : std::uint8_t { f4e, b4e, rc8, ecl, ecr, rc16, generic };

Bits permute(const Form& /*form*/, Permutation permutation, Bits a, Bits b, Bits control) {
  // Each named mode picks one of four fixed controls.
  static constexpr std::array<std::array<std::uint16_t, 4>, 6> fixed{{{0x3210, 0x4321, 0x5432, 0x6543},
                                                                      {0x5670, 0x6701, 0x7012, 0x0123},
                                                                      {0x0000, 0x1111, 0x2222, 0x3333},
                                                                      {0x3210, 0x3211, 0x3222, 0x3333},
                                                                      {0x0000, 0x1110, 0x2210, 0x3210},
                                                                      {0x1010, 0x3232, 0x1010, 0x3232}}};
  if (permutation != Permutation::generic) control = fixed[static_cast<std::size_t>(permutation)][control % 4];
  const Bits bytes = b << 32U | u32.truncate(a);
  Bits result = 0;
  for (unsigned i = 0; i < 4; ++i, control >>= 4U) {
    const Bits byte = bytes >> control % 8 * 8 & 0xffU;
    result |= ((control & 8U) != 0 ? (byte >> 7U) * 0xff : byte) << i * 8;
  }
  return result;
}

Bits look_up_logic(const Form& /*form*/, Bits a, Bits b, Bits c, Bits table) {
  Bits result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    if ((table >> row & 1U) != 0)
      result |= ((row & 4U) != 0 ? a : ~a) & ((row & 2U) != 0 ? b : ~b) & ((row & 1U) != 0 ? c : ~c);
  }
  return result;
}

Handler decode_move(Decoder& d) {
  constexpr std::size_t most_parts = 8;
  if (d.arguments.size() != 2) throw Mismatch{};
  d.add_outputs(d.argument(0));
  d.add_inputs(d.argument(1));
  const std::size_t parts = std::max(d.instruction.inputs.size(), d.instruction.outputs.size());
  if (parts > most_parts) throw Mismatch{};
  return parts > 1 ? move_parts : lanewise(d, [](Form, Bits a) { return a; });
}

Handler decode_with_count(Decoder& d) {
  const auto excess = d.choose<Excess>({"clamp", "wrap"});
  if (d.name == "bmsk") return computes(d, inlined<mask_of_field>, excess);
  if (d.name == "szext") return computes(d, inlined<extend_field>, excess);
  const FunnelShift shift{.excess = excess, .goes_left = d.choose({"l", "r"}) == 0};
  return computes<Taint::all_inputs>(d, inlined<funnel_shift>, shift);
}

void move_vector(Warp& warp, const Instruction& instruction, Lanes lanes) {
  std::vector<std::pair<Row, Lanes>> elements;  // The two sides may share registers.
  elements.reserve(instruction.inputs.size());
  for (const Operand input : instruction.inputs) elements.emplace_back(warp.in(input), warp.unwritten(input));
  for (std::size_t i = 0; i < elements.size(); ++i) {
    for_each_lane(lanes, [&](unsigned lane) { warp.out(instruction.out(i))[lane] = elements[i].first[lane]; });
    warp.mark(instruction.out(i), lanes, elements[i].second);
  }
}

Handler decode_vector_move(Decoder& d, std::size_t elements) {
  d.take_only_type();
  d.add_outputs(d.argument(0));
  d.take_inputs(1, elements);
  if (d.instruction.outputs.size() != elements || d.instruction.inputs.size() != elements) throw Mismatch{};
  return move_vector;
}

}  // namespace

Handler decode_bitwise(Decoder& d) {
  d.instruction.is_move = d.name == "mov";
  if (const auto vector = d.name == "mov" ? d.take_any({"v2", "v4"}) : std::nullopt)
    return decode_vector_move(d, 2U << *vector);
  if (!d.is({"mov", "and",  "or",    "xor", "not", "cnot", "shl",   "shr", "shf",  "popc",
             "clz", "brev", "bfind", "bfe", "bfi", "bmsk", "szext", "fns", "prmt", "lop3"})) {
    return nullptr;
  }
  const Type type = d.take_only_type();
  if (d.is({"shf", "bmsk", "szext"})) return decode_with_count(d);
  if (d.name == "mov") return decode_move(d);
  // An integer `or` mostly packs fields together.
  if (d.name == "or" && type.kind != Type::Kind::predicate)
    return computes<Taint::all_inputs>(d, [](Form, Bits a, Bits b) { return a | b; });
  if (d.is({"and", "or"})) {
    d.take_operands(2);
    return d.name == "and" ? logic<true> : logic<false>;
  }
  if (d.name == "xor") return computes(d, [](Form, Bits a, Bits b) { return a ^ b; });
  if (d.name == "not") return computes(d, [](Form, Bits a) { return ~a; });
  if (d.name == "cnot") return computes(d, [](Form f, Bits a) { return f.type.truncate(a) == 0; });
  if (d.name == "shl")
    return computes(d, [](Form, Bits a, Bits count) { return u32.truncate(count) >= 64 ? 0 : a << count % 64; });
  if (d.name == "shr") return computes(d, inlined<shift_right>);
  if (d.name == "popc") return computes(d, [](Form f, Bits a) { return std::popcount(f.type.truncate(a)); });
  if (d.name == "clz")
    return computes(d, [](Form f, Bits a) { return std::countl_zero(f.type.truncate(a)) - (64 - f.type.width); });
  if (d.name == "brev") return computes(d, inlined<reversed>);
  if (d.name == "bfe") return computes(d, inlined<extract_field>);
  if (d.name == "bfi") return computes<Taint::all_inputs>(d, inlined<insert_field>);
  if (d.name == "fns") return computes(d, inlined<nth_set_bit>);
  if (d.name == "lop3") return computes<Taint::all_inputs>(d, inlined<look_up_logic>);
  if (d.name == "bfind")
    return computes(d, inlined<highest_bit>, d.take("shiftamt") ? CountedFrom::highest : CountedFrom::lowest);
  const auto named = d.take_any({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  return computes<Taint::all_inputs>(d, inlined<permute>,
                                     named ? static_cast<Permutation>(*named) : Permutation::generic);
}

}  // namespace cudaxx::emulator::ptx
