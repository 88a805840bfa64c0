#include "emulator/model/replay.hpp"

#include <algorithm>
#include <cinttypes>

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

void require_launchable(const GraphExec& exec, const Graph& graph) {
  std::set<const Allocation*> own;
  for (const std::size_t place : graph.order()) {
    const Node& node = graph.nodes[place];
    if (!node.is_enabled) continue;
    if (node.inner) require_launchable(exec, *node.inner);
    const Work& work = node.work;
    if (work.code && !work.code->alive) {
      refuse(CUDA_ERROR_INVALID_VALUE, format("the %s of the graph's %s was %s", work.code->kind, work.name,
                                              work.expand ? "closed" : "unloaded"));
    }
    if (work.effect == Work::Effect::allocates) {
      const Allocation* allocation = work.uses.front().allocation.get();
      require(!allocation->live || exec.frees_on_launch);
      own.insert(allocation);
    }
    for (const Use& operand : work.uses) {
      if (operand.allocation->live || own.contains(operand.allocation.get())) continue;
      refuse(CUDA_ERROR_INVALID_VALUE,
             format("the graph's %s uses memory at %#" PRIx64 " that was freed", work.name, operand.region.address));
    }
  }
}

void reset_conditions(const Graph& graph, const StreamPtr& stream) {
  for (const Node& node : graph.nodes) {
    if (node.inner) reset_conditions(*node.inner, stream);
    if (node.condition && node.condition->value_at_launch)
      enqueue(stream, {.run = [condition = node.condition] { condition->value = *condition->value_at_launch; }});
  }
}

void replay(const Graph& graph, const StreamPtr& origin);

bool holds(const Condition& condition, const StreamPtr& stream) {
  position(stream).run();
  return condition.value != 0 && device_at(stream->device).fault == CUDA_SUCCESS;
}

void replay(const Node& node, const StreamPtr& stream) {
  if (!node.is_enabled) return;
  const Work& work = node.work;
  enqueue(stream, work);
  if (work.is_memory_node()) withdraw(*work.uses.front().allocation);
  if (work.effect == Work::Effect::allocates) publish(work.uses.front().allocation);
  while (node.inner && (!node.condition || holds(*node.condition, stream))) {
    replay(*node.inner, stream);
    if (!node.repeats) break;
  }
}

void replay(const Graph& graph, const StreamPtr& origin) {
  const Clock start = position(origin);
  std::vector<StreamPtr> lanes{origin};
  std::vector<Clock> passed(graph.nodes.size());
  for (const std::size_t current : graph.order()) {
    const Node& node = graph.nodes[current];
    Clock before = start;
    for (const std::size_t place : node.after) before.add(passed[place]);
    // A stream will do if all that it holds comes before the node anyway.
    auto lane = std::ranges::find_if(lanes, [&](const StreamPtr& s) { return before.covers(*s, s->enqueued); });
    if (lane == lanes.end()) lane = lanes.insert(lane, make_stream(origin->context, false));
    before.drop(**lane);
    enqueue_wait(*lane, before);
    replay(node, *lane);
    passed[current] = position(*lane);
  }
  for (std::size_t lane = 1; lane < lanes.size(); ++lane) {
    Clock done = position(lanes[lane]);
    done.drop(*origin);
    enqueue_wait(origin, done);
    lanes[lane]->after = {};
    std::erase(streams_of(*origin->context).all, lanes[lane]);
  }
  if (!graph.user_objects.empty()) enqueue(origin, {.run = [held = graph.user_objects] {}});
}

}  // namespace

void launch_graph(GraphExec& exec, const StreamPtr& origin) {
  require_launchable(exec, *exec.graph);
  enqueue(origin, {});
  enqueue_wait(origin, exec.last_launch);
  reset_conditions(*exec.graph, origin);
  replay(*exec.graph, origin);
  exec.last_launch = position(origin);
}

}  // namespace cudaxx::emulator
