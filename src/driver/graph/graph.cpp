#include <cudaxx/graph.hpp>

#include "driver/event_state.hpp"
#include "driver/graph/graph_nodes.hpp"
#include "loader/status.hpp"

#include <optional>

namespace cudaxx {

struct detail::GraphState {
  explicit GraphState(std::shared_ptr<ContextState> owner) noexcept : context(std::move(owner)) {}
  ~GraphState() {
    if (executable != nullptr) release(what, *context, [&] { return api::cuGraphExecDestroy(executable); });
    if (recording != nullptr) release(what, *context, [&] { return api::cuGraphDestroy(recording); });
  }

  /// Whether its launches have ended, so that dropping it would not wait.
  Result<bool> is_idle() {
    if (is_awaited(latest_launch)) return true;
    const std::scoped_lock lock(latest_launch.timeline->capture_mutex);
    if (is_held_up_by_capture(what, latest_launch)) return false;
    if (!after_launches) after_launches = CUDAXX_TRY(event_after(latest_launch));
    if (after_launches && !CUDAXX_TRY(has_happened(*after_launches))) return false;
    note_awaited({latest_launch.timeline, latest_launch.tick, {}});
    return true;
  }

  /// The deleter. It first waits for the launches, which use what the graph keeps. That would spoil a capture on this
  /// thread, or a foreign one on the latest stream, so the graph then stays until the capture has ended.
  static void retire(GraphState* graph) {
    if (this_threads_capture != nullptr) return drop_after_capture({graph, retire});
    if (const Mark latest = graph->latest_launch; !is_awaited(latest) && !graph->work.kept.empty()) {
      const std::scoped_lock lock(latest.timeline->capture_mutex);
      if (is_held_up_by_capture(what, latest)) return drop_after_capture({graph, retire}, latest.timeline->stream);
      report_release(what, await(latest));
    }
    delete graph;
  }

  static constexpr const char* what = "a graph";

