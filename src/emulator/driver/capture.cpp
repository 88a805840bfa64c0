// Stream capture.
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace {

bool is_mode(CUstreamCaptureMode mode) {
  return mode == CU_STREAM_CAPTURE_MODE_GLOBAL || mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL ||
         mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

}  // namespace

using namespace cudaxx::emulator;

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return enter(__func__, [&] {
    const auto stream = healthy_stream(handle);
    require(is_mode(mode));
    begin_capture(stream, mode);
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
    remove_object(*made);  // A planned fault: the capture has ended, and there is no graph.
  }
  made = nullptr;
  return status;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return enter(__func__, [&] { out(status) = capture_status(healthy_stream(handle)); });
}

// CUDA 13's header no longer declares this form, which its driver still exports.
extern "C" [[gnu::visibility("default")]] CUresult cuStreamGetCaptureInfo_v2(CUstream handle,
                                                                             CUstreamCaptureStatus* status,
                                                                             cuuint64_t* id, CUgraph* graph,
                                                                             const CUgraphNode** nodes, size_t* count) {
  return enter(__func__, [&] {
    require(graph == nullptr && nodes == nullptr && count == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    const auto stream = healthy_stream(handle);
    out(status) = capture_status(stream);
    if (id != nullptr && stream->capture) *id = stream->capture->id;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  const auto exchange = [&] {
    require(is_mode(out(mode)));
    std::swap(*mode, thread_capture_mode());
  };
  const bool leaving = thread_capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED;
  return enter(__func__, exchange, leaving ? OnFault::take_effect : OnFault::skip);
}
