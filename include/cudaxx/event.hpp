#pragma once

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

  /// Moves the event to the end of `stream`'s work so far. The stream must be of the event's context.
  Result<void> record(const Stream& stream);
  /// Waits for the latest record.
  Result<void> synchronize() const;
  /// Whether the work before the latest record is done.
  Result<bool> is_done() const;
  /// Waits for both events and gives the time between them. Both need `Timing::enabled` and a record.
  Result<float> milliseconds_since(const Event& start) const;

  /// The `CUevent`, which is also a `cudaEvent_t`.
  [[nodiscard]] CUevent_st* native_handle() const noexcept;

 private:
  friend struct detail::Access;
  explicit Event(std::shared_ptr<detail::EventState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

}  // namespace cudaxx
