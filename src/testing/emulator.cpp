#include <cudaxx/library.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <cstring>
#include <mutex>
#include <ostream>
#include <set>

#include "../emulator/control.hpp"
#include "build_name.hpp"

namespace cudaxx::testing::emulator {
namespace {

using cudaxx::detail::Access;
using cudaxx::emulator::Controls;
using cudaxx::emulator::RunningLaunch;
using cudaxx::emulator::Settings;

struct HiddenSymbols {
  std::mutex mutex;
  std::set<std::string> names;
};

HiddenSymbols& hidden_symbols() {
  static auto* const instance = new HiddenSymbols;  // Never destroyed: a global's destructor may reset.
  return *instance;
}

Result<void> refusal(const char* control, const std::string& problem) {
  return unexpected(Error(Errc::invalid_argument, std::string(control) + ": " + problem));
}

Result<Controls*> controls(const char* control) {
  if (CUDAXX_TRY(backend()) != Backend::emulator) {
    return unexpected(Error(Errc::not_supported, std::string(control) + ": needs CUDAXX_BACKEND=emulator"));
  }
  void* const name = CUDAXX_TRY(find_symbol(Library::driver, "cudaxx_emulator_build_name"));
  const char* const build = reinterpret_cast<decltype(&cudaxx_emulator_build_name)>(name)();
  if (std::strcmp(build, CUDAXX_BUILD_NAME) != 0) {
    return unexpected(Error(Errc::unavailable, std::string(control) + ": the emulator is of build " + build +
                                                   ", but cudaxx-testing is of build " + CUDAXX_BUILD_NAME +
                                                   "; install both from one build"));
  }
  void* const entry = CUDAXX_TRY(find_symbol(Library::driver, "cudaxx_emulator_controls"));
  return reinterpret_cast<decltype(&cudaxx_emulator_controls)>(entry)();
}

Result<void> outcome(const char* control, Controls::Problem problem) {
  return problem != nullptr ? refusal(control, problem) : Result<void>();
}

template <class T>
Result<void> set(const char* control, T Settings::* setting, T value) {
  Controls* const emulator = CUDAXX_TRY(controls(control));
  return outcome(control, emulator->change_settings([&](Settings& settings) { settings.*setting = value; }));
}

/// 0 or an empty list where there is no emulator to ask.
template <class T>
T ask(T (Controls::*question)()) {
  const auto emulator = controls("");
  return emulator ? ((*emulator)->*question)() : T{};
}

/// The exported name with the suffixes that `name` lacks. A routine's two forms both go by the 64-bit one's.
Result<std::string> exported_name(const char* control, std::string_view name) {
  CUDAXX_TRY(controls(control));
  for (const char* suffix : {"_v2_64", "_64", "", "_v2"}) {
    std::string candidate = std::string(name) + suffix;
    const std::lock_guard lock(hidden_symbols().mutex);
    const bool vendor = name.starts_with("cu") && !name.starts_with("cudaxx");
    if (vendor && (hidden_symbols().names.contains(candidate) || find_symbol(Library::driver, candidate.c_str()))) {
      return candidate;
    }
  }
  return unexpected(refusal(control, "the emulator has no call named " + std::string(name)).error());
}

RunningLaunch& running(void* native) { return *static_cast<RunningLaunch*>(native); }

Dim3 to_dim3(std::span<const unsigned, 3> extent) { return {extent[0], extent[1], extent[2]}; }

}  // namespace

bool active() {
  return backend().value_or(Backend::cuda) == Backend::emulator && library_path(Library::driver).has_value();
}

Result<void> reset() {
  {
    const std::lock_guard lock(hidden_symbols().mutex);
    for (const auto& name : std::exchange(hidden_symbols().names, {})) cudaxx::detail::set_symbol_hidden(name, false);
  }
  return outcome(__func__, CUDAXX_TRY(controls(__func__))->reset());
}

Result<void> set_device_count(int count) { return set(__func__, &Settings::device_count, count); }

Result<void> set_device_memory(std::size_t bytes) { return set(__func__, &Settings::device_memory, bytes); }

Result<void> set_memory_pools(bool supported) { return set(__func__, &Settings::memory_pools, supported); }

Result<void> set_peer_access(bool supported) { return set(__func__, &Settings::peer_access, supported); }

Result<void> set_concurrent_managed_access(bool supported) {
  return set(__func__, &Settings::concurrent_managed_access, supported);
}

Result<void> set_host_pointer_for_registered_memory(bool supported) {
  return set(__func__, &Settings::host_pointer_for_registered_memory, supported);
}

Result<void> set_machine_code_loads(bool loads) { return set(__func__, &Settings::loads_machine_code, loads); }

Result<void> set_mig_instance(bool is_instance) { return set(__func__, &Settings::is_mig_instance, is_instance); }

Result<void> set_compute_capability(ComputeCapability capability) {
  if (capability.major < 5 || capability.major > 99 || capability.minor < 0 || capability.minor > 9)
    return refusal(__func__, "the compute capability must be from 5.0 to 99.9");
  return set(__func__, &Settings::architecture, capability.major * 10 + capability.minor);
}

Result<void> set_driver_version(Version version) {
  const int number = cudaxx::emulator::driver_version_number(version.major, version.minor);
  if (number == 0) return refusal(__func__, "the version must be from 11.0 to 99.9");
  return set(__func__, &Settings::driver_version, number);
}

Result<void> fail_nth_call(std::uint64_t n, int status) {
  if (n == 0) return refusal(__func__, "n is 0, but the next call is 1");
  CUDAXX_TRY(controls(__func__))->plan_fault("", n, status);
  return {};
}

Result<void> fail_call(std::string_view name, int status) {
  const std::string symbol = CUDAXX_TRY(exported_name(__func__, name));
  CUDAXX_TRY(controls(__func__))->plan_fault(symbol, 1, status);
  return {};
}

Result<void> cancel_faults() {
  CUDAXX_TRY(controls(__func__))->cancel_faults();
  return {};
}

std::vector<std::string> take_failed_calls() { return ask(&Controls::take_failed_calls); }

std::vector<std::string> take_calls() { return ask(&Controls::take_calls); }

std::uint64_t call_count() { return ask(&Controls::call_count); }

Result<void> lose_context(Device device) {
  return outcome(__func__, CUDAXX_TRY(controls(__func__))->lose_context(device.id()));
}

Result<void> hide_symbol(std::string_view name) {
  const std::string symbol = CUDAXX_TRY(exported_name(__func__, name));
  const std::lock_guard lock(hidden_symbols().mutex);
  hidden_symbols().names.insert(symbol);
  cudaxx::detail::set_symbol_hidden(symbol, true);
  return {};
}

std::vector<Resource> live_resources() {
  std::vector<Resource> resources;
  for (const auto& live : ask(&Controls::live_resources))
    resources.push_back({live.kind, live.description, live.bytes, Access::make<Device>(live.device)});
  return resources;
}

std::vector<Race> take_races() {
  std::vector<Race> races;
  for (const auto& race : ask(&Controls::take_races)) races.push_back({race.first, race.second, race.description});
  return races;
}

std::vector<KernelFault> take_kernel_faults() {
  std::vector<KernelFault> faults;
  for (const auto& report : ask(&Controls::take_kernel_reports))
    faults.push_back({static_cast<KernelFault::Kind>(report.kind), report.description});
  return faults;
}

Result<void> set_schedule_seed(std::uint64_t seed) { return set(__func__, &Settings::schedule_seed, seed); }

Result<void> set_step_budget(std::uint64_t steps) {
  if (steps == 0) return refusal(__func__, "a budget of 0 would end every kernel");
  return set(__func__, &Settings::step_budget, steps);
}

std::uint64_t thread_instruction_count() { return ask(&Controls::thread_instruction_count); }

std::ostream& operator<<(std::ostream& out, const KernelFault& fault) { return out << fault.description; }

std::ostream& operator<<(std::ostream& out, KernelFault::Kind kind) {
  constexpr std::array names{"out_of_bounds", "misaligned", "race", "uninitialized", "deadlock", "trap"};
  return out << names.at(static_cast<std::size_t>(kind));
}

std::ostream& operator<<(std::ostream& out, const Resource& resource) { return out << resource.description; }

std::ostream& operator<<(std::ostream& out, const Race& race) { return out << race.description; }

Launch::Launch(void* native) noexcept
    : grid(to_dim3(running(native).shape.grid)),
      block(to_dim3(running(native).shape.block)),
      shared_memory(running(native).shape.shared_bytes),
      native_(native) {}

std::size_t Launch::threads() const noexcept {
  return std::size_t{grid.x} * grid.y * grid.z * block.x * block.y * block.z;
}

void Launch::fault() const noexcept { running(native_).fault(); }

std::span<std::byte> Launch::bytes_at(const void* device_pointer) const {
  return running(native_).memory(device_pointer);
}

std::span<std::byte> Launch::bytes_of(const char* name) const { return running(native_).global(name); }

Result<void> detail::register_kernel(std::string_view name, std::span<const Parameter> parameters,
                                     ErasedStandIn stand_in) {
  Controls* const emulator = CUDAXX_TRY(controls(__func__));
  if (name.empty()) return refusal(__func__, "the name is empty");
  cudaxx::emulator::StandIn described;
  for (const Parameter& p : parameters) described.parameters.push_back({p.size, p.alignment, p.is_pointer, p.writes});
  described.run = [erased = std::move(stand_in)](RunningLaunch& launch) {
    erased(Access::make<Launch>(&launch), launch.arguments.data());
  };
  emulator->register_kernel(std::string(name), std::move(described));
  return {};
}

}  // namespace cudaxx::testing::emulator
