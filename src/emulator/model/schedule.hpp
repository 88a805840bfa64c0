// Streams as queues of work that runs only when something waits for it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "emulator/model/memory.hpp"
#include "emulator/model/state.hpp"

namespace cudaxx::emulator {

struct Capture;

/// One operation. `run` may throw `Failure`, which loses the device's contexts.
struct Work {
  const char* name = current_call();
  std::vector<Use> uses{};
  std::function<void()> run{};
  std::shared_ptr<Object> code{};                                      ///< The module of a kernel.
  enum class Effect { none, allocates, frees } effect = Effect::none;  ///< On the first of `uses`.
};

/// For each stream of a capture, how many of its nodes come before some point.
using Frontier = std::vector<std::size_t>;

struct Stream : Object {
  struct Queued {
    Clock after;
    std::function<void()> run;
  };

  bool blocking = false;  ///< Whether it synchronises with the legacy stream.
  int priority = 0;
  bool polled = false;

  std::deque<Queued> queue;
  Tick enqueued = 0;
  Tick done = 0;
  Tick awaited = 0;  ///< The host has waited for everything up to here.
  Clock after;       ///< The other streams' work that comes before the next operation.

  std::shared_ptr<Capture> capture;
  std::size_t lane = 0;
  Frontier frontier;
};

using StreamPtr = std::shared_ptr<Stream>;

/// A stream of `context` that is not in the table of handles.
StreamPtr make_stream(const std::shared_ptr<Context>& context, bool blocking);

/// Runs what is left on a stream, without the host having waited for it, and takes the stream out of its context.
void retire_stream(const StreamPtr& stream);

/// The stream behind a handle. The null, legacy and per-thread handles mean those of the current context.
StreamPtr find_stream(CUstream handle);

/// As `find_stream`, but fails in a lost context.
StreamPtr healthy_stream(CUstream handle);

/// Queues work, or adds it to the stream's capture.
void enqueue(const StreamPtr& stream, Work work);

/// Orders the stream's later work after `work`.
void enqueue_wait(const StreamPtr& stream, const Clock& work);

/// Everything enqueued on the stream so far, and all that it waits for.
Clock position(const StreamPtr& stream);

void run_until(Stream& stream, Tick tick);

/// The host waits; these fail if the device is lost by then.
void wait_for(const Clock& work, int device);
void wait_for(const StreamPtr& stream);
void wait_for(Context& context);

/// Compares an operation with the unordered ones before it, and remembers it.
void check_races(const StreamPtr& stream, const Work& work);

struct Race {
  std::string first;
  std::string second;
  std::string description;
};

std::vector<Race>& races();

}  // namespace cudaxx::emulator
