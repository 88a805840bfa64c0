#include "driver/host_call.hpp"

#include "driver/call.hpp"

namespace cudaxx {
namespace {

using detail::HostCall;

void run_host_call(void* erased) noexcept {
  const auto& call = *static_cast<HostCall*>(erased);
  call.invoke(call.function.get());
  if (call.stream == nullptr) return;
  detail::ContextState& context = *call.stream->context;
  const std::scoped_lock lock(context.mutex);
  context.finished_calls.splice(context.finished_calls.end(), call.stream->pending_calls, call.place);
  context.has_finished_calls = true;
}

Result<void> record_call(const detail::StreamState& stream, detail::RecordedWork& recording, HostCall call) {
  CUDAXX_TRY(detail::require_outside_bodies(recording, "a host function", Errc::invalid_argument));
  const auto kept = std::make_shared<HostCall>(std::move(call));
  CUDAXX_TRY(api::cuLaunchHostFunc(stream.handle, run_host_call, kept.get()));
  recording.keep(kept);
  return {};
}

/// The call is listed first, because the driver's thread may run it before the launch returns.
Result<void> enqueue_call(detail::StreamState& stream, HostCall call) {
  std::list<HostCall> own{std::move(call)};
  HostCall& listed = own.front();
  listed.stream = &stream;
  listed.place = own.begin();
  std::unique_lock lock(stream.context->mutex);
  stream.pending_calls.splice(stream.pending_calls.end(), own);
  lock.unlock();
  auto launched = api::cuLaunchHostFunc(stream.handle, run_host_call, &listed);
  if (!launched) {
    lock.lock();
    own.splice(own.end(), stream.pending_calls, listed.place);
  }
  return launched;
}

}  // namespace

void detail::drop_finished_calls(ContextState& context) {
  if (!context.has_finished_calls) return;
  std::list<HostCall> finished;  // It outlives the lock.
  const std::scoped_lock lock(context.mutex);
  finished.swap(context.finished_calls);
  context.has_finished_calls = false;
}

void detail::finish_host_calls(StreamState& stream) noexcept {
  std::unique_lock lock(stream.context->mutex);
  const bool has_pending = !stream.pending_calls.empty();
  lock.unlock();
  if (has_pending) wait_before_release("a stream", stream);
  drop_finished_calls(*stream.context);
}

Result<void> Stream::enqueue_host_call(std::shared_ptr<void> function, void (*invoke)(void*)) const {
  detail::StreamState* state = CUDAXX_TRY(detail::state_of("call_on_host", *this));
  detail::drop_finished_calls(*state->context);
  return detail::enqueue_on({"call_on_host"}, *state, [&]() -> Result<void> {
    HostCall call{std::move(function), invoke, nullptr};
    if (auto* recording = CUDAXX_TRY(detail::recording_of(*state)))
      return record_call(*state, *recording, std::move(call));
    return enqueue_call(*state, std::move(call));
  });
}

}  // namespace cudaxx
