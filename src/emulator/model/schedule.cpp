#include "emulator/model/schedule.hpp"

#include <utility>

#include "emulator/model/races.hpp"

namespace cudaxx::emulator {
namespace {

/// The legacy stream and the blocking streams of a context wait for each other.
void order_with_legacy_stream(const StreamPtr& stream) {
  if (!stream->blocking) return;
  const StreamPtr& legacy = streams_of(*stream->context).legacy;
  if (stream != legacy) return enqueue_wait(stream, position(legacy));
  for (const StreamPtr& other : streams_of(*stream->context).all) {
    if (other == legacy || !other->blocking) continue;
    if (other->capture) other->capture->ruin(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    enqueue_wait(stream, position(other));
  }
}

}  // namespace

StreamPtr make_stream(const std::shared_ptr<Context>& context, bool blocking) {
  auto stream = std::make_shared<Stream>();
  stream->handle = new_handle();
  stream->context = context;
  stream->device = context->device;
  stream->blocking = blocking;
  streams_of(*context).all.push_back(stream);
  return stream;
}

void retire_stream(const StreamPtr& stream) {
  if (stream->capture) abandon_capture(*stream);
  stream->run_until(stream->enqueued);
  streams_of(*stream->context).destroyed.add(position(stream));
  stream->after = {};
  std::erase(streams_of(*stream->context).all, stream);
}

void retire_streams(const Context& context) {
  for (const StreamPtr& stream : std::vector(streams_of(context).all)) retire_stream(stream);
  streams_of(context).destroyed.wait();
  streams_by_context().erase(&context);
}

void run_queued_work(const Context& context) {
  for (const StreamPtr& stream : std::vector(streams_of(context).all)) stream->run_until(stream->enqueued);
}

bool& null_stream_is_per_thread() {
  constinit thread_local bool is_per_thread = false;
  return is_per_thread;
}

StreamPtr find_stream(CUstream handle) {
  if (handle == nullptr && null_stream_is_per_thread()) handle = CU_STREAM_PER_THREAD;
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return streams_of(*current_context()).legacy;
  if (handle != CU_STREAM_PER_THREAD) return lookup<Stream>(handle);
  const auto context = current_context();
  StreamPtr& stream = streams_of(*context).per_thread[std::this_thread::get_id()];
  if (!stream) stream = make_stream(context, true);
  return stream;
}

StreamPtr healthy_stream(CUstream handle) {
  StreamPtr stream = find_stream(handle);
  require_healthy(stream->device);
  return stream;
}

void enqueue(const StreamPtr& stream, Work work) {
  call_is_committed() = true;
  if (stream->capture) return add_node(*stream, std::move(work));
  if (work.expand) return work.expand(stream);
  order_with_legacy_stream(stream);
  auto is_ready = std::move(work.is_ready);
  const bool runs_if_lost = work.runs_if_lost;
  stream->push({{}, watch_for_races(stream, std::move(work)), std::move(is_ready), runs_if_lost});
}

Work host_work(const CUDA_HOST_NODE_PARAMS& call) {
  require(call.fn != nullptr);
  return {.run = [call] { call.fn(call.userData); }, .effect = Work::Effect::calls_host, .host_call = call};
}

void enqueue_callback(const StreamPtr& stream, std::function<void(CUresult)> callback) {
  require_not_capturing(*stream);
  enqueue(stream,
          {.run = [device = stream->device, callback = std::move(callback)] { callback(device_at(device).fault); },
           .effect = Work::Effect::calls_host,
           .runs_if_lost = true});
}

void enqueue_wait(const StreamPtr& stream, const Clock& work) {
  if (work.empty()) return;
  stream->after.add(work);
  stream->after.drop(*stream);
  if (!work.has_run()) stream->push({work, {}});
}

Clock position(const StreamPtr& stream) {
  Clock clock = stream->after;
  clock.add(stream, stream->enqueued);
  return clock;
}

void wait_for(const Clock& work, int device) {
  work.wait();
  release_idle_memory();
  require_healthy(device);
}

void wait_for(const StreamPtr& stream) {
  if (is_legacy(stream)) order_with_legacy_stream(stream);
  wait_for(position(stream), stream->device);
}

void wait_for(Context& context) {
  for (const StreamPtr& stream : streams_of(context).all) position(stream).wait();
  wait_for(std::exchange(streams_of(context).destroyed, {}), context.device);
}

}  // namespace cudaxx::emulator
