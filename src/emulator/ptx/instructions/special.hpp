// Special registers, such as `%tid.x`.
#pragma once

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

/// Makes `instruction` read the special register of that name into its output. False if there is none.
bool read_special_register(std::string_view name, Instruction& instruction);

}  // namespace cudaxx::emulator::ptx
