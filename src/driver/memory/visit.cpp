#include "driver/memory/visit.hpp"

#include "driver/call.hpp"
#include "driver/memory/held_memory.hpp"

namespace cudaxx::detail {

Result<Visit> Visit::begin(const char* routine, const StreamState& stream,
                           std::initializer_list<DeviceRange> operands) {
  Visit visit = CUDAXX_TRY(begin(routine, stream));
  for (const DeviceRange& operand : operands) {
    if (operand.size > 0) CUDAXX_TRY(visit.add(routine, operand.data, operand.device.home));
  }
  return visit;
}

Result<void> Visit::look_for_recording(const char* routine) {
  const Result<RecordedWork*> found = find_recording(*stream_);
  if (!found) return prefixed({routine}, found.error());
  if (*found == nullptr) return {};
  (*found)->mutex.lock();
  recording_ = *found;
  plain_home_ = Home::foreign;
  return {};
}

Result<void> Visit::add_other(const char* routine, const void* address, Home home) {
  if (home == Home::foreign) return {};
  if (recording_ != nullptr) {
    keep_memory_at(address, *recording_);
    return {};
  }
  const auto tick = [&] { return tick_ != 0 ? tick_ : tick_ = open_tick(*stream_->timeline); };
  Marks births;
  visit_memory_at(address, *stream_, tick, births);
  for (const Mark& birth : births) {
    if (const Result<void> ordered = follow(*stream_, birth); !ordered) return prefixed({routine}, ordered.error());
  }
  return {};
}

void Visit::end() noexcept {
  close_tick(*stream_->timeline);
  // A borrowed stream may be destroyed before the memory is.
  if (!stream_->is_owned) anchor_or_wait("a call's memory", *stream_);
}

}  // namespace cudaxx::detail
