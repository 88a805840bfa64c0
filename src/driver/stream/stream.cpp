#include <cudaxx/stream.hpp>

#include "core/immortal.hpp"
#include "driver/bad_index.hpp"
#include "driver/call.hpp"
#include "driver/device/initialize.hpp"
#include "driver/event_state.hpp"
#include "driver/host_call.hpp"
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

/// Numbers the live streams. A number is used again, so that they never run out.
class Homes {
 public:
  detail::Home take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return static_cast<detail::Home>(++latest_);
    const detail::Home home = idle_.back();
    idle_.pop_back();
    return home;
  }
  void give_back(detail::Home home) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(home);
  }

 private:
  std::mutex mutex_;
  std::vector<detail::Home> idle_;
  std::uint32_t latest_ = static_cast<std::uint32_t>(detail::Home::foreign);
};

std::shared_ptr<StreamState> make_stream_state(const DeviceContext& context, bool is_owned) {
  auto state = detail::make_shared_state<StreamState>(detail::Access::state(context), is_owned);
  state->timeline->stream = state.get();
  state->timeline->owner = state;
  const std::scoped_lock lock(state->context->mutex);
  std::erase_if(state->context->timelines, [](const auto& timeline) { return timeline.expired(); });
  state->context->timelines.push_back(state->timeline);
  return state;
}

/// Waits for an event whose record is captured, and so joins that capture. The stream's context is current.
Result<void> join_capture(const std::shared_ptr<StreamState>& stream, const detail::EventState& event) {
  const std::scoped_lock lock(stream->timeline->capture_mutex);
  if (!CUDAXX_TRY(detail::is_capturing(*stream))) CUDAXX_TRY(detail::drop_anchor(*stream));
  stream->may_be_captured = true;
  auto waited = api::cuStreamWaitEvent(stream->handle, event.handle, CU_EVENT_WAIT_DEFAULT);
  if (loader::failed_with(waited, CUDA_ERROR_INVALID_VALUE)) {
    return detail::with_advice(waited.error(), {"the event was last recorded in a graph capture that has ended"});
  }
  if (waited) detail::Capture::note_joined(*stream, event.capture);
  return waited;
}

}  // namespace

StreamState::StreamState(std::shared_ptr<ContextState> owner, bool created)
    : context(std::move(owner)), is_owned(created), home(immortal<Homes>().take()), may_be_captured(!created) {}

StreamState::~StreamState() {
  constexpr const char* what = "a stream";
  finish_host_calls(*this);
  const bool destroys = is_owned && handle != nullptr;
  if (destroys) {
    finish_index_flag(*this);
    report_release(what, forget_concerns(*this));
  }
  {
    const std::scoped_lock lock(timeline->capture_mutex);
    if (destroys && timeline.use_count() > 1) anchor_or_wait(what, *this);
    timeline->stream = nullptr;
  }
  if (destroys) release(what, *context, [&] { return api::cuStreamDestroy_v2(handle); });
  immortal<Homes>().give_back(home);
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
  auto state = make_stream_state(context, true);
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
  detail::drop_finished_calls(*detail::Access::state(context));
  auto state = make_stream_state(context, false);
  state->handle = handle;
  return Stream(std::move(state));
}

Stream::~Stream() = default;

DeviceContext Stream::context() const noexcept {
  return detail::Access::make<DeviceContext>(state_ ? state_->context : nullptr);
}

Device Stream::device() const noexcept { return state_ ? state_->context->device : detail::no_device(); }

CUstream Stream::native_handle() const noexcept {
  if (!state_) return nullptr;
  state_->may_be_captured.store(true, std::memory_order_relaxed);
  return state_->handle;
}

Result<int> Stream::priority() const {
  const StreamState* state = CUDAXX_TRY(state_of("priority", *this));
  int value = 0;
  CUDAXX_TRY(
      in_context({"priority"}, *state->context, [&] { return api::cuStreamGetPriority(state->handle, &value); }));
  return value;
}

Result<void> Stream::synchronize() const {
  StreamState* state = CUDAXX_TRY(state_of("synchronize", *this));
  auto waited = detail::wait_on({"synchronize"}, *state, [&] {
    detail::Position end;
    detail::take_position(state->timeline, end);
    return api::cuStreamSynchronize(state->handle).transform([&] { detail::note_awaited(end); });
  });
  detail::drop_finished_calls(*state->context);
  return waited;
}

Result<bool> Stream::is_done() const {
  const StreamState* state = CUDAXX_TRY(state_of("is_done", *this));
  return in_context({"is_done"}, *state->context, [&]() -> Result<bool> {
    CUDAXX_TRY(detail::require_no_capture(*state));
    detail::Position end;
    detail::take_position(state->timeline, end);
    const detail::Concerns concerns = detail::concerns_of(*state);
    if (!CUDAXX_TRY(detail::is_done(api::cuStreamQuery(state->handle)))) return false;
    detail::note_awaited(end);
    CUDAXX_TRY(detail::hear(concerns));
    return true;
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
    if (mark->record == Record::captured) return join_capture(state_, *mark);
    if (mark->is_lent) state->may_be_captured = true;
    CUDAXX_TRY(api::cuStreamWaitEvent(state->handle, mark->handle, CU_EVENT_WAIT_DEFAULT));
    if (!mark->is_lent) detail::note_followed(*state, mark->position);
    detail::inherit(*state, mark->concerns);
    return {};
  });
}

Result<void> Stream::wait(const Stream& other) const {
  CUDAXX_TRY(state_of("wait", "the other stream", other));
  return Event::create_recorded(other).and_then([&](const Event& event) { return wait(event); });
}

std::ostream& detail::operator<<(std::ostream& out, const StreamState& stream) {
  return out << "stream " << static_cast<const void*>(stream.handle) << " on " << stream.context->device;
}

std::ostream& operator<<(std::ostream& out, const Stream& stream) {
  const auto& state = detail::Access::state(stream);
  return state ? out << *state : out << "a moved-from stream";
}

}  // namespace cudaxx
