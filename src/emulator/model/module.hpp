// Modules, their kernels, and the host functions that stand in for them.
#pragma once

#include <optional>

#include "emulator/control.hpp"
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

struct StandIn {
  std::vector<CudaxxEmulatorParameter> parameters;
  std::shared_ptr<void> closure;
  void (*run)(void* closure, CudaxxEmulatorLaunch* launch);
};

std::map<std::string, std::shared_ptr<StandIn>>& stand_ins();

}  // namespace cudaxx::emulator
