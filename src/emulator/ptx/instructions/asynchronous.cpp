#include "emulator/ptx/instructions/asynchronous.hpp"

#include <algorithm>
#include <cstring>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

void require_common(const Access& access) {
  if (access.area->is_common()) return;
  access.warp.fail(Report::Kind::out_of_bounds, access.instruction, first_of(access.lanes),
                   "takes a local address for a shared one");
}

/// Its input limits how many bytes come from the source; the rest are zeros.
struct Copy {
  AddressOperand destination;
  AddressOperand source;
  unsigned size;
};

/// The input is a count, or a predicate that says to ignore the source.
unsigned bytes_to_read(const Warp& warp, const Instruction& instruction, unsigned lane) {
  const unsigned size = instruction.details_as<Copy>().size;
  const Bits limit = warp.in(instruction.in(0))[lane];
  if (instruction.in(0).width == 1) return limit % 2 == 1 ? 0 : size;
  return static_cast<unsigned>(std::min<Bits>(u32.truncate(limit), size));
}

/// Fills the lanes' pieces. A lane that wants only part of its source reads that a byte at a time.
void read_source(Warp& warp, const Instruction& instruction, Lanes lanes,
                 std::span<AsyncCopy::Piece, lane_count> pieces) {
  const auto& copy = instruction.details_as<Copy>();
  const auto read = [&](Lanes readers, unsigned first, unsigned size) {
    const Addresses from = addresses_of(warp, {copy.source.base, copy.source.offset + first});
    access_memory(warp, instruction, readers, from, {Purpose::copy_start, Effect::reads, size},
                  [&](const Access& access) {
                    for_each_lane(access.lanes, [&](unsigned lane) {
                      for (unsigned i = 0; i < size; ++i)
                        pieces[lane].bytes[first + i] = access.place(lane).after(i).get();
                    });
                  });
  };
  const Lanes partial =
      lanes_where(lanes, [&](unsigned lane) { return bytes_to_read(warp, instruction, lane) < copy.size; });
  while (lanes != 0) {
    const unsigned lane = first_of(lanes);
    const Lanes whole = before_any(lanes, lanes & partial);
    if (whole != 0) read(whole, 0, copy.size);
    for (unsigned byte = 0; whole == 0 && byte < bytes_to_read(warp, instruction, lane); ++byte)
      read(only(lane), byte, 1);
    lanes &= ~(whole | only(lane));
  }
}

/// The source is read at once, but the bytes land only when something waits.
void begin_copy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& copy = instruction.details_as<Copy>();
  for (const Operand base : {copy.destination.base, copy.source.base})
    warp.decide(instruction, base, lanes, "an address");
  const Addresses to = addresses_of(warp, copy.destination);
  std::array<AsyncCopy::Piece, lane_count> pieces{};
  for_each_lane(lanes, [&](unsigned lane) {
    pieces[lane] = {lane, warp.threads[lane].committed_groups, to.of_lane[lane], {}};
    pieces[lane].bytes.fill({std::byte{0}, true});
  });
  read_source(warp, instruction, lanes, pieces);
  access_memory(warp, instruction, lanes, to, {Purpose::copy_start, Effect::writes, copy.size}, require_common);
  AsyncCopy& begun = warp.copies.emplace_back(AsyncCopy{&instruction, {}});
  for_each_lane(lanes, [&](unsigned lane) { begun.pieces.push_back(pieces[lane]); });
}

/// Lands the pieces for which `is_due`.
template <class IsDue>
void finish_copies(Warp& warp, IsDue is_due) {
  for (AsyncCopy& copy : warp.copies) {
    const unsigned size = copy.instruction->details_as<Copy>().size;
    Addresses to{{}, Space::low};
    std::array<const AsyncCopy::Piece*, lane_count> due{};
    for (const AsyncCopy::Piece& piece : copy.pieces) {
      if (is_due(piece)) due[piece.lane] = &piece;
      to.of_lane[piece.lane] = piece.destination;
    }
    const Lanes lanes = lanes_where(all_lanes, [&](unsigned lane) { return due[lane] != nullptr; });
    access_memory(warp, *copy.instruction, lanes, to, {Purpose::copy_end, Effect::writes, size},
                  [&](const Access& access) {
                    for_each_lane(access.lanes, [&](unsigned lane) {
                      for (unsigned i = 0; i < size; ++i) access.place(lane).after(i).put(due[lane]->bytes[i]);
                    });
                  });
    std::erase_if(copy.pieces, is_due);
  }
  std::erase_if(warp.copies, [](const AsyncCopy& copy) { return copy.pieces.empty(); });
}

/// The input is how many of the latest groups may stay in flight.
void wait_for_groups(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Row& allowed = warp.in(instruction.in(0));
  finish_copies(warp, [&](const AsyncCopy::Piece& piece) {
    return has(lanes, piece.lane) && warp.threads[piece.lane].committed_groups - piece.group > allowed[piece.lane];
  });
}

/// The eight bytes of an `mbarrier`, and also the state that an arrival returns.
struct MemoryBarrier {
  std::uint64_t expected : 20;
  std::uint64_t pending : 20;
  std::uint64_t phase : 24;
};

enum class BarrierStep : std::uint8_t { init, inval, arrive, arrive_drop, test_wait, try_wait, after_copies };

struct BarrierUse {
  BarrierStep step;
  AddressOperand address{};
  bool by_parity = false;  ///< A wait's input is a phase's parity, and not a state.
  bool counts = true;      ///< An arrival lowers the pending count.
};

