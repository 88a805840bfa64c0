#include "emulator/driver/nodes.hpp"

#include <algorithm>
#include <ranges>

namespace cudaxx::emulator {
namespace {

Node* find_copy(Handle original, Graph& clone) {
  for (Node& node : clone.nodes) {
    if (node.original == original) return &node;
    if (Node* inner = node.inner ? find_copy(original, *node.inner) : nullptr) return inner;
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<Graph> find_graph(CUgraph handle) { return lookup<Graph>(handle, CUDA_ERROR_INVALID_VALUE); }

PlacedNode find_node(CUgraphNode handle) {
  require(handle != nullptr);
  const auto wanted = reinterpret_cast<Handle>(handle);
  // It is most often of the latest graph.
  for (const auto& [number, object] : std::views::reverse(objects())) {
    auto* const graph = dynamic_cast<Graph*>(object.get());
    if (graph == nullptr) continue;
    const auto found = std::ranges::lower_bound(graph->nodes, wanted, {}, &Node::handle);
    if (found != graph->nodes.end() && found->handle == wanted) return {graph, &*found};
  }
  refuse(CUDA_ERROR_INVALID_VALUE, "the node is of no graph");
}

Node& find_node(CUgraphNode handle, CUgraphNodeType type) {
  Node& node = *find_node(handle).node;
  require(node_type(node) == type);
  return node;
}

Node& copy_of(CUgraphNode original, Graph& clone) { return out(find_copy(find_node(original).node->handle, clone)); }

CUgraphNodeType node_type(const Node& node) {
  if (node.inner) return node.condition ? CU_GRAPH_NODE_TYPE_CONDITIONAL : CU_GRAPH_NODE_TYPE_GRAPH;
  const Work& work = node.work;
  switch (work.effect) {
    case Work::Effect::allocates: return CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    case Work::Effect::frees: return CU_GRAPH_NODE_TYPE_MEM_FREE;
    case Work::Effect::calls_host: return CU_GRAPH_NODE_TYPE_HOST;
    case Work::Effect::none: break;
  }
  if (work.copy) return CU_GRAPH_NODE_TYPE_MEMCPY;
  if (work.fill) return CU_GRAPH_NODE_TYPE_MEMSET;
  return work.run || work.interpret || work.expand ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_EMPTY;
}

CUgraphNode append(Graph& graph, Node node) {
  return reinterpret_cast<CUgraphNode>(graph.nodes.emplace_back(std::move(node)).handle);
}

void require_plain_edges(const CUgraphEdgeData* edges, std::size_t count) {
  const auto is_plain = [](const CUgraphEdgeData& edge) { return (edge.type | edge.from_port | edge.to_port) == 0; };
  require_covered(edges == nullptr || std::all_of(edges, edges + count, is_plain), "edges with a type or a port");
}

}  // namespace cudaxx::emulator
