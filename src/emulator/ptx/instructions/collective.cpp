#include "emulator/ptx/instructions/collective.hpp"

#include <variant>

#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

enum class Shuffle : std::uint8_t { up, down, butterfly, index };
enum class Vote : std::uint8_t { all, any, uniform, ballot };
enum class Match : std::uint8_t { any, all };
enum class Reduction : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor };
/// A block barrier's inputs are its number, its count of threads or 0, and a reduction's predicate.
enum class BarrierKind : std::uint8_t { counts, all_hold, any_holds, waits, only_arrives };

/// Lanes gather with those whose instruction has the same `complete` and `kind`.
struct Collective {
  std::variant<std::monostate, Shuffle, Vote, Match, Reduction, BarrierKind> kind{};
  bool is_aligned = false;  ///< For a barrier that all must reach by the same instruction, as with `__syncthreads()`.
};

template <class Kind>
Kind kind_of(const Instruction& instruction) {
  return std::get<Kind>(instruction.details_as<Collective>().kind);
}

/// Of results that are listed in the order of the enumerators, the one for `kind`.
template <class Kind, class First, class... Others>
First pick(Kind kind, First first, Others... others) {
  return std::array<First, 1 + sizeof...(others)>{first, others...}[static_cast<std::size_t>(kind)];
}

/// A waiting lane's view of its own instruction. It holds until the next is made.
struct Member {
  Member(Warp& of, unsigned which) : warp(of), lane(which), instruction(*of.waits_at[which]) {
    warp.enter(instruction.function);
  }

  Bits in(unsigned index) const { return warp.in(instruction.in(index))[lane]; }
  bool is_unwritten(unsigned index) const { return has(warp.unwritten(instruction.in(index)), lane); }
  void set(unsigned index, Bits value, bool unwritten) const {
    warp.out(instruction.out(index))[lane] = value;
    warp.mark(instruction.out(index), only(lane), unwritten ? all_lanes : 0);
  }

  Warp& warp;
  unsigned lane;
  const Instruction& instruction;
};

/// One operand of all the members.
struct Gathered {
  Gathered(Warp& warp, Lanes lanes, unsigned index) {
    for_each_lane(lanes, [&](unsigned lane) {
      const Member member(warp, lane);
      values[lane] = member.instruction.form.source.truncate(member.in(index));
      if (member.is_unwritten(index)) unwritten |= only(lane);
    });
  }

  Row values{};
  Lanes unwritten = 0;
};

bool are_alike(const Instruction& a, const Instruction& b) {
  if (&a == &b) return true;
  const auto* const details = std::any_cast<Collective>(&a.details);
  return a.complete == b.complete && (details == nullptr || details->kind == b.details_as<Collective>().kind);
}

void run_complete_collectives(Warp& warp) {
  for (Lanes left = warp.gathering; left != 0;) {
    const unsigned leader = first_of(left);
    const Instruction& instruction = *warp.waits_at[leader];
    const Lanes come = lanes_where(left, [&](unsigned lane) {
      return warp.waits_for[lane] == warp.waits_for[leader] && are_alike(*warp.waits_at[lane], instruction);
    });
    left &= ~come;
    if (come != (warp.waits_for[leader] & warp.alive)) continue;
    warp.gathering &= ~come;
    if (!instruction.outputs.empty()) warp.grid.tell(&Observer::lanes_exchanged, warp, come);
    instruction.complete(warp, instruction, come);
  }
}

/// The lanes that take part: the whole warp, those in the last input, or those that are there with no `.sync`.
enum class Members : std::uint8_t { all, in_mask, active };

template <Members members>
void gather(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    warp.waits_at[lane] = &instruction;
    warp.waits_for[lane] = members == Members::in_mask ? static_cast<Lanes>(warp.in(instruction.inputs.back())[lane])
                           : members == Members::all   ? all_lanes
                                                       : lanes;
    if (!has(warp.waits_for[lane], lane))
      warp.fail(Report::Kind::trap, instruction, lane, "is not in the mask of its warp collective");
  });
  warp.gathering |= lanes;
  run_complete_collectives(warp);
}

/// A value from a lane that takes no part counts as unwritten.
void shuffle(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto kind = kind_of<Shuffle>(instruction);
  const Gathered given(warp, lanes, 0);
  for_each_lane(lanes, [&](unsigned lane) {
    const Member member(warp, lane);
    const auto own = static_cast<int>(lane);
    const auto amount = static_cast<int>(member.in(1) % 32);
    const auto clamp = static_cast<int>(member.in(2) % 32);
    const auto segment = static_cast<int>((member.in(2) >> 8U) % 32);
    const int bound = (own & segment) | (clamp & ~segment);
    const int wanted = pick(kind, own - amount, own + amount, own ^ amount, (own & segment) | (amount & ~segment));
    const bool is_in_range = kind == Shuffle::up ? wanted >= bound : wanted <= bound;
    const auto source = static_cast<unsigned>(is_in_range ? wanted : own);
    member.set(0, given.values[source], has(given.unwritten | ~lanes, source) || member.is_unwritten(1));
    member.set(1, Bits{is_in_range}, false);
  });
}

