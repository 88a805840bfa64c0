#include "emulator/ptx/instructions/asynchronous.hpp"

#include <cstring>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

Access destination_of(Warp& warp, const Instruction& instruction, unsigned lane, Address address, unsigned size) {
  return {warp, instruction, lane, address, size, Effect::writes};
}

Place shared_place(const Access& access) {
  const Place place = access.locate();
  if (place.area == nullptr)
    access.warp.fail(Report::Kind::out_of_bounds, access.instruction, access.lane,
                     "takes a local address for a shared one");
  return place;
}

/// The source is read at once, but the bytes land only when something waits. `mode` is the size.
///
/// The inputs are the source's base and offset, and how many bytes come from there; the rest are zeros.
void begin_copy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const unsigned size = instruction.form.mode;
  for (const Operand operand : {instruction.access.base, instruction.in(0)})
    warp.require_written(instruction, operand, lanes, "an address");
  for_each_lane(lanes, [&](unsigned lane) {
    const Address source = warp.in(instruction.in(0))[lane] + warp.in(instruction.in(1))[lane];
    const Bits limit = warp.in(instruction.in(2))[lane];
    const bool is_flag = instruction.in(2).width == 1;
    const auto wanted =
        static_cast<unsigned>(is_flag ? (limit % 2 == 1 ? 0 : size) : std::min<Bits>(u32.truncate(limit), size));
    std::vector<CarriedByte> bytes(size, {std::byte{0}, true});
    const unsigned step = wanted == size ? size : 1;
    for (unsigned done = 0; done < wanted; done += step) {
      const Access from{warp, instruction, lane, source + done, step, Effect::reads};
      const Place place = from.locate();
      if (place.area != nullptr) from.note_read(*place.area);
      for (unsigned i = 0; i < step; ++i) bytes[done + i] = {place.data[i], place.is_written(i, 1)};
    }
    const Access to = destination_of(warp, instruction, lane,
                                     address_of(instruction.access, warp.in(instruction.access.base)[lane]), size);
    to.note_write(*shared_place(to).area, true, Touch::in_flight);
    Thread& thread = warp.threads[lane];
    thread.copies.push_back({&instruction, to.address, std::move(bytes), thread.committed_groups});
  });
}

/// Lands the copies of the groups before `end`.
void finish_copies(Warp& warp, unsigned lane, std::uint64_t end) {
  std::erase_if(warp.threads[lane].copies, [&](const Thread::AsyncCopy& copy) {
    if (copy.group >= end) return false;
    const Access to =
        destination_of(warp, *copy.instruction, lane, copy.destination, static_cast<unsigned>(copy.bytes.size()));
    const Place place = shared_place(to);
    for (unsigned i = 0; i < to.size; ++i) {
      place.data[i] = copy.bytes[i].value;
      place.set_written(i, 1, copy.bytes[i].is_written);
    }
    for (Cell& cell : place.area->cells(to.address, to.size)) cell.write = to.touch();
    return true;
  });
}

void wait_for_groups(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t committed = warp.threads[lane].committed_groups;
    finish_copies(warp, lane, committed - std::min(committed, warp.in(instruction.in(0))[lane]));
  });
}

/// The eight bytes of an `mbarrier`, and also the state that an arrival returns.
struct MemoryBarrier {
  std::uint64_t expected : 20;
  std::uint64_t pending : 20;
  std::uint64_t phase : 24;
};

enum class BarrierStep : std::uint8_t { init, inval, arrive, arrive_drop, test_wait, try_wait, after_copies };

