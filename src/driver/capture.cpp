#include "driver/capture.hpp"

#include "core/immortal.hpp"
#include "loader/status.hpp"

#include <algorithm>

namespace cudaxx::detail {
namespace {

struct Captures {
  std::recursive_mutex context_teardown;
  std::mutex mutex;
  std::vector<CaptureScope*> under_way;
  KeptAlive foreign;
};

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local KeptAlive* this_threads_capture = nullptr;

KeptAlive::~KeptAlive() {
  while (!resources_.empty()) resources_.pop_back();
}

void KeptAlive::add(std::shared_ptr<void> resource) {
  const std::scoped_lock lock(mutex_);
  // A call is often repeated, so its resources are among the latest.
  const auto recent = resources_.end() - std::min<std::ptrdiff_t>(std::ssize(resources_), 8);
  if (std::find(recent, resources_.end(), resource) == resources_.end()) resources_.push_back(std::move(resource));
}

bool KeptAlive::empty() {
  const std::scoped_lock lock(mutex_);
  return resources_.empty();
}

CaptureScope::CaptureScope(KeptAlive& graph_resources, const std::shared_ptr<StreamState>& origin)
    : kept(graph_resources), context(*origin->context), streams{origin} {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(context.whole_waits, captures.context_teardown, captures.mutex);
  captures.under_way.push_back(this);
  this_threads_capture = &kept;
  ++context.captures;
}

CaptureScope::~CaptureScope() {
  // A destructor that has seen the capture must still find it.
  for (const auto& stream : streams) const std::scoped_lock wait(stream->capture_mutex);
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  std::erase(captures.under_way, this);
  this_threads_capture = nullptr;
  --context.captures;
}

void CaptureScope::add_branch(const std::shared_ptr<StreamState>& stream) {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  for (CaptureScope* scope : captures.under_way) {
    if (&scope->kept == this_threads_capture && std::ranges::count(scope->streams, stream) == 0) {
      scope->streams.push_back(stream);
    }
  }
}

Result<bool> is_capturing(const StreamState& stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const Result<void> asked = api::cuStreamIsCapturing(stream.handle, &status);
  if (loader::failed_with(asked, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)) return true;
  CUDAXX_TRY(asked);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool seems_captured(const char* what, const Result<bool>& capturing) noexcept {
  if (!capturing) report_release(what, unexpected(capturing.error()));
  return capturing.value_or(false);
}

unexpected<Error> would_wait() {
  return unexpected(Error(Errc::invalid_argument, "this call waits for the device, which graph capture forbids"));
}

Result<void> require_no_capture(const StreamState& stream) {
  if (this_threads_capture != nullptr || CUDAXX_TRY(is_capturing(stream))) return would_wait();
  return {};
}

void keep_for_capture(std::shared_ptr<void> resource, CUstream stream) {
  if (this_threads_capture != nullptr) return this_threads_capture->add(std::move(resource));
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  for (CaptureScope* scope : captures.under_way) {
    if (std::ranges::count(scope->streams, stream, &StreamState::handle) > 0)
      return scope->kept.add(std::move(resource));
  }
  captures.foreign.add(std::move(resource));
}

void retire_context(ContextState* state) {
  if (this_threads_capture != nullptr) return this_threads_capture->add({state, retire_context});
  auto& captures = immortal<Captures>();
  const std::scoped_lock no_new_capture(captures.context_teardown);
  {
    const std::scoped_lock lock(captures.mutex);
    for (CaptureScope* scope : captures.under_way) {
      if (scope->context.handle == state->handle) return scope->kept.add({state, retire_context});
    }
  }
  delete state;
}

}  // namespace cudaxx::detail
