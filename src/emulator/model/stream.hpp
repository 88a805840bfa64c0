// Streams, their work, and the captures that they may be in.
#pragma once

#include <thread>

#include "emulator/model/memory.hpp"

namespace cudaxx::emulator {

/// An operand of a kernel, as it turned out.
struct Touched {
  std::shared_ptr<Allocation> allocation;
  Reach reach;
};

/// One operation. `run` may throw `Failure`, which loses the device's contexts.
struct Work {
  const char* name = current_call();
  std::vector<Use> uses{};
  std::function<void()> run{};
  std::shared_ptr<Object> code{};                                      ///< The module of a kernel.
  enum class Effect { none, allocates, frees } effect = Effect::none;  ///< On the first of `uses`.
  /// In place of `uses` and `run`, for a kernel whose operands are known only once it has run.
  std::function<std::vector<Touched>(const MemoryView&)> interpret{};
};

/// For each stream of a capture, how many of its nodes come before some point.
using Frontier = std::vector<std::size_t>;

struct Capture;

struct Stream : Timeline {
  bool blocking = false;  ///< Whether it synchronises with the legacy stream.
  int priority = 0;
  bool polled = false;

  std::shared_ptr<Capture> capture;
  std::size_t lane = 0;
  Frontier frontier;
};

using StreamPtr = std::shared_ptr<Stream>;

struct Node {
  std::size_t lane;  ///< Which of the capture's streams it was on; 0 is the origin.
  Frontier after;
  Work work;
};

struct Capture {
  cuuint64_t id = new_handle();
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
  std::vector<StreamPtr> lanes;  ///< Empty once the capture has ended.
  std::vector<Node> nodes;

  /// Invalidates the capture and fails the current call.
  [[noreturn]] void ruin(CUresult status = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
    invalidated = true;
    throw Failure{status};
  }
};

struct ContextStreams {
  std::vector<StreamPtr> all;
  StreamPtr legacy;
  std::map<std::thread::id, StreamPtr> per_thread;
  Clock destroyed;  ///< The work of destroyed streams, which only a wait for the whole context still covers.
};

inline std::map<const Context*, ContextStreams>& streams_by_context() {
  static auto* const instance = new std::map<const Context*, ContextStreams>;
  return *instance;
}

inline ContextStreams& streams_of(const Context& context) { return streams_by_context()[&context]; }

inline bool is_legacy(const StreamPtr& stream) { return stream == streams_of(*stream->context).legacy; }

}  // namespace cudaxx::emulator
