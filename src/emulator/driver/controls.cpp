#include "emulator/control.hpp"

#include <cinttypes>
#include <utility>

#include "build_name.hpp"
#include "emulator/model/contexts.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/interpreted.hpp"
#include "emulator/model/races.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/model/stand_in.hpp"

namespace cudaxx::emulator {
namespace {

const char* kind_of(const Allocation& allocation) {
  switch (allocation.kind) {
    case MemoryKind::managed: return "managed memory";
    case MemoryKind::pinned: return "pinned memory";
    case MemoryKind::registered: return "registered memory";
    default: return "device memory";
  }
}

/// Whether it is a primary context that nothing but the runtime holds.
bool is_only_for_runtime(const Object& object) {
  if (object.as<CUcontext>() != primary_handle(object.device)) return false;
  return device_at(object.device).is_held_by_runtime && device_at(object.device).primary_references == 1;
}

std::vector<std::string> take_names(std::deque<const char*>& log) {
  std::vector<std::string> names(log.begin(), log.end());
  log.clear();
  return names;
}

struct LockedControls final : Controls {
  Problem change_settings(const std::function<void(Settings&)>& change) override {
    const Lock lock;
    Settings wanted = state().settings;
    change(wanted);
    const int count = wanted.device_count;
    if (count < 0 || count > State::max_devices) return "the number of devices must be from 0 to 64";
    if (count < state().settings.device_count) {
      for (const LiveResource& live : live_resources()) {
        if (live.device >= count) return "a device that would go still has live resources";
      }
    }
    for (int device = count; device < state().settings.device_count; ++device) {
      release_for_runtime(device);
      if (context_stack().top() == primary_handle(device)) context_stack().replace_top(nullptr);
    }
    state().settings = wanted;
    return nullptr;
  }

  Problem reset() override {
    const Lock lock;
    // The work that a lost context still holds never runs.
    for (const auto& context : all<Context>()) {
      if (device_at(context->device).fault == CUDA_SUCCESS) continue;
      for (const StreamPtr& stream : streams_of(*context).all) position(stream).wait();
    }
    for (Device& device : state().devices) device.fault = CUDA_SUCCESS;
    faults() = {};
    last_runtime_error() = 0;
    races().clear();
    kernel_log() = {};
    stand_ins().clear();
    // The number of devices goes last, since only it can be refused.
    const int count = state().settings.device_count;
    state().settings = state().initial_settings;
    state().settings.device_count = count;
    return change_settings([](Settings& settings) { settings = state().initial_settings; });
  }

  Problem lose_context(int device) override {
    const Lock lock;
    if (device < 0 || device >= state().settings.device_count) return "there is no such device";
    device_at(device).fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    return nullptr;
  }

  void register_kernel(const std::string& name, StandIn stand_in) override {
    const Lock lock;
    stand_ins().insert_or_assign(name, std::make_shared<StandIn>(std::move(stand_in)));
  }

  void plan_fault(const std::string& name, std::uint64_t n, int status) override {
    const Lock lock;
    faults().planned.push_back({name, n, status});
  }

  void cancel_faults() override {
    const Lock lock;
    faults().planned.clear();
  }

  std::uint64_t call_count() override {
    const Lock lock;
    return faults().call_count;
  }

  std::uint64_t thread_instruction_count() override {
    const Lock lock;
    return kernel_log().thread_instructions;
  }

  std::vector<std::string> take_calls() override {
    const Lock lock;
    return take_names(faults().calls);
  }

  std::vector<std::string> take_failed_calls() override {
    const Lock lock;
    return take_names(faults().failed_calls);
  }

  std::vector<Race> take_races() override {
    const Lock lock;
    return std::exchange(races(), {});
  }

  std::vector<KernelReport> take_kernel_reports() override {
    const Lock lock;
    std::vector<KernelReport> reports;
    for (const ptx::Report& report : std::exchange(kernel_log().reports, {}))
      reports.push_back({static_cast<int>(report.kind), report.description});
    return reports;
  }

  std::vector<LiveResource> live_resources() override {
    const Lock lock;
    std::vector<LiveResource> live;
    for (const auto& [handle, object] : objects()) {
      if (object->is_implicit || is_only_for_runtime(*object)) continue;
      const std::string text = format("%s %#" PRIxPTR " on device %d", object->kind, handle, object->device);
      live.push_back({object->kind, text, 0, object->device});
    }
    for (const auto& [address, memory] : allocations()) {
      if (memory->kind == MemoryKind::module_global || memory->is_managed_variable) continue;
      const std::string text = format("%zu bytes of %s at %#" PRIx64 " on device %d", memory->size, kind_of(*memory),
                                      address, memory->device);
      live.push_back({kind_of(*memory), text, memory->size, memory->device});
    }
    return live;
  }
};

constinit LockedControls controls;

}  // namespace
}  // namespace cudaxx::emulator

const char* cudaxx_emulator_build_name() { return CUDAXX_BUILD_NAME; }

cudaxx::emulator::Controls* cudaxx_emulator_controls() { return &cudaxx::emulator::controls; }

const char* cudaxx_emulator_bad_variable() { return cudaxx::emulator::state().environment_problem.c_str(); }

namespace {

const char* take_last_refusal() {
  const cudaxx::emulator::Lock lock;
  thread_local std::string reason;
  return (reason = std::exchange(cudaxx::emulator::last_refusal(), {})).c_str();
}

const char* parameter_kinds_of(const void* kernel) {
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

}  // namespace

constinit const cudaxx::loader::Hooks cudaxx_emulator_hooks{.runs_ptx = true,
                                                            .favours_cublas = true,
                                                            .queries_for_an_answer = 2,
                                                            .last_refusal = take_last_refusal,
                                                            .parameter_kinds = parameter_kinds_of};
