#include "driver/timeline.hpp"

#include "core/immortal.hpp"
#include "driver/call.hpp"
#include "driver/event_state.hpp"

#include <algorithm>

namespace cudaxx::detail {
namespace {

struct TimelineLock : std::mutex {};

// These three need that lock.

Tick closed_ticks(const Timeline& timeline) {
  return timeline.open_ticks > 0 ? timeline.before_open : timeline.ticks.load();
}

void advance(Clock& clock, const std::weak_ptr<Timeline>& timeline, Tick tick) {
  Tick& latest = clock[timeline];
  latest = std::max(latest, tick);
}

void forget_ended(Clock& clock) {
  std::erase_if(clock, [](const auto& entry) { return is_awaited({entry.first.lock(), entry.second}); });
}

/// The anchor, if it must serve for `mark`. The caller holds the timeline's `capture_mutex`.
std::optional<std::shared_ptr<EventState>> anchor_for(const Mark& mark) {
  const Timeline& timeline = *mark.timeline;
  const std::scoped_lock lock(immortal<TimelineLock>());
  if (timeline.stream != nullptr && timeline.anchored < mark.tick) return std::nullopt;
  return timeline.anchor;
}

/// Records `event` on `stream`, after making it if it is null.
Result<void> record_mark(const StreamState& stream, std::shared_ptr<EventState>& event) {
  return in_context({"ordering two streams"}, *stream.context, [&]() -> Result<void> {
    if (CUDAXX_TRY(is_capturing(stream))) {
      return unexpected(Error(Errc::invalid_argument,
                              concat({"it must follow earlier work of ", stream,
                                      ", which another library is capturing; synchronize that before the capture"})));
    }
    if (!event) {
      event = std::make_shared<EventState>(stream.context, Timing::disabled);
      CUDAXX_TRY(api::cuEventCreate.create(&event->handle, CU_EVENT_DISABLE_TIMING));
    }
    return api::cuEventRecord(event->handle, stream.handle);
  });
}

}  // namespace

void Marks::add(const Mark& mark) {
  if (is_awaited(mark)) return;
  if (const auto known = std::ranges::find(marks_, mark.timeline, &Mark::timeline); known != marks_.end()) {
    known->tick = std::max(known->tick, mark.tick);
  } else {
    std::erase_if(marks_, is_awaited);
    marks_.push_back(mark);
  }
}

bool Marks::has(const std::shared_ptr<Timeline>& timeline) const noexcept {
  return std::ranges::count(marks_, timeline, &Mark::timeline) > 0;
}

Tick open_tick(Timeline& timeline) noexcept {
  const std::scoped_lock lock(immortal<TimelineLock>());
  const Tick tick = timeline.stamp();
  if (timeline.open_ticks++ == 0) timeline.before_open = tick - 1;
  return tick;
}

void close_tick(Timeline& timeline) noexcept {
  const std::scoped_lock lock(immortal<TimelineLock>());
  --timeline.open_ticks;
}

void take_position(const std::shared_ptr<Timeline>& timeline, Position& position) {
  const std::scoped_lock lock(immortal<TimelineLock>());
  forget_ended(timeline->followed);
  position.timeline = timeline;
  position.tick = closed_ticks(*timeline);
  position.others = timeline->followed;
}

void note_followed(const StreamState& stream, const Position& position) {
  const std::scoped_lock lock(immortal<TimelineLock>());
  Clock& followed = stream.timeline->followed;
  forget_ended(followed);
  if (!is_awaited({position.timeline.lock(), position.tick})) advance(followed, position.timeline, position.tick);
  for (const auto& [timeline, tick] : position.others) advance(followed, timeline, tick);
}

void note_awaited(const Position& position) {
  const auto note = [](const Mark& mark) {
    if (is_awaited(mark)) return;
    Timeline& timeline = *mark.timeline;
    std::shared_ptr<EventState> needless;  // It outlives the lock.
    const std::scoped_lock lock(immortal<TimelineLock>());
    timeline.awaited = std::max(timeline.awaited.load(), mark.tick);
    if (timeline.anchored <= mark.tick) needless = std::move(timeline.anchor);
  };
  note({position.timeline.lock(), position.tick});
  for (const auto& [timeline, tick] : position.others) note({timeline.lock(), tick});
}

bool comes_after(const StreamState& stream, const Mark& mark) {
  if (mark.timeline == stream.timeline || is_awaited(mark)) return true;
  const std::scoped_lock lock(immortal<TimelineLock>());
  const auto found = stream.timeline->followed.find(mark.timeline);
  return found != stream.timeline->followed.end() && found->second >= mark.tick;
}

Result<void> drop_anchor(const StreamState& stream) {
  Timeline& timeline = *stream.timeline;
  const std::scoped_lock no_other_anchor(timeline.capture_mutex);
  std::shared_ptr<EventState> event;
  std::unique_lock lock(immortal<TimelineLock>());
  if (timeline.ticks <= std::max(timeline.anchored, timeline.awaited.load())) return {};
  const Tick tick = closed_ticks(timeline);
  if (timeline.anchor.use_count() == 1) event = timeline.anchor;  // One that was given out must stay where it is.
  lock.unlock();
  CUDAXX_TRY(record_mark(stream, event));
  lock.lock();
  timeline.anchor.swap(event);
  timeline.anchored = tick;
  return {};
}

void anchor_or_wait(const char* what, const StreamState& stream) noexcept {
  if (report_release(what, drop_anchor(stream))) wait_before_release(what, stream);
}

Result<std::shared_ptr<EventState>> event_after(const Mark& mark) {
  std::shared_ptr<EventState> event;
  if (is_awaited(mark)) return event;
  const std::scoped_lock lock(mark.timeline->capture_mutex);
  if (auto anchor = anchor_for(mark)) return *std::move(anchor);
  CUDAXX_TRY(record_mark(*mark.timeline->stream, event));
  return event;
}

void poll_if_gone(const std::shared_ptr<Timeline>& timeline) {
  if (!timeline->owner.expired()) return;
  std::unique_lock lock(immortal<TimelineLock>());
  const Position end{timeline, timeline->anchored, {}};
  const auto anchor = timeline->anchor;
  lock.unlock();
  if (anchor && has_happened(*anchor).value_or(false)) note_awaited(end);
}

Result<void> follow(const StreamState& stream, const Mark& mark) {
  if (comes_after(stream, mark)) return {};
  if (const auto event = CUDAXX_TRY(event_after(mark))) {
    CUDAXX_TRY(in_context({"ordering two streams"}, *stream.context,
                          [&] { return api::cuStreamWaitEvent(stream.handle, event->handle, CU_EVENT_WAIT_DEFAULT); }));
  }
  note_followed(stream, {mark.timeline, mark.tick, {}});
  return {};
}

Result<void> await(const Mark& mark) {
  if (is_awaited(mark)) return {};
  const std::scoped_lock lock(mark.timeline->capture_mutex);
  const auto anchor = anchor_for(mark);
  if (!anchor) {
    const StreamState& stream = *mark.timeline->stream;
    return even_unentered(*stream.context, [&] { return drain(stream); });
  }
  if (const EventState* event = anchor->get()) {
    CUDAXX_TRY(even_unentered(*event->context, [&] { return api::cuEventSynchronize(event->handle); }));
  }
  note_awaited({mark.timeline, mark.tick, {}});
  return {};
}

bool is_held_up_by_capture(const char* what, const Mark& mark) {
  return !is_awaited(mark) && !anchor_for(mark) && seems_captured(what, *mark.timeline->stream);
}

}  // namespace cudaxx::detail
