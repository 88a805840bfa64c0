// Modules and their kernels.
#pragma once

#include <optional>

#include "emulator/model/memory.hpp"
#include "emulator/ptx/declarations.hpp"

namespace cudaxx::emulator {

struct Module;

struct Function : Object {
  std::string name;
  std::weak_ptr<Module> module;
  std::optional<KernelDeclaration> declared;  ///< Known only from PTX.
  int max_dynamic_shared = limits::shared_per_block;
  int shared_carveout = -1;

  int static_shared() const { return declared ? declared->shared_bytes : 0; }
  int max_threads() const { return declared ? declared->max_threads : limits::threads_per_block; }
};

struct Module : Object {
  std::optional<Declarations> declared;  ///< Known only from PTX.
  std::map<std::string, std::shared_ptr<Function>> functions;
  std::map<std::string, std::shared_ptr<Allocation>> globals;
};

struct BadImage {
  CUresult status;
  std::string log;
};

/// The declarations of PTX; machine code shows none. Throws `BadImage`.
std::optional<Declarations> read_image(const char* image);

void allocate_globals(Module& module);
void unload(Module& module);

}  // namespace cudaxx::emulator
