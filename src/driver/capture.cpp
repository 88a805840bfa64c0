#include "driver/capture.hpp"

#include "core/immortal.hpp"
#include "core/message.hpp"
#include "loader/status.hpp"

#include <algorithm>

namespace cudaxx::detail {
namespace {

struct Captures {
  std::recursive_mutex context_teardown;
  std::mutex mutex;
  std::vector<Capture*> under_way;
  KeptAlive foreign;  ///< What captures that cudaxx did not begin may use.

  /// This thread's capture, or else the one that `stream` is in. The caller holds `mutex`.
  [[nodiscard]] Capture* find(CUstream stream) const {
    if (this_threads_capture != nullptr) return this_threads_capture;
    const auto found = std::ranges::find_if(under_way, [&](const Capture* other) { return other->has_stream(stream); });
    return found != under_way.end() ? *found : nullptr;
  }
};

unexpected<Error> would_wait() {
  return unexpected(Error(Errc::invalid_argument, "this call waits for the device, which graph capture forbids"));
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local Capture* this_threads_capture = nullptr;

KeptAlive::~KeptAlive() {
  while (!resources_.empty()) resources_.pop_back();
}

void KeptAlive::add(std::shared_ptr<void> resource) {
  // A call is often repeated, so its resources are among the latest.
  const auto recent = resources_.end() - std::min<std::ptrdiff_t>(std::ssize(resources_), 8);
  if (std::find(recent, resources_.end(), resource) == resources_.end()) resources_.push_back(std::move(resource));
}

Capture::Capture(CUgraph& result, KeptAlive& graph_resources, const std::shared_ptr<StreamState>& origin)
    : graph(result), kept(graph_resources), context(*origin->context), streams{origin} {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(context.whole_waits, captures.context_teardown, captures.mutex);
  captures.under_way.push_back(this);
  this_threads_capture = this;
  ++context.captures;
}

Capture::~Capture() {
  // A destructor that has seen the capture must still find it.
  for (const auto& stream : streams) const std::scoped_lock wait(stream->capture_mutex);
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  std::erase(captures.under_way, this);
  this_threads_capture = nullptr;
  --context.captures;
}

void Capture::add_branch(const std::shared_ptr<StreamState>& stream) {
  const std::scoped_lock lock(immortal<Captures>().mutex);
  if (std::ranges::count(streams, stream) == 0) streams.push_back(stream);
}

void Capture::note_work(const StreamState& stream) {
  if (stray_stream.empty() && !has_stream(stream.handle)) {
    stray_stream = concat({"stream ", stream.handle, " on ", stream.context->device});
  }
}

bool Capture::has_stream(CUstream stream) const {
  return std::ranges::count(streams, stream, &StreamState::handle) > 0;
}

Result<bool> is_capturing(const StreamState& stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const Result<void> asked = api::cuStreamIsCapturing(stream.handle, &status);
  if (loader::failed_with(asked, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)) return true;
  CUDAXX_TRY(asked);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Result<std::optional<CaptureId>> capture_id(const StreamState& stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CaptureId id = 0;
  CUDAXX_TRY(api::cuStreamGetCaptureInfo_v2(stream.handle, &status, &id, nullptr, nullptr, nullptr));
  return status != CU_STREAM_CAPTURE_STATUS_NONE ? std::optional(id) : std::nullopt;
}

Result<void> require_no_capture() {
  if (this_threads_capture != nullptr) return would_wait();
  return {};
}

Result<void> require_no_capture(const StreamState& stream) {
  if (this_threads_capture != nullptr || CUDAXX_TRY(is_capturing(stream))) return would_wait();
  return {};
}

void keep_for_capture(std::shared_ptr<void> resource, CUstream stream) {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  Capture* capture = captures.find(stream);
  (capture != nullptr ? capture->kept : captures.foreign).add(std::move(resource));
}

void drop_after_capture(std::shared_ptr<void> resource, CUstream stream) {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  Capture* capture = captures.find(stream);
  (capture != nullptr ? capture->postponed : captures.foreign).add(std::move(resource));
}

void retire_context(ContextState* state) {
  if (this_threads_capture != nullptr) return drop_after_capture({state, retire_context});
  auto& captures = immortal<Captures>();
  const std::scoped_lock no_new_capture(captures.context_teardown);
  {
    const std::scoped_lock lock(captures.mutex);
    for (Capture* capture : captures.under_way) {
      if (capture->context.handle == state->handle) return capture->postponed.add({state, retire_context});
    }
  }
  delete state;
}

}  // namespace cudaxx::detail
