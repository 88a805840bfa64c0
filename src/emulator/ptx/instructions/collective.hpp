// Instructions for which threads wait for each other: barriers, shuffles, votes and their kin.
//
// Lanes that have parted may come to a collective at different times, and even by different instructions. So each first
// gathers, and the work is done once all have come.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Some of the warp's lanes have ended, and nothing waits for those.
void stop_waiting_for_ended(Warp& warp);

}  // namespace cudaxx::emulator::ptx