  const std::shared_ptr<ContextState> context;
  RecordedWork work;
  /// The driver runs a graph's launches in order, on whichever streams, so only the latest needs to be remembered.
  Mark latest_launch;
  std::shared_ptr<EventState> after_launches;  ///< Once `is_idle` has been asked.
  Mark before_update;                          ///< The latest launch of an earlier version.
  Concerns concerns;  ///< Those of the latest launch of any version, which the next one comes after.
  CUgraph recording = nullptr;
  CUgraphExec executable = nullptr;
  std::size_t size = 0;
  bool has_conditionals = false;
  std::optional<std::vector<std::array<unsigned, 3>>> clusters;  ///< Once an update has asked.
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
  CUDAXX_TRY(detail::finally([&] { return enqueue_on({routine}, capture.origin, begin).and_then(record); }, end));
  if (capture.work.unfinished_conditionals == 0) return {};
  return detail::failure(Errc::capture_failed, routine, {"a repeat_while or run_if in it failed"});
}

/// Records a launch of `graph` in the capture that `stream` is in, as a copy of its nodes.
Result<void> record_launch(const std::shared_ptr<GraphState>& graph, const detail::StreamState& stream,
                           detail::RecordedWork& outer) {
  const auto unsupported = [](const char* why) {
    return unexpected(Error(Errc::not_supported,
                            detail::concat({why, "; call the code that recorded it inside this capture instead"})));
  };
  const detail::RecordedWork& inner = graph->work;
  if (graph->has_conditionals)
    return unsupported("the driver cannot copy a graph with repeat_while or run_if into another");
  if (outer.is_foreign && !inner.turns.empty()) {
    return unsupported(
        "its cuBLAS calls share a workspace with other graphs, and another library's launches would not take turns");
  }
  const std::scoped_lock lock(outer.mutex);
  if (inner.unfit_for_bodies != nullptr)
    CUDAXX_TRY(detail::require_outside_bodies(outer, inner.unfit_for_bodies, Errc::not_supported));
  outer.keep(graph);
  outer.observers.insert(inner.observers.begin(), inner.observers.end());
  for (const detail::Mark& mark : inner.prerequisites) outer.prerequisites.add(mark);
  for (const auto& [turn, taker] : inner.turns) CUDAXX_TRY(outer.take_turn(*turn, stream));
  const auto [parent, after] = CUDAXX_TRY(detail::CapturePoint::of(stream));
  CUgraphNode node = nullptr;
  const CUgraphNode* first = after.empty() ? nullptr : after.data();
  CUDAXX_TRY(api::cuGraphAddChildGraphNode(&node, parent, first, after.size(), graph->recording));
  return detail::continue_after(stream, node);
}

Result<void> launch_now(GraphState& graph, const detail::StreamState& stream) {
  if (!graph.latest_launch.timeline) {
    CUDAXX_TRY(detail::follow(stream, graph.before_update));
    for (const detail::Mark& mark : graph.work.prerequisites) CUDAXX_TRY(detail::follow(stream, mark));
  }
  CUDAXX_TRY(api::cuGraphLaunch(graph.executable, stream.handle));
  graph.latest_launch = stream.mark();
  graph.after_launches.reset();
  // A borrowed stream may be destroyed before the graph is.
  if (!stream.is_owned) detail::anchor_or_wait("a launch of a graph", stream);
  return {};
}

/// Launches once it has each of the graph's turns from `next` on. All graphs take them in the order of their addresses.
Result<void> launch_in_turn(GraphState& graph, const detail::StreamState& stream,
                            decltype(detail::RecordedWork::turns)::iterator next) {
  if (next == graph.work.turns.end()) return launch_now(graph, stream);
  detail::Turn& turn = *next->first;
  const std::scoped_lock lock(turn.mutex);
  CUDAXX_TRY(detail::follow(stream, turn.latest));
  CUDAXX_TRY(launch_in_turn(graph, stream, ++next));
  turn.latest = graph.latest_launch;
  return {};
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
  {
    detail::Capture capture(graph->recording, graph->work, origin);
    CUDAXX_TRY(record_work(routine, capture, record));
    graph->has_conditionals = capture.has_conditionals;
  }
  CUDAXX_TRY(detail::in_context({routine}, *graph->context,
                                [&] { return api::cuGraphGetNodes(graph->recording, nullptr, &graph->size); }));
  return graph;
}

Result<void> instantiate(GraphState& graph) {
  return api::cuGraphInstantiateWithFlags.create(&graph.executable, graph.recording, 0);
}

/// Gives `next` the executable of `old` if the driver can change it to suit, and otherwise a new one.
Result<void> take_executable(GraphState& old, GraphState& next) {
  // The kernels of a loop name their own graph's conditions, which the old executable does not have.
  if (old.size != next.size || old.has_conditionals || next.has_conditionals) return instantiate(next);
  // The driver would accept other clusters, and go on launching the old ones.
  if (!old.clusters) old.clusters = CUDAXX_TRY(detail::clusters_in(old.recording));
  next.clusters = CUDAXX_TRY(detail::clusters_in(next.recording));
  if (old.clusters != next.clusters) return instantiate(next);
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
  next->before_update = old->latest_launch.timeline ? old->latest_launch : old->before_update;
  next->concerns = old->concerns;
  std::vector versions = old->superseded;
  versions.push_back(state_);
  for (const auto& version : versions) {
    if (!version->work.kept.empty() && !CUDAXX_TRY(version->is_idle())) next->superseded.push_back(version);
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
    const auto& observers = graph->work.observers;
    for (detail::LaunchObserver* observer : observers) CUDAXX_TRY(observer->allow_launch());
    if (auto* outer = CUDAXX_TRY(detail::recording_of(*queue))) return record_launch(state_, *queue, *outer);
    CUDAXX_TRY(launch_in_turn(*graph, *queue, graph->work.turns.begin()));
    for (detail::LaunchObserver* observer : observers) CUDAXX_TRY(observer->note_launch(stream));
    detail::inherit(*queue, graph->concerns);
    graph->concerns = detail::concerns_after(*queue);
    return {};
  });
}

std::size_t Graph::size() const noexcept { return state_ ? state_->size : 0; }

CUgraphExec Graph::native_handle() const noexcept { return state_ ? state_->executable : nullptr; }

}  // namespace cudaxx
