#include "driver/graph/recording.hpp"

#include <cudaxx/event.hpp>

namespace cudaxx::detail {

Result<CapturePoint> CapturePoint::of(const StreamState& stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  const CUgraphNode* nodes = nullptr;
  std::size_t count = 0;
  CUDAXX_TRY(api::cuStreamGetCaptureInfo_v2(stream.handle, &status, nullptr, &graph, &nodes, &count));
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE) return CapturePoint{graph, {nodes, nodes + count}};
  return unexpected(Error(Errc::capture_failed, "an earlier call has spoilt the capture"));
}

Result<void> continue_after(const StreamState& stream, CUgraphNode node) {
  return api::cuStreamUpdateCaptureDependencies_v2(stream.handle, &node, nullptr, 1,
                                                   CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

Result<void> begin_part(Capture& capture, const CapturePoint& point) {
  // Relaxed mode leaves the driver to refuse only what really conflicts, on this thread and on others.
  constexpr CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  StreamState& origin = capture.origin;
  const std::scoped_lock lock(origin.timeline->capture_mutex);
  CUDAXX_TRY(drop_anchor(origin));
  origin.may_be_captured = true;
  const CUgraphNode* after = point.after.empty() ? nullptr : point.after.data();
  CUDAXX_TRY(point.graph == nullptr ? api::cuStreamBeginCapture_v2(origin.handle, mode)
                                    : api::cuStreamBeginCaptureToGraph(origin.handle, point.graph, after, nullptr,
                                                                       point.after.size(), mode));
  capture.is_open = true;
  return capture.note_part();
}

Result<void> end_part(Capture& capture) {
  if (!capture.is_open) return {};
  const auto end = [&]() -> Result<void> {
    capture.is_open = false;
    CUgraph ended = nullptr;
    Result<void> status = api::cuStreamEndCapture(capture.origin.handle, &ended);
    // A part that fails takes its graph with it. If that is a body, the driver then crashes on any use of the graph
    // around it, even its destruction, so that one is forgotten too.
    if (!status || capture.graph == nullptr) capture.graph = status ? ended : nullptr;
    return status;
  };
  Result<void> status = with_current(capture.context.handle, end);
  if (capture.is_open) static_cast<void>(with_current(capture.context.handle, end));  // The context was not entered.
  return status;
}

Result<void> join_streams(const Capture& capture) {
  const Capture::Streams streams = capture.streams();
  const auto origin = Access::make<Stream>(streams.front());
  for (const auto& branch : std::span(streams).subspan(1)) CUDAXX_TRY(origin.wait(Access::make<Stream>(branch)));
  return {};
}

Result<void> move_capture(Capture& capture, const CapturePoint& point) {
  const Capture::Streams streams = capture.streams();
  // Another thread that drops a buffer must not find its stream between two parts.
  std::vector<std::unique_lock<std::recursive_mutex>> locks;
  locks.reserve(streams.size());
  for (const auto& stream : streams) locks.emplace_back(stream->timeline->capture_mutex);
  CUDAXX_TRY(end_part(capture));
  CUDAXX_TRY(with_current(capture.context.handle, [&] { return begin_part(capture, point); }));
  const auto origin = Access::make<Stream>(streams.front());
  for (const auto& branch : std::span(streams).subspan(1)) CUDAXX_TRY(Access::make<Stream>(branch).wait(origin));
  return {};
}

}  // namespace cudaxx::detail
