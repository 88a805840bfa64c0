// Instructions for which threads wait for each other: barriers, shuffles, votes and their kin.
//
// Lanes that have parted may come to a collective at different times, and even by different instructions. So each first
// gathers, and the work is done once all have come.
#pragma once

#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {

/// Some of the warp's lanes have ended, and nothing waits for those.
void stop_waiting_for_ended(Warp& warp);

/// The lanes wait for all of the warp that are alive.
void gather_warp(Warp& warp, const Instruction& instruction, Lanes lanes);
/// For lanes that have gathered: faults unless they are all 32, at this very instruction.
void require_whole_warp(Warp& warp, const Instruction& instruction, Lanes lanes);
[[noreturn]] void fail_in_partial_warpgroup(const Warp& warp, const Instruction& instruction);

inline void take_sync_aligned(Decoder& decoder) {
  decoder.choose({"sync"});
  decoder.take("aligned");
}

/// The handler of a `.sync.aligned` instruction, whose `work` all 32 lanes do together.
template <void (*work)(Warp&, const Instruction&)>
Handler by_whole_warp(Decoder& decoder) {
  decoder.instruction.transfers_control = true;
  decoder.instruction.complete = [](Warp& warp, const Instruction& instruction, Lanes lanes) {
    require_whole_warp(warp, instruction, lanes);
    work(warp, instruction);
  };
  return gather_warp;
}

}  // namespace cudaxx::emulator::ptx
