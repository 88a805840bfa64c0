#include "emulator/model/schedule.hpp"

#include <utility>

#include "emulator/model/capture.hpp"

namespace cudaxx::emulator {
namespace {

/// A real launch queue is finite too. Beyond this the oldest work runs.
constexpr std::size_t queue_limit = 4096;

void push(Stream& stream, Stream::Queued queued) {
  stream.queue.push_back(std::move(queued));
  ++stream.enqueued;
  if (stream.queue.size() > queue_limit) run_until(stream, stream.done + 1);
}

/// The legacy stream and the blocking streams of a context wait for each other.
void order_with_legacy_stream(const StreamPtr& stream) {
  if (!stream->blocking) return;
  const StreamPtr& legacy = stream->context->legacy_stream;
  if (stream != legacy) return enqueue_wait(stream, position(legacy));
  for (const StreamPtr& other : stream->context->streams) {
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
  context->streams.push_back(stream);
  return stream;
}

void retire_stream(const StreamPtr& stream) {
  if (stream->capture) abandon_capture(*stream);
  run_until(*stream, stream->enqueued);
  stream->context->destroyed_streams.add(position(stream));
  stream->after = {};
  std::erase(stream->context->streams, stream);
}

StreamPtr find_stream(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return current_context()->legacy_stream;
  if (handle != CU_STREAM_PER_THREAD) return lookup<Stream>(handle);
  const auto context = current_context();
  StreamPtr& stream = context->thread_streams[std::this_thread::get_id()];
  if (!stream) stream = make_stream(context, true);
  return stream;
}

StreamPtr healthy_stream(CUstream handle) {
  StreamPtr stream = find_stream(handle);
  require_healthy(stream->device);
  return stream;
}

void enqueue(const StreamPtr& stream, Work work) {
  if (stream->capture) return add_node(*stream, std::move(work));
  order_with_legacy_stream(stream);
  check_races(stream, work);
  push(*stream, {{}, std::move(work.run)});
}

void enqueue_wait(const StreamPtr& stream, const Clock& work) {
  if (work.empty()) return;
  stream->after.add(work);
  stream->after.drop(*stream);
  if (!work.has_run()) push(*stream, {work, {}});
}

Clock position(const StreamPtr& stream) {
  Clock clock = stream->after;
  clock.add(stream, stream->enqueued);
  return clock;
}

void run_until(Stream& stream, Tick tick) {
  while (stream.done < tick) {
    const Stream::Queued next = std::move(stream.queue.front());
    stream.queue.pop_front();
    next.after.run();
    CUresult& fault = device_at(stream.device).fault;
    try {
      if (next.run && fault == CUDA_SUCCESS) next.run();
    } catch (const Failure& failure) {
      fault = failure.status;
    } catch (...) {
      complain("queued work threw an exception; the context is lost");
      fault = CUDA_ERROR_LAUNCH_FAILED;
    }
    ++stream.done;
  }
}

void wait_for(const Clock& work, int device) {
  work.wait();
  release_idle_memory();
  require_healthy(device);
}

void wait_for(const StreamPtr& stream) {
  if (stream == stream->context->legacy_stream) order_with_legacy_stream(stream);
  wait_for(position(stream), stream->device);
}

void wait_for(Context& context) {
  for (const StreamPtr& stream : context.streams) position(stream).wait();
  wait_for(std::exchange(context.destroyed_streams, {}), context.device);
}

}  // namespace cudaxx::emulator
