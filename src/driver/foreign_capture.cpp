#include "driver/foreign_capture.hpp"

#include "core/immortal.hpp"
#include "driver/call.hpp"

namespace cudaxx::detail {
namespace {

struct ForeignCaptures {
  std::mutex mutex;
  std::map<CaptureId, std::weak_ptr<RecordedWork>> works;
};

/// What the user object stands for.
struct ForeignGraph {
  std::shared_ptr<ContextState> context;
  RecordedWork work;
};

/// The driver calls it on a thread that may not use the driver, so it only moves the graph to the context's list.
void finish_foreign_graph(void* erased) {
  const std::unique_ptr<std::list<HostCall>> entry(static_cast<std::list<HostCall>*>(erased));
  ContextState& context = *static_cast<ForeignGraph*>(entry->front().function.get())->context;
  const std::scoped_lock lock(context.mutex);
  context.finished_calls.splice(context.finished_calls.end(), *entry);
  context.has_finished_calls = true;
}

Result<void> attach(CUgraph graph, const std::shared_ptr<ForeignGraph>& kept) {
  auto entry = std::make_unique<std::list<HostCall>>(1, HostCall{kept, nullptr, nullptr});
  CUuserObject object = nullptr;
  CUDAXX_TRY(api::cuUserObjectCreate(&object, entry.get(), finish_foreign_graph, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  std::ignore = entry.release();
  return finally([&] { return api::cuGraphRetainUserObject(graph, object, 1, 0); },
                 [&] { return api::cuUserObjectRelease(object, 1); });
}

}  // namespace

Result<std::shared_ptr<RecordedWork>> foreign_recording(const StreamState& stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CaptureId id = 0;
  CUgraph graph = nullptr;
  CUDAXX_TRY(api::cuStreamGetCaptureInfo_v2(stream.handle, &status, &id, &graph, nullptr, nullptr));
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    return unexpected(Error(Errc::capture_failed, "an earlier call has spoilt the capture"));
  }
  auto& captures = immortal<ForeignCaptures>();
  const std::scoped_lock lock(captures.mutex);
  if (auto known = captures.works[id].lock()) return known;
  const auto kept = std::make_shared<ForeignGraph>();
  kept->context = stream.context;
  kept->work.is_foreign = true;
  CUDAXX_TRY(with_current(stream.context->handle, [&] { return attach(graph, kept); }));
  std::shared_ptr<RecordedWork> work(kept, &kept->work);
  std::erase_if(captures.works, [](const auto& entry) { return entry.second.expired(); });
  captures.works[id] = work;
  return work;
}

}  // namespace cudaxx::detail
