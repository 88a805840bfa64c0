#pragma once

/// @file
/// Events order and time work.
///
/// ```cpp
/// auto start = CUDAXX_TRY(cudaxx::Event::create_recorded(stream, cudaxx::Timing::enabled));
/// CUDAXX_TRY(x.fill(0));
/// auto end = CUDAXX_TRY(cudaxx::Event::create_recorded(stream, cudaxx::Timing::enabled));
/// float milliseconds = CUDAXX_TRY(end.milliseconds_since(start));
/// ```

#include <cudaxx/stream.hpp>

#include <memory>

namespace cudaxx {

namespace detail {
struct EventState;
}

/// Whether an event takes a time stamp, which makes it slower to record and wait for.
enum class Timing { disabled, enabled };

/// A point in a stream's work, to wait for or to time. Move-only.
class CUDAXX_EXPORT Event {
 public:
  /// Makes an event that counts as done until it is recorded.
  static Result<Event> create(const DeviceContext& context, Timing timing = Timing::disabled);
  /// Makes an event and records it on `stream`.
  static Result<Event> create_recorded(const Stream& stream, Timing timing = Timing::disabled);

  Event(Event&&) noexcept = default;
  Event& operator=(Event&&) noexcept = default;

  /// Moves the event to the end of `stream`'s work so far. A stream of another context is `Errc::invalid_argument`.
  Result<void> record(const Stream& stream);
  /// Waits for the latest record. One that was made in a capture is `Errc::invalid_argument`.
  Result<void> synchronize() const;
  /// Whether the work before the latest record is done. It fails as `synchronize` does.
  Result<bool> is_done() const;
  /// Waits for both events and gives the time between them. `Errc::invalid_argument` unless both have `Timing::enabled`
  /// and a record.
  Result<float> milliseconds_since(const Event& start) const;

  /// The `CUevent`, which is also a `cudaEvent_t`.
  [[nodiscard]] CUevent_st* native_handle() const noexcept;

 private:
  friend struct detail::Access;
  explicit Event(std::shared_ptr<detail::EventState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

}  // namespace cudaxx
