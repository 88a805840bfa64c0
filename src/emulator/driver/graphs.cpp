// Graphs.
#include <algorithm>

#include "emulator/driver/nodes.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/replay.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

bool is_barred_from_bodies(const Node& node) {
  const auto& copy = node.work.copy;
  return node.work.effect != Work::Effect::none || (copy && (copy->from.is_pageable() || copy->to.is_pageable()));
}

/// There is no cycle, each condition has a node, and a body holds no host functions, allocations or pageable copies.
void require_sound(const Graph& graph) {
  graph.order();
  require(std::ranges::all_of(graph.conditions, &Condition::has_node));
  for (const Node& node : graph.nodes) {
    if (!node.condition) continue;
    require(!node.inner->any_node(is_barred_from_bodies));
    require_sound(*node.inner);
  }
}

bool can_replace(const Work& a, const Work& b) {
  if (a.copy && b.copy) {
    return is_device_address(a.copy->from.address) == is_device_address(b.copy->from.address) &&
           is_device_address(a.copy->to.address) == is_device_address(b.copy->to.address);
  }
  return (a.interpret && b.interpret) || (a.fill && b.fill) || (a.host_call && b.host_call) ||
         std::string_view(a.name) == b.name;
}

/// Whether they have the same kinds of node, in the same order and with the same edges.
bool have_same_shape(const Graph& first, const Graph& second) {
  return std::ranges::equal(first.nodes, second.nodes, [](const Node& a, const Node& b) {
    return a.after == b.after && can_replace(a.work, b.work) && !a.condition && !b.condition &&
           (a.inner && b.inner ? have_same_shape(*a.inner, *b.inner) : a.inner == b.inner);
  });
}

/// An updated graph's nodes still go by those that it was instantiated from, and stay enabled or not.
void update(Graph& target, const Graph& source) {
  target.user_objects = source.user_objects;
  for (std::size_t i = 0; i < target.nodes.size(); ++i) {
    target.nodes[i].work = source.nodes[i].work;
    if (target.nodes[i].inner) update(*target.nodes[i].inner, *source.nodes[i].inner);
  }
}

/// What a child graph or a clone may not have.
void require_copyable(const Graph& graph) {
  require(!graph.any_node([](const Node& node) { return node.condition || node.work.is_memory_node(); }),
          CUDA_ERROR_NOT_SUPPORTED);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuGraphCreate(CUgraph* result, unsigned flags) {
  return enter_creating(__func__, result, [&] {
    require(result != nullptr && flags == 0);
    *result = create<Graph>("graph", nullptr)->as<CUgraph>();
  });
}

CUresult cuGraphClone(CUgraph* result, CUgraph handle) {
  return enter_creating(__func__, result, [&] {
    require(result != nullptr);
    const auto original = find_graph(handle);
    require_copyable(*original);
    const auto copy = original->clone();
    add_object(copy, "graph", nullptr);
    *result = copy->as<CUgraph>();
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* result, CUgraph handle, const CUgraphNode* after, size_t count,
                                  CUgraph child_handle) {
  return enter(__func__, [&] {
    const auto graph = find_graph(handle);
    const auto child = find_graph(child_handle);
    require_copyable(*child);
    out(result) = append(*graph, {.after = graph->places_of(after, count), .inner = child->clone()});
  });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* result, CUgraph handle, CUcontext context,
                                        unsigned default_value, unsigned flags) {
  return enter(__func__, [&] {
    require_healthy(lookup<Context>(context, CUDA_ERROR_INVALID_CONTEXT)->device);
    require(state().settings.driver_version >= 12030, CUDA_ERROR_NOT_SUPPORTED);
    require(result != nullptr && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    const auto condition = find_graph(handle)->conditions.emplace_back(std::make_shared<Condition>());
    if (flags == CU_GRAPH_COND_ASSIGN_DEFAULT) condition->value_at_launch = default_value;
    *result = condition->handle;
  });
}

CUresult cuGraphAddNode_v2(CUgraphNode* result, CUgraph handle, const CUgraphNode* after, const CUgraphEdgeData* edges,
                           size_t count, CUgraphNodeParams* parameters) {
  return enter(__func__, [&] {
    const auto graph = find_graph(handle);
    require_plain_edges(edges, count);
    if (out(parameters).type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
      lack(format("this call for node type %d", parameters->type));
    CUDA_CONDITIONAL_NODE_PARAMS& wanted = parameters->conditional;
    const bool repeats = wanted.type == CU_GRAPH_COND_TYPE_WHILE;
    require_covered(wanted.size == 1 && (repeats || wanted.type == CU_GRAPH_COND_TYPE_IF),
                    "conditional nodes with several bodies");
    const auto condition = std::ranges::find(graph->conditions, wanted.handle, &Condition::handle);
    require(result != nullptr && condition != graph->conditions.end() && !(*condition)->has_node);
    Frontier places = graph->places_of(after, count);
    const auto body = create<Graph>("graph", nullptr);
    body->parent = graph;
    body->own_handle = body->as<CUgraph>();
    wanted.phGraph_out = &body->own_handle;
    (*condition)->has_node = true;
    *result = append(*graph, {.after = std::move(places), .inner = body, .condition = *condition, .repeats = repeats});
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* result, CUgraph handle, unsigned long long flags) {
  return enter_creating(__func__, result, [&] {
    require(result != nullptr);
    const auto graph = find_graph(handle);
    require_covered((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0, "graphs that a kernel launches");
    require_sound(*graph);
    require_capture_safe();
    const auto exec = create<GraphExec>("executable graph", healthy_context());
    exec->graph = graph->clone();
    exec->frees_on_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
    *result = exec->as<CUgraphExec>();
  });
}

CUresult cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph_handle, CUgraphExecUpdateResultInfo* why) {
  return enter(__func__, [&] {
    const auto exec = lookup<GraphExec>(handle, CUDA_ERROR_INVALID_VALUE);
    const auto graph = find_graph(graph_handle);
    require_healthy(exec->device);
    const bool suits = have_same_shape(*exec->graph, *graph);
    out(why) = {suits ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
    require(suits, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    call_is_committed() = true;
    update(*exec->graph, *graph);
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

CUresult cuGraphUpload(CUgraphExec handle, CUstream stream) {
  return enter(__func__, [&] {
    lookup<GraphExec>(handle, CUDA_ERROR_INVALID_VALUE);
    require_not_capturing(*healthy_stream(stream));
  });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return enter(__func__, [&] { destroy_graph(*find_graph(handle)); }, OnFault::take_effect);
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
