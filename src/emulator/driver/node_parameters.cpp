// Nodes that are made, read and changed by their parameters: launches, copies, fills and host functions.
#include "emulator/driver/launch.hpp"
#include "emulator/driver/nodes.hpp"
#include "emulator/model/copy.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/fill.hpp"
#include "emulator/model/replay.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

/// A launch keeps the attributes of the one that it replaces.
Work node_work(const CUDA_KERNEL_NODE_PARAMS& p, const Work& old) {
  require_covered(p.func != nullptr || p.kern == nullptr, "the kernels of libraries");
  auto attributes = old.kernel_call ? old.kernel_call->attributes : std::vector<CUlaunchAttribute>();
  const CUlaunchConfig config{
      p.gridDimX,  p.gridDimY,       p.gridDimZ, p.blockDimX,       p.blockDimY,
      p.blockDimZ, p.sharedMemBytes, nullptr,    attributes.data(), static_cast<unsigned>(attributes.size())};
  return launch_work(lookup<Function>(p.func), config, p.kernelParams, p.extra, true);
}

Work node_work(const CUDA_MEMCPY3D& description, const Work& /*old*/) {
  const Copy copy = Copy::described_by(description);
  require(!copy.is_empty());
  return copy_work(copy, false);
}

Work node_work(const Fill2D& fill, const Work& /*old*/) {
  // A node runs on the device that has the memory.
  Context owner;
  if (const auto memory = allocation_at(fill.dst)) owner.device = memory->device;
  return fill_work(fill, owner);
}

Work node_work(const CUDA_HOST_NODE_PARAMS& call, const Work& /*old*/) { return host_work(call); }

template <class Parameters>
CUresult add_work_node(const char* name, CUgraphNode* result, CUgraph handle, const CUgraphNode* after,
                       std::size_t count, const Parameters* parameters) {
  return enter(name, [&] {
    const auto graph = find_graph(handle);
    require(result != nullptr);
    *result = append(*graph, {graph->places_of(after, count), node_work(out(parameters), {})});
  });
}

Node& node_in(CUgraphExec exec, CUgraphNode original) {
  return copy_of(original, *lookup<GraphExec>(exec, CUDA_ERROR_INVALID_VALUE)->graph);
}

/// Changes the node, or else its copy in an executable graph.
template <class Parameters>
CUresult change_node(const char* name, std::optional<CUgraphExec> exec, CUgraphNode handle,
                     const Parameters* parameters) {
  return enter(name, [&] {
    Node& node = exec ? node_in(*exec, handle) : *find_node(handle).node;
    Node changed{{}, node_work(out(parameters), node.work)};
    require(node_type(changed) == node_type(node));
    changed.work.name = node.work.name;
    node.work = std::move(changed.work);
  });
}

Node& switchable_node(CUgraphExec exec, CUgraphNode original) {
  Node& node = node_in(exec, original);
  require(node_type(node) <= CU_GRAPH_NODE_TYPE_MEMSET);
  return node;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuGraphAddEmptyNode(CUgraphNode* result, CUgraph handle, const CUgraphNode* after, size_t count) {
  return enter(__func__, [&] {
    const auto graph = find_graph(handle);
    require(result != nullptr);
    *result = append(*graph, {graph->places_of(after, count)});
  });
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode* result, CUgraph graph, const CUgraphNode* after, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return add_work_node(__func__, result, graph, after, count, parameters);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* result, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMCPY3D* parameters, CUcontext /*context*/) {
  return add_work_node(__func__, result, graph, after, count, parameters);
}

CUresult cuGraphAddMemsetNode(CUgraphNode* result, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* parameters, CUcontext /*context*/) {
  return add_work_node(__func__, result, graph, after, count, parameters);
}

CUresult cuGraphAddHostNode(CUgraphNode* result, CUgraph graph, const CUgraphNode* after, size_t count,
                            const CUDA_HOST_NODE_PARAMS* parameters) {
  return add_work_node(__func__, result, graph, after, count, parameters);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return enter(__func__, [&] {
    const auto& call = find_node(node, CU_GRAPH_NODE_TYPE_KERNEL).work.kernel_call;
    require_covered(call != nullptr, "the parameters of a kernel that has no PTX, such as cuBLAS's");
    out(parameters) = call->parameters;
  });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* parameters) {
  return enter(__func__,
               [&] { out(parameters) = find_node(node, CU_GRAPH_NODE_TYPE_MEMCPY).work.copy->description(); });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* parameters) {
  return enter(__func__, [&] { out(parameters) = *find_node(node, CU_GRAPH_NODE_TYPE_MEMSET).work.fill; });
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* parameters) {
  return enter(__func__, [&] { out(parameters) = *find_node(node, CU_GRAPH_NODE_TYPE_HOST).work.host_call; });
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return change_node(__func__, {}, node, parameters);
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* parameters) {
  return change_node(__func__, {}, node, parameters);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* parameters) {
  return change_node(__func__, {}, node, parameters);
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* parameters) {
  return change_node(__func__, {}, node, parameters);
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return change_node(__func__, exec, node, parameters);
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D* parameters,
                                        CUcontext /*context*/) {
  return change_node(__func__, exec, node, parameters);
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* parameters,
                                        CUcontext /*context*/) {
  return change_node(__func__, exec, node, parameters);
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_HOST_NODE_PARAMS* parameters) {
  return change_node(__func__, exec, node, parameters);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned is_enabled) {
  return enter(__func__, [&] { switchable_node(exec, node).is_enabled = is_enabled != 0; });
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned* is_enabled) {
  return enter(__func__, [&] { out(is_enabled) = switchable_node(exec, node).is_enabled; });
}
