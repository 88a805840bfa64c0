#pragma once

#include "driver/capture.hpp"

#include <initializer_list>

namespace cudaxx::detail {

/// One call's use of memory on a stream. It must live until the call has enqueued its work.
///
/// Each operand's memory is kept by the graph that is being recorded, if there is one. Otherwise, memory that is not
/// the stream's own is allocated before that work, and freed after it. See held_memory.hpp. While it lives, no other
/// thread records into that graph.
class Visit {
 public:
  /// For a call that goes on to `add` its operands.
  [[gnu::always_inline]] static Result<Visit> begin(const char* routine, const StreamState& stream) {
    Visit visit(stream);
    if (stream.may_be_captured.load(std::memory_order_relaxed)) [[unlikely]]
      CUDAXX_TRY(visit.look_for_recording(routine));
    return visit;
  }
  static Result<Visit> begin(const char* routine, const StreamState& stream,
                             std::initializer_list<DeviceRange> operands);

  /// For a call that is known not to be recorded.
  explicit Visit(const StreamState& stream) noexcept : stream_(&stream), plain_home_(stream.home) {}
  Visit(const Visit& other) noexcept
      : stream_(other.stream_), recording_(other.recording_), plain_home_(other.plain_home_), tick_(other.tick_) {
    if (tick_ != 0) [[unlikely]]
      open_tick(*stream_->timeline);
    if (recording_ != nullptr) [[unlikely]]
      recording_->mutex.lock();
  }
  Visit(Visit&& other) noexcept
      : stream_(other.stream_),
        recording_(std::exchange(other.recording_, nullptr)),
        plain_home_(other.plain_home_),
        tick_(std::exchange(other.tick_, 0)) {}
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    if (tick_ != 0) [[unlikely]]
      end();
    if (recording_ != nullptr) [[unlikely]]
      recording_->mutex.unlock();
  }

  /// Adds an operand that is not empty, by any of its addresses.
  [[gnu::always_inline]] Result<void> add(const char* routine, const void* address, Home home) {
    if (home == plain_home_) [[likely]]
      return {};
    return add_other(routine, address, home);
  }

  /// What the call is being recorded into, or null.
  [[nodiscard]] RecordedWork* recording() const noexcept { return recording_; }

 private:
  Result<void> look_for_recording(const char* routine);
  Result<void> add_other(const char* routine, const void* address, Home home);
  void end() noexcept;

  const StreamState* stream_;
  RecordedWork* recording_ = nullptr;
  Home plain_home_;  ///< That of memory which needs nothing done.
  Tick tick_ = 0;    ///< Not 0 once the stream is some memory's guest.
};

}  // namespace cudaxx::detail
