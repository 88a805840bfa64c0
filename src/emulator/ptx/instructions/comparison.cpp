// Comparisons and selections.
#include <cmath>

#include "emulator/ptx/floats.hpp"
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

enum Relation : std::uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

/// What is done with a comparison's outcome and a predicate.
enum class Combination : std::uint8_t { none, both, either, just_one };

struct Comparison {
  std::uint8_t relations;  ///< The set of those for which it holds.
  Combination combination = Combination::none;
};

std::uint8_t take_relations(Decoder& d) {
  if (const auto alias = d.take_any({"lo", "ls", "hi", "hs"})) {
    return std::array<std::uint8_t, 4>{less, less | equal, greater, greater | equal}[*alias];
  }
  return d.choose({"", "lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
}

template <class Number>
Relation relation_of(Number a, Number b) {
  return a < b ? less : a == b ? equal : a > b ? greater : unordered;
}

bool compare(const Form& form, Comparison comparison, Bits a, Bits b) {
  const Type type = form.source;
  if (type.is_floating()) {
    const auto number = [&](Bits value) { return to_double(type, form.flushes ? flushed(type, value) : value); };
    return (comparison.relations & relation_of(number(a), number(b))) != 0;
  }
  const Bits bias = type.is_signed() ? Bits{1} << 63U : 0;
  return (comparison.relations & relation_of(type.extend(a) ^ bias, type.extend(b) ^ bias)) != 0;
}

bool combine(Comparison comparison, bool outcome, Bits predicate) {
  const bool other = predicate % 2 == 1;
  return std::array{outcome, outcome && other, outcome || other,
                    outcome != other}[static_cast<std::size_t>(comparison.combination)];
}

/// The second result is of the opposite outcome, or of a pair's upper elements.
void set_two_predicates(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Form& form = instruction.form;
  const auto comparison = instruction.details_as<Comparison>();
  for_each_lane(lanes, [&](unsigned lane) {
    const Bits a = warp.in(instruction.in(0))[lane];
    const Bits b = warp.in(instruction.in(1))[lane];
    const Bits c = warp.in(instruction.in(2))[lane];
    const bool first = compare(form, comparison, a, b);
    const bool second = form.source.count == 2 ? compare(form, comparison, a >> 16U, b >> 16U) : !first;
    warp.out(instruction.out(0))[lane] = Bits{combine(comparison, first, c)};
    warp.out(instruction.out(1))[lane] = Bits{combine(comparison, second, c)};
  });
  const Lanes unwritten = warp.unwritten_inputs(instruction);
  for (unsigned i = 0; i < 2; ++i) warp.mark(instruction.out(i), lanes, unwritten);
}

/// True is 1.0 in a floating-point type, and all ones in an integer.
Bits set_number(const Form& form, Comparison comparison, Bits a, Bits b, Bits c) {
  const Bits truth = form.type.is_floating() ? round_to(form.type, 1) : ~Bits{0};
  const auto element = [&](Bits x, Bits y) {
    return combine(comparison, compare(form, comparison, x, y), c) ? truth : 0;
  };
  return for_each_element(form.source, element, a, b);
}

/// The operand that is not chosen may be unwritten.
template <auto takes_first>
void select(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Row& a = warp.in(instruction.in(0));
  const Row& b = warp.in(instruction.in(1));
  const Row& c = warp.in(instruction.in(2));
  const Lanes first = lanes_where(lanes, [&](unsigned lane) { return takes_first(instruction.form, c[lane]); });
  const Lanes unwritten = warp.unwritten(instruction.in(2)) | (warp.unwritten(instruction.in(0)) & first) |
                          (warp.unwritten(instruction.in(1)) & ~first);
  Row& result = warp.out(instruction.out(0));
  for_each_lane(lanes, [&](unsigned lane) { result[lane] = has(first, lane) ? a[lane] : b[lane]; });
  warp.mark(instruction.out(0), lanes, unwritten);
}

bool is_true(const Form& /*form*/, Bits predicate) { return predicate % 2 == 1; }
bool is_not_negative(const Form& form, Bits value) { return compare(form, {equal | greater}, value, 0); }

enum class Property : std::uint8_t { finite, infinite, number, not_a_number, normal, subnormal };

bool classify(const Form& form, Property property, Bits a) {
  const double value = to_double(form.type, a);
  const bool is_subnormal = value != 0 && (a & infinity_of(form.type)) == 0;
  const bool is_finite = std::isfinite(value);
  return std::array{is_finite,         std::isinf(value),          !std::isnan(value),
                    std::isnan(value), is_finite && !is_subnormal, is_subnormal}[static_cast<std::size_t>(property)];
}

}  // namespace

Handler decode_comparison(Decoder& d) {
  if (!d.is({"setp", "set", "selp", "slct", "testp"})) return nullptr;
  d.take_only_type();
  d.form.flushes = d.take("ftz");
  if (d.name == "testp") {
    if (!d.form.type.is_floating()) throw Mismatch{};
    const auto property = d.choose<Property>({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
    return computes(d, inlined<classify>, property);
  }
  if (d.is({"selp", "slct"})) {
    d.take_operands(3);
    if (d.name == "selp") return select<is_true>;
    d.form.source = d.take_type();
    return select<is_not_negative>;
  }
  if (d.name == "set") d.form.source = d.take_type();
  const Comparison comparison{take_relations(d),
                              static_cast<Combination>(d.take_any({"", "and", "or", "xor"}).value_or(0))};
  const bool combines = comparison.combination != Combination::none;
  d.take_operands(combines ? 3 : 2);
  if (d.name == "set") return lanewise(d, inlined<set_number>, comparison);
  if (d.instruction.outputs.size() == 1 && !combines) return lanewise(d, inlined<compare>, comparison);
  d.instruction.details = comparison;
  return set_two_predicates;
}

}  // namespace cudaxx::emulator::ptx
