#include "emulator/model/capture.hpp"

#include <algorithm>
#include <utility>

namespace cudaxx::emulator {
namespace {

std::vector<std::shared_ptr<Capture>>& captures() {
  static auto* const instance = new std::vector<std::shared_ptr<Capture>>;
  return *instance;
}

void add_stream(const StreamPtr& stream, const std::shared_ptr<Capture>& capture) {
  capture->streams.push_back(stream);
  stream->capture = capture;
  stream->frontier = {};
}

bool is_origin(const Stream& stream) { return stream.capture->streams.front().get() == &stream; }

/// Ends a capture and hands over its graph. What it allocated exists again only once the graph is launched.
std::shared_ptr<Graph> finish(Stream& origin) {
  const auto capture = origin.capture;
  for (const StreamPtr& stream : std::exchange(capture->streams, {})) stream->capture = nullptr;
  for (const Node& node : capture->graph->nodes) {
    if (node.work.effect == Work::Effect::allocates) withdraw(*node.work.uses.front().allocation);
  }
  std::erase(captures(), capture);
  return std::move(capture->graph);
}

}  // namespace

CUstreamCaptureMode& thread_capture_mode() {
  constinit thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

void begin_capture(const StreamPtr& stream, CUstreamCaptureMode mode, std::shared_ptr<Graph> graph, Frontier after) {
  require(!is_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
  const auto capture = std::make_shared<Capture>();
  captures().reserve(captures().size() + 1);
  capture->mode = mode;
  capture->graph = graph ? std::move(graph) : create<Graph>("graph", nullptr);
  capture->graph->device = stream->device;
  add_stream(stream, capture);
  captures().push_back(capture);
  stream->frontier = std::move(after);
}

std::shared_ptr<Graph> end_capture(const StreamPtr& stream) {
  const auto capture = stream->capture;
  require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
  if (!is_origin(*stream)) capture->ruin(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id()) {
    capture->ruin(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  }
  const bool joined = std::ranges::includes(stream->frontier, capture->loose_ends);
  auto graph = finish(*stream);
  if (!joined || capture->invalidated || device_at(stream->device).fault != CUDA_SUCCESS) destroy_graph(*graph);
  require_healthy(stream->device);
  require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  require(joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  return graph;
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
  std::vector<Node>& nodes = stream.capture->graph->nodes;
  nodes.push_back({stream.frontier, std::move(work)});
  set_frontier(stream, {nodes.size() - 1});
}

void set_frontier(Stream& stream, Frontier after) {
  Frontier& loose_ends = stream.capture->loose_ends;
  for (const std::size_t place : stream.frontier) loose_ends.erase(place);
  loose_ends.insert(after.begin(), after.end());
  stream.frontier = std::move(after);
}

void join_capture(const StreamPtr& stream, const std::shared_ptr<Capture>& capture, const Frontier& point) {
  require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  if (is_legacy(stream)) capture->ruin(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!stream->capture) add_stream(stream, capture);
  if (stream->capture != capture) {
    capture->invalidated = true;
    stream->capture->ruin(CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  stream->frontier.insert(point.begin(), point.end());
}

void abandon_capture(Stream& stream) {
  // A forked stream may go: its nodes stay, and the origin must still have joined them.
  if (is_origin(stream)) destroy_graph(*finish(stream));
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
