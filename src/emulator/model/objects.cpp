#include "emulator/model/objects.hpp"

namespace cudaxx::emulator {
namespace {

std::map<Handle, std::shared_ptr<Object>>& object_table() {
  static auto* const instance = new std::map<Handle, std::shared_ptr<Object>>;  // Globals' destructors still use it.
  return *instance;
}

}  // namespace

const std::map<Handle, std::shared_ptr<Object>>& objects() { return object_table(); }

Handle new_handle() {
  static constinit Handle last = 0x10000;
  return last += 16;
}

void add_object(std::shared_ptr<Object> object, const char* kind, std::shared_ptr<Context> context) {
  if (object->handle == 0) object->handle = new_handle();
  object->kind = kind;
  if (context) object->device = context->device;
  object->context = std::move(context);
  const Handle handle = object->handle;
  object_table().emplace(handle, std::move(object));
}

void remove_object(Object& object) {
  object.alive = false;
  object_table().erase(Handle{object.handle});
}

std::shared_ptr<Object> find_object(const void* handle) {
  const auto found = object_table().find(reinterpret_cast<Handle>(handle));
  return found == object_table().end() ? nullptr : found->second;
}

}  // namespace cudaxx::emulator
