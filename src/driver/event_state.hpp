#pragma once

#include <cudaxx/event.hpp>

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
};

}  // namespace cudaxx::detail
