#include <cudaxx/event.hpp>

#include "driver/call.hpp"
#include "driver/event_state.hpp"

namespace cudaxx {

using detail::EventState;
using detail::in_context;
using detail::state_of;

namespace {

/// The state of an event that the host may wait for or ask about.
Result<const EventState*> observable(const char* routine, const char* name, const Event& event) {
  const EventState* state = CUDAXX_TRY(state_of(routine, name, event));
  if (const auto allowed = detail::require_no_capture(); !allowed) return detail::prefixed({routine}, allowed.error());
  if (state->record == EventState::Record::captured) {
    return detail::refusal(routine, {name, " was last recorded during graph capture, so it marks no real work"});
  }
  return state;
}

Result<CUevent> time_stamp(const char* name, const Event& event) {
  constexpr const char* routine = "milliseconds_since";
  const EventState* state = CUDAXX_TRY(observable(routine, name, event));
  if (state->timing != Timing::enabled) return detail::refusal(routine, {name, " was made without Timing::enabled"});
  if (state->record == EventState::Record::none) return detail::refusal(routine, {name, " was never recorded"});
  return state->handle;
}

}  // namespace

EventState::~EventState() {
  if (handle != nullptr) release("an event", *context, [&] { return api::cuEventDestroy_v2(handle); });
}

Result<Event> Event::create(const DeviceContext& context, Timing timing) {
  CUDAXX_TRY(state_of("Event::create", context));
  auto state = std::make_shared<EventState>(detail::Access::state(context), timing);
  const unsigned flags = timing == Timing::enabled ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING;
  CUDAXX_TRY(
      in_context({"Event::create"}, *state->context, [&] { return api::cuEventCreate.create(&state->handle, flags); }));
  return Event(std::move(state));
}

Result<Event> Event::create_recorded(const Stream& stream, Timing timing) {
  CUDAXX_TRY(state_of("Event::create_recorded", stream));
  auto event = create(stream.context(), timing);
  if (event) CUDAXX_TRY(event->record(stream));
  return event;
}

Result<void> Event::record(const Stream& stream) {
  EventState* event = CUDAXX_TRY(state_of("record", "the event", *this));
  const detail::StreamState* queue = CUDAXX_TRY(state_of("record", stream));
  if (event->context->handle != queue->context->handle) {
    return detail::refusal("record", {"the event is of ", detail::Access::make<DeviceContext>(event->context),
                                      " but the stream is of ", stream.context()});
  }
  return in_context({"record"}, *event->context, [&]() -> Result<void> {
    const auto capture = CUDAXX_TRY(detail::capture_id(*queue));
    CUDAXX_TRY(api::cuEventRecord(event->handle, queue->handle));
    event->capture = capture.value_or(0);
    event->record = capture ? EventState::Record::captured : EventState::Record::real;
    return {};
  });
}

Result<void> Event::synchronize() const {
  const EventState* state = CUDAXX_TRY(observable("synchronize", "the event", *this));
  return in_context({"synchronize"}, *state->context, [&] { return api::cuEventSynchronize(state->handle); });
}

Result<bool> Event::is_done() const {
  const EventState* state = CUDAXX_TRY(observable("is_done", "the event", *this));
  return in_context({"is_done"}, *state->context, [&] { return detail::is_done(api::cuEventQuery(state->handle)); });
}

Result<float> Event::milliseconds_since(const Event& start) const {
  CUevent first = CUDAXX_TRY(time_stamp("the start event", start));
  CUevent last = CUDAXX_TRY(time_stamp("the event", *this));
  if (start.state_->context->handle != state_->context->handle) {
    return detail::refusal("milliseconds_since", {"the events are of different contexts"});
  }
  return in_context({"milliseconds_since"}, *state_->context, [&]() -> Result<float> {
    CUDAXX_TRY(api::cuEventSynchronize(first));
    CUDAXX_TRY(api::cuEventSynchronize(last));
    float milliseconds = 0;
    CUDAXX_TRY(api::cuEventElapsedTime(&milliseconds, first, last));
    return milliseconds;
  });
}

CUevent Event::native_handle() const noexcept { return state_ ? state_->handle : nullptr; }

}  // namespace cudaxx
