// `cp.async`: each thread's own copies of a few bytes into shared memory.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Lands all the copies that the lanes have begun.
void finish_all_copies(Warp& warp, Lanes lanes);

}  // namespace cudaxx::emulator::ptx
