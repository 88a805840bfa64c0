// Graphs.
#include <algorithm>

#include "emulator/model/entry.hpp"
#include "emulator/model/replay.hpp"
#include "emulator/model/schedule.hpp"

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
    launch_graph(*exec, stream);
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
