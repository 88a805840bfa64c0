// The device that PTX is read for.
#pragma once

#include <functional>

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

struct Target {
  int architecture;         ///< 80 for compute capability 8.0.
  unsigned newest_version;  ///< The newest major version of PTX.
  /// Gives a global or constant variable its memory.
  std::function<Address(const std::string& name, std::size_t size)> allocate;
};

}  // namespace cudaxx::emulator::ptx
