#include "emulator/ptx/instructions/memory.hpp"

#include <atomic>
#include <cstring>

#include "emulator/ptx/instructions/updates.hpp"

namespace cudaxx::emulator::ptx {
namespace {

constexpr unsigned most_registers_moved = 8;

template <class Element>
Element read_element(const std::byte* data) {
  Element value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

/// Gives whether that changes the bytes. They change as one, since a host thread may be watching pinned memory.
template <class Element>
bool replace(std::byte* data, Element value) {
  const std::atomic_ref place(*reinterpret_cast<Element*>(data));
  const bool differs = place.load(std::memory_order_relaxed) != value;
  place.store(value, std::memory_order_relaxed);
  return differs;
}

template <class Move>
void transfer(Warp& warp, const Instruction& instruction, Lanes lanes, Move move) {
  const auto& how = instruction.details_as<Transfer>();
  warp.decide(instruction, how.address.base, lanes, "an address");
  access_memory(warp, instruction, lanes, addresses_of(warp, how.address), how.manner, move);
}

/// A signed `Element` fills the register with its sign.
template <class Element>
void load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  transfer(warp, instruction, lanes, [&](const Access& access) {
    for (const std::byte* element = access.area->segment.data; const Operand output : instruction.outputs) {
      Row& results = warp.out(output);
      for_each_lane(access.lanes, [&](unsigned lane) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse)
        results[lane] = static_cast<Bits>(read_element<Element>(element + access.offsets[lane]));
      });
      element += sizeof(Element);
    }
  });
}

/// A parameter of the kernel is the same in every lane.
template <class Element>
void load_parameter(Warp& warp, const Instruction& instruction, Lanes lanes) {
  load<Element>(warp, instruction, only(first_of(lanes)));
  for (const Operand output : instruction.outputs) {
    Row& row = warp.out(output);
    for_each_lane(lanes, [&, value = row[first_of(lanes)]](unsigned lane) { row[lane] = value; });
    warp.mark(output, lanes, 0);
  }
}

template <class Element>
void store(Warp& warp, const Instruction& instruction, Lanes lanes) {
  transfer(warp, instruction, lanes, [&](Access& access) {
    for (std::byte* element = access.area->segment.data; const Operand input : instruction.inputs) {
      const Row& values = warp.in(input);
      access.changed |= lanes_where(access.lanes, [&](unsigned lane) {
        return replace(element + access.offsets[lane], static_cast<Element>(values[lane]));
      });
      element += sizeof(Element);
    }
  });
}

/// Each element of a vector has an input and an output. A compare-and-swap has one element, and a second input.
template <class Element>
void atomic(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Manner& manner = instruction.details_as<Transfer>().manner;
  const Update update = manner.update.value_or(Update::add);
  const std::size_t elements = manner.size / sizeof(Element);
  transfer(warp, instruction, lanes, [&](Access& access) {
    if (!access.area->is_common())
      warp.fail(Report::Kind::out_of_bounds, instruction, first_of(access.lanes), "applies an atomic to local memory");
    const bool in_shared_memory = access.area->kind == Area::Kind::shared;
    for_each_lane(access.lanes, [&](unsigned lane) {
      std::array<Bits, most_registers_moved> old{};
      for (std::size_t i = 0; i < elements; ++i) {
        std::byte* const data = access.place(lane).data + i * sizeof(Element);
        old[i] = read_element<Element>(data);
        const Bits value = updated(instruction.form, update, old[i], warp.in(instruction.in(i))[lane],
                                   warp.in(instruction.in(1))[lane], in_shared_memory);
        if (replace(data, static_cast<Element>(value))) access.changed |= only(lane);
      }
      for (std::size_t i = 0; i < elements; ++i) warp.out(instruction.out(i))[lane] = old[i];
    });
  });
}

enum Window : std::uint8_t { global_space, constant_space, shared_space, cluster_space, local_space, parameter_space };

Space space_of(std::optional<Window> window) {
  if (!window) return Space::generic;
  if (window == cluster_space) return Space::cluster;
  return window == global_space ? Space::global : window == constant_space ? Space::constant : Space::low;
}

std::optional<Window> take_window(Decoder& d) {
  if (d.take_any({"shared", "shared::cta"})) return shared_space;
  if (d.take("shared::cluster")) return cluster_space;
  if (d.take_any({"param", "param::entry", "param::func"})) return parameter_space;
  if (d.take("local")) return local_space;
  if (d.take("const")) return constant_space;
  return d.take("global") ? std::optional(global_space) : std::nullopt;
}

void test_space(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto wanted = instruction.details_as<Window>();
  const auto window_of = [&](Address address) {
    if (layout::in_window(address)) {
      const Address low = address - layout::window;
      if (low >= layout::local) return low < layout::parameters ? local_space : parameter_space;
      return wanted != cluster_space && layout::rank_at(low) == warp.block.rank ? shared_space : cluster_space;
    }
    return wanted == constant_space && warp.grid.program.constant_at(address) != nullptr ? constant_space
                                                                                         : global_space;
  };
  for_each_lane(lanes, [&](unsigned lane) {
    warp.out(instruction.out(0))[lane] = Bits{window_of(warp.in(instruction.in(0))[lane]) == wanted};
  });
  warp.mark(instruction.out(0), lanes, warp.unwritten_inputs(instruction));
}

