// Streams, events, callbacks and capture.
#include "emulator/driver/forms.hpp"
#include "emulator/driver/per_thread.hpp"
#include "emulator/runtime/call.hpp"

using namespace cudaxx::emulator;

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return delegate(__func__, cuCtxGetStreamPriorityRange, least, greatest);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return delegate(__func__, cuStreamCreate, stream, 0U); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return delegate(__func__, cuStreamCreate, stream, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return delegate(__func__, cuStreamCreateWithPriority, stream, flags, priority);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return delegate<OnFault::take_effect>(__func__, cuStreamDestroy_v2, stream);
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return delegate(__func__, cuStreamGetFlags, stream, flags);
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return delegate(__func__, cuStreamGetPriority, stream, priority);
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return delegate(__func__, cuStreamGetId, stream, id);
}

CUDAXX_UNDECLARED cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return delegate(__func__, cuStreamGetDevice, stream, device);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return delegate<OnFault::take_effect>(__func__, cuStreamSynchronize, stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return delegate(__func__, cuStreamQuery, stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return delegate(__func__, cuStreamWaitEvent, stream, event, flags);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return delegate(__func__, cuLaunchHostFunc, stream, function, data);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
  return enter_runtime(__func__, [&] {
    require(callback != nullptr && flags == 0);
    enqueue_callback(healthy_stream(stream),
                     [=](CUresult status) { callback(stream, static_cast<cudaError_t>(status), data); });
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return delegate(__func__, cuEventCreate, event, 0U); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return delegate(__func__, cuEventCreate, event, flags);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return delegate<OnFault::take_effect>(__func__, cuEventDestroy_v2, event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return delegate(__func__, cuEventRecord, event, stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return delegate(__func__, cuEventRecordWithFlags, event, stream, flags);
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return delegate(__func__, cuEventQuery, event); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return delegate<OnFault::take_effect>(__func__, cuEventSynchronize, event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return delegate(__func__, cuEventElapsedTime, milliseconds, start, end);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return delegate(__func__, cuStreamBeginCapture_v2, stream, mode);
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t* after,
                                          const cudaGraphEdgeData* edges, size_t count, cudaStreamCaptureMode mode) {
  return delegate(__func__, cuStreamBeginCaptureToGraph, stream, graph, after, edges, count, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  cudaGraph_t made = nullptr;
  const cudaError_t status = delegate<OnFault::take_effect>(__func__, cuStreamEndCapture, stream, &made);
  if (graph != nullptr) *graph = status == cudaSuccess ? made : nullptr;
  // A capture into a given graph needs no result. After a planned fault there is none.
  if (status != cudaSuccess && made != nullptr) {
    const Lock lock;
    destroy_graph(*lookup<Graph>(made));
  }
  return status;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return delegate(__func__, cuStreamIsCapturing, stream, status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return delegate_without_context(__func__, cuThreadExchangeStreamCaptureMode, mode);
}

#if CUDART_VERSION < 13000
cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                        cudaGraph_t* graph, const cudaGraphNode_t** nodes, size_t* count) {
  return delegate(__func__, cuStreamGetCaptureInfo_v2, stream, status, id, graph, nodes, count);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* after, size_t count,
                                                unsigned flags) {
  return cudaStreamUpdateCaptureDependencies_v2(stream, after, nullptr, count, flags);
}

CUDAXX_PTSZ(cudaStreamGetCaptureInfo_v2)
CUDAXX_PTSZ(cudaStreamGetCaptureInfo_v3)
CUDAXX_PTSZ(cudaStreamUpdateCaptureDependencies_v2)
#define CUDAXX_CAPTURE_INFO cudaStreamGetCaptureInfo_v3
#else
CUDAXX_PTSZ(cudaStreamGetCaptureInfo)
#define CUDAXX_CAPTURE_INFO cudaStreamGetCaptureInfo
#endif

cudaError_t CUDAXX_CAPTURE_INFO(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                cudaGraph_t* graph, const cudaGraphNode_t** nodes, const cudaGraphEdgeData** edges,
                                size_t* count) {
  return delegate(__func__, cuStreamGetCaptureInfo_v3, stream, status, id, graph, nodes, edges, count);
}

cudaError_t CUDAXX_SECOND_FORM(cudaStreamUpdateCaptureDependencies)(cudaStream_t stream, cudaGraphNode_t* after,
                                                                    const cudaGraphEdgeData* edges, size_t count,
                                                                    unsigned flags) {
  return delegate(__func__, cuStreamUpdateCaptureDependencies_v2, stream, after, edges, count, flags);
}

CUDAXX_PTSZ(cudaEventRecord)
CUDAXX_PTSZ(cudaEventRecordWithFlags)
CUDAXX_PTSZ(cudaLaunchHostFunc)
CUDAXX_PTSZ(cudaStreamAddCallback)
CUDAXX_PTSZ(cudaStreamBeginCapture)
CUDAXX_PTSZ(cudaStreamBeginCaptureToGraph)
CUDAXX_PTSZ(cudaStreamEndCapture)
CUDAXX_PTSZ(cudaStreamGetDevice)
CUDAXX_PTSZ(cudaStreamGetFlags)
CUDAXX_PTSZ(cudaStreamGetId)
CUDAXX_PTSZ(cudaStreamGetPriority)
CUDAXX_PTSZ(cudaStreamIsCapturing)
CUDAXX_PTSZ(cudaStreamQuery)
CUDAXX_PTSZ(cudaStreamSynchronize)
CUDAXX_PTSZ(cudaStreamUpdateCaptureDependencies)
CUDAXX_PTSZ(cudaStreamWaitEvent)
