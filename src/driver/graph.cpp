#include <cudaxx/graph.hpp>

#include <cudaxx/event.hpp>

#include "driver/recording.hpp"

#include <optional>

namespace cudaxx {

struct detail::GraphState {
  explicit GraphState(std::shared_ptr<ContextState> owner) noexcept : context(std::move(owner)) {}
  ~GraphState() {
    if (executable != nullptr) release(what, *context, [&] { return api::cuGraphExecDestroy(executable); });
    if (recording != nullptr) release(what, *context, [&] { return api::cuGraphDestroy(recording); });
  }

  /// The driver runs a graph's launches in order, on whichever streams, so only the latest needs to be remembered.
  Result<void> note_launch(const Stream& stream) {
    if (kept.empty()) return {};
    latest_stream = stream;
    if (Access::state(stream)->is_owned) return {};
    // A borrowed stream may be destroyed before the graph is.
    if (!latest_launch) latest_launch = CUDAXX_TRY(Event::create(stream.context()));
    CUDAXX_TRY(latest_launch->record(stream));
    latest_stream.reset();
    return {};
  }

  /// The deleter. It first waits for the launches, which use what the graph keeps. That would spoil a capture on this
  /// thread or on the latest stream, so the graph then stays until the capture has ended.
  static void retire(GraphState* graph) {
    if (this_threads_capture != nullptr) return drop_after_capture({graph, retire});
    if (const std::optional<Stream> stream = graph->latest_stream) {
      StreamState& queue = *Access::state(*stream);
      const std::scoped_lock lock(queue.capture_mutex);
      if (seems_captured(what, stream->is_capturing())) return drop_after_capture({graph, retire}, queue.handle);
      wait_before_release(what, queue);
    } else if (graph->latest_launch) {
      release(what, *graph->context, [&] { return api::cuEventSynchronize(graph->latest_launch->native_handle()); });
    }
    delete graph;
  }

  static constexpr const char* what = "a graph";

  const std::shared_ptr<ContextState> context;
  KeptAlive kept;
  std::optional<Stream> latest_stream;
  std::optional<Event> latest_launch;  ///< Counts only if there is no `latest_stream`.
  CUgraph recording = nullptr;
  CUgraphExec executable = nullptr;
  std::size_t size = 0;
  bool has_conditionals = false;
};

using detail::enqueue_on;
using detail::GraphState;
using detail::state_of;

namespace {

constexpr const char* capture_routine = "Graph::capture";

/// Captures what `record` enqueues. The capture ends whatever happens.
Result<void> record_work(detail::Capture& capture, detail::Recorder record) {
  const auto begin = [&] { return detail::begin_part(capture, {}); };
  const auto end = [&]() -> Result<void> {
    const Result<void> ended = detail::end_part(capture);
    return ended ? ended : detail::prefixed({capture_routine}, ended.error());
  };
  const detail::StreamState& origin = *capture.streams.front();
  CUDAXX_TRY(detail::finally([&] { return enqueue_on({capture_routine}, origin, begin).and_then(record); }, end));
  if (capture.unfinished_conditionals == 0) return {};
  return detail::failure(Errc::capture_failed, capture_routine, {"a repeat_while or run_if in it failed"});
}

/// Records a launch of `graph` in the capture that `stream` is in, as a copy of its nodes.
Result<void> record_launch(const std::shared_ptr<GraphState>& graph, const detail::StreamState& stream) {
  if (graph->has_conditionals) {
    return unexpected(Error(Errc::not_supported,
                            "the driver cannot copy a graph with repeat_while or run_if into another; call the code "
                            "that recorded it inside this capture instead"));
  }
  const auto [parent, after] = CUDAXX_TRY(detail::CapturePoint::of(stream));
  CUgraphNode node = nullptr;
  const CUgraphNode* first = after.empty() ? nullptr : after.data();
  CUDAXX_TRY(api::cuGraphAddChildGraphNode(&node, parent, first, after.size(), graph->recording));
  detail::keep_for_capture(graph, stream.handle);
  return detail::continue_after(stream, node);
}

}  // namespace

Result<Graph> Graph::capture(const Stream& stream, void* record, Result<void> (*invoke)(void*)) {
  constexpr const char* routine = capture_routine;
  CUDAXX_TRY(state_of(routine, stream));
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const Stream own = stream;  // `record` may drop the caller's.
  const auto& origin = detail::Access::state(own);
  if (detail::is_default_stream(origin->handle)) {
    return detail::refusal(routine, {"the default stream cannot be captured"});
  }
  if (detail::this_threads_capture != nullptr || CUDAXX_TRY(own.is_capturing())) {
    return detail::refusal(routine, {"this thread or stream is already capturing"});
  }

  std::shared_ptr<GraphState> graph(new GraphState(origin->context), GraphState::retire);
  std::string stray_stream;
  {
    detail::Capture capture(graph->recording, graph->kept, origin);
    CUDAXX_TRY(record_work(capture, {record, invoke}));
    graph->has_conditionals = capture.has_conditionals;
    stray_stream = capture.stray_stream;
  }
  CUDAXX_TRY(detail::in_context({routine}, *graph->context, [&]() -> Result<void> {
    CUDAXX_TRY(api::cuGraphGetNodes(graph->recording, nullptr, &graph->size));
    return api::cuGraphInstantiateWithFlags.create(&graph->executable, graph->recording, 0);
  }));
  if (graph->size == 0 && !stray_stream.empty()) {
    return detail::failure(Errc::capture_failed, routine,
                           {"nothing was recorded on ", own, ", but work went to ", stray_stream,
                            ", where it runs at once; capture that stream instead"});
  }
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
  return enqueue_on({routine}, *queue, [&]() -> Result<void> {
    if (CUDAXX_TRY(detail::is_capturing(*queue))) return record_launch(state_, *queue);
    return api::cuGraphLaunch(graph->executable, queue->handle).and_then([&] { return graph->note_launch(stream); });
  });
}

std::size_t Graph::size() const noexcept { return state_ ? state_->size : 0; }

CUgraphExec Graph::native_handle() const noexcept { return state_ ? state_->executable : nullptr; }

}  // namespace cudaxx
