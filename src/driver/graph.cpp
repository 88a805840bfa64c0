#include <cudaxx/graph.hpp>

#include <cudaxx/event.hpp>

#include "driver/recording.hpp"
#include "loader/status.hpp"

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
    for (LaunchObserver* observer : observers) CUDAXX_TRY(observer->note_launch(stream));
    // A borrowed stream may be destroyed before the graph is.
    return Access::state(stream)->is_owned ? Result<void>() : mark_latest_launch(stream);
  }

  Result<void> mark_latest_launch(const Stream& stream) {
    if (!latest_launch) latest_launch = CUDAXX_TRY(Event::create(stream.context()));
    CUDAXX_TRY(latest_launch->record(stream));
    latest_stream.reset();
    return {};
  }

  /// Whether its launches have ended, so that dropping it would not wait.
  Result<bool> is_idle() {
    if (const std::optional<Stream> stream = latest_stream) {
      const std::scoped_lock lock(Access::state(*stream)->capture_mutex);
      if (CUDAXX_TRY(stream->is_capturing())) return false;
      CUDAXX_TRY(mark_latest_launch(*stream));
    }
    return latest_launch ? latest_launch->is_done() : true;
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
  std::set<LaunchObserver*> observers;
  std::optional<Stream> latest_stream;
  std::optional<Event> latest_launch;  ///< Counts only if there is no `latest_stream`.
  CUgraph recording = nullptr;
  CUgraphExec executable = nullptr;
  std::size_t size = 0;
  bool has_conditionals = false;
  std::vector<std::shared_ptr<GraphState>> superseded;  ///< What it was before updates, while launches may use that.
};

using detail::enqueue_on;
using detail::GraphState;
using detail::state_of;

namespace {

/// Captures what `record` enqueues. The capture ends whatever happens.
Result<void> record_work(const char* routine, detail::Capture& capture, detail::Recorder record) {
  const auto begin = [&] { return detail::begin_part(capture, {}); };
  const auto end = [&]() -> Result<void> {
    const Result<void> ended = detail::end_part(capture);
    return ended ? ended : detail::prefixed({routine}, ended.error());
  };
  const detail::StreamState& origin = *capture.streams.front();
  CUDAXX_TRY(detail::finally([&] { return enqueue_on({routine}, origin, begin).and_then(record); }, end));
  if (capture.unfinished_conditionals == 0) return {};
  return detail::failure(Errc::capture_failed, routine, {"a repeat_while or run_if in it failed"});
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
  if (auto* capture = detail::this_threads_capture)
    capture->observers.insert(graph->observers.begin(), graph->observers.end());
  return detail::continue_after(stream, node);
}

/// A graph of what `record` enqueues, with no executable yet.
Result<std::shared_ptr<GraphState>> record_graph(const char* routine, const Stream& stream, detail::Recorder record) {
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
    CUDAXX_TRY(record_work(routine, capture, record));
    graph->has_conditionals = capture.has_conditionals;
    graph->observers = capture.observers;
    stray_stream = capture.stray_stream;
  }
  CUDAXX_TRY(detail::in_context({routine}, *graph->context,
                                [&] { return api::cuGraphGetNodes(graph->recording, nullptr, &graph->size); }));
  if (graph->size == 0 && !stray_stream.empty()) {
    return detail::failure(Errc::capture_failed, routine,
                           {"nothing was recorded on ", own, ", but work went to ", stray_stream,
                            ", where it runs at once; capture that stream instead"});
  }
  return graph;
}

Result<void> instantiate(GraphState& graph) {
  return api::cuGraphInstantiateWithFlags.create(&graph.executable, graph.recording, 0);
}

/// Gives `next` the executable of `old` if the driver can change it to suit, and otherwise a new one.
Result<void> take_executable(GraphState& old, GraphState& next) {
  // The kernels of a loop name their own graph's conditions, which the old executable does not have.
  if (old.size != next.size || old.has_conditionals || next.has_conditionals) return instantiate(next);
  CUgraphExecUpdateResultInfo why{};
  const Result<void> updated = api::cuGraphExecUpdate_v2(old.executable, next.recording, &why);
  if (loader::failed_with(updated, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)) return instantiate(next);
  return updated.transform([&] { std::swap(old.executable, next.executable); });
}

/// The state of a graph that may be used with `stream`.
Result<GraphState*> graph_for(const char* routine, const Graph& handle, const Stream& stream) {
  GraphState* graph = CUDAXX_TRY(state_of(routine, "the graph", handle));
  if (graph->context->handle == CUDAXX_TRY(state_of(routine, stream))->context->handle) return graph;
  return detail::refusal(routine, {"the graph is of ", detail::Access::make<DeviceContext>(graph->context),
                                   " but the stream is of ", stream.context()});
}

}  // namespace

Result<Graph> Graph::capture(const Stream& stream, void* record, Result<void> (*invoke)(void*)) {
  constexpr const char* routine = "Graph::capture";
  auto graph = CUDAXX_TRY(record_graph(routine, stream, {record, invoke}));
  CUDAXX_TRY(detail::in_context({routine}, *graph->context, [&] { return instantiate(*graph); }));
  return Graph(std::move(graph));
}

Result<void> Graph::update(const Stream& stream, detail::Recorder record) {
  constexpr const char* routine = "Graph::update";
  CUDAXX_TRY(graph_for(routine, *this, stream));
  auto next = CUDAXX_TRY(record_graph(routine, stream, record));
  GraphState* old = CUDAXX_TRY(state_of(routine, "the graph", *this));  // `record` may have moved it.
  std::vector versions = old->superseded;
  versions.push_back(state_);
  for (const auto& version : versions) {
    if (!CUDAXX_TRY(version->is_idle())) next->superseded.push_back(version);
  }
  // Once the executable has changed the update stands, even if leaving the context then fails.
  auto taken = detail::in_context({routine}, *next->context, [&] { return take_executable(*old, *next); });
  if (next->executable == nullptr) return taken;
  detail::report_release("the old work of a graph", taken);
  old->superseded.clear();
  state_ = std::move(next);
  return {};
}

Result<void> Graph::launch(const Stream& stream) const {
  constexpr const char* routine = "Graph::launch";
  GraphState* graph = CUDAXX_TRY(graph_for(routine, *this, stream));
  const detail::StreamState* queue = detail::Access::state(stream).get();
  return enqueue_on({routine}, *queue, [&]() -> Result<void> {
    for (detail::LaunchObserver* observer : graph->observers) CUDAXX_TRY(observer->allow_launch());
    if (CUDAXX_TRY(detail::is_capturing(*queue))) return record_launch(state_, *queue);
    return api::cuGraphLaunch(graph->executable, queue->handle).and_then([&] { return graph->note_launch(stream); });
  });
}

std::size_t Graph::size() const noexcept { return state_ ? state_->size : 0; }

CUgraphExec Graph::native_handle() const noexcept { return state_ ? state_->executable : nullptr; }

}  // namespace cudaxx
