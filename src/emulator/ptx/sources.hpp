// Where an instruction comes from, as a report says it.
#pragma once

#include <span>

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

/// Whether a path is that of a header of the toolkit or the system, and so not the user's to mend.
bool is_library_header(std::string_view path);

/// Whether the kernel itself is in such a header, as Thrust's are.
bool is_library_kernel(const Program& program, std::uint32_t kernel);

struct Origin {
  /// Such as `sum.cu:12 (inside cub/block/block_load.cuh:98), called from sum.cu:40`, or `line 40 of the PTX`.
  std::string text;
  std::string brief;  ///< Only the first line that `text` names, with its whole path.
  std::string file;   ///< With `line`, the innermost of the user's own lines, if there is one.
  unsigned line = 0;
};

/// `calls` are those that led there, from the innermost.
Origin origin_of(const Program& program, const Instruction& instruction,
                 std::span<const Instruction* const> calls = {});

}  // namespace cudaxx::emulator::ptx
