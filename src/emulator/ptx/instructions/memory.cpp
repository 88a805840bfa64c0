// Loads, stores, atomics, fences, and the conversion of addresses.
#include <cmath>
#include <cstring>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/decoder.hpp"
#include "emulator/ptx/floats.hpp"

namespace cudaxx::emulator::ptx {
namespace {

constexpr unsigned most_elements = 8;

template <class Element>
Bits read_element(const std::byte* data) {
  Element value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

/// Calls `visit(access)` for each lane.
template <class Visit>
void for_each_access(Warp& warp, const Instruction& instruction, Lanes lanes, unsigned size, Visit visit) {
  const MemoryAccess access = instruction.access;
  warp.require_written(instruction, access.base, lanes, "an address");
  const Row& bases = warp.in(access.base);
  for (; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = first_of(lanes);
    const Address address = address_of(access, bases[lane]);
    if (access.space == Space::global && layout::in_window(address)) {
      warp.fail(Report::Kind::out_of_bounds, instruction, lane, "takes a shared or local address for a global one");
    }
    visit(Access{warp, instruction, lane, address, size});
  }
}

void note_change(Warp& warp, bool changes) {
  warp.activity.changed |= changes;
  warp.activity.changed_in_turn |= changes;
}

template <class Element>
void load_lane_by_lane(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr unsigned size = sizeof(Element);
  const Type type = instruction.form.type;
  const auto count = static_cast<unsigned>(instruction.outputs.size());
  const bool is_strong = instruction.access.scope != Scope::none;
  std::array<Lanes, most_elements> unwritten{};
  for_each_access(warp, instruction, lanes, count * size, [&](const Access& access) {
    const Place place = access.locate();
    if (place.area != nullptr) {
      access.note_read(*place.area);
      warp.activity.loaded_in_turn = true;
      if (is_strong) {
        warp.activity.polled = true;
        warp.grid.ordering.acquire(warp.order, access.lane, access.channel());
      } else {
        warp.last_plain_load[access.lane] = {access.address, &instruction};
      }
    }
    for (unsigned i = 0; i < count; ++i) {
      const Bits value = read_element<Element>(place.data + std::size_t{i} * size);
      warp.out(instruction.out(i))[access.lane] = type.is_signed() ? type.extend(value) : value;
      if (!place.is_written(i * size, size)) unwritten[i] |= only(access.lane);
    }
  });
  for (unsigned i = 0; i < count; ++i) {
    warp.mark(instruction.out(i), lanes, unwritten[i]);
    if (unwritten[i] != 0) warp.last_unwritten_load = &instruction;
  }
}

/// Does a plain load of one element for the first of `lanes`, and for each next one, for as long as they read from
/// `near` and there is nothing to report. Gives the lanes that are left.
template <class Element>
Lanes load_from_stretch(Warp& warp, const Instruction& instruction, const Lanes lanes, const Stretch near) {
  constexpr unsigned size = sizeof(Element);
  const MemoryAccess access = instruction.access;
  const Type type = instruction.form.type;
  const Viewpoint view = warp.grid.ordering.viewpoint(warp.order);
  const Touch of_first_lane = Access{warp, instruction, 0, near.start, size}.touch();
  const Row& bases = warp.in(access.base);
  Row& results = warp.out(instruction.out(0));
  Lanes left = lanes;
  for (; left != 0; left &= left - 1) {
    const unsigned lane = first_of(left);
    const Address offset = address_of(access, bases[lane]) - near.start;
    if (offset >= near.size || offset % size != 0) break;
    Cell& cell = near.cells[offset / size];
    if (!view.sees(cell.write, lane) || !near.place.is_written(static_cast<unsigned>(offset), size)) break;
    Touch& read = cell.next_read(view.sees(cell.reads[0], lane));
    read = of_first_lane;
    read.thread += lane;
    warp.last_plain_load[lane] = {near.start + offset, &instruction};
    const Bits value = read_element<Element>(near.place.data + offset);
    results[lane] = type.is_signed() ? type.extend(value) : value;
  }
  warp.mark(instruction.out(0), lanes & ~left, 0);
  return left;
}

/// Loads take most of a kernel's time, and neighbouring lanes mostly read neighbouring elements. So one lane goes the
/// long way, and those after it use the page that it found.
template <class Element>
void load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const MemoryAccess& access = instruction.access;
  warp.require_written(instruction, access.base, lanes, "an address");
  bool has_neighbours = instruction.outputs.size() == 1 && access.scope == Scope::none;
  while (has_neighbours && lanes != 0) {
    const unsigned lane = first_of(lanes);
    const Access leader{warp, instruction, lane, address_of(access, warp.in(access.base)[lane]), sizeof(Element)};
    load_lane_by_lane<Element>(warp, instruction, only(lane));
    const Lanes others = lanes & ~only(lane);
    lanes = load_from_stretch<Element>(warp, instruction, others, leader.stretch());
    has_neighbours = lanes != others;
  }
  if (lanes != 0) load_lane_by_lane<Element>(warp, instruction, lanes);
}

/// A parameter of the kernel is the same in every lane.
template <class Element>
void load_parameter(Warp& warp, const Instruction& instruction, Lanes lanes) {
  load_lane_by_lane<Element>(warp, instruction, only(first_of(lanes)));
  for (unsigned i = 0; i < instruction.outputs.size(); ++i) {
    Row& row = warp.out(instruction.out(i));
    for_each_lane(lanes, [&, value = row[first_of(lanes)]](unsigned lane) { row[lane] = value; });
    warp.mark(instruction.out(i), lanes, 0);
  }
}

template <class Element>
void store(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr unsigned size = sizeof(Element);
  const auto count = static_cast<unsigned>(instruction.inputs.size());
  Ordering& ordering = warp.grid.ordering;
  for_each_access(warp, instruction, lanes, count * size, [&](const Access& access) {
    const Place place = access.locate();
    if (place.area != nullptr) place.area->cells(access.address, access.size);  // It prepares the bytes.
    bool changes = false;
    for (unsigned i = 0; i < count; ++i) {
      const auto value = static_cast<Element>(warp.in(instruction.in(i))[access.lane]);
      std::byte* const data = place.data + std::size_t{i} * size;
      changes |= read_element<Element>(data) != value;
      std::memcpy(data, &value, size);
      place.set_written(i * size, size, !has(warp.unwritten(instruction.in(i)), access.lane));
    }
    if (place.area == nullptr) return;
    access.note_write(*place.area, changes, ordering.now());
    note_change(warp, changes);
    if (instruction.access.scope != Scope::none)
      ordering.publish(warp.order, access.lane, access.channel(), instruction.access.releases);
  });
}

enum class Update : std::uint8_t { add, inc, dec, min, max, bit_and, bit_or, bit_xor, exchange, compare_and_swap };

/// Atomic additions of `f32` flush subnormal numbers, except in shared memory.
Bits add_floats(Type type, Bits old, Bits operand, bool in_shared_memory) {
  if (type == f64 && std::isnan(to_double(f64, old) + to_double(f64, operand))) {
    return in_shared_memory ? propagated_nan({old, operand}) | quiet_nan : propagated_nan({operand, old});
  }
  const Form form{.type = type, .source = type, .flushes = type == f32 && !in_shared_memory};
  const auto number = [&](Bits value) { return to_double(type, form.flushes ? flushed(type, value) : value); };
  return for_each_element(
      type, [&](Bits a, Bits b) { return finish(form, round_to(type, number(a) + number(b))); }, old, operand);
}

Bits updated(const Form& form, Bits old, Bits a, Bits b, bool in_shared_memory) {
  const Type type = form.type;
  const Wide value = type.value_of(old);
  const Wide operand = type.value_of(a);
  switch (static_cast<Update>(form.mode)) {
    case Update::add: return type.is_floating() ? add_floats(type, old, a, in_shared_memory) : old + a;
    case Update::inc: return value >= operand ? 0 : old + 1;
    case Update::dec: return value == 0 || value > operand ? a : old - 1;
    case Update::min: return operand < value ? a : old;
    case Update::max: return operand > value ? a : old;
    case Update::bit_and: return old & a;
    case Update::bit_or: return old | a;
    case Update::bit_xor: return old ^ a;
    case Update::exchange: return a;
    case Update::compare_and_swap: break;
  }
  return value == operand ? b : old;
}

template <class Element>
void atomic(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr unsigned size = sizeof(Element);
  Grid& grid = warp.grid;
  const Lanes unwritten_operands = warp.unwritten_inputs(instruction);
  Lanes unwritten = 0;
  for_each_access(warp, instruction, lanes, size, [&](const Access& access) {
    const unsigned lane = access.lane;
    const Place place = access.locate();
    if (place.area == nullptr)
      warp.fail(Report::Kind::out_of_bounds, instruction, lane, "applies an atomic to local memory");
    place.area->cells(access.address, size);  // It prepares the bytes.
    const Bits old = read_element<Element>(place.data);
    const auto value =
        static_cast<Element>(updated(instruction.form, old, warp.in(instruction.in(0))[lane],
                                     warp.in(instruction.in(1))[lane], layout::in_window(access.address)));
    std::memcpy(place.data, &value, size);
    warp.out(instruction.out(0))[lane] = old;

    if (!place.is_written(0, size)) unwritten |= only(lane);
    const bool replaces = static_cast<Update>(instruction.form.mode) == Update::exchange;
    place.set_written(0, size, !has(unwritten_operands, lane) && (replaces || !has(unwritten, lane)));
    if (warp.last_plain_load[lane].first == access.address)
      grid.peeks.insert(grid.number_of(*warp.last_plain_load[lane].second));
    access.note_write(*place.area, true, grid.ordering.now());
    note_change(warp, value != old);
    grid.ordering.acquire(warp.order, lane, access.channel());
    grid.ordering.publish(warp.order, lane, access.channel(), instruction.access.releases);
  });
  warp.mark(instruction.out(0), lanes, unwritten);
  if (unwritten != 0) warp.last_unwritten_load = &instruction;
  warp.activity.polled |= !instruction.outputs.empty();
}

enum Window : std::uint8_t { global_space, constant_space, shared_space, local_space, parameter_space };

std::optional<Window> take_window(Decoder& d) {
  if (d.take_any({"shared", "shared::cta", "shared::cluster"})) return shared_space;
  if (d.take_any({"param", "param::entry", "param::func"})) return parameter_space;
  if (d.take("local")) return local_space;
  if (d.take("const")) return constant_space;
  return d.take("global") ? std::optional(global_space) : std::nullopt;
}

void test_space(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto window_of = [&](Address address) {
    if (layout::in_window(address)) {
      const Address low = address - layout::window;
      return low < layout::local ? shared_space : low < layout::parameters ? local_space : parameter_space;
    }
    const auto holds = [&](const GlobalVariable& v) { return v.is_constant && address - v.address < v.size; };
    return instruction.form.mode == constant_space && std::ranges::any_of(warp.grid.program.globals, holds)
               ? constant_space
               : global_space;
  };
  for_each_lane(lanes, [&](unsigned lane) {
    warp.out(instruction.out(0))[lane] = Bits{window_of(warp.in(instruction.in(0))[lane]) == instruction.form.mode};
  });
  warp.mark(instruction.out(0), lanes, warp.unwritten_inputs(instruction));
}

Handler decode_address(Decoder& d) {
  const auto window = take_window(d);
  if (!window) throw Mismatch{};
  d.form.mode = *window;
  if (d.name == "isspacep") {
    d.take_operands(1);
    return test_space;
  }
  d.take_only_type();
  const bool from_generic = d.take("to");
  if (*window <= constant_space) return computes(d, [](Form, Bits a) { return a; });
  if (from_generic) return computes(d, [](Form, Bits a) { return u32.truncate(a); });
  return computes(d, [](Form, Bits a) { return layout::window + u32.truncate(a); });
}

/// No launch has clusters, so a cluster is one block.
Scope take_scope(Decoder& d, Scope otherwise) {
  const auto scope = d.take_any({"cta", "cluster", "gpu", "gl", "sys"});
  return !scope ? otherwise : *scope < 2 ? Scope::block : Scope::device;
}

Handler decode_fence(Decoder& d) {
  const bool only_acquires = d.take_any({"acquire", "sc", "acq_rel", "release"}) == 0;
  d.instruction.access.scope = take_scope(d, Scope::device);
  if (only_acquires) return [](Warp&, const Instruction&, Lanes) {};
  return [](Warp& warp, const Instruction& instruction, Lanes lanes) {
    warp.grid.ordering.fence(warp.order, lanes, instruction.access.scope);
  };
}

/// Calls `choose` with a value of the unsigned type of that many bytes.
template <class Choose>
Handler for_size(unsigned bytes, Choose choose) {
  if (bytes == 1) return choose(std::uint8_t{});
  if (bytes == 2) return choose(std::uint16_t{});
  if (bytes == 4) return choose(std::uint32_t{});
  if (bytes == 8 || bytes == 16) return choose(std::uint64_t{});
  throw Mismatch{};
}

Handler decode_atomic(Decoder& d) {
  d.instruction.access.effect = Effect::updates;
  d.form.mode = d.choose({"add", "inc", "dec", "min", "max", "and", "or", "xor", "exch", "cas"});
  if (d.take_any({"v2", "v4", "v8"}) || (d.form.type.is_floating() && d.form.mode != 0)) throw Unsupported{};
  d.take("noftz");
  const std::size_t address = d.name == "atom" ? 1 : 0;
  if (address == 1) d.add_outputs(d.argument(0));
  d.take_address(d.argument(address));
  d.take_inputs(address + 1, 2);
  if (d.instruction.inputs.size() != (static_cast<Update>(d.form.mode) == Update::compare_and_swap ? 2 : 1))
    throw Mismatch{};
  return for_size(d.form.type.bytes(), []<class Element>(Element) -> Handler { return atomic<Element>; });
}

}  // namespace

Handler decode_memory(Decoder& d) {
  if (d.is({"cvta", "isspacep"})) return decode_address(d);
  if (d.is({"fence", "membar"})) return decode_fence(d);
  if (!d.is({"ld", "ldu", "st", "atom", "red"})) return nullptr;
  MemoryAccess& access = d.instruction.access;
  const unsigned bytes = d.take_only_type().bytes();
  const auto window = take_window(d);
  access.space = !window ? Space::generic : *window <= constant_space ? Space::global : Space::low;
  access.is_constant = window == constant_space;
  d.ignore_cache_hints();
  d.take_any({"nc", "weak"});
  d.take("mmio");
  access.releases = d.take_any({"release", "acq_rel"}).has_value();
  const bool is_strong = d.take_any({"volatile", "relaxed", "acquire"}) || access.releases || d.is({"atom", "red"});
  access.scope = take_scope(d, is_strong ? Scope::device : Scope::none);
  if (d.is({"atom", "red"})) return decode_atomic(d);

  const unsigned count = (1U << d.take_any({"", "v2", "v4", "v8"}).value_or(0)) * (bytes == 16 ? 2 : 1);
  const bool stores = d.name == "st";
  if (d.arguments.size() != 2 || count > most_elements || d.argument(stores ? 1 : 0).terms.size() != count)
    throw Mismatch{};
  d.take_address(d.argument(stores ? 0 : 1));
  if (stores) {
    access.effect = Effect::writes;
    d.add_inputs(d.argument(1));
    return for_size(bytes, []<class Element>(Element) -> Handler { return store<Element>; });
  }
  d.add_outputs(d.argument(0));
  const bool is_uniform = window == parameter_space && access.base.is_constant;
  return for_size(
      bytes, [&]<class Element>(Element) -> Handler { return is_uniform ? load_parameter<Element> : load<Element>; });
}

}  // namespace cudaxx::emulator::ptx
