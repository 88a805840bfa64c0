// Stream capture.
#include "emulator/driver/forms.hpp"
#include "emulator/driver/nodes.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

bool is_mode(CUstreamCaptureMode mode) {
  return mode == CU_STREAM_CAPTURE_MODE_GLOBAL || mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL ||
         mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

void describe_capture(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                      const CUgraphNode** nodes, const CUgraphEdgeData** edges, std::size_t* count) {
  const auto stream = healthy_stream(handle);
  out(status) = capture_status(stream);
  if (id != nullptr && stream->capture) *id = stream->capture->id;
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
  const Graph& recorded = *stream->capture->graph;
  if (graph != nullptr) *graph = recorded.as<CUgraph>();
  if (count != nullptr) *count = stream->frontier.size();
  if (nodes == nullptr) return;
  stream->reported.clear();
  for (const std::size_t place : stream->frontier)
    stream->reported.push_back(reinterpret_cast<CUgraphNode>(recorded.nodes[place].handle));
  *nodes = stream->reported.data();
  if (edges == nullptr) return;
  stream->reported_edges.resize(stream->reported.size());
  *edges = stream->reported_edges.data();
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return enter(__func__, [&] {
    const auto stream = healthy_stream(handle);
    require(is_mode(mode));
    begin_capture(stream, mode);
  });
}

CUresult cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph_handle, const CUgraphNode* after,
                                     const CUgraphEdgeData* edges, size_t count, CUstreamCaptureMode mode) {
  return enter(__func__, [&] {
    const auto stream = healthy_stream(handle);
    const auto graph = lookup<Graph>(graph_handle, CUDA_ERROR_INVALID_VALUE);
    require(is_mode(mode));
    require_plain_edges(edges, count);
    begin_capture(stream, mode, graph, graph->places_of(after, count));
  });
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode* after, const CUgraphEdgeData* edges,
                                              size_t count, unsigned flags) {
  return enter(__func__, [&] {
    const auto stream = healthy_stream(handle);
    require(capture_status(stream) == CU_STREAM_CAPTURE_STATUS_ACTIVE, CUDA_ERROR_ILLEGAL_STATE);
    require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    require_plain_edges(edges, count);
    Frontier places = stream->capture->graph->places_of(after, count);
    if (flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES) places.insert(stream->frontier.begin(), stream->frontier.end());
    set_frontier(*stream, std::move(places));
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  std::shared_ptr<Graph> made;
  const auto end = [&] {
    out(graph) = nullptr;
    made = end_capture(find_stream(handle));
  };
  const CUresult status = enter(__func__, end, OnFault::take_effect);
  if (!made) return status;
  const Lock lock;
  if (status == CUDA_SUCCESS) {
    *graph = made->as<CUgraph>();
  } else {
    destroy_graph(*made);  // A planned fault: the capture has ended, and there is no graph.
  }
  made = nullptr;
  return status;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return enter(__func__, [&] { out(status) = capture_status(healthy_stream(handle)); });
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** nodes, size_t* count) {
  return enter(__func__, [&] { describe_capture(handle, status, id, graph, nodes, nullptr, count); });
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** nodes, const CUgraphEdgeData** edges, size_t* count) {
  return enter(__func__, [&] { describe_capture(handle, status, id, graph, nodes, edges, count); });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  const auto exchange = [&] {
    require(is_mode(out(mode)));
    std::swap(*mode, thread_capture_mode());
  };
  const bool leaving = thread_capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED;
  return enter(__func__, exchange, leaving ? OnFault::take_effect : OnFault::skip);
}
