#include "emulator/model/contexts.hpp"

#include <cstdlib>
#include <utility>

#include "emulator/model/entry.hpp"
#include "emulator/model/launcher.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

/// Otherwise the launcher would never hear what that work does. It does not wait for other ranks.
void run_work_left_at_exit() {
  const auto run = [] {
    for (const auto& context : all<Context>()) {
      for (const StreamPtr& stream : streams_of(*context).all) stream->try_run_until(stream->enqueued);
    }
  };
  enter("exit", run, OnFault::take_effect);
}

}  // namespace

void initialize_driver() {
  if (!state().environment_problem.empty()) refuse(CUDA_ERROR_INVALID_VALUE, state().environment_problem);
  require(state().settings.device_count > 0, CUDA_ERROR_NO_DEVICE);
  if (std::exchange(state().initialized, true)) return;
  watch_fork_and_exit();
  if (has_launcher()) std::atexit(run_work_left_at_exit);
}

CUcontext primary_handle(int device) { return reinterpret_cast<CUcontext>(0x1000 + 16 * static_cast<Handle>(device)); }

CUcontext create_context(int device, bool primary) {
  require_healthy(device);
  const auto context = std::make_shared<Context>();
  context->device = device;
  context->primary = primary;
  if (primary) context->handle = reinterpret_cast<Handle>(primary_handle(device));
  streams_of(*context).legacy = make_stream(context, true);
  add_object(context, "context", nullptr);
  return context->as<CUcontext>();
}

void destroy_context(const std::shared_ptr<Context>& context) {
  retire_streams(*context);
  for (const auto& object : all<Object>()) {
    if (object->context == context) remove_object(*object);
  }
  for (const auto& [address, allocation] : std::map(allocations())) {
    if (allocation->context == context) withdraw(*allocation);
  }
  remove_object(*context);
  if (!context->primary) return;
  for (const auto& other : all<Context>()) other->peers.erase(context->device);
}

std::shared_ptr<Context> find_primary_context(int device) {
  return std::static_pointer_cast<Context>(find_object(primary_handle(device)));
}

void retain_primary_context(int device) {
  Device& owner = device_at(device);
  if (!find_primary_context(device)) create_context(device, true);
  ++owner.primary_references;
}

void release_primary_context(int device) {
  int& references = device_at(device).primary_references;
  require(references > 0, CUDA_ERROR_INVALID_CONTEXT);
  if (const auto context = find_primary_context(device); --references == 0 && context) destroy_context(context);
}

int runtime_device() {
  CUcontext handle = context_stack().top();
  for (int device = 0; device < State::max_devices; ++device) {
    // A control may have taken the device away.
    if (handle == primary_handle(device)) return device < state().settings.device_count ? device : 0;
  }
  return handle == nullptr ? 0 : current_context()->device;
}

std::shared_ptr<Context> hold_for_runtime(int device) {
  retain_primary_context(device);
  if (std::exchange(device_at(device).is_held_by_runtime, true)) release_primary_context(device);
  return find_primary_context(device);
}

void release_for_runtime(int device) {
  if (std::exchange(device_at(device).is_held_by_runtime, false)) release_primary_context(device);
}

std::shared_ptr<Context> bind_runtime_context() {
  if (auto own = find_current_context(); own && !own->primary) return own;
  auto context = hold_for_runtime(runtime_device());
  context_stack().replace_top(context->as<CUcontext>());
  return context;
}

}  // namespace cudaxx::emulator
