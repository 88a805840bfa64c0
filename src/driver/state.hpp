#pragma once

// What the context and stream handles share.

#include <cudaxx/stream.hpp>

#include "loader/driver_api.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <typeindex>
#include <vector>

namespace cudaxx::detail {

struct ContextState {
  ContextState(Device device_of_context, bool retained) noexcept : device(device_of_context), is_primary(retained) {}
  ~ContextState();

  /// The one `T` that a higher layer keeps in this context, made from this state on first use and destroyed before
  /// the context is. It must not own the context: see `unowned`.
  template <class T>
  std::shared_ptr<T> attachment() {
    const std::scoped_lock lock(mutex);
    std::shared_ptr<void>& slot = attachments[typeid(T)];
    if (!slot) slot = std::make_shared<T>(*this);
    return std::static_pointer_cast<T>(slot);
  }

  /// A handle that does not keep the context alive, for what an attachment holds.
  DeviceContext unowned() noexcept {
    return Access::make<DeviceContext>(std::shared_ptr<ContextState>(std::shared_ptr<void>(), this));
  }

  const Device device;
  const bool is_primary;
  CUcontext handle = nullptr;
  CUmemoryPool pool = nullptr;  ///< Null on a device with no pools.
  std::atomic<int> captures{0};
  std::shared_mutex whole_waits;  ///< Shared by waits for the whole context; no capture begins during one.

  std::mutex mutex;
  std::map<Device, std::weak_ptr<ContextState>> peers;  ///< Access ends with the peer's context and pool.
  std::map<std::type_index, std::shared_ptr<void>> attachments;
  std::set<std::weak_ptr<StreamState>, std::owner_less<>> streams_with_host_calls;
};

/// A function that the driver has been asked to call.
struct HostCall {
  std::shared_ptr<void> function;
  void (*invoke)(void*);
  std::atomic<bool> done{false};
};

struct StreamState {
  StreamState(std::shared_ptr<ContextState> owner, bool created) noexcept
      : context(std::move(owner)), is_owned(created) {}
  ~StreamState();

  const std::shared_ptr<ContextState> context;
  const bool is_owned;
  CUstream handle = nullptr;

  /// Held to enter a capture, and by a destructor from asking whether the stream is in one until it has acted on that.
  std::recursive_mutex capture_mutex;

  std::mutex mutex;
  std::vector<std::shared_ptr<HostCall>> host_calls;
  std::atomic<bool> has_host_calls{false};
};

/// Destroys the host functions that have run on any of the context's streams. One that owns a buffer keeps its own
/// stream alive, so there may be no handle left through which to do it.
void drop_finished_calls(ContextState& context);

}  // namespace cudaxx::detail
