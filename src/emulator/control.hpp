// The controls of the emulator, as cudaxx-testing sees them. The two are always of one build, so this may change
// freely.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "loader/hooks.hpp"

namespace cudaxx::emulator {

struct Settings {
  int device_count = 1;
  std::size_t device_memory = std::size_t{8} << 30;
  bool memory_pools = true;
  bool peer_access = true;
  bool concurrent_managed_access = true;
  bool host_pointer_for_registered_memory = true;
  bool loads_machine_code = true;
  bool is_mig_instance = false;
  int architecture = 80;   ///< 80 for compute capability 8.0.
  int driver_version = 0;  ///< It starts as the toolkit's.
  std::uint64_t schedule_seed = 0;
  std::uint64_t step_budget = 400'000'000;
};

/// The number that `cuDriverGetVersion` gives for a version, or 0 if the emulator cannot play it.
constexpr int driver_version_number(int major, int minor) {
  return major >= 11 && major <= 99 && minor >= 0 && minor <= 9 ? major * 1000 + minor * 10 : 0;
}

struct LiveResource {
  std::string kind;
  std::string description;
  std::size_t bytes;
  int device;
};

struct Race {
  std::string first;
  std::string second;
  std::string description;
};

struct KernelReport {
  int kind;  ///< The number of a `ptx::Report::Kind`.
  std::string description;
};

struct LaunchShape {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
};

/// What a stand-in is given when its launch runs.
struct RunningLaunch {
  LaunchShape shape{};
  std::vector<void*> arguments;  ///< The address of each argument's value.

  virtual ~RunningLaunch() = default;
  /// The host's copy of device memory, to the end of its allocation. Empty, with a fault, if there is none.
  virtual std::span<std::byte> memory(const void* pointer) = 0;
  /// The same for a variable of the kernel's module.
  virtual std::span<std::byte> global(const char* name) = 0;
  /// Loses the context once the stand-in returns, as an illegal address does.
  virtual void fault() noexcept = 0;
};

struct KernelParameter {
  std::size_t size;
  std::size_t alignment;
  bool is_pointer;
  bool writes;
};

struct StandIn {
  std::vector<KernelParameter> parameters;
  std::function<void(RunningLaunch&)> run;
};

struct Controls {
  /// Why a control changed nothing, or null.
  using Problem = const char*;

  virtual Problem change_settings(const std::function<void(Settings&)>& change) = 0;
  virtual Problem reset() = 0;
  virtual Problem lose_context(int device) = 0;
  virtual void register_kernel(const std::string& name, StandIn stand_in) = 0;
  /// Fails the nth call of `name`, or of any name if that is empty. A status of 0 means the library's catch-all.
  virtual void plan_fault(const std::string& name, std::uint64_t n, int status) = 0;
  virtual void cancel_faults() = 0;

  virtual std::uint64_t call_count() = 0;
  virtual std::uint64_t thread_instruction_count() = 0;
  virtual std::vector<std::string> take_calls() = 0;
  virtual std::vector<std::string> take_failed_calls() = 0;
  virtual std::vector<Race> take_races() = 0;
  virtual std::vector<KernelReport> take_kernel_reports() = 0;
  virtual std::vector<LiveResource> live_resources() = 0;

 protected:
  ~Controls() = default;
};

}  // namespace cudaxx::emulator

extern "C" {

/// Its `CUDAXX_BUILD_NAME`. The emulator has no soname, so whoever opens it compares this with their own first.
[[gnu::visibility("default")]] const char* cudaxx_emulator_build_name();

[[gnu::visibility("default")]] cudaxx::emulator::Controls* cudaxx_emulator_controls();

/// What is wrong with the environment variables; empty if nothing is. The loader asks before it uses the emulator.
[[gnu::visibility("default")]] const char* cudaxx_emulator_bad_variable();

[[gnu::visibility("default")]] extern const cudaxx::loader::Hooks cudaxx_emulator_hooks;
}
