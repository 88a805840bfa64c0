#pragma once

/// @file
/// Streams: the queues that all device work goes through.
///
/// ```cpp
/// auto side = CUDAXX_TRY(cudaxx::Stream::create(stream.context()));
/// CUDAXX_TRY(side.wait(stream));
/// CUDAXX_TRY(side.synchronize());
/// ```

#include <cudaxx/device_context.hpp>

#include <concepts>
#include <iosfwd>
#include <memory>

namespace cudaxx {

class Event;

namespace detail {
struct StreamState;
}

/// A shared handle on a queue of device work, which runs in order.
///
/// Whatever is made from it shares ownership. Thread-safe, except that a capture needs the stream to itself.
class CUDAXX_EXPORT Stream {
 public:
  /// Makes a non-blocking stream in the device's primary context.
  static Result<Stream> create(Device device, int priority = 0);
  /// Makes a non-blocking stream. A `priority` outside `context.stream_priorities()` is `Errc::invalid_argument`.
  static Result<Stream> create(const DeviceContext& context, int priority = 0);
  /// Wraps a `CUstream` or `cudaStream_t`, which must outlive everything made from the result and is never destroyed.
  ///
  /// The null stream is taken to be that of the current context. The per-thread default stream is refused, since it
  /// is another stream on each thread.
  static Result<Stream> borrow(CUstream_st* handle);

  Stream(const Stream&) noexcept = default;
  Stream(Stream&&) noexcept = default;
  Stream& operator=(const Stream&) noexcept = default;
  Stream& operator=(Stream&&) noexcept = default;
  ~Stream();

  [[nodiscard]] DeviceContext context() const noexcept;
  [[nodiscard]] Device device() const noexcept;
  /// The `CUstream`, which is also a `cudaStream_t`.
  [[nodiscard]] CUstream_st* native_handle() const noexcept;
  Result<int> priority() const;

  /// Waits for all work enqueued so far. Like every call that waits, it is refused during a capture.
  Result<void> synchronize() const;
  /// Whether all work enqueued so far is done. Refused during a capture.
  Result<bool> is_done() const;
  Result<bool> is_capturing() const;

  /// Makes later work on this stream wait for the event's latest record. The host does not wait.
  Result<void> wait(const Event& event) const;
  /// Makes later work on this stream wait for what `other`, on any device, has enqueued so far.
  Result<void> wait(const Stream& other) const;

  /// Enqueues `function`, to run on a driver thread. It must not throw, or use cudaxx or CUDA.
  ///
  /// It may own buffers: once it has run, it is destroyed by the next `synchronize`, `call_on_host` or
  /// `Stream::create` in this stream's context. A captured one runs at each launch.
  template <std::invocable F>
  Result<void> call_on_host(F function) const {
    return enqueue_host_call(std::make_shared<F>(std::move(function)), [](void* f) { (*static_cast<F*>(f))(); });
  }

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  friend struct detail::Access;
  explicit Stream(std::shared_ptr<detail::StreamState> state) noexcept : state_(std::move(state)) {}
  Result<void> enqueue_host_call(std::shared_ptr<void> function, void (*invoke)(void*)) const;

  std::shared_ptr<detail::StreamState> state_;
};

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Stream& stream);

}  // namespace cudaxx
