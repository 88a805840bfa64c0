// Devices, contexts and the table of handles. Everything here is used under the lock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "emulator/model/clock.hpp"
#include "emulator/model/entry.hpp"

namespace cudaxx::emulator {

/// Handles are numbers that are never reused, so a stale one is always recognised.
using Handle = std::uintptr_t;

struct Context;

/// Anything that has a handle.
struct Object {
  Handle handle = 0;
  const char* kind = "";
  int device = 0;
  bool alive = true;
  std::shared_ptr<Context> context;  ///< The object ends with this context, if it has one.

  virtual ~Object() = default;
  template <class Native>
  Native as() const {
    return reinterpret_cast<Native>(handle);
  }
};

struct Context : Object {
  bool primary = false;
  std::shared_ptr<Stream> legacy_stream;
  std::map<std::thread::id, std::shared_ptr<Stream>> thread_streams;
  std::vector<std::shared_ptr<Stream>> streams;
  Clock destroyed_streams;  ///< Their work, which only a wait for the whole context still covers.
  std::set<int> peers;
};

struct Device {
  int primary_references = 0;
  CUresult fault = CUDA_SUCCESS;  ///< Sticky: every context of the device is lost.
  std::size_t allocated = 0;
};

struct Settings {
  int device_count = 1;
  std::size_t device_memory = std::size_t{8} << 30;
  bool memory_pools = true;
  bool peer_access = true;
  bool concurrent_managed_access = true;
  bool host_pointer_for_registered_memory = true;
  bool loads_machine_code = true;
  bool is_mig_instance = false;
  int architecture = 80;  ///< 80 for compute capability 8.0.
  int driver_version = CUDA_VERSION;
};

/// The number that `cuDriverGetVersion` gives for a version, or 0 if the emulator cannot play it.
int driver_version_number(int major, int minor);

struct State {
  static constexpr int max_devices = 64;

  bool initialized = false;
  std::string environment_problem;
  Settings initial_settings;
  Settings settings;
  std::array<Device, max_devices> devices;
  std::map<Handle, std::shared_ptr<Object>> objects;
  Handle next_handle = 0x10000;
};

State& state();

/// Fails with `CUDA_ERROR_INVALID_DEVICE` out of range.
Device& device_at(int ordinal);

/// Fails with the device's sticky error, if it has one.
void require_healthy(int device);

/// The calling thread's context, or null.
std::shared_ptr<Context> find_current_context();

/// The calling thread's context, lost or not. Fails if there is none.
std::shared_ptr<Context> current_context();

/// The calling thread's context, which must not be lost.
std::shared_ptr<Context> healthy_context();

Handle new_handle();
void add_object(std::shared_ptr<Object> object, const char* kind, std::shared_ptr<Context> context);
void remove_object(Object& object);
std::shared_ptr<Object> find_object(const void* handle);

template <class T>
std::shared_ptr<T> create(const char* kind, std::shared_ptr<Context> context) {
  auto object = std::make_shared<T>();
  add_object(object, kind, std::move(context));
  return object;
}

template <class T>
std::shared_ptr<T> lookup(const void* handle, CUresult status = CUDA_ERROR_INVALID_HANDLE) {
  auto object = std::dynamic_pointer_cast<T>(find_object(handle));
  if (!object) refuse(status, format("handle %p was destroyed, or never made", handle));
  return object;
}

/// A copy of the list of live objects of one type.
template <class T>
std::vector<std::shared_ptr<T>> all() {
  std::vector<std::shared_ptr<T>> found;
  for (const auto& [handle, object] : state().objects) {
    if (auto typed = std::dynamic_pointer_cast<T>(object)) found.push_back(std::move(typed));
  }
  return found;
}

}  // namespace cudaxx::emulator
