#pragma once

/// @file
/// A device's context, and its memory pool.
///
/// ```cpp
/// cudaxx::DeviceContext context = stream.context();
/// CUDAXX_TRY(context.synchronize());
/// CUDAXX_TRY(context.trim_pool());
/// ```

#include <cudaxx/device.hpp>
#include <cudaxx/native.hpp>

#include <cstddef>
#include <iosfwd>
#include <memory>

namespace cudaxx {

namespace detail {
struct ContextState;
}

/// A device's memory in bytes, over all processes.
struct MemoryInfo {
  std::size_t free = 0;
  std::size_t total = 0;
};

/// The bytes in cudaxx's pool for one context.
struct PoolStatistics {
  std::size_t used = 0;           ///< Held by live buffers.
  std::size_t reserved = 0;       ///< Taken from the device, used or not.
  std::size_t peak_used = 0;      ///< The highest `used` so far.
  std::size_t peak_reserved = 0;  ///< The highest `reserved` so far.
};

/// The stream priorities of a device. Lower numbers run first, so `highest <= lowest`.
struct PriorityRange {
  int lowest = 0;
  int highest = 0;
};

class CurrentContext;

/// A shared handle on a driver context, with the memory pool and idle library handles that cudaxx keeps in it.
///
/// Whatever is made from it shares ownership, so destruction order never matters. Thread-safe.
class CUDAXX_EXPORT DeviceContext {
 public:
  /// Retains the device's primary context, the one that the CUDA runtime uses too.
  static Result<DeviceContext> create(Device device);
  /// Wraps a `CUcontext`. A primary context is retained; any other must outlive everything made from the result.
  static Result<DeviceContext> borrow(CUctx_st* handle);

  [[nodiscard]] Device device() const noexcept;
  /// The `CUcontext`; null once moved from.
  [[nodiscard]] CUctx_st* native_handle() const noexcept;

  /// Makes this the thread's current context until the result is dropped. Only raw driver calls need that.
  Result<CurrentContext> make_current() const;
  /// Waits for all work in the context. Refused while any of its streams is in `Graph::capture`.
  Result<void> synchronize() const;
  Result<PriorityRange> stream_priorities() const;

  Result<MemoryInfo> memory_info() const;
  /// `Errc::not_supported` on a device with no memory pools.
  Result<PoolStatistics> pool_statistics() const;
  /// Returns the pool's unused memory to the device, down to `bytes_to_keep`. Call `synchronize()` first: a buffer's
  /// memory returns to the pool only when its free has run.
  Result<void> trim_pool(std::size_t bytes_to_keep = 0) const;

  /// Lets this context's kernels reach `peer`'s buffers. Repeating it is harmless. `Errc::not_supported` unless
  /// `Device::can_access_peer` allows it.
  Result<void> enable_peer_access(const DeviceContext& peer) const;
  /// Undoes `enable_peer_access`. Repeating it is harmless.
  Result<void> disable_peer_access(const DeviceContext& peer) const;

  friend bool operator==(const DeviceContext&, const DeviceContext&) = default;

 private:
  friend struct detail::Access;
  explicit DeviceContext(std::shared_ptr<detail::ContextState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::ContextState> state_;
};

/// Keeps a context current on the thread that made it, and restores the previous one when dropped there.
class CUDAXX_EXPORT CurrentContext {
 public:
  CurrentContext(CurrentContext&&) noexcept = default;
  CurrentContext& operator=(CurrentContext&&) = delete;
  ~CurrentContext();

 private:
  friend class DeviceContext;
  explicit CurrentContext(DeviceContext context) noexcept : context_(std::move(context)) {}

  DeviceContext context_;
};

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const DeviceContext& context);

namespace detail {

/// For leak checks: destroys the library handles and modules that the context keeps for reuse.
CUDAXX_EXPORT void release_idle_resources(const DeviceContext& context);
/// For leak checks: how many handles share the context.
CUDAXX_EXPORT long count_owners(const DeviceContext& context) noexcept;

}  // namespace detail
}  // namespace cudaxx