/// `second_mode` is 1 for `.parity`, and for `.noinc`.
void step_barrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto step = static_cast<BarrierStep>(instruction.form.mode);
  Ordering& ordering = warp.grid.ordering;
  for_each_lane(lanes, [&](unsigned lane) {
    const Access access =
        destination_of(warp, instruction, lane, address_of(instruction.access, warp.in(instruction.access.base)[lane]),
                       sizeof(MemoryBarrier));
    const Place place = shared_place(access);
    place.area->cells(access.address, access.size);  // It prepares the bytes.
    const Channel channel{access.address, Scope::block};
    const Bits operand = !instruction.inputs.empty() ? warp.in(instruction.in(0))[lane] : 1;
    const auto count = static_cast<std::uint32_t>(operand) & 0xfffffU;
    Bits& result = warp.out(instruction.out(0))[lane];
    MemoryBarrier barrier{};
    std::memcpy(&barrier, place.data, sizeof barrier);
    if (step != BarrierStep::init && !place.is_written(0, access.size)) {
      warp.fail(Report::Kind::trap, instruction, lane, "uses an mbarrier that is not initialised");
    }

    if (step == BarrierStep::test_wait || step == BarrierStep::try_wait) {
      const Bits awaited = instruction.form.second_mode == 1 ? operand : std::bit_cast<MemoryBarrier>(operand).phase;
      result = (awaited ^ barrier.phase) % 2;
      if (result == 1) ordering.acquire(warp.order, lane, channel);
      warp.activity.polled = true;
      return;
    }
    if (step == BarrierStep::init) barrier = {count & 0xfffffU, count & 0xfffffU, 0};
    if (step == BarrierStep::after_copies) finish_all_copies(warp, lane);
    if (step >= BarrierStep::arrive) {
      ordering.publish(warp.order, lane, channel, true);
      result = std::bit_cast<Bits>(barrier);
      if (step == BarrierStep::arrive_drop) barrier.expected = (barrier.expected - count) & 0xfffffU;
      if (step != BarrierStep::after_copies || instruction.form.second_mode == 1)
        barrier.pending = (barrier.pending - count) & 0xfffffU;
      if (barrier.pending == 0) barrier = {barrier.expected, barrier.expected, (barrier.phase + 1U) & 0xffffffU};
    }
    std::memcpy(place.data, &barrier, sizeof barrier);
    place.set_written(0, access.size, step != BarrierStep::inval);
  });
  warp.mark(instruction.out(0), lanes, 0);
}

Handler decode_memory_barrier(Decoder& d, BarrierStep step) {
  d.form.mode = static_cast<std::uint8_t>(step);
  d.form.second_mode = d.take_any({"parity", "noinc"}) ? 1 : 0;
  d.instruction.access.space = d.take_any({"shared", "shared::cta"}) ? Space::low : Space::generic;
  d.take_any({"release", "acquire", "relaxed"});
  for (const char* harmless : {"cta", "noComplete", "b64"}) d.take(harmless);
  const std::size_t address = d.argument(0).is_address ? 0 : 1;
  if (address == 1) d.add_outputs(d.argument(0));
  d.take_address(d.argument(address));
  d.take_inputs(address + 1, 2);
  return step_barrier;
}

Handler decode_copy(Decoder& d) {
  d.choose({"shared", "shared::cta"});
  d.choose({"global"});
  d.ignore_cache_hints();
  const Bits size = d.argument(2).terms.front().value;
  if (!d.argument(1).is_address || (size != 4 && size != 8 && size != 16)) throw Mismatch{};
  d.form.mode = static_cast<std::uint8_t>(size);
  d.instruction.access.space = Space::low;
  d.instruction.access.effect = Effect::writes;
  d.take_address(d.argument(0));
  d.add_inputs({{d.argument(1).terms.front(), Term{{}, d.argument(1).offset}}});
  d.add_inputs(d.arguments.back());
  return begin_copy;
}

}  // namespace

void finish_all_copies(Warp& warp, unsigned lane) { finish_copies(warp, lane, ~std::uint64_t{0}); }

Handler decode_asynchronous(Decoder& d) {
  if (d.name == "mbarrier" && d.take("pending_count")) {
    d.take_type();
    return computes(d, [](Form, Bits state) { return Bits{std::bit_cast<MemoryBarrier>(state).pending}; });
  }
  if (d.name == "mbarrier") {
    return decode_memory_barrier(
        d, static_cast<BarrierStep>(d.choose({"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"})));
  }
  if (d.name != "cp") return nullptr;
  d.choose({"async"});
  if (d.take("mbarrier") && d.take("arrive")) return decode_memory_barrier(d, BarrierStep::after_copies);
  if (d.take("commit_group")) {
    return [](Warp& warp, const Instruction&, Lanes lanes) {
      for_each_lane(lanes, [&](unsigned lane) { ++warp.threads[lane].committed_groups; });
    };
  }
  if (d.take("wait_all")) {
    return [](Warp& warp, const Instruction&, Lanes lanes) {
      for_each_lane(lanes, [&](unsigned lane) { finish_all_copies(warp, lane); });
    };
  }
  if (!d.take("wait_group")) return decode_copy(d);
  d.take_inputs(0, 1);
  return wait_for_groups;
}

}  // namespace cudaxx::emulator::ptx
