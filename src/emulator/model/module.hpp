// Modules and their kernels.
#pragma once

#include <optional>

#include "emulator/model/memory.hpp"
#include "emulator/model/multiprocessor.hpp"
#include "emulator/ptx/line_map.hpp"
#include "emulator/ptx/needs.hpp"

namespace cudaxx::emulator {

struct Module;

struct Function : Object {
  std::string name;
  std::weak_ptr<Module> module;
  const ptx::Function* code = nullptr;  ///< Null in a module of machine code.
  ptx::Needs needs;
  int target = 0;  ///< 80 for `sm_80`.
  int max_dynamic_shared = limits::shared_per_block;
  int shared_carveout = -1;

  int static_shared() const { return static_cast<int>(needs.shared_bytes); }
  /// The most that `max_dynamic_shared` can be raised to.
  int dynamic_shared_room() const { return multiprocessor().shared_bytes_per_block() - static_shared(); }
  bool allows_dynamic_shared(std::size_t bytes) const {
    return bytes <= static_cast<std::size_t>(std::min(max_dynamic_shared, dynamic_shared_room()));
  }
  int max_threads() const { return code != nullptr ? code->max_threads : limits::threads_per_block; }
};

struct Module : Object {
  std::optional<ptx::Program> program;   ///< None for machine code.
  std::optional<ptx::LineMap> line_map;  ///< Only for coverage.
  std::map<std::string, std::shared_ptr<Function>> functions;
  std::multimap<std::string, std::shared_ptr<Allocation>> globals;
};

struct BadImage {
  CUresult status;
  std::string log;
};

/// Reads an image into a new module, and allocates its variables. Throws `BadImage` or `Failure`.
void load(Module& module, const char* image);

/// Fails with `CUDA_ERROR_NOT_FOUND` if its PTX has no such kernel. In machine code, any name is found.
std::shared_ptr<Function> find_function(const std::shared_ptr<Module>& module, const std::string& name);

/// How many such blocks one multiprocessor runs at once.
int active_blocks(const Function& function, int threads, std::size_t dynamic_shared);

void unload(Module& module);

}  // namespace cudaxx::emulator
