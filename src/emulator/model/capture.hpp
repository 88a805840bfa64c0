// Stream capture, and the calls that ruin it.
#pragma once

#include <thread>
#include <vector>

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {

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

struct Graph : Object {
  std::vector<Node> nodes;
};

void add_node(Stream& stream, Work work);

/// Makes `stream` wait for a point in a capture, joining that capture if it is in none.
void join_capture(const StreamPtr& stream, const std::shared_ptr<Capture>& capture, const Frontier& point);

/// The stream is going away: its capture ends if it is the origin.
void abandon_capture(Stream& stream);

/// Fails, and ruins the capture, if the stream is in one.
void require_not_capturing(const Stream& stream);

/// For a call that capture cannot record: fails, and ruins the captures, that the capture modes protect from it.
void require_capture_safe();

/// Ruins every capture in the context, whatever its mode or thread. Returns whether there was one.
bool ruin_captures(const Context& context);

}  // namespace cudaxx::emulator
