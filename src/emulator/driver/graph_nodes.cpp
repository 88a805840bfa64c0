// A graph's nodes and edges, and the user objects that a graph holds.
#include <algorithm>

#include "emulator/driver/nodes.hpp"
#include "emulator/model/entry.hpp"

namespace cudaxx::emulator {
namespace {

/// Fills a list that the caller has `*count` places for, or only counts if it gives none.
void list_nodes(const std::vector<Handle>& handles, CUgraphNode* nodes, std::size_t* count) {
  const std::size_t room = nodes != nullptr ? out(count) : 0;
  for (std::size_t i = 0; i < room; ++i)
    nodes[i] = i < handles.size() ? reinterpret_cast<CUgraphNode>(handles[i]) : nullptr;
  out(count) = nodes != nullptr ? std::min(room, handles.size()) : handles.size();
}

/// Lists those of a graph's nodes that `matches` holds for.
template <class Predicate>
void list_nodes_if(const Graph& graph, Predicate matches, CUgraphNode* nodes, std::size_t* count) {
  std::vector<Handle> handles;
  for (const Node& node : graph.nodes) {
    if (matches(node)) handles.push_back(node.handle);
  }
  list_nodes(handles, nodes, count);
}

void change_edges(bool adds, CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                  const CUgraphEdgeData* edges, std::size_t count) {
  const auto graph = find_graph(handle);
  require_plain_edges(edges, count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = *graph->places_of(&out(from) + i, 1).begin();
    Frontier& after = graph->nodes[*graph->places_of(&out(to) + i, 1).begin()].after;
    require(from[i] != to[i] && (adds ? after.insert(first).second : after.erase(first) == 1));
  }
}

/// It is in the table of handles while the program has a reference.
struct UserObject : Object {
  std::shared_ptr<void> resource;  ///< Its deleter is the program's.
  unsigned references = 0;
};

void release_references(UserObject& object, unsigned count) {
  require(count > 0 && count <= object.references);
  object.references -= count;
  if (object.references > 0) return;
  object.resource.reset();
  remove_object(object);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  return enter(__func__, [&] { list_nodes_if(*find_graph(handle), [](const Node&) { return true; }, nodes, count); });
}

CUresult cuGraphGetRootNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  const auto is_root = [](const Node& node) { return node.after.empty(); };
  return enter(__func__, [&] { list_nodes_if(*find_graph(handle), is_root, nodes, count); });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* result, CUgraphNode original, CUgraph clone) {
  return enter(__func__,
               [&] { out(result) = reinterpret_cast<CUgraphNode>(copy_of(original, *find_graph(clone)).handle); });
}

CUresult cuGraphGetEdges_v2(CUgraph handle, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges, size_t* count) {
  return enter(__func__, [&] {
    const auto graph = find_graph(handle);
    require((from == nullptr) == (to == nullptr));
    std::vector<Handle> firsts;
    std::vector<Handle> seconds;
    for (const Node& node : graph->nodes) {
      for (const std::size_t place : node.after) firsts.push_back(graph->nodes[place].handle);
      seconds.resize(firsts.size(), node.handle);
    }
    std::size_t room = out(count);
    list_nodes(firsts, from, &room);
    list_nodes(seconds, to, count);
    if (edges != nullptr) std::fill_n(edges, *count, CUgraphEdgeData{});
  });
}

CUresult cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* edges, size_t count) {
  return enter(__func__, [&] { change_edges(true, handle, from, to, edges, count); });
}

CUresult cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                      const CUgraphEdgeData* edges, size_t count) {
  return enter(__func__, [&] { change_edges(false, handle, from, to, edges, count); });
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                         size_t* count) {
  return enter(__func__, [&] {
    const PlacedNode placed = find_node(handle);
    const auto place = static_cast<std::size_t>(placed.node - placed.graph->nodes.data());
    list_nodes_if(*placed.graph, [&](const Node& other) { return other.after.contains(place); }, nodes, count);
    if (edges != nullptr) std::fill_n(edges, *count, CUgraphEdgeData{});
  });
}

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType* type) {
  return enter(__func__, [&] { out(type) = node_type(*find_node(handle).node); });
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode* nodes, CUgraphEdgeData* edges, size_t* count) {
  return enter(__func__, [&] {
    const auto [graph, node] = find_node(handle);
    std::vector<Handle> handles;
    for (const std::size_t place : node->after) handles.push_back(graph->nodes[place].handle);
    list_nodes(handles, nodes, count);
    if (edges != nullptr) std::fill_n(edges, *count, CUgraphEdgeData{});
  });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode handle, CUgraph* child) {
  return enter(__func__, [&] {
    const auto& inner = find_node(handle, CU_GRAPH_NODE_TYPE_GRAPH).inner;
    add_object(inner, "child graph", nullptr);
    out(child) = inner->as<CUgraph>();
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode handle, CUkernelNodeAttrID id, CUkernelNodeAttrValue* value) {
  return enter(__func__, [&] {
    const auto& call = find_node(handle, CU_GRAPH_NODE_TYPE_KERNEL).work.kernel_call;
    if (id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) lack(format("attribute %d of a node", id));
    out(value) = {};
    if (call) value->clusterDim = {call->cluster[0], call->cluster[1], call->cluster[2]};
  });
}

CUresult cuUserObjectCreate(CUuserObject* result, void* resource, CUhostFn destroy, unsigned count, unsigned flags) {
  return enter(__func__, [&] {
    require(result != nullptr && destroy != nullptr && count > 0 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    const auto object = create<UserObject>("user object", nullptr);
    object->resource = std::shared_ptr<void>(resource, destroy);
    object->references = count;
    *result = object->as<CUuserObject>();
  });
}

CUresult cuUserObjectRelease(CUuserObject handle, unsigned count) {
  const auto release = [&] { release_references(*lookup<UserObject>(handle, CUDA_ERROR_INVALID_VALUE), count); };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject handle, unsigned count, unsigned flags) {
  return enter(__func__, [&] {
    const auto object = lookup<UserObject>(handle, CUDA_ERROR_INVALID_VALUE);
    lookup<Graph>(graph, CUDA_ERROR_INVALID_VALUE)->user_objects.push_back(object->resource);
    if ((flags & CU_GRAPH_USER_OBJECT_MOVE) != 0) release_references(*object, count);
  });
}
