#pragma once

// What cudaxx knows of the order of work on different streams, so that it adds a wait only where one is missing.
//
// Work that another stream may have to follow, such as an allocation, gets a tick on its stream's timeline. cudaxx's
// own waits pass ticks on, as in a vector clock. Raw waits are not seen, which costs only a second wait.

#include <cudaxx/detail/memory.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

namespace cudaxx::detail {

struct ContextState;
struct EventState;
struct Timeline;

using Tick = std::uint64_t;

/// A stream's work up to a tick. The default is no work.
struct Mark {
  std::shared_ptr<Timeline> timeline;
  Tick tick = 0;
};

/// The latest of some marks, for each timeline.
class Marks {
 public:
  void add(const Mark& mark);
  [[nodiscard]] bool has(const std::shared_ptr<Timeline>& timeline) const noexcept;
  [[nodiscard]] auto begin() const noexcept { return marks_.begin(); }
  [[nodiscard]] auto end() const noexcept { return marks_.end(); }

 private:
  std::vector<Mark> marks_;
};

/// For each of some timelines, the latest tick that comes first. It keeps none alive.
using Clock = std::map<std::weak_ptr<Timeline>, Tick, std::owner_less<>>;

/// The work that comes before some point of a stream.
struct Position {
  std::weak_ptr<Timeline> timeline;
  Tick tick = 0;
  Clock others;
};

/// It outlives its stream for as long as a mark names it.
struct Timeline {
  /// A mark after the work that this thread has enqueued.
  Tick stamp() noexcept { return ++ticks; }

  /// While it is held, the stream neither enters a capture nor goes.
  std::recursive_mutex capture_mutex;
  const StreamState* stream = nullptr;  ///< Null once it has gone.
  std::weak_ptr<StreamState> owner;     ///< The same, for a thread that does not hold the lock.
  std::atomic<Tick> ticks{0};
  std::atomic<Tick> awaited{0};  ///< The host has seen the work end, up to here.

  // The lock in timeline.cpp guards the rest.
  Clock followed;  ///< What the stream's next work comes after.
  int open_ticks = 0;
  Tick before_open = 0;                ///< The last tick before those that are open.
  std::shared_ptr<EventState> anchor;  ///< An event after the tick `anchored`.
  Tick anchored = 0;
};

/// A tick for work that is about to be enqueued. No position includes it until `close_tick`.
Tick open_tick(Timeline& timeline) noexcept;
void close_tick(Timeline& timeline) noexcept;

/// Sets `position` to the end of the stream's work. Call it before the event's record or the host's wait.
void take_position(const std::shared_ptr<Timeline>& timeline, Position& position);
/// Notes that the stream's later work comes after `position`.
void note_followed(const StreamState& stream, const Position& position);
/// Notes that the host has seen all work before `position` end.
void note_awaited(const Position& position);

inline bool is_awaited(const Mark& mark) noexcept { return !mark.timeline || mark.tick <= mark.timeline->awaited; }
/// Whether the stream's next work is known to come after `mark`.
bool comes_after(const StreamState& stream, const Mark& mark);

/// Records an event for the stream's ticks so far, since that may be impossible when one is needed: the stream is about
/// to enter a capture or to go, or is borrowed. It must not be capturing yet.
Result<void> drop_anchor(const StreamState& stream);
/// The same for a destructor that is dropping `what`, which waits for the stream if that fails.
void anchor_or_wait(const char* what, const StreamState& stream) noexcept;
/// An event that is recorded after `mark`, or null if that work is known to have ended.
Result<std::shared_ptr<EventState>> event_after(const Mark& mark);

/// If the timeline's stream has gone, notes whether its work has ended.
void poll_if_gone(const std::shared_ptr<Timeline>& timeline);

/// Makes the later work of a stream that is not capturing come after `mark`, unless it does already.
Result<void> follow(const StreamState& stream, const Mark& mark);
/// Waits on the host for `mark`.
Result<void> await(const Mark& mark);
/// For a destructor that is dropping `what`, and holds the timeline's `capture_mutex`: whether the stream's capture
/// rules out those two.
bool is_held_up_by_capture(const char* what, const Mark& mark);

}  // namespace cudaxx::detail
