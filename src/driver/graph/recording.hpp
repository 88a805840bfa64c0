#pragma once

// The driver's side of a `Graph::capture`.
//
// The body of a loop or branch is a graph of its own, but the program enqueues it on the same streams. So the driver
// sees several captures, one after another: a part before the loop, the body, and a part after it.

#include "driver/call.hpp"

namespace cudaxx::detail {

/// Where a capturing stream's next node goes.
struct CapturePoint {
  /// The stream's context must be current, here and in `continue_after`.
  static Result<CapturePoint> of(const StreamState& stream);

  CUgraph graph = nullptr;
  std::vector<CUgraphNode> after{};
};

/// Makes a node that was added by hand the one that the stream's next node follows.
Result<void> continue_after(const StreamState& stream, CUgraphNode node);

/// Begins a part: the first if `point` has no graph. The origin's context must be current.
Result<void> begin_part(Capture& capture, const CapturePoint& point);

/// Ends the part that is under way, if there is one. The origin's context need not be current.
Result<void> end_part(Capture& capture);

/// Makes the capture's origin wait for all its other streams.
Result<void> join_streams(const Capture& capture);

/// Goes on capturing at `point`, on all of the capture's streams, which must have been joined.
Result<void> move_capture(Capture& capture, const CapturePoint& point);

}  // namespace cudaxx::detail
