// Queues of work that runs only when something waits for it, and vector clocks that say which work comes first.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "emulator/model/objects.hpp"

namespace cudaxx::emulator {

struct Timeline;

/// The position of an operation in its timeline, from 1.
using Tick = std::uint64_t;

/// A set of work: for each timeline, everything up to a tick. Work that the host has waited for is left out.
class Clock {
 public:
  void add(const std::shared_ptr<Timeline>& timeline, Tick tick);
  void add(const Clock& other);
  void drop(const Timeline& timeline);

  bool covers(const Timeline& timeline, Tick tick) const;
  bool empty() const { return marks_.empty(); }
  bool has_run() const;

  /// Runs as much of the work as needs no other thread to act. Gives whether that was all.
  bool try_run() const;

  /// Runs the work. The host learns nothing from this, so later work is not ordered after it.
  void run() const;

  /// Runs the work and orders everything enqueued from now on after it.
  void wait() const;

 private:
  struct Mark {
    std::shared_ptr<Timeline> timeline;
    Tick tick;
  };
  std::vector<Mark> marks_;
};

/// The work of one stream.
struct Timeline : Object {
  struct Queued {
    Clock after;
    std::function<void()> run;         ///< It may throw `Failure`, which loses the device's contexts.
    std::function<bool()> is_ready{};  ///< For work that waits for another rank.
    bool runs_if_lost = false;
  };

  void push(Queued work);
  bool try_run_until(Tick tick);
  /// If some work is not ready, it lets other threads in until it is. In the end it loses the device's contexts.
  void run_until(Tick tick);

  std::deque<Queued> queue;
  Tick enqueued = 0;
  Tick done = 0;
  Tick awaited = 0;           ///< The host has waited for everything up to here.
  Clock after;                ///< The other timelines' work that comes before the next operation.
  bool is_advancing = false;  ///< Shows ranks that wait for each other in a circle.
};

}  // namespace cudaxx::emulator
