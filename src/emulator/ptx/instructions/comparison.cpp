// Comparisons and selections.
#include <cmath>

#include "emulator/ptx/decoder.hpp"
#include "emulator/ptx/floats.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// A comparison's `mode` is the set of outcomes for which it holds.
enum Relation : std::uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

std::uint8_t take_comparison(Decoder& d) {
  if (const auto alias = d.take_any({"lo", "ls", "hi", "hs"})) {
    return std::array<std::uint8_t, 4>{less, less | equal, greater, greater | equal}[*alias];
  }
  return d.choose({"", "lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
}

template <class Number>
Relation relation_of(Number a, Number b) {
  return a < b ? less : a == b ? equal : a > b ? greater : unordered;
}

bool compare(const Form& form, Bits a, Bits b) {
  const Type type = form.source;
  if (type.is_floating()) {
    const auto number = [&](Bits value) { return to_double(type, form.flushes ? flushed(type, value) : value); };
    return (form.mode & relation_of(number(a), number(b))) != 0;
  }
  const Bits bias = type.is_signed() ? Bits{1} << 63U : 0;
  return (form.mode & relation_of(type.extend(a) ^ bias, type.extend(b) ^ bias)) != 0;
}

/// `second_mode` is 0 for none, and then `and`, `or` and `xor`.
bool combine(const Form& form, bool outcome, Bits predicate) {
  const bool other = predicate % 2 == 1;
  return std::array{outcome, outcome && other, outcome || other, outcome != other}[form.second_mode];
}

/// The second result is of the opposite outcome, or of a pair's upper elements.
void set_two_predicates(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Form& form = instruction.form;
  for_each_lane(lanes, [&](unsigned lane) {
    const Bits a = warp.in(instruction.in[0])[lane];
    const Bits b = warp.in(instruction.in[1])[lane];
    const Bits c = warp.in(instruction.in[2])[lane];
    const bool first = compare(form, a, b);
    const bool second = form.source.count == 2 ? compare(form, a >> 16U, b >> 16U) : !first;
    warp.out(instruction.out[0])[lane] = Bits{combine(form, first, c)};
    warp.out(instruction.out[1])[lane] = Bits{combine(form, second, c)};
  });
  const Lanes unwritten = warp.unwritten_inputs(instruction);
  for (unsigned i = 0; i < 2; ++i) warp.mark(instruction.out[i], lanes, unwritten);
}

/// True is 1.0 in a floating-point type, and all ones in an integer.
Bits set_number(const Form& form, Bits a, Bits b, Bits c) {
  const Bits truth = form.type.is_floating() ? round_to(form.type, 1) : ~Bits{0};
  const auto element = [&](Bits x, Bits y) { return combine(form, compare(form, x, y), c) ? truth : 0; };
  return for_each_element(form.source, element, a, b);
}

/// The operand that is not chosen may be unwritten.
template <auto takes_first>
void select(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Row& a = warp.in(instruction.in[0]);
  const Row& b = warp.in(instruction.in[1]);
  const Row& c = warp.in(instruction.in[2]);
  const Lanes first = lanes_where(lanes, [&](unsigned lane) { return takes_first(instruction.form, c[lane]); });
  const Lanes unwritten = warp.unwritten(instruction.in[2]) | (warp.unwritten(instruction.in[0]) & first) |
                          (warp.unwritten(instruction.in[1]) & ~first);
  Row& result = warp.out(instruction.out[0]);
  for_each_lane(lanes, [&](unsigned lane) { result[lane] = has(first, lane) ? a[lane] : b[lane]; });
  warp.mark(instruction.out[0], lanes, unwritten);
}

bool is_true(const Form& /*form*/, Bits predicate) { return predicate % 2 == 1; }
bool is_not_negative(const Form& form, Bits value) { return compare(form, value, 0); }

bool classify(const Form& form, Bits a) {
  const double value = to_double(form.type, a);
  const bool is_subnormal = value != 0 && (a & infinity_of(form.type)) == 0;
  const bool is_finite = std::isfinite(value);
  return std::array{is_finite,         std::isinf(value),          !std::isnan(value),
                    std::isnan(value), is_finite && !is_subnormal, is_subnormal}[form.mode];
}

}  // namespace

Handler decode_comparison(Decoder& d) {
  if (!d.is({"setp", "set", "selp", "slct", "testp"})) return nullptr;
  d.take_only_type();
  d.form.flushes = d.take("ftz");
  if (d.name == "testp") {
    if (!d.form.type.is_floating()) throw Mismatch{};
    d.form.mode = d.choose({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
    return computes(d, inlined<classify>);
  }
  if (d.is({"selp", "slct"})) {
    d.take_operands(3);
    if (d.name == "selp") return select<is_true>;
    d.form.source = d.take_type();
    d.form.mode = equal | greater;
    return select<is_not_negative>;
  }
  if (d.name == "set") d.form.source = d.take_type();
  d.form.mode = take_comparison(d);
  d.form.second_mode = d.take_any({"", "and", "or", "xor"}).value_or(0);
  d.take_operands(d.form.second_mode == 0 ? 2 : 3);
  if (d.name == "set") return lanewise(inlined<set_number>);
  return d.instruction.output_count == 1 && d.form.second_mode == 0 ? lanewise(inlined<compare>) : set_two_predicates;
}

}  // namespace cudaxx::emulator::ptx