/// Calls `change(barrier, operand)` on each lane's barrier in turn, which gives the lane's result.
template <class Change>
void use_barriers(Warp& warp, const Instruction& instruction, Lanes lanes, const Addresses& addresses, Change change) {
  constexpr unsigned size = sizeof(MemoryBarrier);
  const BarrierStep step = instruction.details_as<BarrierUse>().step;
  access_memory(warp, instruction, lanes, addresses, {Purpose::barrier, Effect::writes, size},
                [&](const Access& access) {
                  require_common(access);
                  for_each_lane(access.lanes, [&](unsigned lane) {
                    const Place place = access.place(lane);
                    if (step != BarrierStep::init && !place.is_written(size))
                      warp.fail(Report::Kind::trap, instruction, lane, "uses an mbarrier that is not initialised");
                    MemoryBarrier barrier{};
                    std::memcpy(&barrier, place.data, size);
                    warp.out(instruction.out(0))[lane] =
                        change(barrier, instruction.inputs.empty() ? 1 : warp.in(instruction.in(0))[lane]);
                    std::memcpy(place.data, &barrier, size);
                    place.set_written(size, step != BarrierStep::inval);
                  });
                });
  warp.mark(instruction.out(0), lanes, 0);
}

/// `init` and `inval`.
void reset_barrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& use = instruction.details_as<BarrierUse>();
  use_barriers(warp, instruction, lanes, addresses_of(warp, use.address), [&](MemoryBarrier& barrier, Bits count) {
    if (use.step == BarrierStep::init) barrier = {count & 0xfffffU, count & 0xfffffU, 0};
    return Bits{0};
  });
}

void arrive_on_barrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& use = instruction.details_as<BarrierUse>();
  const Addresses addresses = addresses_of(warp, use.address);
  if (use.step == BarrierStep::after_copies) finish_all_copies(warp, lanes);
  use_barriers(warp, instruction, lanes, addresses, [&](MemoryBarrier& barrier, Bits count) {
    const auto state = std::bit_cast<Bits>(barrier);
    if (use.step == BarrierStep::arrive_drop) barrier.expected = (barrier.expected - count) & 0xfffffU;
    if (use.counts) barrier.pending = (barrier.pending - count) & 0xfffffU;
    if (barrier.pending == 0) barrier = {barrier.expected, barrier.expected, (barrier.phase + 1U) & 0xffffffU};
    return state;
  });
  warp.grid.tell(&Observer::arrived, warp, lanes, addresses.of_lane);
}

void test_barrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& use = instruction.details_as<BarrierUse>();
  const Addresses addresses = addresses_of(warp, use.address);
  use_barriers(warp, instruction, lanes, addresses, [&](const MemoryBarrier& barrier, Bits operand) {
    const Bits awaited = use.by_parity ? operand : std::bit_cast<MemoryBarrier>(operand).phase;
    return (awaited ^ barrier.phase) % 2;
  });
  const Row& results = warp.out(instruction.out(0));
  warp.grid.tell(&Observer::passed, warp, lanes_where(lanes, [&](unsigned lane) { return results[lane]; }),
                 addresses.of_lane);
  warp.activity.polled = true;
}

Handler decode_memory_barrier(Decoder& d, BarrierStep step) {
  BarrierUse use{
      .step = step, .by_parity = d.take("parity"), .counts = step != BarrierStep::after_copies || d.take("noinc")};
  const Space space = d.take_any({"shared", "shared::cta"}) ? Space::low : Space::generic;
  d.take_any({"release", "acquire", "relaxed"});
  for (const char* harmless : {"cta", "noComplete", "b64"}) d.take(harmless);
  const std::size_t address = d.argument(0).is_address ? 0 : 1;
  if (address == 1) d.add_outputs(d.argument(0));
  use.address = d.address(d.argument(address), space);
  d.take_inputs(address + 1, 2);
  d.instruction.details = use;
  if (step == BarrierStep::init || step == BarrierStep::inval) return reset_barrier;
  return step == BarrierStep::test_wait || step == BarrierStep::try_wait ? test_barrier : arrive_on_barrier;
}

Handler decode_copy(Decoder& d) {
  d.choose({"shared", "shared::cta"});
  d.choose({"global"});
  d.ignore_cache_hints();
  const Bits size = d.argument(2).terms.front().value;
  if (size != 4 && size != 8 && size != 16) throw Mismatch{};
  d.instruction.details =
      Copy{d.address(d.argument(0), Space::low), d.address(d.argument(1), Space::generic), static_cast<unsigned>(size)};
  d.take_inputs(d.arguments.size() - 1, 1);
  return begin_copy;
}

}  // namespace

void finish_all_copies(Warp& warp, Lanes lanes) {
  finish_copies(warp, [&](const AsyncCopy::Piece& piece) { return has(lanes, piece.lane); });
}

Handler decode_asynchronous(Decoder& d) {
  if (d.name == "mbarrier" && d.take("pending_count")) {
    d.take_type();
    return computes(d, [](Form, Bits state) { return Bits{std::bit_cast<MemoryBarrier>(state).pending}; });
  }
  if (d.name == "mbarrier") {
    return decode_memory_barrier(
        d, d.choose<BarrierStep>({"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"}));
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
    return [](Warp& warp, const Instruction&, Lanes lanes) { finish_all_copies(warp, lanes); };
  }
  if (!d.take("wait_group")) return decode_copy(d);
  d.take_inputs(0, 1);
  return wait_for_groups;
}

}  // namespace cudaxx::emulator::ptx
