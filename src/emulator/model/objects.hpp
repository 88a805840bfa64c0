// The table of handles.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "emulator/model/failure.hpp"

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
  bool is_implicit = false;          ///< The program did not make it, and need not destroy it.
  std::shared_ptr<Context> context;  ///< The object ends with this context, if it has one.

  virtual ~Object() = default;
  template <class Native>
  Native as() const {
    return reinterpret_cast<Native>(handle);
  }
};

struct Context : Object {
  bool primary = false;
  std::set<int> peers;
  std::size_t stack_limit = 1024;
  /// These are only kept, and given back.
  std::map<CUlimit, std::size_t> other_limits;
  unsigned flags = 0;
  CUfunc_cache cache_preference = CU_FUNC_CACHE_PREFER_NONE;
};

/// Every live object.
const std::map<Handle, std::shared_ptr<Object>>& objects();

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
  // A GPU too refuses null, and the handle of a default stream.
  require(reinterpret_cast<Handle>(handle) > reinterpret_cast<Handle>(CU_STREAM_PER_THREAD), status);
  auto object = std::dynamic_pointer_cast<T>(find_object(handle));
  if (!object) refuse(status, format("handle %p was destroyed, or never made", handle));
  return object;
}

/// A copy of the list of live objects of one type.
template <class T>
std::vector<std::shared_ptr<T>> all() {
  std::vector<std::shared_ptr<T>> found;
  for (const auto& [handle, object] : objects()) {
    if (auto typed = std::dynamic_pointer_cast<T>(object)) found.push_back(std::move(typed));
  }
  return found;
}

}  // namespace cudaxx::emulator
