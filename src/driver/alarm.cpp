#include "driver/alarm.hpp"

#include "core/immortal.hpp"

#include <algorithm>

namespace cudaxx::detail {
namespace {

struct AlarmLock : std::mutex {};

/// A context's attachment. It goes by the driver's handles, since a stream may be borrowed anew for each call.
struct Alarms {
  explicit Alarms(ContextState& owner) noexcept { owner.has_alarms = true; }

  Concerns of_context;
  std::map<CUstream, Concerns> of_streams;
};

// These two need that lock.

void add(Concerns& concerns, const Concern& concern) {
  const auto known = std::ranges::find(concerns, concern.alarm, &Concern::alarm);
  if (known == concerns.end()) return concerns.push_back(concern);
  known->last = std::max(known->last, concern.last);
  known->is_standing |= concern.is_standing;
}

Concerns& renew(Concerns& concerns) {
  std::erase_if(concerns, [](const Concern& concern) {
    const Alarm& alarm = *concern.alarm;
    const bool stands = concern.is_standing && (alarm.is_new || !alarm.is_retired);
    return !stands && (concern.last <= alarm.heard || (alarm.is_retired && alarm.suspect <= alarm.heard));
  });
  for (Concern& concern : concerns) concern.heard = concern.alarm->heard;
  return concerns;
}

}  // namespace

void Alarm::raise(const Error& failure) {
  const std::scoped_lock lock(immortal<AlarmLock>());
  if (!is_new) cause = failure;
  is_new = true;
  suspect = pieces;
}

void Alarm::dismiss() noexcept {
  const std::scoped_lock lock(immortal<AlarmLock>());
  heard = pieces;
  is_new = false;
}

void Alarm::retire() noexcept {
  const std::scoped_lock lock(immortal<AlarmLock>());
  is_retired = true;
}

Result<void> Alarm::peek() {
  look();
  const std::scoped_lock lock(immortal<AlarmLock>());
  return std::exchange(is_new, false) ? Result<void>(unexpected(*cause)) : Result<void>();
}

void install(const std::shared_ptr<Alarm>& alarm, ContextState& context, std::optional<CUstream> stream) {
  const auto alarms = context.attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  add(renew(alarms->of_context), {alarm, 0, true});
  if (stream) add(renew(alarms->of_streams[*stream]), {alarm, 0, true});
}

void note_piece(const std::shared_ptr<Alarm>& alarm, const StreamState& stream) {
  const auto alarms = stream.context->attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  add(renew(alarms->of_streams[stream.handle]), {alarm, ++alarm->pieces});
}

void inherit(const StreamState& stream, const Concerns& concerns) {
  if (concerns.empty()) return;
  const auto alarms = stream.context->attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  Concerns& own = alarms->of_streams[stream.handle];
  for (const Concern& concern : concerns) add(own, {concern.alarm, concern.last});
  renew(own);
}

void forget_concerns(const StreamState& stream) noexcept {
  if (!stream.context->has_alarms) return;
  const auto alarms = stream.context->attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  alarms->of_streams.erase(stream.handle);
}

Concerns concerns_of(const StreamState& stream) {
  if (!stream.context->has_alarms) return {};
  const auto alarms = stream.context->attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  const auto own = alarms->of_streams.find(stream.handle);
  return own != alarms->of_streams.end() ? renew(own->second) : Concerns();
}

Concerns concerns_in(ContextState& context) {
  if (!context.has_alarms) return {};
  const auto alarms = context.attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  Concerns all = renew(alarms->of_context);
  for (Concern& concern : all) concern.last = concern.alarm->pieces;
  for (const auto& [stream, concerns] : alarms->of_streams) {
    for (const Concern& concern : concerns) add(all, concern);
  }
  return renew(all);
}

Concerns renewed(Concerns concerns) {
  if (concerns.empty()) return {};
  const std::scoped_lock lock(immortal<AlarmLock>());
  renew(concerns);
  return concerns;
}

Result<void> hear(const Concerns& concerns) {
  if (concerns.empty()) return {};
  for (const Concern& concern : concerns) concern.alarm->look();
  Result<void> first;
  const std::scoped_lock lock(immortal<AlarmLock>());
  for (const Concern& concern : concerns) {
    Alarm& alarm = *concern.alarm;
    const bool is_suspect = concern.heard < std::min(concern.last, alarm.suspect);
    if ((std::exchange(alarm.is_new, false) || is_suspect) && first) first = unexpected(*alarm.cause);
    alarm.heard = std::max(alarm.heard, concern.last);
  }
  return first;
}

}  // namespace cudaxx::detail