Handler decode_address(Decoder& d) {
  const auto window = take_window(d);
  if (!window) throw Mismatch{};
  if (d.name == "isspacep") {
    d.instruction.details = *window;
    d.take_operands(1);
    return test_space;
  }
  d.take_only_type();
  const bool from_generic = d.take("to");
  if (*window <= constant_space) return computes(d, [](Form, Bits a) { return a; });
  if (from_generic) return computes(d, [](Form, Bits a) { return u32.truncate(a); });
  return computes(d, [](Form, Bits a) { return layout::window + u32.truncate(a); });
}

Scope take_scope(Decoder& d, Scope otherwise) {
  const auto scope = d.take_any({"cta", "cluster", "gpu", "gl", "sys"});
  return !scope ? otherwise : *scope == 0 ? Scope::block : *scope == 1 ? Scope::cluster : Scope::device;
}

Handler decode_fence(Decoder& d) {
  const bool only_acquires = d.take_any({"acquire", "sc", "acq_rel", "release"}) == 0;
  d.instruction.details = take_scope(d, Scope::device);
  d.take_any({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  const bool is_of_proxies = d.take("proxy");
  if (is_of_proxies && d.take_next({"async", "async::generic", "tensormap::generic", "alias"}).starts_with("async")) {
    d.take_any({"global", "shared::cta", "shared::cluster"});
    return [](Warp& warp, const Instruction&, Lanes lanes) { warp.grid.tell(&Observer::fenced_proxies, warp, lanes); };
  }
  // No check follows an `mbarrier`'s or a tensor map's bytes from their writer to their readers.
  if (only_acquires || d.take("mbarrier_init") || is_of_proxies) return do_nothing;
  return [](Warp& warp, const Instruction& instruction, Lanes lanes) {
    warp.grid.tell(&Observer::fenced, warp, lanes, instruction.details_as<Scope>());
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

/// Takes the suffixes that say how an access is ordered.
Manner take_manner(Decoder& d, Effect effect) {
  Manner manner{Purpose::registers, effect, d.form.type.bytes()};
  manner.is_non_coherent = d.take("nc");
  manner.is_volatile = d.take("volatile");
  d.take("weak");
  d.take("mmio");
  manner.releases = d.take_any({"release", "acq_rel"}).has_value();
  const bool is_strong =
      manner.is_volatile || d.take_any({"relaxed", "acquire"}) || manner.releases || effect == Effect::updates;
  manner.scope = take_scope(d, is_strong ? Scope::device : Scope::none);
  return manner;
}

Handler decode_atomic(Decoder& d, Space space) {
  Manner manner = take_manner(d, Effect::updates);
  const auto update = take_update(d);
  d.form.flushes = d.form.type == f32;
  const unsigned elements = 1U << d.take_any({"", "v2", "v4", "v8"}).value_or(0);
  if (d.form.type.is_floating() ? update != Update::add : elements > 1) throw Unsupported{};
  manner.update = update;
  manner.size *= elements;
  d.take("noftz");
  const std::size_t address = d.name == "atom" ? 1 : 0;
  if (address == 1) d.add_outputs(d.argument(0));
  d.instruction.details = Transfer{d.address(d.argument(address), space), manner};
  const std::size_t inputs = update == Update::compare_and_swap ? 2 : elements;
  d.take_inputs(address + 1, inputs);
  if (d.instruction.inputs.size() != inputs || d.instruction.outputs.size() > elements || manner.size > 16)
    throw Mismatch{};
  return for_size(d.form.type.bytes(), []<class Element>(Element) -> Handler { return atomic<Element>; });
}

Handler decode_load_or_store(Decoder& d, std::optional<Window> window) {
  const bool stores = d.name == "st";
  const unsigned bytes = d.form.type.bytes();
  const unsigned elements = 1U << d.take_any({"", "v2", "v4", "v8"}).value_or(0);
  const unsigned registers = elements * (bytes == 16 ? 2 : 1);
  if (d.arguments.size() != 2 || registers > most_registers_moved ||
      d.argument(stores ? 1 : 0).terms.size() != registers)
    throw Mismatch{};
  Transfer how{d.address(d.argument(stores ? 0 : 1), space_of(window)),
               take_manner(d, stores ? Effect::writes : Effect::reads)};
  how.manner.size *= elements;
  d.instruction.details = how;
  if (stores) {
    d.add_inputs(d.argument(1));
    return for_size(bytes, []<class Element>(Element) -> Handler { return store<Element>; });
  }
  d.add_outputs(d.argument(0));
  const bool is_uniform = window == parameter_space && how.address.base.is_constant;
  return for_size(bytes, [&]<class Element>(Element) -> Handler {
    using Signed = std::make_signed_t<Element>;
    if (d.form.type.is_signed()) return is_uniform ? load_parameter<Signed> : load<Signed>;
    return is_uniform ? load_parameter<Element> : load<Element>;
  });
}

}  // namespace

Handler decode_memory(Decoder& d) {
  if (d.is({"cvta", "isspacep"})) return decode_address(d);
  if (d.is({"fence", "membar"})) return decode_fence(d);
  if (!d.is({"ld", "ldu", "st", "atom", "red"})) return nullptr;
  d.take_only_type();
  const auto window = take_window(d);
  d.ignore_cache_hints();
  return d.is({"atom", "red"}) ? decode_atomic(d, space_of(window)) : decode_load_or_store(d, window);
}

}  // namespace cudaxx::emulator::ptx
