#pragma once

#include <cudaxx/event.hpp>

#include "driver/alarm.hpp"
#include "driver/capture.hpp"

namespace cudaxx::detail {

struct EventState {
  EventState(std::shared_ptr<ContextState> owner, Timing wanted) noexcept : context(std::move(owner)), timing(wanted) {}
  ~EventState();

  enum class Record { none, real, captured };

  const std::shared_ptr<ContextState> context;
  const Timing timing;
  CUevent handle = nullptr;
  std::atomic<Record> record{Record::none};
  std::atomic<CaptureId> capture{0};  ///< Which one, if the record is captured.
  Position position;                  ///< Where a real record was made.
  Concerns concerns;                  ///< Its stream's, at that time.
  /// Whether other code knows its handle, and so may have recorded it elsewhere.
  mutable std::atomic<bool> is_lent{false};
};

/// Asks the driver whether the work before the event's record has ended.
Result<bool> has_happened(const EventState& event);

}  // namespace cudaxx::detail
