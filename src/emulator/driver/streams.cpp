// Streams, events and host callbacks.
#include <algorithm>
#include <chrono>
#include <utility>

#include "emulator/driver/forms.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

constexpr int least_priority = 0;
constexpr int greatest_priority = -5;

struct Event : Object {
  using Time = std::chrono::steady_clock::time_point;

  bool timed = true;
  bool polled = false;
  Clock work;
  std::shared_ptr<Time> time;  ///< Null until recorded; set when the stream gets there.
  std::shared_ptr<Capture> capture;
  Frontier point;
};

void create_stream(CUstream* result, unsigned flags, int priority) {
  const auto context = healthy_context();
  require(result != nullptr && flags <= CU_STREAM_NON_BLOCKING);
  const auto stream = make_stream(context, flags == CU_STREAM_DEFAULT);
  stream->priority = std::clamp(priority, greatest_priority, least_priority);
  add_object(stream, "stream", context);
  *result = stream->as<CUstream>();
}

/// The first poll finds pending work not ready, and the next runs it, so that a polling loop ends.
void poll(const Clock& work, bool& polled) {
  polled = !polled && !work.has_run();
  require(!polled && work.try_run(), CUDA_ERROR_NOT_READY);
}

StreamPtr awaitable_stream(CUstream handle) {
  auto stream = find_stream(handle);
  require_not_capturing(*stream);
  require_capture_safe();
  return stream;
}

std::shared_ptr<Event> awaitable_event(CUevent handle) {
  auto event = lookup<Event>(handle);
  require_healthy(event->device);
  if (event->capture) event->capture->ruin(CUDA_ERROR_CAPTURED_EVENT);
  require_capture_safe();
  return event;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return enter(__func__, [&] {
    healthy_context();
    if (least) *least = least_priority;
    if (greatest) *greatest = greatest_priority;
  });
}

CUresult cuStreamCreate(CUstream* result, unsigned flags) {
  return enter_creating(__func__, result, [&] { create_stream(result, flags, least_priority); });
}

CUresult cuStreamCreateWithPriority(CUstream* result, unsigned flags, int priority) {
  return enter_creating(__func__, result, [&] { create_stream(result, flags, priority); });
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  const auto destroy = [&] {
    const auto stream = lookup<Stream>(handle);
    retire_stream(stream);
    remove_object(*stream);
    require_healthy(stream->device);
  };
  return enter(__func__, destroy, OnFault::take_effect);
}

CUresult cuStreamSynchronize(CUstream handle) {
  return enter(__func__, [&] { wait_for(awaitable_stream(handle)); }, OnFault::take_effect);
}

CUresult cuStreamQuery(CUstream handle) {
  return enter(__func__, [&] {
    const auto stream = awaitable_stream(handle);
    require_healthy(stream->device);
    poll(position(stream), stream->polled);
    wait_for(stream);
  });
}

CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent event_handle, unsigned flags) {
  return enter(__func__, [&] {
    const auto stream = healthy_stream(stream_handle);
    const auto event = lookup<Event>(event_handle);
    require(flags <= CU_EVENT_WAIT_EXTERNAL);
    require_covered(flags == CU_EVENT_WAIT_DEFAULT, "nodes that wait for an event");
    if (event->capture) {
      const bool has_ended = event->capture->streams.empty();
      if (has_ended && stream->capture) stream->capture->ruin(CUDA_ERROR_INVALID_VALUE);
      require(!has_ended);
      join_capture(stream, event->capture, event->point);
    } else if (!stream->capture) {
      enqueue_wait(stream, event->work);
    } else if (event->time) {
      stream->capture->ruin(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    }
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return enter(__func__, [&] { out(context) = find_stream(handle)->context->as<CUcontext>(); });
}

CUresult cuStreamGetPriority(CUstream handle, int* priority) {
  return enter(__func__, [&] { out(priority) = healthy_stream(handle)->priority; });
}

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) {
  return enter(__func__,
               [&] { out(flags) = healthy_stream(handle)->blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING; });
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return enter(__func__, [&] { out(id) = healthy_stream(handle)->handle; });
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice* device) {
  return enter(__func__, [&] { out(device) = healthy_stream(handle)->device; });
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  return enter(__func__, [&] { enqueue(healthy_stream(handle), host_work({function, data})); });
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
  return enter(__func__, [&] {
    require(callback != nullptr && flags == 0);
    enqueue_callback(healthy_stream(handle), [=](CUresult status) { callback(handle, status, data); });
  });
}

CUresult cuEventCreate(CUevent* result, unsigned flags) {
  return enter_creating(__func__, result, [&] {
    const auto context = healthy_context();
    require(result != nullptr && flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS));
    const auto event = create<Event>("event", context);
    event->timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    *result = event->as<CUevent>();
  });
}

CUresult cuEventDestroy_v2(CUevent handle) {
  const auto destroy = [&] {
    const auto event = lookup<Event>(handle);
    remove_object(*event);
    require_healthy(event->device);
  };
  return enter(__func__, destroy, OnFault::take_effect);
}

CUresult cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  return enter(__func__, [&] {
    const auto event = lookup<Event>(event_handle);
    const auto stream = healthy_stream(stream_handle);
    require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    if (stream->capture) {
      require(!stream->capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
      event->point = stream->frontier;
    } else {
      const auto time = std::make_shared<Event::Time>();
      enqueue(stream, {.run = [time] { *time = std::chrono::steady_clock::now(); }});
      event->time = time;
      event->work = position(stream);
    }
    event->capture = stream->capture;
    event->polled = false;
  });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return enter(__func__, [&] {
    require(flags <= CU_EVENT_RECORD_EXTERNAL);
    require_covered(flags == CU_EVENT_RECORD_DEFAULT, "nodes that record an event");
    call_inner(cuEventRecord, event, stream);
  });
}

CUresult cuEventQuery(CUevent handle) {
  return enter(__func__, [&] {
    const auto event = awaitable_event(handle);
    poll(event->work, event->polled);
    wait_for(event->work, event->device);
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  const auto synchronize = [&] {
    const auto event = awaitable_event(handle);
    wait_for(event->work, event->device);
  };
  return enter(__func__, synchronize, OnFault::take_effect);
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent second) {
  return enter(__func__, [&] {
    const auto start = awaitable_event(first);
    const auto end = awaitable_event(second);
    require(start->timed && end->timed && start->time && end->time, CUDA_ERROR_INVALID_HANDLE);
    require(start->context == end->context, CUDA_ERROR_INVALID_HANDLE);
    require(start->work.has_run() && end->work.has_run(), CUDA_ERROR_NOT_READY);
    out(milliseconds) = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent first, CUevent second) {
  return enter(__func__, [&] { call_inner(cuEventElapsedTime, milliseconds, first, second); });
}