/// A ballot has a bit for each lane, so it is unwritten only if all are.
void vote(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Gathered given(warp, lanes, 0);
  const Lanes ayes = lanes_where(lanes, [&](unsigned lane) { return given.values[lane] % 2 == 1; });
  const Bits result =
      pick(kind_of<Vote>(instruction), Bits{ayes == lanes}, ayes != 0, ayes == 0 || ayes == lanes, ayes);
  for_each_lane(lanes, [&](unsigned lane) { Member(warp, lane).set(0, result, given.unwritten == lanes); });
}

void match(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Gathered given(warp, lanes, 0);
  for_each_lane(lanes, [&](unsigned lane) {
    const Lanes alike = lanes_where(lanes, [&](unsigned other) { return given.values[other] == given.values[lane]; });
    const Member member(warp, lane);
    member.set(0, kind_of<Match>(instruction) == Match::any || alike == lanes ? alike : 0, has(given.unwritten, lane));
    member.set(1, Bits{alike == lanes}, has(given.unwritten, lane));
  });
}

void reduce_lanes(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Gathered given(warp, lanes, 0);
  const Type type = instruction.form.type;
  Bits total = given.values[first_of(lanes)];
  for_each_lane(lanes & (lanes - 1), [&](unsigned lane) {
    const Bits value = given.values[lane];
    const bool is_less = type.value_of(value) < type.value_of(total);
    total = pick(kind_of<Reduction>(instruction), total + value, is_less ? value : total, is_less ? total : value,
                 total & value, total | value, total ^ value);
  });
  for_each_lane(lanes, [&](unsigned lane) { Member(warp, lane).set(0, total, given.unwritten != 0); });
}

void elect(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    Member(warp, lane).set(0, first_of(lanes), false);
    Member(warp, lane).set(1, Bits{lane == first_of(lanes)}, false);
  });
}

void synchronize_warp(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  warp.grid.tell(&Observer::lanes_met, warp, lanes);
}

Row address_of(const Block& block, const Barrier& barrier) {
  return in_every_lane(
      block.shared_at(barrier_places::of_block + static_cast<Address>(&barrier - block.barriers.data())));
}

void give_reductions(const Barrier& barrier) {
  Bits ayes = 0;
  Bits threads = 0;
  bool is_unwritten = false;
  for (Warp* warp : barrier.waiting) {
    const Gathered given(*warp, warp->at_barrier, 2);
    for_each_lane(warp->at_barrier, [&](unsigned lane) { ayes += given.values[lane] % 2; });
    threads += static_cast<Bits>(std::popcount(warp->at_barrier));
    is_unwritten |= given.unwritten != 0;
  }
  for (Warp* warp : barrier.waiting) {
    for_each_lane(warp->at_barrier, [&](unsigned lane) {
      const Member member(*warp, lane);
      const auto kind = kind_of<BarrierKind>(member.instruction);
      const bool holds = kind == BarrierKind::all_hold ? ayes == threads : ayes != 0;
      member.set(0, kind == BarrierKind::counts ? ayes : Bits{holds}, is_unwritten);
    });
  }
}

const Instruction& barrier_instruction(const Warp& warp) { return *warp.waits_at[first_of(warp.at_barrier)]; }

void open_if_complete(const Grid& grid, Block& block, Barrier& barrier) {
  if (barrier.arrived_warps == 0 ||
      barrier.arrived_warps < (barrier.expected_warps != 0 ? barrier.expected_warps : block.live_warps))
    return;
  if (!barrier.waiting.empty() &&
      kind_of<BarrierKind>(barrier_instruction(*barrier.waiting.front())) != BarrierKind::waits)
    give_reductions(barrier);
  grid.tell(&Observer::warps_met, block, barrier.waiting);
  for (Warp* warp : barrier.waiting) {
    if (barrier.expected_warps != 0) grid.tell(&Observer::passed, *warp, warp->at_barrier, address_of(block, barrier));
    warp->at_barrier = 0;
  }
  barrier.waiting.clear();
  barrier.arrived_warps = 0;
}

void require_same_barrier(Warp& warp, unsigned lane, const Warp& other, unsigned other_lane) {
  const Instruction& ours = *warp.waits_at[lane];
  const Instruction& theirs = *other.waits_at[other_lane];
  if (&ours == &theirs || !ours.details_as<Collective>().is_aligned) return;
  warp.fail(Report::Kind::deadlock, ours, lane,
            "waits at a barrier, but " + other.describe(theirs, other_lane) + " waits at another");
}

/// The whole warp has come.
void arrive_at_barrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Member leader(warp, first_of(lanes));
  for_each_lane(lanes, [&](unsigned lane) { require_same_barrier(warp, lane, warp, leader.lane); });
  Barrier& barrier = warp.block.barriers[leader.in(0) % warp.block.barriers.size()];
  barrier.expected_warps = static_cast<unsigned>((u32.truncate(leader.in(1)) + lane_count - 1) / lane_count);
  if (barrier.expected_warps != 0) {
    warp.grid.tell(&Observer::arrived, warp, lanes, address_of(warp.block, barrier), Arrival::releases);
  } else if (!barrier.waiting.empty()) {
    require_same_barrier(warp, leader.lane, *barrier.waiting.front(), first_of(barrier.waiting.front()->at_barrier));
  }
  ++barrier.arrived_warps;
  if (kind_of<BarrierKind>(instruction) != BarrierKind::only_arrives) {
    warp.at_barrier = lanes;
    barrier.waiting.push_back(&warp);
  }
  open_if_complete(warp.grid, warp.block, barrier);
}

