#include <cudaxx/graph.hpp>

#include <cudaxx/event.hpp>

#include "driver/capture.hpp"

#include <optional>

namespace cudaxx {

struct detail::GraphState {
  explicit GraphState(std::shared_ptr<ContextState> owner) noexcept : context(std::move(owner)) {}
  ~GraphState() {
    if (!kept->empty()) wait_for_launches();
    if (executable != nullptr)
      release_beside_captures("a graph", *context, [&] { return api::cuGraphExecDestroy(executable); });
    if (recording != nullptr) release("a graph", *context, [&] { return api::cuGraphDestroy(recording); });
  }

  /// The driver runs a graph's launches in order, on whichever streams, so only the latest needs to be remembered.
  Result<void> note_launch(const Stream& stream) {
    if (kept->empty()) return {};
    latest_stream = stream;
    if (Access::state(stream)->is_owned) return {};
    // A borrowed stream may be destroyed before the graph is.
    if (!latest_launch) latest_launch = CUDAXX_TRY(Event::create(stream.context()));
    CUDAXX_TRY(latest_launch->record(stream));
    latest_stream.reset();
    return {};
  }

  void wait_for_launches() noexcept {
    if (latest_stream) {
      const std::scoped_lock lock(Access::state(*latest_stream)->capture_mutex);
      // A wait would spoil a capture that the stream is in by now.
      if (seems_captured("a graph", latest_stream->is_capturing()))
        return keep_for_capture(kept, latest_stream->native_handle());
      wait_before_release("a graph", *latest_stream);
    } else if (latest_launch) {
      release_beside_captures("a graph", *context,
                              [&] { return api::cuEventSynchronize(latest_launch->native_handle()); });
    }
  }

  const std::shared_ptr<ContextState> context;
  const std::shared_ptr<KeptAlive> kept = std::make_shared<KeptAlive>();
  std::optional<Stream> latest_stream;
  std::optional<Event> latest_launch;  ///< Counts only if there is no `latest_stream`.
  CUgraph recording = nullptr;
  CUgraphExec executable = nullptr;
  std::size_t size = 0;
};

using detail::GraphState;
using detail::in_context;
using detail::state_of;

Result<Graph> Graph::capture(const Stream& stream, void* record, Result<void> (*invoke)(void*)) {
  constexpr const char* routine = "Graph::capture";
  CUDAXX_TRY(state_of(routine, stream));
  const auto origin = detail::Access::state(stream);  // a copy: `record` may drop the caller's
  if (origin->handle == nullptr || origin->handle == CU_STREAM_LEGACY) {
    return detail::refusal(routine, {"the default stream cannot be captured"});
  }
  if (detail::this_threads_capture != nullptr || CUDAXX_TRY(stream.is_capturing())) {
    return detail::refusal(routine, {"this thread or stream is already capturing"});
  }

  auto graph = detail::make_shared_state<GraphState>(origin->context);
  {
    const detail::CaptureScope scope(*graph->kept, origin);
    bool begun = false;
    // Relaxed mode leaves the driver to refuse only what really conflicts, on this thread and on others.
    const auto begin_and_record = [&]() -> Result<void> {
      CUDAXX_TRY(in_context(routine, *graph->context, [&] {
        const std::scoped_lock lock(origin->capture_mutex);
        return api::cuStreamBeginCapture_v2(origin->handle, CU_STREAM_CAPTURE_MODE_RELAXED).transform([&] {
          begun = true;
        });
      }));
      return invoke(record);
    };
    const auto end_capture = [&] {
      begun = false;
      return api::cuStreamEndCapture(origin->handle, &graph->recording);
    };
    const auto end = [&]() -> Result<void> {
      if (!begun) return {};
      auto ended = in_context(routine, *graph->context, end_capture);
      if (begun) static_cast<void>(in_context(routine, *graph->context, end_capture));  // entering failed; it must end
      return ended;
    };
    CUDAXX_TRY(detail::finally(begin_and_record, end));
  }
  CUDAXX_TRY(detail::in_context_beside_captures(routine, *graph->context, [&]() -> Result<void> {
    CUDAXX_TRY(api::cuGraphGetNodes(graph->recording, nullptr, &graph->size));
    return api::cuGraphInstantiateWithFlags.create(&graph->executable, graph->recording, 0);
  }));
  return Graph(std::move(graph));
}

Result<void> Graph::launch(const Stream& stream) const {
  constexpr const char* routine = "Graph::launch";
  GraphState* graph = CUDAXX_TRY(state_of(routine, "the graph", *this));
  const detail::StreamState* queue = CUDAXX_TRY(state_of(routine, stream));
  if (graph->context->handle != queue->context->handle) {
    return detail::refusal(routine, {"the graph is of ", detail::Access::make<DeviceContext>(graph->context),
                                     " but the stream is of ", stream.context()});
  }
  return in_context(routine, *graph->context, [&]() -> Result<void> {
    if (CUDAXX_TRY(detail::is_capturing(*queue))) {
      return unexpected(Error(Errc::invalid_argument, "the stream is capturing, and a launch cannot be recorded"));
    }
    return api::cuGraphLaunch(graph->executable, queue->handle).and_then([&] { return graph->note_launch(stream); });
  });
}

std::size_t Graph::size() const noexcept { return state_ ? state_->size : 0; }

CUgraphExec Graph::native_handle() const noexcept { return state_ ? state_->executable : nullptr; }

}  // namespace cudaxx
