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

}  // namespace cudaxx::detail
