#include "driver/capture.hpp"

#include "core/immortal.hpp"

#include <algorithm>

namespace cudaxx::detail {
namespace {

struct Captures {
  std::mutex mutex;
  std::vector<KeptAlive*> under_way;
  KeptAlive foreign;
};

}  // namespace

constinit thread_local KeptAlive* this_threads_capture = nullptr;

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

CaptureScope::CaptureScope(KeptAlive& kept, ContextState& context) : context_(context) {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  captures.under_way.push_back(&kept);
  this_threads_capture = &kept;
  ++context_.captures;
}

CaptureScope::~CaptureScope() {
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  std::erase(captures.under_way, std::exchange(this_threads_capture, nullptr));
  --context_.captures;
}

Result<bool> is_capturing(const StreamState& stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUDAXX_TRY(api::cuStreamIsCapturing(stream.handle, &status));
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool seems_captured(const char* what, const Stream& stream) noexcept {
  const Result<bool> capturing = stream.is_capturing();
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

void keep_for_capture(std::shared_ptr<void> resource) {
  if (this_threads_capture != nullptr) return this_threads_capture->add(std::move(resource));
  auto& captures = immortal<Captures>();
  const std::scoped_lock lock(captures.mutex);
  for (KeptAlive* kept : captures.under_way) kept->add(resource);
  if (captures.under_way.empty()) captures.foreign.add(resource);
  resource.reset();  // under the lock, so that it is never the last reference
}

}  // namespace cudaxx::detail
