// What a kernel and the functions that it calls need.
#pragma once

#include <set>

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

struct Needs {
  std::set<std::uint32_t> shared_variables;
  std::size_t shared_bytes = 0;
  bool uses_tiles = false;
  std::string unsupported;
};

Needs needs_of(const Program& program, std::uint32_t kernel);

}  // namespace cudaxx::emulator::ptx
