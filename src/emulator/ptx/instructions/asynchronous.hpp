// Asynchronous copies into shared memory, and the barriers in shared memory that can wait for them.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Lands all the copies that the lanes have begun.
void finish_all_copies(Warp& warp, Lanes lanes);

}  // namespace cudaxx::emulator::ptx
