#pragma once

#include <cudaxx/detail/held_memory.hpp>
#include <cudaxx/launch.hpp>
#include <cudaxx/module.hpp>

#include "driver/state.hpp"

#include <array>
#include <optional>
#include <string>

namespace cudaxx::detail {

/// A device's limits on a launch.
struct LaunchLimits {
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  bool takes_host_pointers = true;  ///< Whether kernels find registered memory at the host's own address.
  bool has_clusters = false;
  bool has_cooperative_launch = false;
};

struct ModuleState {
  explicit ModuleState(std::shared_ptr<ContextState> owner) noexcept : context(std::move(owner)) {}
  ~ModuleState();

  const std::shared_ptr<ContextState> context;
  CUmodule handle = nullptr;
  LaunchLimits limits;
  bool is_relocatable = false;
  std::mutex globals_mutex;
  std::map<CUdeviceptr, HeldMemory::Owner> globals;  ///< Those that have been looked up.
};

struct KernelState {
  std::shared_ptr<ModuleState> module;
  std::string name;
  CUfunction handle = nullptr;
  unsigned max_threads = 0;
  /// Whether it was compiled for 9.0 or later. Older code has no way to wait for the kernel before it, whichever
  /// device runs it.
  bool can_overlap = false;
  std::optional<std::vector<std::size_t>> parameter_sizes;  ///< Nothing if the driver cannot tell.
  /// See `loader::Hooks`.
  std::string parameter_kinds;
  std::atomic<std::size_t> known_shared_memory{0};  ///< A dynamic size that is known to be allowed.
};

/// What parameter `index` is, if that is known to be a number of the other kind than `kind`; or null.
inline const char* confused_number(const KernelState& kernel, std::size_t index, ArgumentKind kind) noexcept {
  const char declared = index < kernel.parameter_kinds.size() ? kernel.parameter_kinds[index] : '?';
  if (declared == 'f' && kind == ArgumentKind::integer) return "a floating-point number, not an integer";
  return declared == 'i' && kind == ArgumentKind::floating ? "an integer, not a floating-point number" : nullptr;
}

/// `Module::kernel`, for a caller that knows the most parameters that the kernel can have. That spares the refused
/// driver call which otherwise ends the count, and which compute-sanitizer reports.
Result<Kernel> find_kernel(const Module& code, std::string_view name, std::size_t most_parameters);

/// The most that `set_max_dynamic_shared_memory` takes for this kernel.
Result<std::size_t> dynamic_shared_room(const Kernel& kernel);

/// `launch` with no checks, for cudaxx's own kernels. The context must be current.
Result<void> enqueue_kernel(CUstream stream, const KernelState& kernel, const LaunchConfig& config, void** values);

}  // namespace cudaxx::detail
