#include <cudaxx/library.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <mutex>
#include <ostream>
#include <set>

#include "../emulator/control.hpp"

namespace cudaxx::testing::emulator {
namespace {

using cudaxx::detail::Access;
using Controls = CudaxxEmulatorControls;

constexpr int illegal_address = 700;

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

Result<const Controls*> controls(const char* control) {
  if (CUDAXX_TRY(backend()) != Backend::emulator) {
    return unexpected(Error(Errc::not_supported, std::string(control) + ": needs CUDAXX_BACKEND=emulator"));
  }
  void* entry = CUDAXX_TRY(find_symbol(Library::driver, "cudaxx_emulator_controls"));
  return reinterpret_cast<decltype(&cudaxx_emulator_controls)>(entry)();
}

template <class R, class... Parameters>
Result<void> call(const char* control, R (*Controls::*entry)(Parameters...),
                  std::type_identity_t<Parameters>... values) {
  const auto function = CUDAXX_TRY(controls(control))->*entry;
  if constexpr (std::is_void_v<R>) {
    function(values...);
  } else if (const char* problem = function(values...)) {
    return refusal(control, problem);
  }
  return {};
}

template <class T>
std::vector<T> list(void (*Controls::*entry)(CudaxxEmulatorSink)) {
  const auto add = [](void* items, const char* const texts[3], std::size_t bytes, int device) {
    auto& found = *static_cast<std::vector<T>*>(items);
    if constexpr (std::is_same_v<T, Resource>) {
      found.push_back({texts[0], texts[1], bytes, Access::make<Device>(device)});
    } else if constexpr (std::is_same_v<T, Race>) {
      found.push_back({texts[0], texts[1], texts[2]});
    } else if constexpr (std::is_same_v<T, KernelFault>) {
      found.push_back({static_cast<KernelFault::Kind>(bytes), texts[0]});
    } else {
      found.emplace_back(texts[0]);
    }
  };
  std::vector<T> items;
  if (const auto table = controls("")) ((*table)->*entry)({&items, add});
  return items;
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

CudaxxEmulatorLaunch* native_launch(void* native) { return static_cast<CudaxxEmulatorLaunch*>(native); }

Dim3 to_dim3(std::span<const unsigned, 3> extent) { return {extent[0], extent[1], extent[2]}; }

}  // namespace

bool active() { return controls("").has_value(); }

Result<void> reset() {
  {
    const std::lock_guard lock(hidden_symbols().mutex);
    for (const auto& name : std::exchange(hidden_symbols().names, {})) cudaxx::detail::set_symbol_hidden(name, false);
  }
  return call(__func__, &Controls::reset);
}

Result<void> set_device_count(int count) { return call(__func__, &Controls::set_device_count, count); }

Result<void> set_device_memory(std::size_t bytes) { return call(__func__, &Controls::set_device_memory, bytes); }

Result<void> set_memory_pools(bool supported) { return call(__func__, &Controls::set_memory_pools, supported); }

Result<void> set_peer_access(bool supported) { return call(__func__, &Controls::set_peer_access, supported); }

Result<void> set_concurrent_managed_access(bool supported) {
  return call(__func__, &Controls::set_concurrent_managed_access, supported);
}

Result<void> set_host_pointer_for_registered_memory(bool supported) {
  return call(__func__, &Controls::set_host_pointer_for_registered_memory, supported);
}

Result<void> set_machine_code_loads(bool loads) { return call(__func__, &Controls::set_machine_code_loads, loads); }

Result<void> set_mig_instance(bool is_instance) { return call(__func__, &Controls::set_mig_instance, is_instance); }

Result<void> set_compute_capability(ComputeCapability capability) {
  return call(__func__, &Controls::set_compute_capability, capability.major, capability.minor);
}

Result<void> set_driver_version(Version version) {
  return call(__func__, &Controls::set_driver_version, version.major, version.minor);
}

Result<void> fail_nth_call(std::uint64_t n, int status) {
  if (n == 0) return refusal(__func__, "n is 0, but the next call is 1");
  return call(__func__, &Controls::plan_fault, "", n, status);
}

Result<void> fail_call(std::string_view name, int status) {
  const std::string symbol = CUDAXX_TRY(exported_name(__func__, name));
  return call(__func__, &Controls::plan_fault, symbol.c_str(), 1, status);
}

Result<void> cancel_faults() { return call(__func__, &Controls::cancel_faults); }

std::vector<std::string> take_failed_calls() { return list<std::string>(&Controls::take_failed_calls); }

std::vector<std::string> take_calls() { return list<std::string>(&Controls::take_calls); }

std::uint64_t call_count() {
  const auto table = controls("");
  return table ? (*table)->call_count() : 0;
}

Result<void> lose_context(Device device) {
  return call(__func__, &Controls::lose_context, device.id(), illegal_address);
}

Result<void> hide_symbol(std::string_view name) {
  const std::string symbol = CUDAXX_TRY(exported_name(__func__, name));
  const std::lock_guard lock(hidden_symbols().mutex);
  hidden_symbols().names.insert(symbol);
  cudaxx::detail::set_symbol_hidden(symbol, true);
  return {};
}

std::vector<Resource> live_resources() { return list<Resource>(&Controls::live_resources); }

std::vector<Race> take_races() { return list<Race>(&Controls::take_races); }

std::vector<KernelFault> take_kernel_faults() { return list<KernelFault>(&Controls::take_kernel_faults); }

Result<void> set_schedule_seed(std::uint64_t seed) { return call(__func__, &Controls::set_schedule_seed, seed); }

Result<void> set_step_budget(std::uint64_t steps) {
  if (steps == 0) return refusal(__func__, "a budget of 0 would end every kernel");
  return call(__func__, &Controls::set_step_budget, steps);
}

std::uint64_t thread_instruction_count() {
  const auto table = controls("");
  return table ? (*table)->thread_instruction_count() : 0;
}

std::ostream& operator<<(std::ostream& out, const KernelFault& fault) { return out << fault.description; }

std::ostream& operator<<(std::ostream& out, KernelFault::Kind kind) {
  constexpr std::array names{"out_of_bounds", "misaligned", "race", "uninitialized", "deadlock", "trap"};
  return out << names.at(static_cast<std::size_t>(kind));
}

std::ostream& operator<<(std::ostream& out, const Resource& resource) { return out << resource.description; }

std::ostream& operator<<(std::ostream& out, const Race& race) { return out << race.description; }

Launch::Launch(void* native) noexcept
    : grid(to_dim3(native_launch(native)->grid)),
      block(to_dim3(native_launch(native)->block)),
      shared_memory(native_launch(native)->shared_bytes),
      native_(native) {}

std::size_t Launch::threads() const noexcept {
  return std::size_t{grid.x} * grid.y * grid.z * block.x * block.y * block.z;
}

void Launch::fault() const noexcept { native_launch(native_)->fault(native_launch(native_), illegal_address); }

std::span<std::byte> Launch::bytes_at(const void* device_pointer) const {
  std::size_t size = 0;
  void* data = native_launch(native_)->memory(native_launch(native_), device_pointer, &size);
  return {static_cast<std::byte*>(data), size};
}

std::span<std::byte> Launch::bytes_of(const char* name) const {
  std::size_t size = 0;
  void* data = native_launch(native_)->global(native_launch(native_), name, &size);
  return {static_cast<std::byte*>(data), size};
}

Result<void> detail::register_kernel(std::string_view name, std::span<const Parameter> parameters,
                                     ErasedStandIn stand_in) {
  const Controls* table = CUDAXX_TRY(controls(__func__));
  if (name.empty()) return refusal(__func__, "the name is empty");
  std::vector<CudaxxEmulatorParameter> described;
  for (const Parameter& p : parameters) described.push_back({p.size, p.alignment, p.is_pointer, p.writes});
  const auto run = [](void* closure, CudaxxEmulatorLaunch* launch) {
    (*static_cast<ErasedStandIn*>(closure))(Access::make<Launch>(launch), launch->arguments);
  };
  const auto destroy = [](void* closure) { delete static_cast<ErasedStandIn*>(closure); };
  table->register_kernel(std::string(name).c_str(),
                         {described.data(), described.size(), new ErasedStandIn(std::move(stand_in)), run, destroy});
  return {};
}

}  // namespace cudaxx::testing::emulator
