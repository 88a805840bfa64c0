#include "emulator/ptx/instructions/asynchronous.hpp"

#include <algorithm>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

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
  access_memory(warp, instruction, lanes, to, {Purpose::copy_start, Effect::writes, copy.size},
                [](const Access& access) { access.require(Area::Kind::shared); });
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

Handler decode_copy(Decoder& d) {
  d.choose({"shared", "shared::cta"});
  d.choose({"global"});
  d.ignore_cache_hints();
  const Bits size = d.argument(2).terms.front().value;
  if (size != 4 && size != 8 && size != 16) throw Mismatch{};
  d.instruction.details =
      Copy{d.address(d.argument(0), Space::low), d.address(d.argument(1), Space::generic), static_cast<unsigned>(size)};
  d.take_inputs(d.arguments.size() - 1, 1);
  d.instruction.is_copy = true;
  return begin_copy;
}

}  // namespace

void finish_all_copies(Warp& warp, Lanes lanes) {
  finish_copies(warp, [&](const AsyncCopy::Piece& piece) { return has(lanes, piece.lane); });
}

Handler decode_asynchronous(Decoder& d) {
  if (d.name != "cp") return nullptr;
  d.choose({"async"});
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
