// The controls of the emulator: the plain C interface between it and cudaxx-testing.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

/// What a stand-in is given when its launch runs.
struct CudaxxEmulatorLaunch {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void* const* arguments;  ///< The address of each argument's value.
  /// The host's copy of device memory, and its size to the end of the allocation. Null, with a fault, if there is none.
  void* (*memory)(CudaxxEmulatorLaunch* launch, const void* address, std::size_t* size);
  /// The same for a variable of the kernel's module.
  void* (*global)(CudaxxEmulatorLaunch* launch, const char* name, std::size_t* size);
  /// Loses the context with a `CUresult`, once the stand-in returns.
  void (*fault)(CudaxxEmulatorLaunch* launch, int status);
};

struct CudaxxEmulatorParameter {
  std::size_t size;
  std::size_t alignment;
  bool is_pointer;
  bool writes;
};

struct CudaxxEmulatorStandIn {
  const CudaxxEmulatorParameter* parameters;
  std::size_t parameter_count;
  void* closure;  ///< The emulator owns it.
  void (*run)(void* closure, CudaxxEmulatorLaunch* launch);
  void (*destroy)(void* closure);
};

/// Receives one item of a list. The texts last until it returns.
struct CudaxxEmulatorSink {
  void* list;
  void (*add)(void* list, const char* const texts[3], std::size_t bytes, int device);
};

/// A control that returns text returns null on success, and otherwise why it changed nothing.
///
/// The emulator has no soname, so an older cudaxx-testing may open it: new controls go at the end.
struct CudaxxEmulatorControls {
  const char* (*set_device_count)(int count);
  void (*set_device_memory)(std::size_t bytes);
  void (*set_memory_pools)(bool supported);
  void (*set_peer_access)(bool supported);
  const char* (*lose_context)(int device, int status);
  /// Fails the nth call of `name`, or of any name if that is empty. A status of 0 means the library's catch-all.
  void (*plan_fault)(const char* name, std::uint64_t n, int status);
  void (*cancel_faults)();
  std::uint64_t (*call_count)();
  void (*take_calls)(CudaxxEmulatorSink sink);         ///< The name.
  void (*take_failed_calls)(CudaxxEmulatorSink sink);  ///< The name.
  void (*take_races)(CudaxxEmulatorSink sink);         ///< Both operations, and a description.
  void (*live_resources)(CudaxxEmulatorSink sink);     ///< The kind, and a description.
  void (*register_kernel)(const char* name, CudaxxEmulatorStandIn stand_in);
  const char* (*reset)();
  void (*set_concurrent_managed_access)(bool supported);
  void (*set_host_pointer_for_registered_memory)(bool supported);
  void (*set_machine_code_loads)(bool loads);
  void (*set_mig_instance)(bool is_instance);
  const char* (*set_compute_capability)(int major, int minor);
  const char* (*set_driver_version)(int major, int minor);
  void (*take_kernel_faults)(CudaxxEmulatorSink sink);  ///< A description, with the kind in place of the bytes.
  void (*set_schedule_seed)(std::uint64_t seed);
  void (*set_step_budget)(std::uint64_t steps);
  std::uint64_t (*thread_instruction_count)();
};

[[gnu::visibility("default")]] const CudaxxEmulatorControls* cudaxx_emulator_controls();

/// Why the launch that has just failed with `CUDA_ERROR_NOT_SUPPORTED` did so. It lasts until this thread asks again.
[[gnu::visibility("default")]] const char* cudaxx_emulator_last_refusal();

/// A letter for each parameter that a `CUfunction`'s PTX declares: `i` for an integer, `f` for floating point, or `?`.
/// It lasts until this thread asks again.
[[gnu::visibility("default")]] const char* cudaxx_emulator_parameter_kinds(const void* kernel);

/// What is wrong with the environment variables; empty if nothing is. The loader asks before it uses the emulator.
[[gnu::visibility("default")]] const char* cudaxx_emulator_environment_problem();
}
