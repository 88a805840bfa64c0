// Reads PTX text, by NVIDIA's published PTX ISA.
#pragma once

#include "emulator/ptx/parser/lexer.hpp"
#include "emulator/ptx/parser/target.hpp"

namespace cudaxx::emulator::ptx {

/// Throws `BadPtx`. An instruction that the interpreter lacks is no error: it only marks its function.
Program parse(std::string_view text, const Target& target);

}  // namespace cudaxx::emulator::ptx
