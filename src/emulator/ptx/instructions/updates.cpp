#include "emulator/ptx/instructions/updates.hpp"

#include <cmath>

#include "emulator/ptx/floats.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// Shared memory never flushes subnormal numbers.
Bits add_floats(Form form, Bits old, Bits operand, bool in_shared_memory) {
  const Type type = form.type;
  if (type == f64 && std::isnan(to_double(f64, old) + to_double(f64, operand))) {
    return in_shared_memory ? propagated_nan({old, operand}) | quiet_nan : propagated_nan({operand, old});
  }
  form.flushes = form.flushes && !in_shared_memory;
  const auto number = [&](Bits value) { return to_double(type, form.flushes ? flushed(type, value) : value); };
  return for_each_element(
      type, [&](Bits a, Bits b) { return finish(form, round_to(type, number(a) + number(b))); }, old, operand);
}

Bits extreme_of(Type type, bool is_least, Bits old, Bits operand) {
  if (!type.is_floating()) return (type.value_of(operand) < type.value_of(old)) == is_least ? operand : old;
  if (is_nan(type, old) && is_nan(type, operand)) return canonical_nan(type);
  return float_extreme_of(type, is_least, old, operand);
}

}  // namespace

Update take_update(Decoder& d) {
  return d.choose<Update>({"add", "inc", "dec", "min", "max", "and", "or", "xor", "exch", "cas"});
}

Bits updated(const Form& form, Update update, Bits old, Bits a, Bits b, bool in_shared_memory) {
  const Type type = form.type;
  const Wide value = type.value_of(old);
  const Wide operand = type.value_of(a);
  switch (update) {
    case Update::add: return type.is_floating() ? add_floats(form, old, a, in_shared_memory) : old + a;
    case Update::inc: return value >= operand ? 0 : old + 1;
    case Update::dec: return value == 0 || value > operand ? a : old - 1;
    case Update::min:
    case Update::max: return extreme_of(type, update == Update::min, old, a);
    case Update::bit_and: return old & a;
    case Update::bit_or: return old | a;
    case Update::bit_xor: return old ^ a;
    case Update::exchange: return a;
    case Update::compare_and_swap: break;
  }
  return value == operand ? b : old;
}

}  // namespace cudaxx::emulator::ptx
