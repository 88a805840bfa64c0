#pragma once

#include "driver/call.hpp"

#include <mutex>
#include <vector>

namespace cudaxx::detail {

/// A device context's idle handles of one library. Destroying one waits for the device and spoils every capture in the
/// process, so they are reused, and destroyed only with the context.
template <class Handle, auto& constructor, auto& destructor>
class HandlePool {
 public:
  explicit HandlePool(ContextState& context) noexcept : context_(context) {}
  ~HandlePool() {
    for (Handle handle : idle_) release("an idle library handle", context_, [&] { return destructor(handle); });
  }

  /// Sets `handle`, which is null, to an idle or new one, with whatever settings it has. The context must be current.
  Result<void> take(Handle& handle) {
    if (const std::scoped_lock lock(context_.mutex); !idle_.empty()) {
      handle = idle_.back();
      idle_.pop_back();
      return {};
    }
    Result<void> made = beside_captures([&] { return constructor.create(&handle); });
    if (!made && handle != Handle{}) give_back(std::exchange(handle, {}));  // Only restoring the thread has failed.
    return made;
  }

  void give_back(Handle handle) {
    const std::scoped_lock lock(context_.mutex);
    idle_.push_back(handle);
  }

 private:
  ContextState& context_;
  std::vector<Handle> idle_;
};

/// Memory for one `T`, which goes back to the context when it is dropped. To free it would wait for the device, so it
/// is reused as handles are. The context must be current.
template <class T, class Address, auto& allocate, auto& free>
Result<std::shared_ptr<T>> take_spare(ContextState& context) {
  const auto pool = context.attachment<HandlePool<Address, allocate, free>>();
  Address address{};
  CUDAXX_TRY(pool->take(address));
  return std::shared_ptr<T>(reinterpret_cast<T*>(address), [pool, address](T*) { pool->give_back(address); });
}

template <class T>
struct PinnedSpare {
  static Result<void> create(void** address) {
    return api::cuMemHostAlloc.create(address, sizeof(T), CU_MEMHOSTALLOC_PORTABLE).transform([&] {
      new (*address) T{};
    });
  }
};
template <class T>
inline constexpr PinnedSpare<T> pinned_spare;

/// The same in pinned memory. A new one holds `T{}`, and a reused one what its last owner left.
template <class T>
Result<std::shared_ptr<T>> take_pinned_spare(ContextState& context) {
  return take_spare<T, void*, pinned_spare<T>, api::cuMemFreeHost>(context);
}

}  // namespace cudaxx::detail
