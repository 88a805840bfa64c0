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

/// Calls `change(concerns)` under the lock, and then drops those that are closed.
template <class Change>
void change_concerns(const StreamState& stream, const Change& change) {
  const auto alarms = stream.context->attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  CUstream key = is_default_stream(stream.handle) ? nullptr : stream.handle;
  if (const auto own = alarms->of_streams.find(key); own != alarms->of_streams.end()) {
    change(own->second);
    if (renew(own->second).empty()) alarms->of_streams.erase(own);
    return;
  }
  Concerns first;
  change(first);
  if (!renew(first).empty()) alarms->of_streams.emplace(key, std::move(first));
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

void install(const std::shared_ptr<Alarm>& alarm, ContextState& context) {
  const auto alarms = context.attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  add(renew(alarms->of_context), {alarm, 0, true});
}

void note_piece(const std::shared_ptr<Alarm>& alarm, const StreamState& stream) {
  change_concerns(stream, [&](Concerns& own) { add(own, {alarm, ++alarm->pieces}); });
}

void note_unseen_pieces(const std::shared_ptr<Alarm>& alarm, const StreamState& stream) {
  change_concerns(stream, [&](Concerns& own) { add(own, {alarm, 0, true}); });
}

Concerns concerns_after(const StreamState& stream) {
  Concerns after;
  if (!stream.context->has_alarms) return after;
  change_concerns(stream, [&](Concerns& own) {
    for (Concern& concern : renew(own)) {
      if (concern.is_standing) concern.last = ++concern.alarm->pieces;
      after.push_back({concern.alarm, concern.last});
    }
  });
  return after;
}

void inherit(const StreamState& stream, const Concerns& concerns) {
  if (concerns.empty()) return;
  change_concerns(stream, [&](Concerns& own) {
    for (const Concern& concern : concerns) add(own, concern);
  });
}

Result<void> forget_concerns(const StreamState& stream) {
  Concerns left;
  if (stream.context->has_alarms) change_concerns(stream, [&](Concerns& own) { left.swap(renew(own)); });
  for (Concern& concern : left) concern.last = 0;
  return hear(left);
}

Concerns concerns_of(const StreamState& stream) {
  Concerns open;
  if (stream.context->has_alarms) change_concerns(stream, [&](Concerns& own) { open = renew(own); });
  return open;
}

Concerns concerns_in(ContextState& context) {
  if (!context.has_alarms) return {};
  const auto alarms = context.attachment<Alarms>();
  const std::scoped_lock lock(immortal<AlarmLock>());
  Concerns all = renew(alarms->of_context);
  for (Concern& concern : all) concern.last = concern.alarm->pieces;
  // A stream may follow another context's.
  for (const auto& [stream, own] : alarms->of_streams) all.insert(all.end(), own.begin(), own.end());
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