Handler decode_barrier(Decoder& d) {
  d.take("cta");
  const bool is_aligned = d.take("aligned") || d.name == "bar";
  std::vector<Operand>& inputs = d.instruction.inputs;
  BarrierKind kind{};
  if (const auto plain = d.take_any({"sync", "arrive"})) {
    kind = *plain == 0 ? BarrierKind::waits : BarrierKind::only_arrives;
    d.take_inputs(0, 2);
  } else {
    d.choose({"red"});
    kind = d.choose<BarrierKind>({"popc", "and", "or"});
    d.take_only_type();
    d.add_outputs(d.argument(0));
    d.take_inputs(1, 3);
    if (inputs.size() == 2) inputs.insert(inputs.begin() + 1, Operand{});
  }
  if (inputs.empty()) throw Mismatch{};
  d.instruction.complete = arrive_at_barrier;
  d.instruction.details = Collective{kind, is_aligned};
  return gather<Members::all>;
}

/// `operands` does not count the mask.
Handler gathers(Decoder& d, std::size_t operands, Handler complete, const Collective& collective = {}) {
  const bool has_mask = d.take("sync");
  if (!has_mask && !d.is({"shfl", "vote"})) throw Unsupported{};
  d.take_operands(operands + (has_mask ? 1 : 0));
  d.instruction.complete = complete;
  d.instruction.details = collective;
  return has_mask ? gather<Members::in_mask> : gather<Members::active>;
}

}  // namespace

void stop_waiting_for_ended(Warp& warp) {
  run_complete_collectives(warp);
  if (warp.alive != 0) return;
  for (const Warp* waiting : warp.block.warpgroups[warp.number / Block::warps_a_group])
    fail_in_partial_warpgroup(*waiting, *waiting->waits_at[0]);
  if (--warp.block.live_warps == 0) --warp.block.cluster.live_blocks;
  for (Barrier& barrier : warp.block.barriers) open_if_complete(warp.grid, warp.block, barrier);
}

void gather_warp(Warp& warp, const Instruction& instruction, Lanes lanes) {
  gather<Members::all>(warp, instruction, lanes);
}

void require_whole_warp(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Lanes here = lanes_where(lanes, [&](unsigned lane) { return warp.waits_at[lane] == &instruction; });
  if (here == all_lanes) return warp.enter(instruction.function);
  const unsigned other = first_of(~here);
  warp.fail(Report::Kind::trap, instruction, first_of(here),
            "needs its whole warp, but lane " + std::to_string(other) +
                (has(lanes, other) ? " is at " + warp.origin(*warp.waits_at[other], other).text
                                   : " has exited or was not launched"));
}

void fail_in_partial_warpgroup(const Warp& warp, const Instruction& instruction) {
  const unsigned first = warp.number / Block::warps_a_group * Block::warps_a_group;
  warp.fail(Report::Kind::trap, instruction, 0,
            "needs its whole warpgroup, but one of warps " + std::to_string(first) + " to " +
                std::to_string(first + Block::warps_a_group - 1) + " has exited or was not launched");
}

Handler decode_collective(Decoder& d) {
  if (d.name == "activemask") {
    d.take_type();
    d.take_operands(0);
    return [](Warp& warp, const Instruction& instruction, Lanes lanes) {
      for_each_lane(lanes, [&](unsigned lane) { warp.out(instruction.out(0))[lane] = lanes; });
      warp.mark(instruction.out(0), lanes, 0);
    };
  }
  if (!d.is({"bar", "barrier", "shfl", "vote", "match", "redux", "elect"})) return nullptr;
  d.instruction.transfers_control = true;
  if (d.is({"bar", "barrier"}) && !d.take("warp")) return decode_barrier(d);
  if (d.is({"bar", "barrier"})) {
    d.choose({"sync"});
    d.add_inputs(d.argument(0));
    d.instruction.complete = synchronize_warp;
    return gather<Members::in_mask>;
  }
  if (d.name == "elect") return gathers(d, 0, elect);
  if (d.take_only_type().is_floating()) throw Unsupported{};
  if (d.name == "shfl") return gathers(d, 3, shuffle, {d.choose<Shuffle>({"up", "down", "bfly", "idx"})});
  if (d.name == "vote") return gathers(d, 1, vote, {d.choose<Vote>({"all", "any", "uni", "ballot"})});
  if (d.name == "match") return gathers(d, 1, match, {d.choose<Match>({"any", "all"})});
  return gathers(d, 1, reduce_lanes, {d.choose<Reduction>({"add", "min", "max", "and", "or", "xor"})});
}

}  // namespace cudaxx::emulator::ptx
