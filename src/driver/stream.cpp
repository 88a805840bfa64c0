#include <cudaxx/stream.hpp>

#include "driver/call.hpp"
#include "driver/event_state.hpp"
#include "driver/host_call.hpp"
#include "driver/initialize.hpp"
#include "loader/status.hpp"

#include <ostream>

namespace cudaxx {

using detail::in_context;
using detail::state_of;
using detail::StreamState;

namespace {

using Record = detail::EventState::Record;

/// Refuses a wait that would ruin a capture. The stream's context is current.
Result<void> require_may_wait_for(const StreamState& stream, const detail::EventState& event) {
  const auto refuse = [](const char* why) { return unexpected(Error(Errc::invalid_argument, why)); };
  if (event.record == Record::none) return {};
  if (event.record == Record::captured && detail::is_default_stream(stream.handle)) {
    return refuse("the default stream cannot join a graph capture");
  }
  const auto capture = CUDAXX_TRY(detail::capture_id(stream));
  if (!capture) return {};
  if (event.record == Record::real) return refuse("a stream in graph capture cannot wait for work outside the capture");
  if (event.capture != *capture) return refuse("the event was last recorded in another graph capture; record it again");
  return {};
}

}  // namespace

StreamState::~StreamState() {
  finish_host_calls(*this);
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
  CUDAXX_TRY(in_context({"Stream::create"}, *state->context, [&] {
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
  CUDAXX_TRY(
      in_context({"priority"}, *state->context, [&] { return api::cuStreamGetPriority(state->handle, &value); }));
  return value;
}

Result<void> Stream::synchronize() const {
  StreamState* state = CUDAXX_TRY(state_of("synchronize", *this));
  auto waited = detail::wait_on({"synchronize"}, *state, [&] { return api::cuStreamSynchronize(state->handle); });
  detail::drop_finished_calls(*state->context);
  return waited;
}

Result<bool> Stream::is_done() const {
  const StreamState* state = CUDAXX_TRY(state_of("is_done", *this));
  return in_context({"is_done"}, *state->context, [&]() -> Result<bool> {
    CUDAXX_TRY(detail::require_no_capture(*state));
    return detail::is_done(api::cuStreamQuery(state->handle));
  });
}

Result<bool> Stream::is_capturing() const {
  const StreamState* state = CUDAXX_TRY(state_of("is_capturing", *this));
  return in_context({"is_capturing"}, *state->context, [&] { return detail::is_capturing(*state); });
}

Result<void> Stream::wait(const Event& event) const {
  StreamState* state = CUDAXX_TRY(state_of("wait", *this));
  const detail::EventState* mark = CUDAXX_TRY(state_of("wait", "the event", event));
  return in_context({"wait"}, *state->context, [&]() -> Result<void> {
    CUDAXX_TRY(require_may_wait_for(*state, *mark));
    std::unique_lock joining(state->capture_mutex, std::defer_lock);
    if (mark->record == Record::captured) joining.lock();
    auto waited = api::cuStreamWaitEvent(state->handle, mark->handle, CU_EVENT_WAIT_DEFAULT);
    if (mark->record != Record::captured) return waited;
    if (loader::failed_with(waited, CUDA_ERROR_INVALID_VALUE)) {
      return detail::with_advice(waited.error(), {"the event was last recorded in a graph capture that has ended"});
    }
    if (waited && detail::this_threads_capture != nullptr) detail::this_threads_capture->add_branch(state_);
    return waited;
  });
}

Result<void> Stream::wait(const Stream& other) const {
  CUDAXX_TRY(state_of("wait", "the other stream", other));
  return Event::create_recorded(other).and_then([&](const Event& event) { return wait(event); });
}

std::ostream& operator<<(std::ostream& out, const Stream& stream) {
  return out << "stream " << static_cast<const void*>(stream.native_handle()) << " on " << stream.device();
}

}  // namespace cudaxx
