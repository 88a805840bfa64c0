#include "emulator/model/capture.hpp"

#include <algorithm>
#include <utility>

namespace cudaxx::emulator {
namespace {

std::vector<std::shared_ptr<Capture>>& captures() {
  static auto* const instance = new std::vector<std::shared_ptr<Capture>>;
  return *instance;
}

void add_lane(const StreamPtr& stream, const std::shared_ptr<Capture>& capture) {
  stream->capture = capture;
  stream->lane = capture->lanes.size();
  stream->frontier.assign(stream->lane + 1, 0);
  capture->lanes.push_back(stream);
}

/// Ends a capture and hands over its nodes. What it allocated exists again only once a graph is launched.
std::vector<Node> finish(Stream& origin) {
  const auto capture = origin.capture;
  for (const StreamPtr& stream : std::exchange(capture->lanes, {})) stream->capture = nullptr;
  for (const Node& node : capture->nodes) {
    if (node.work.effect == Work::Effect::allocates) withdraw(*node.work.uses.front().allocation);
  }
  std::erase(captures(), capture);
  return std::exchange(capture->nodes, {});
}

bool all_joined(const Stream& origin) {
  return std::ranges::all_of(origin.capture->lanes, [&](const StreamPtr& stream) {
    const std::size_t joined = stream->lane < origin.frontier.size() ? origin.frontier[stream->lane] : 0;
    return joined == stream->frontier[stream->lane];
  });
}

}  // namespace

CUstreamCaptureMode& thread_capture_mode() {
  constinit thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

void begin_capture(const StreamPtr& stream, CUstreamCaptureMode mode) {
  require(!is_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
  const auto capture = captures().emplace_back(std::make_shared<Capture>());
  capture->mode = mode;
  add_lane(stream, capture);
}

std::shared_ptr<Graph> end_capture(const StreamPtr& stream) {
  const auto capture = stream->capture;
  require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
  if (stream->lane != 0) capture->ruin(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id()) {
    capture->ruin(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  }
  const bool joined = all_joined(*stream);
  auto nodes = finish(*stream);
  require_healthy(stream->device);
  require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  require(joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  auto made = create<Graph>("graph", nullptr);
  made->device = stream->device;
  made->nodes = std::move(nodes);
  return made;
}

CUstreamCaptureStatus capture_status(const StreamPtr& stream) {
  if (is_legacy(stream)) {
    const auto blocks = [](const StreamPtr& other) { return other->blocking && other->capture; };
    require(std::ranges::none_of(streams_of(*stream->context).all, blocks), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  }
  if (!stream->capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

void add_node(Stream& stream, Work work) {
  require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  stream.capture->nodes.push_back({stream.lane, stream.frontier, std::move(work)});
  ++stream.frontier[stream.lane];
}

void join_capture(const StreamPtr& stream, const std::shared_ptr<Capture>& capture, const Frontier& point) {
  require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  if (is_legacy(stream)) capture->ruin(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!stream->capture) add_lane(stream, capture);
  if (stream->capture != capture) {
    capture->invalidated = true;
    stream->capture->ruin(CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  stream->frontier.resize(capture->lanes.size());
  for (std::size_t lane = 0; lane < point.size(); ++lane) {
    stream->frontier[lane] = std::max(stream->frontier[lane], point[lane]);
  }
}

void abandon_capture(Stream& stream) {
  // A forked stream may go: its nodes stay, and the origin must still have joined them.
  if (stream.lane == 0) finish(stream);
}

void require_not_capturing(const Stream& stream) {
  if (stream.capture) stream.capture->ruin();
}

void require_capture_safe() {
  const CUstreamCaptureMode thread_mode = thread_capture_mode();
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  bool safe = true;
  for (const auto& capture : captures()) {
    const bool forbids = capture->thread == std::this_thread::get_id()
                             ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture->mode;
    capture->invalidated |= forbids;
    safe &= !forbids;
  }
  require(safe, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

bool ruin_captures(const Context& context) {
  bool found = false;
  for (const StreamPtr& stream : streams_of(context).all) {
    if (stream->capture) found = stream->capture->invalidated = true;
  }
  return found;
}

}  // namespace cudaxx::emulator
