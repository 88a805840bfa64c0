// Streams, and the captures that they may be in.
#pragma once

#include <thread>

#include "emulator/model/graph.hpp"

namespace cudaxx::emulator {

struct Capture;

struct Stream : Timeline {
  bool blocking = false;  ///< Whether it synchronises with the legacy stream.
  int priority = 0;
  bool polled = false;

  std::shared_ptr<Capture> capture;
  Frontier frontier;                  ///< The nodes that its next one comes after.
  std::vector<CUgraphNode> reported;  ///< The same, as the latest query gave them out.
  std::vector<CUgraphEdgeData> reported_edges;
};

using StreamPtr = std::shared_ptr<Stream>;

struct Capture {
  cuuint64_t id = new_handle();
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
  std::vector<StreamPtr> streams;  ///< The origin comes first. Empty once the capture has ended.
  std::shared_ptr<Graph> graph;
  Frontier loose_ends;  ///< Its nodes that nothing comes after yet.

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
