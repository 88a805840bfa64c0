// Running a kernel: all that the rest of the emulator sees of the interpreter.
#pragma once

#include "emulator/ptx/launch.hpp"

namespace cudaxx::emulator::ptx {

Outcome run(const Launch& launch, DeviceMemory& memory);

}  // namespace cudaxx::emulator::ptx
