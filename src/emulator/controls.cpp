#include "emulator/control.hpp"

#include <cinttypes>
#include <utility>

#include "emulator/model/entry.hpp"
#include "emulator/model/interpreted.hpp"
#include "emulator/model/races.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/model/stand_in.hpp"

namespace cudaxx::emulator {
namespace {

void add(CudaxxEmulatorSink sink, std::array<const char*, 3> texts, std::size_t bytes = 0, int device = 0) {
  sink.add(sink.list, texts.data(), bytes, device);
}

const char* kind_of(const Allocation& allocation) {
  switch (allocation.kind) {
    case MemoryKind::managed: return "managed memory";
    case MemoryKind::pinned: return "pinned memory";
    case MemoryKind::registered: return "registered memory";
    default: return "device memory";
  }
}

void live_resources(CudaxxEmulatorSink sink) {
  const Lock lock;
  for (const auto& [handle, object] : objects()) {
    if (dynamic_cast<const Function*>(object.get())) continue;  // Part of its module.
    const std::string text = format("%s %#" PRIxPTR " on device %d", object->kind, handle, object->device);
    add(sink, {object->kind, text.c_str(), ""}, 0, object->device);
  }
  for (const auto& [address, memory] : allocations()) {
    if (memory->kind == MemoryKind::module_global) continue;
    const std::string text =
        format("%zu bytes of %s at %#" PRIx64 " on device %d", memory->size, kind_of(*memory), address, memory->device);
    add(sink, {kind_of(*memory), text.c_str(), ""}, memory->size, memory->device);
  }
}

const char* set_device_count(int count) {
  const Lock lock;
  if (count < 0 || count > State::max_devices) return "the number of devices must be from 0 to 64";
  bool in_use = false;
  for (const auto& [handle, object] : objects()) in_use |= object->device >= count;
  for (const auto& [address, memory] : allocations()) in_use |= memory->device >= count;
  if (in_use) return "a device that would go still has live resources";
  state().settings.device_count = count;
  return nullptr;
}

template <class T, T Settings::* setting>
void set(T value) {
  const Lock lock;
  state().settings.*setting = value;
}

const char* set_compute_capability(int major, int minor) {
  const Lock lock;
  if (major < 5 || major > 99 || minor < 0 || minor > 9) return "the compute capability must be from 5.0 to 99.9";
  state().settings.architecture = major * 10 + minor;
  return nullptr;
}

const char* set_driver_version(int major, int minor) {
  const Lock lock;
  const int number = driver_version_number(major, minor);
  if (number == 0) return "the version must be from 11.0 to 99.9";
  state().settings.driver_version = number;
  return nullptr;
}

const char* lose_context(int device, int status) {
  const Lock lock;
  if (device < 0 || device >= state().settings.device_count) return "there is no such device";
  device_at(device).fault = static_cast<CUresult>(status);
  return nullptr;
}

void plan_fault(const char* name, std::uint64_t n, int status) {
  const Lock lock;
  faults().planned.push_back({name, n, status});
}

void cancel_faults() {
  const Lock lock;
  faults().planned.clear();
}

std::uint64_t call_count() {
  const Lock lock;
  return faults().call_count;
}

template <std::deque<const char*> Faults::* log>
void take_names(CudaxxEmulatorSink sink) {
  const Lock lock;
  for (const char* name : std::exchange(faults().*log, {})) add(sink, {name, "", ""});
}

void take_races(CudaxxEmulatorSink sink) {
  const Lock lock;
  for (const Race& race : std::exchange(races(), {})) {
    add(sink, {race.first.c_str(), race.second.c_str(), race.description.c_str()});
  }
}

void take_kernel_faults(CudaxxEmulatorSink sink) {
  const Lock lock;
  for (const ptx::Report& report : std::exchange(kernel_log().reports, {})) {
    add(sink, {report.description.c_str(), "", ""}, static_cast<std::size_t>(report.kind));
  }
}

std::uint64_t thread_instruction_count() {
  const Lock lock;
  return kernel_log().thread_instructions;
}

void register_kernel(const char* name, CudaxxEmulatorStandIn stand_in) {
  const Lock lock;
  stand_ins()[name] =
      std::make_shared<StandIn>(StandIn{{stand_in.parameters, stand_in.parameters + stand_in.parameter_count},
                                        {stand_in.closure, stand_in.destroy},
                                        stand_in.run});
}

const char* reset() {
  const Lock lock;
  // The work that a lost context still holds never runs.
  for (const auto& context : all<Context>()) {
    if (device_at(context->device).fault == CUDA_SUCCESS) continue;
    for (const StreamPtr& stream : streams_of(*context).all) position(stream).wait();
  }
  for (Device& device : state().devices) device.fault = CUDA_SUCCESS;
  faults() = {};
  races().clear();
  kernel_log() = {};
  stand_ins().clear();
  const int count = state().settings.device_count;
  state().settings = state().initial_settings;
  return set_device_count(std::exchange(state().settings.device_count, count));
}

constexpr CudaxxEmulatorControls controls{
    .set_device_count = set_device_count,
    .set_device_memory = set<std::size_t, &Settings::device_memory>,
    .set_memory_pools = set<bool, &Settings::memory_pools>,
    .set_peer_access = set<bool, &Settings::peer_access>,
    .lose_context = lose_context,
    .plan_fault = plan_fault,
    .cancel_faults = cancel_faults,
    .call_count = call_count,
    .take_calls = take_names<&Faults::calls>,
    .take_failed_calls = take_names<&Faults::failed_calls>,
    .take_races = take_races,
    .live_resources = live_resources,
    .register_kernel = register_kernel,
    .reset = reset,
    .set_concurrent_managed_access = set<bool, &Settings::concurrent_managed_access>,
    .set_host_pointer_for_registered_memory = set<bool, &Settings::host_pointer_for_registered_memory>,
    .set_machine_code_loads = set<bool, &Settings::loads_machine_code>,
    .set_mig_instance = set<bool, &Settings::is_mig_instance>,
    .set_compute_capability = set_compute_capability,
    .set_driver_version = set_driver_version,
    .take_kernel_faults = take_kernel_faults,
    .set_schedule_seed = set<std::uint64_t, &Settings::schedule_seed>,
    .set_step_budget = set<std::uint64_t, &Settings::step_budget>,
    .thread_instruction_count = thread_instruction_count,
};

}  // namespace
}  // namespace cudaxx::emulator

const CudaxxEmulatorControls* cudaxx_emulator_controls() { return &cudaxx::emulator::controls; }

const char* cudaxx_emulator_environment_problem() { return cudaxx::emulator::state().environment_problem.c_str(); }

const char* cudaxx_emulator_last_refusal() {
  const cudaxx::emulator::Lock lock;
  thread_local std::string reason;
  return (reason = std::exchange(cudaxx::emulator::last_refusal(), {})).c_str();
}

const char* cudaxx_emulator_parameter_kinds(const void* kernel) {
  using namespace cudaxx::emulator;
  const Lock lock;
  thread_local std::string kinds;
  kinds.clear();
  const auto function = std::dynamic_pointer_cast<Function>(find_object(kernel));
  if (!function || function->code == nullptr) return kinds.c_str();
  for (const ptx::Slot& slot : function->code->signature.arguments) {
    kinds += slot.kind == ptx::Type::Kind::floating ? 'f' : slot.kind == ptx::Type::Kind::bits ? '?' : 'i';
  }
  return kinds.c_str();
}
