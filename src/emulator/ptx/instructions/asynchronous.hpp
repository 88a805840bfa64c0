// Asynchronous copies into shared memory, and the barriers in shared memory that can wait for them.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Lands all the copies that a lane has begun.
void finish_all_copies(Warp& warp, unsigned lane);

}  // namespace cudaxx::emulator::ptx
