// The functions that the driver provides to device code: `printf`, `assert`, and setting a graph's condition.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Calls a function for which `is_built_in` holds, in one lane.
Bits call_built_in(Warp& warp, const Instruction& call, unsigned lane, const Function& callee,
                   std::vector<Bits> arguments);

}  // namespace cudaxx::emulator::ptx
