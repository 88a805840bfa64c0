#include "emulator/model/contexts.hpp"

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {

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

}  // namespace cudaxx::emulator
