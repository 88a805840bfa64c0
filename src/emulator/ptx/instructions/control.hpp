// Branches, calls and the end of a thread. The parser makes the first two itself, since they name labels and functions.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Goes to `target`.
void branch(Warp& warp, const Instruction& instruction, Lanes lanes);
/// Goes to the element of jump table `target` that the input picks.
void branch_by_table(Warp& warp, const Instruction& instruction, Lanes lanes);
/// Calls the function at the address in the input, with the slots of call `target`.
void call_function(Warp& warp, const Instruction& instruction, Lanes lanes);
/// Stands for an instruction that the interpreter lacks. Only a call through a pointer can lead there.
void refuse_instruction(Warp& warp, const Instruction& instruction, Lanes lanes);

}  // namespace cudaxx::emulator::ptx
