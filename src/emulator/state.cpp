#include "state.hpp"

#include <charconv>
#include <cstdlib>
#include <cstring>

namespace cudaxx::emulator {
namespace {

State* read_environment() {
  auto* fresh = new State;
  if (const char* text = std::getenv("CUDAXX_EMULATOR_DEVICES")) {
    const char* end = text + std::strlen(text);
    int count = 0;
    const auto [stop, error] = std::from_chars(text, end, count);
    if (error == std::errc{} && stop == end && count >= 0 && count <= State::max_devices) {
      fresh->settings.device_count = count;
    } else {
      fresh->environment_problem =
          format("CUDAXX_EMULATOR_DEVICES: \"%s\" is not a number from 0 to %d", text, State::max_devices);
    }
  }
  fresh->initial_settings = fresh->settings;
  return fresh;
}

}  // namespace

State& state() {
  static State* const instance = read_environment();  // Never destroyed: destructors of globals still make calls.
  return *instance;
}

Device& device_at(int ordinal) {
  require(ordinal >= 0 && ordinal < state().settings.device_count, CUDA_ERROR_INVALID_DEVICE);
  return state().devices[static_cast<std::size_t>(ordinal)];
}

void require_healthy(int device) {
  const CUresult fault = device_at(device).fault;
  require(fault == CUDA_SUCCESS, fault);
}

Handle new_handle() { return state().next_handle += 16; }

void add_object(std::shared_ptr<Object> object, const char* kind, std::shared_ptr<Context> context) {
  if (object->handle == 0) object->handle = new_handle();
  object->kind = kind;
  if (context) object->device = context->device;
  object->context = std::move(context);
  const Handle handle = object->handle;
  state().objects.emplace(handle, std::move(object));
}

void remove_object(Object& object) {
  object.alive = false;
  state().objects.erase(Handle{object.handle});
}

std::shared_ptr<Object> find_object(const void* handle) {
  const auto found = state().objects.find(reinterpret_cast<Handle>(handle));
  return found == state().objects.end() ? nullptr : found->second;
}

}  // namespace cudaxx::emulator
