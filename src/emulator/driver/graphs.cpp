// Graphs and their replay.
#include <algorithm>
#include <cinttypes>

#include "emulator/model/capture.hpp"

namespace cudaxx::emulator {
namespace {

struct GraphExec : Object {
  std::vector<Node> nodes;
  std::size_t lanes = 1;
  bool frees_on_launch = false;
  Clock last_launch;
};

void require_launchable(const GraphExec& exec) {
  std::set<const Allocation*> own;
  for (const Node& node : exec.nodes) {
    const Work& work = node.work;
    if (work.code && !work.code->alive) {
      refuse(CUDA_ERROR_INVALID_VALUE, format("the module of the graph's %s was unloaded", work.name));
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

void replay(const StreamPtr& stream, const Work& work) {
  enqueue(stream, work);
  if (work.effect != Work::Effect::none) withdraw(*work.uses.front().allocation);
  if (work.effect == Work::Effect::allocates) publish(work.uses.front().allocation);
}

/// Each forked stream of the capture becomes a stream again, so that races between branches are found.
void launch(GraphExec& exec, const StreamPtr& origin) {
  enqueue(origin, {});
  enqueue_wait(origin, exec.last_launch);
  std::vector<StreamPtr> lanes{origin};
  while (lanes.size() < exec.lanes) {
    enqueue_wait(lanes.emplace_back(make_stream(origin->context, false)), position(origin));
  }
  std::vector<std::vector<Clock>> passed(exec.lanes);
  for (const Node& node : exec.nodes) {
    const StreamPtr& stream = lanes[node.lane];
    for (std::size_t lane = 0; lane < node.after.size(); ++lane) {
      if (lane != node.lane && node.after[lane] > 0) enqueue_wait(stream, passed[lane][node.after[lane] - 1]);
    }
    replay(stream, node.work);
    if (exec.lanes > 1) passed[node.lane].push_back(position(stream));
  }
  for (std::size_t lane = 1; lane < lanes.size(); ++lane) {
    enqueue_wait(origin, position(lanes[lane]));
    lanes[lane]->after = {};
    std::erase(origin->context->streams, lanes[lane]);
  }
  exec.last_launch = position(origin);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuGraphInstantiateWithFlags(CUgraphExec* result, CUgraph handle, unsigned long long flags) {
  return enter_creating(__func__, result, [&] {
    require(result != nullptr);
    const auto graph = lookup<Graph>(handle, CUDA_ERROR_INVALID_VALUE);
    require_capture_safe();
    const auto exec = create<GraphExec>("executable graph", healthy_context());
    exec->nodes = graph->nodes;
    exec->frees_on_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
    for (const Node& node : exec->nodes) exec->lanes = std::max(exec->lanes, node.after.size());
    *result = exec->as<CUgraphExec>();
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  return enter(__func__, [&] {
    const auto exec = lookup<GraphExec>(handle, CUDA_ERROR_INVALID_VALUE);
    const auto stream = healthy_stream(stream_handle);
    require_not_capturing(*stream);
    require_launchable(*exec);
    launch(*exec, stream);
  });
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  return enter(__func__, [&] {
    require(nodes == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    out(count) = lookup<Graph>(handle, CUDA_ERROR_INVALID_VALUE)->nodes.size();
  });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return enter(
      __func__, [&] { remove_object(*lookup<Graph>(handle, CUDA_ERROR_INVALID_VALUE)); }, OnFault::take_effect);
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  const auto destroy = [&] {
    const auto exec = lookup<GraphExec>(handle, CUDA_ERROR_INVALID_VALUE);
    require_capture_safe();
    remove_object(*exec);
    require_healthy(exec->device);
  };
  return enter(__func__, destroy, OnFault::take_effect);
}
