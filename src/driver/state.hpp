#pragma once

// What the context and stream handles share.
//
// A thread takes the driver layer's locks in this order, and may skip any:
//
//   1. The registry of contexts (device_context.cpp), while one is found or started.
//   2. `Turn::mutex`, during the launch of a graph; or `RecordedWork::mutex`, while a call is recorded. NCCL alone
//      takes that inside a `WaitGuard`'s lock, which no other recorded call needs.
//   3. `Timeline::capture_mutex`, so that a stream cannot enter a capture between a question and the act on it.
//   4. The lock of a stream's `WaitGuard`; or those in bad_index.cpp, the list's before a flag's.
//   5. `ContextState::whole_waits`, so that no capture begins during a wait for the whole context.
//   6. `Captures::context_teardown` (capture.cpp), so that none begins while a context's library handles are destroyed.
//   7. One of those that only guard lists: `Captures::mutex`, `ContextState::mutex`, and the locks in timeline.cpp,
//      alarm.cpp and held_memory.cpp. Nothing calls the driver or destroys a resource while it holds one.

#include <cudaxx/stream.hpp>

#include "driver/timeline.hpp"
#include "loader/driver_api.hpp"

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <typeindex>

namespace cudaxx::detail {

/// A function that the driver has been asked to call.
struct HostCall {
  std::shared_ptr<void> function;
  void (*invoke)(void*);
  StreamState* stream;  ///< Null if a graph makes the call.
  std::list<HostCall>::iterator place{};
};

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
  CUmemoryPool pool = nullptr;   ///< Null on a device with no pools.
  std::atomic<int> captures{0};  ///< How many calls of `Graph::capture` are under way in it.
  std::shared_mutex whole_waits;

  std::mutex mutex;
  std::map<Device, std::weak_ptr<ContextState>> peers;  ///< Access ends with the peer's context and pool.
  std::map<std::type_index, std::shared_ptr<void>> attachments;
  std::vector<std::weak_ptr<Timeline>> timelines;
  std::list<HostCall> finished_calls;
  std::atomic<bool> has_finished_calls{false};  ///< Spares most waits the lock.
  std::atomic<bool> has_alarms{false};          ///< Likewise; see alarm.hpp.
};

inline bool is_default_stream(CUstream handle) noexcept { return handle == nullptr || handle == CU_STREAM_LEGACY; }

/// Stands before every wait for a stream whose work may never end, because it waits for another process.
struct WaitGuard {
  virtual ~WaitGuard() = default;
  /// Returns when that work has ended, or fails when it is given up. The stream's context must be current.
  virtual Result<void> wait() = 0;
};

struct StreamState {
  StreamState(std::shared_ptr<ContextState> owner, bool created);
  ~StreamState();

  /// A mark after the work that this thread has enqueued.
  [[nodiscard]] Mark mark() const noexcept { return {timeline, timeline->stamp()}; }

  const std::shared_ptr<ContextState> context;
  const bool is_owned;
  const Home home;  ///< No two live streams have the same.
  CUstream handle = nullptr;
  /// Whether it has been in a capture, or other code knows its handle. If not, the driver need not be asked.
  mutable std::atomic<bool> may_be_captured;
  const std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  std::optional<Stream> heir;  ///< Of a borrowed one; see held_memory.cpp. Guarded by the timeline's `capture_mutex`.
  std::list<HostCall> pending_calls;       ///< Guarded by the context's `mutex`.
  std::unique_ptr<WaitGuard> owned_guard;  ///< Likewise. It is set once.
  std::atomic<WaitGuard*> guard{nullptr};  ///< The same, to read with no lock.
};

/// As a `Stream` prints.
std::ostream& operator<<(std::ostream& out, const StreamState& stream);

}  // namespace cudaxx::detail
