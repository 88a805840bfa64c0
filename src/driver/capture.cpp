#include "driver/capture.hpp"

#include "core/immortal.hpp"
#include "driver/call.hpp"
#include "driver/foreign_capture.hpp"
#include "loader/status.hpp"

#include <algorithm>

namespace cudaxx::detail {

struct Captures {
  std::recursive_mutex context_teardown;
  std::mutex mutex;
  std::vector<Capture*> under_way;
  KeptAlive until_exit;

  /// The capture that `stream` is known to have joined. The caller holds `mutex`.
  [[nodiscard]] Capture* find(CUstream stream) const {
    const auto found = std::ranges::find_if(under_way, [&](const Capture* other) {
      return std::ranges::count(other->streams_, stream, &StreamState::handle) > 0;
    });
    return found != under_way.end() ? *found : nullptr;
  }

  static KeptAlive& postponed_by(Capture& capture) { return capture.postponed_; }
};

namespace {

unexpected<Error> would_wait() {
  return unexpected(Error(Errc::invalid_argument, "this call waits for the device, which graph capture forbids"));
}

void hand_over(std::shared_ptr<void> resource, const StreamState* stream, KeptAlive& (*list_of)(Capture&)) {
  auto& captures = immortal<Captures>();
  std::unique_lock lock(captures.mutex);
  Capture* const capture = this_threads_capture != nullptr ? this_threads_capture : captures.find(stream->handle);
  if (capture != nullptr) return list_of(*capture).add(std::move(resource));
  lock.unlock();
  if (const auto foreign = foreign_recording(*stream)) return (*foreign)->keep(std::move(resource));
  keep_until_exit(std::move(resource));
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local Capture* this_threads_capture = nullptr;

void KeptAlive::add(std::shared_ptr<void> resource) {
  // A call is often repeated, so its resources are among the latest.
  const auto recent = resources_.end() - std::min<std::ptrdiff_t>(std::ssize(resources_), 8);
  const auto is_same = [&](const auto& other) {
    return !other.owner_before(resource) && !resource.owner_before(other);
  };
  if (std::none_of(recent, resources_.end(), is_same)) resources_.push_back(std::move(resource));
}

void RecordedWork::keep(std::shared_ptr<void> resource) {
  const std::scoped_lock lock(immortal<Captures>().mutex);
  kept.add(std::move(resource));
}

Result<void> RecordedWork::take_turn(Turn& turn, const StreamState& stream) {
  const auto own = stream.timeline->owner.lock();
  if (const auto last = turns[&turn].lock(); last && last->handle != stream.handle) {
    CUDAXX_TRY(Access::make<Stream>(own).wait(Access::make<Stream>(last)));
  }
  keep(own);
  turns[&turn] = own;
  return {};
}

Capture::Capture(CUgraph& result, RecordedWork& recorded, const std::shared_ptr<StreamState>& first)
    : graph(result), work(recorded), context(*first->context), origin(*first), streams_{first} {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(context.whole_waits, captures.context_teardown, captures.mutex);
  captures.under_way.push_back(this);
  this_threads_capture = this;
  ++context.captures;
}

Capture::~Capture() {
  // A destructor that has seen the capture must still find it.
  for (const auto& stream : streams()) const std::scoped_lock wait(stream->timeline->capture_mutex);
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  std::erase(captures.under_way, this);
  this_threads_capture = nullptr;
  --context.captures;
}

Result<Capture*> Capture::of(const StreamState& stream) {
  if (this_threads_capture != nullptr && this_threads_capture->origin.handle == stream.handle)
    return this_threads_capture;
  auto& captures = immortal<Captures>();
  {
    const std::scoped_lock lock(captures.mutex);
    Capture* const known = captures.find(stream.handle);
    if (known != nullptr || captures.under_way.empty()) return known;
  }
  // A raw wait may have brought it in.
  const auto id = is_default_stream(stream.handle) ? std::nullopt : CUDAXX_TRY(capture_id(stream));
  return id ? note_joined(stream, *id) : nullptr;
}

Capture* Capture::note_joined(const StreamState& stream, CaptureId id) {
  const auto branch = stream.timeline->owner.lock();
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  const auto found = std::ranges::find_if(captures.under_way, [&](const Capture* other) { return other->part_ == id; });
  if (found == captures.under_way.end()) return nullptr;
  if (Streams& known = (*found)->streams_; std::ranges::count(known, branch) == 0) known.push_back(branch);
  return *found;
}

Result<void> Capture::note_part() {
  const auto id = CUDAXX_TRY(capture_id(origin));
  const std::scoped_lock lock(immortal<Captures>().mutex);
  part_ = id;
  return {};
}

Capture::Streams Capture::streams() const {
  const std::scoped_lock lock(immortal<Captures>().mutex);
  return streams_;
}

void Capture::drop_at_end(std::shared_ptr<void> resource) {
  const std::scoped_lock lock(immortal<Captures>().mutex);
  postponed_.add(std::move(resource));
}

Result<void> Capture::require_member(Parts routine, const StreamState& stream) {
  const Result<Capture*> joined = of(stream);
  if (!joined) return prefixed(routine, joined.error());
  if (*joined == this) return {};
  return refusal(concat(routine), {"this thread is capturing ", origin, ", but the work is for ", stream,
                                   ", where it would run at once; capture that stream, or have it wait for this one"});
}

Result<bool> is_capturing(const StreamState& stream) {
  if (!stream.may_be_captured) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const auto ask = [&] { return api::cuStreamIsCapturing(stream.handle, &status); };
  // Only the default stream's handle does not say which context it is of.
  const Result<void> asked = is_default_stream(stream.handle) ? with_current(stream.context->handle, ask) : ask();
  if (loader::failed_with(asked, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)) return true;
  CUDAXX_TRY(asked);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Result<std::optional<CaptureId>> capture_id(const StreamState& stream) {
  if (!stream.may_be_captured) return std::optional<CaptureId>();
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CaptureId id = 0;
  CUDAXX_TRY(api::cuStreamGetCaptureInfo_v2(stream.handle, &status, &id, nullptr, nullptr, nullptr));
  return status != CU_STREAM_CAPTURE_STATUS_NONE ? std::optional(id) : std::nullopt;
}

Result<RecordedWork*> find_recording(const StreamState& stream) {
  if (this_threads_capture != nullptr && CUDAXX_TRY(Capture::of(stream)) == this_threads_capture)
    return &this_threads_capture->work;
  if (is_default_stream(stream.handle) || !CUDAXX_TRY(is_capturing(stream))) return nullptr;
  if (Capture* capture = CUDAXX_TRY(Capture::of(stream))) return &capture->work;
  return CUDAXX_TRY(foreign_recording(stream)).get();
}

Result<void> require_outside_bodies(RecordedWork& recording, const char* work, Errc refusal) {
  const std::scoped_lock lock(recording.mutex);
  if (recording.unfinished_conditionals > 0) {
    return unexpected(Error(refusal, concat({"the body of repeat_while or run_if cannot hold ", work})));
  }
  recording.unfit_for_bodies = work;
  return {};
}

Result<void> require_no_capture() {
  if (this_threads_capture != nullptr) return would_wait();
  return {};
}

Result<void> require_no_capture(const StreamState& stream) {
  if (this_threads_capture != nullptr || CUDAXX_TRY(is_capturing(stream))) return would_wait();
  return {};
}

void keep_for_capture(std::shared_ptr<void> resource, const StreamState* stream) {
  hand_over(std::move(resource), stream, [](Capture& capture) -> KeptAlive& { return capture.work.kept; });
}

void drop_after_capture(std::shared_ptr<void> resource, const StreamState* stream) {
  hand_over(std::move(resource), stream, Captures::postponed_by);
}

void keep_until_exit(std::shared_ptr<void> resource) {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  captures.until_exit.add(std::move(resource));
}

void retire_context(ContextState* state) {
  if (this_threads_capture != nullptr) return drop_after_capture({state, retire_context});
  auto& captures = immortal<Captures>();
  const std::scoped_lock no_new_capture(captures.context_teardown);
  {
    const std::scoped_lock lock(captures.mutex);
    for (Capture* capture : captures.under_way) {
      if (capture->context.handle == state->handle)
        return Captures::postponed_by(*capture).add({state, retire_context});
    }
  }
  delete state;
}

}  // namespace cudaxx::detail
