// Branches, calls and the end of a thread. The parser makes the first two itself, since they name labels and functions.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

struct Branch {
  std::uint32_t target;  ///< In `Program::code`.
};
void branch(Warp& warp, const Instruction& instruction, Lanes lanes);

/// The input picks an element of the table.
struct TableBranch {
  std::uint32_t table;  ///< In `Program::jump_tables`.
};
void branch_by_table(Warp& warp, const Instruction& instruction, Lanes lanes);

/// Calls the function at the address in the input. Its details are the `Signature` of the caller's slots.
void call_function(Warp& warp, const Instruction& instruction, Lanes lanes);
/// Stands for an instruction that the interpreter lacks. Only a call through a pointer can lead there.
void refuse_instruction(Warp& warp, const Instruction& instruction, Lanes lanes);

}  // namespace cudaxx::emulator::ptx
