// Reads the declarations of a PTX module. It checks the outline of the code, and runs none of it.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/ptx/limits.hpp"

namespace cudaxx::emulator {

struct Variable {
  std::size_t size = 0;
  std::size_t alignment = 1;
  std::vector<std::byte> initial{};  ///< The rest is zero.
};

struct KernelDeclaration {
  std::vector<Variable> parameters;
  int target = 0;  ///< 80 for `sm_80`.
  int shared_bytes = 0;
  int max_threads = limits::threads_per_block;
};

struct Declarations {
  std::map<std::string, KernelDeclaration> kernels;
  std::map<std::string, Variable> globals;
};

struct BadPtx {
  enum class Kind { not_ptx, too_new, invalid } kind;
  std::string log;
};

/// Throws `BadPtx`, also for a target beyond `architecture` or a major version beyond `newest_version`.
Declarations read_ptx(std::string_view text, int architecture, unsigned newest_version);

}  // namespace cudaxx::emulator
