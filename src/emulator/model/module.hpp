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
  ptx::ClusterRule clusters;
  bool allows_large_clusters = false;  ///< Beyond the portable size.
  int cluster_policy = 0;
  const void* host_stub = nullptr;  ///< What the runtime knows it by.

  int static_shared() const { return static_cast<int>(needs.shared_bytes); }
  /// The most that `max_dynamic_shared` can be raised to.
  int dynamic_shared_room() const { return multiprocessor().shared_bytes_per_block() - static_shared(); }
  bool allows_dynamic_shared(std::size_t bytes) const {
    return bytes <= static_cast<std::size_t>(std::min(max_dynamic_shared, dynamic_shared_room()));
  }
  int max_threads() const { return code != nullptr ? code->max_threads : limits::threads_per_block; }
};

struct Module : Object {
  std::shared_ptr<const ptx::Program> program;  ///< None for machine code.
  std::optional<ptx::LineMap> line_map;         ///< Only for coverage.
  std::map<std::string, std::shared_ptr<Function>> functions;
  std::multimap<std::string, std::shared_ptr<Allocation>> globals;
};

struct BadImage {
  CUresult status;
  std::string log;
};

/// Reads an image into a new module, and allocates its variables. Throws `BadImage` or `Failure`.
void load(Module& module, const char* image);

/// `__managed__` variables by name. Every device's module of one source has the same.
using ManagedVariables = std::map<std::string, std::shared_ptr<Allocation>>;

/// As `load`, for PTX. It allocates those of `managed` that are null.
void load_ptx(Module& module, std::string_view text, ManagedVariables& managed);

/// `texts` each end in a zero byte, and an empty one follows. This is the one with the newest target that such a device
/// runs; empty if there is none.
std::string_view best_ptx(const char* texts, int architecture);

/// The lowest architecture that runs one of those texts, or 0.
int lowest_architecture_for(const char* texts);

/// Fails with `CUDA_ERROR_NOT_FOUND` if its PTX has no such kernel. In machine code, any name is found.
std::shared_ptr<Function> find_function(const std::shared_ptr<Module>& module, const std::string& name);

/// How many such blocks one multiprocessor runs at once.
int active_blocks(const Function& function, int threads, std::size_t dynamic_shared);

void unload(Module& module);

}  // namespace cudaxx::emulator
