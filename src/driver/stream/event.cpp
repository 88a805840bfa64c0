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

Result<const EventState*> time_stamp(const char* name, const Event& event) {
  constexpr const char* routine = "milliseconds_since";
  const EventState* state = CUDAXX_TRY(observable(routine, name, event));
  if (state->timing != Timing::enabled) return detail::refusal(routine, {name, " was made without Timing::enabled"});
  if (state->record == EventState::Record::none) return detail::refusal(routine, {name, " was never recorded"});
  return state;
}

/// The last step of a wait for the event, which began with those concerns.
Result<void> after_wait(const EventState& event, const detail::Concerns& concerns) {
  if (event.record == EventState::Record::real && !event.is_lent) detail::note_awaited(event.position);
  return detail::hear(concerns);
}

Result<void> wait_for(const EventState& event) {
  const detail::Concerns concerns = detail::renewed(event.concerns);
  return api::cuEventSynchronize(event.handle).and_then([&] { return after_wait(event, concerns); });
}

}  // namespace

Result<bool> detail::has_happened(const EventState& event) {
  return in_context({"is_done"}, *event.context, [&] { return is_done(api::cuEventQuery(event.handle)); });
}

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
    if (!capture) detail::take_position(queue->timeline, event->position);
    detail::Concerns concerns = capture ? detail::Concerns() : detail::concerns_after(*queue);
    const Result<void> recorded = api::cuEventRecord(event->handle, queue->handle);
    if (capture || !recorded) event->position = {};
    CUDAXX_TRY(recorded);
    event->concerns = std::move(concerns);
    event->capture = capture.value_or(0);
    event->record = capture ? EventState::Record::captured : EventState::Record::real;
    return {};
  });
}

Result<void> Event::synchronize() const {
  const EventState* state = CUDAXX_TRY(observable("synchronize", "the event", *this));
  return in_context({"synchronize"}, *state->context, [&] { return wait_for(*state); });
}

Result<bool> Event::is_done() const {
  const EventState* state = CUDAXX_TRY(observable("is_done", "the event", *this));
  const detail::Concerns concerns = detail::renewed(state->concerns);
  if (!CUDAXX_TRY(detail::has_happened(*state))) return false;
  const Result<void> ended = after_wait(*state, concerns);
  return ended ? Result<bool>(true) : detail::prefixed({"is_done"}, ended.error());
}

Result<float> Event::milliseconds_since(const Event& start) const {
  const EventState* first = CUDAXX_TRY(time_stamp("the start event", start));
  const EventState* last = CUDAXX_TRY(time_stamp("the event", *this));
  if (start.state_->context->handle != state_->context->handle) {
    return detail::refusal("milliseconds_since", {"the events are of different contexts"});
  }
  return in_context({"milliseconds_since"}, *state_->context, [&]() -> Result<float> {
    CUDAXX_TRY(wait_for(*first));
    CUDAXX_TRY(wait_for(*last));
    float milliseconds = 0;
    CUDAXX_TRY(api::cuEventElapsedTime(&milliseconds, first->handle, last->handle));
    return milliseconds;
  });
}

CUevent Event::native_handle() const noexcept {
  if (!state_) return nullptr;
  state_->is_lent = true;
  return state_->handle;
}

}  // namespace cudaxx
