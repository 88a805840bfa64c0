#include <cudaxx/stream.hpp>

#include "driver/call.hpp"
#include "driver/capture.hpp"
#include "driver/event_state.hpp"
#include "driver/initialize.hpp"

#include <algorithm>
#include <ostream>

namespace cudaxx {

using detail::in_context;
using detail::state_of;
using detail::StreamState;

namespace {

/// Destroys the host functions that have run. The driver's thread cannot: what they own may need the driver.
void drop_finished(StreamState& stream) {
  if (!stream.has_host_calls) return;
  decltype(stream.host_calls) finished;
  const std::scoped_lock lock(stream.mutex);
  auto& calls = stream.host_calls;
  const auto pending = std::find_if(calls.begin(), calls.end(), [](const auto& call) { return !call->done; });
  finished.assign(std::make_move_iterator(calls.begin()), std::make_move_iterator(pending));
  calls.erase(calls.begin(), pending);
  stream.has_host_calls = !calls.empty();
}

void run_host_call(void* erased) noexcept {
  auto& call = *static_cast<detail::HostCall*>(erased);
  call.invoke(call.function.get());
  call.done = true;
}

}  // namespace

void detail::drop_finished_calls(ContextState& context) {
  std::vector<std::shared_ptr<StreamState>> streams;
  {
    const std::scoped_lock lock(context.mutex);
    std::erase_if(context.streams_with_host_calls, [&](const auto& entry) {
      const auto& stream = streams.emplace_back(entry.lock());
      return !stream || !stream->has_host_calls;
    });
  }
  for (const auto& stream : streams) {
    if (stream) drop_finished(*stream);
  }
}

StreamState::~StreamState() {
  drop_finished(*this);
  if (has_host_calls) release_beside_captures("a stream", *context, [&] { return drain(*this); });
  if (is_owned && handle != nullptr) release("a stream", *context, [&] { return api::cuStreamDestroy_v2(handle); });
}

Result<Stream> Stream::create(Device device, int priority) {
  return DeviceContext::create(device).and_then(
      [&](const DeviceContext& context) { return create(context, priority); });
}

Result<Stream> Stream::create(const DeviceContext& context, int priority) {
  detail::drop_finished_calls(*CUDAXX_TRY(state_of("Stream::create", context)));
  if (priority != 0) {
    const auto [lowest, highest] = CUDAXX_TRY(context.stream_priorities());
    if (priority < highest || priority > lowest) {
      return detail::refusal("Stream::create",
                             {"priority ", priority, " is outside ", highest, " (highest) to ", lowest, " (lowest)"});
    }
  }
  auto state = detail::make_shared_state<StreamState>(detail::Access::state(context), true);
  CUDAXX_TRY(in_context("Stream::create", *state->context, [&] {
    return api::cuStreamCreateWithPriority.create(&state->handle, CU_STREAM_NON_BLOCKING, priority);
  }));
  return Stream(std::move(state));
}

Result<Stream> Stream::borrow(CUstream handle) {
  if (handle == CU_STREAM_PER_THREAD) {
    return detail::refusal("Stream::borrow", {"the per-thread default stream is another stream on each thread"});
  }
  CUcontext owner = nullptr;
  const auto found = detail::initialize().and_then([&] { return api::cuStreamGetCtx(handle, &owner); });
  if (!found) return detail::prefixed({"Stream::borrow"}, found.error());
  const auto context = CUDAXX_TRY(DeviceContext::borrow(owner));
  auto state = detail::make_shared_state<StreamState>(detail::Access::state(context), false);
  state->handle = handle;
  return Stream(std::move(state));
}

Stream::~Stream() = default;

DeviceContext Stream::context() const noexcept {
  return detail::Access::make<DeviceContext>(state_ ? state_->context : nullptr);
}

Device Stream::device() const noexcept { return state_ ? state_->context->device : detail::no_device(); }

CUstream Stream::native_handle() const noexcept { return state_ ? state_->handle : nullptr; }

Result<int> Stream::priority() const {
  const StreamState* state = CUDAXX_TRY(state_of("priority", *this));
  int value = 0;
  CUDAXX_TRY(in_context("priority", *state->context, [&] { return api::cuStreamGetPriority(state->handle, &value); }));
  return value;
}

Result<void> Stream::synchronize() const {
  StreamState* state = CUDAXX_TRY(state_of("synchronize", *this));
  auto waited = detail::blocking_call("synchronize", *state, [&] { return api::cuStreamSynchronize(state->handle); });
  drop_finished(*state);
  return waited;
}

Result<bool> Stream::is_done() const {
  const StreamState* state = CUDAXX_TRY(state_of("is_done", *this));
  return detail::blocking_call("is_done", *state, [&] { return detail::is_done(api::cuStreamQuery(state->handle)); });
}

Result<bool> Stream::is_capturing() const {
  const StreamState* state = CUDAXX_TRY(state_of("is_capturing", *this));
  return in_context("is_capturing", *state->context, [&] { return detail::is_capturing(*state); });
}

Result<void> Stream::wait(const Event& event) const {
  using Record = detail::EventState::Record;
  StreamState* state = CUDAXX_TRY(state_of("wait", *this));
  const detail::EventState* mark = CUDAXX_TRY(state_of("wait", "the event", event));
  if (mark->record == Record::real && CUDAXX_TRY(is_capturing())) {
    return detail::refusal("wait", {"a stream in graph capture cannot wait for work outside the capture"});
  }
  std::unique_lock joining(state->capture_mutex, std::defer_lock);
  if (mark->record == Record::captured) {
    detail::CaptureScope::add_branch(state_);
    joining.lock();
  }
  return in_context("wait", *state->context,
                    [&] { return api::cuStreamWaitEvent(state->handle, mark->handle, CU_EVENT_WAIT_DEFAULT); });
}

Result<void> Stream::wait(const Stream& other) const {
  CUDAXX_TRY(state_of("wait", "the other stream", other));
  return Event::create_recorded(other).and_then([&](const Event& event) { return wait(event); });
}

Result<void> Stream::enqueue_host_call(std::shared_ptr<void> function, void (*invoke)(void*)) const {
  StreamState* state = CUDAXX_TRY(state_of("call_on_host", *this));
  drop_finished(*state);
  const auto call = std::make_shared<detail::HostCall>();
  call->function = std::move(function);
  call->invoke = invoke;
  return in_context("call_on_host", *state->context, [&]() -> Result<void> {
    const bool captured = CUDAXX_TRY(detail::is_capturing(*state));
    CUDAXX_TRY(api::cuLaunchHostFunc(state->handle, run_host_call, call.get()));
    if (captured) {
      detail::keep_for_capture(call, state->handle);
    } else {
      const std::scoped_lock lock(state->mutex, state->context->mutex);
      state->context->streams_with_host_calls.insert(state_);
      state->host_calls.push_back(call);
      state->has_host_calls = true;
    }
    return {};
  });
}

std::ostream& operator<<(std::ostream& out, const Stream& stream) {
  return out << "stream " << static_cast<const void*>(stream.native_handle()) << " on " << stream.device();
}

}  // namespace cudaxx
