// Tells a load that may read a flag from one that only reads data, by where its value can go.
#pragma once

#include <span>

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

/// Sets `Instruction::steers` for the loads and atomics of a function. In doubt, one steers.
void find_steering_loads(const Function& function, std::span<Instruction> code);

}  // namespace cudaxx::emulator::ptx
