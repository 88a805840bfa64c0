// Looking into a graph's nodes, and the user objects that a graph holds.
#include <algorithm>
#include <string_view>

#include "emulator/model/copy.hpp"
#include "emulator/model/entry.hpp"

namespace cudaxx::emulator {
namespace {

struct Placed {
  Graph* graph;
  Node* node;
};

Placed find_node(CUgraphNode handle) {
  const auto wanted = reinterpret_cast<Handle>(handle);
  // It is most often of the latest graph. A graph's nodes are in the order of their handles.
  for (auto object = objects().rbegin(); object != objects().rend(); ++object) {
    auto* const graph = dynamic_cast<Graph*>(object->second.get());
    if (graph == nullptr) continue;
    const auto found = std::ranges::lower_bound(graph->nodes, wanted, {}, &Node::handle);
    if (found != graph->nodes.end() && found->handle == wanted) return {graph, &*found};
  }
  refuse(CUDA_ERROR_INVALID_VALUE, "the node is of no graph");
}

CUgraphNodeType node_type(const Node& node) {
  if (node.inner) return node.condition ? CU_GRAPH_NODE_TYPE_CONDITIONAL : CU_GRAPH_NODE_TYPE_GRAPH;
  switch (node.work.effect) {
    case Work::Effect::allocates: return CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    case Work::Effect::frees: return CU_GRAPH_NODE_TYPE_MEM_FREE;
    case Work::Effect::calls_host: return CU_GRAPH_NODE_TYPE_HOST;
    case Work::Effect::none: break;
  }
  if (node.work.copy) return CU_GRAPH_NODE_TYPE_MEMCPY;
  return std::string_view(node.work.name).starts_with("cuMemset") ? CU_GRAPH_NODE_TYPE_MEMSET
                                                                  : CU_GRAPH_NODE_TYPE_KERNEL;
}

Node& find_node(CUgraphNode handle, CUgraphNodeType type) {
  Node& node = *find_node(handle).node;
  require(node_type(node) == type);
  return node;
}

/// Fills a list that the caller has `*count` places for, or only counts if it gives none.
void list_nodes(const std::vector<Handle>& handles, CUgraphNode* nodes, std::size_t* count) {
  const std::size_t room = nodes != nullptr ? out(count) : 0;
  for (std::size_t i = 0; i < room; ++i)
    nodes[i] = i < handles.size() ? reinterpret_cast<CUgraphNode>(handles[i]) : nullptr;
  out(count) = nodes != nullptr ? std::min(room, handles.size()) : handles.size();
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
  return enter(__func__, [&] {
    std::vector<Handle> handles;
    for (const Node& node : lookup<Graph>(handle, CUDA_ERROR_INVALID_VALUE)->nodes) handles.push_back(node.handle);
    list_nodes(handles, nodes, count);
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

// No launch with clusters is ever recorded.
CUresult cuGraphKernelNodeGetAttribute(CUgraphNode handle, CUkernelNodeAttrID id, CUkernelNodeAttrValue* value) {
  return enter(__func__, [&] {
    find_node(handle, CU_GRAPH_NODE_TYPE_KERNEL);
    require(id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CUDA_ERROR_NOT_SUPPORTED);
    out(value) = {};
  });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode handle, CUDA_MEMCPY3D* parameters) {
  return enter(__func__, [&] {
    const auto [to, from, width, height] = *find_node(handle, CU_GRAPH_NODE_TYPE_MEMCPY).work.copy;
    CUDA_MEMCPY3D& copy = out(parameters) = {};
    copy.srcMemoryType = from.type;
    copy.srcHost = reinterpret_cast<void*>(from.address);
    copy.srcDevice = from.address;
    copy.srcPitch = from.pitch;
    copy.dstMemoryType = to.type;
    copy.dstHost = reinterpret_cast<void*>(to.address);
    copy.dstDevice = to.address;
    copy.dstPitch = to.pitch;
    copy.WidthInBytes = width;
    copy.Height = height;
    copy.Depth = 1;
  });
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode handle, const CUDA_MEMCPY3D* parameters) {
  return enter(__func__, [&] {
    healthy_context();
    Node& node = find_node(handle, CU_GRAPH_NODE_TYPE_MEMCPY);
    const CUDA_MEMCPY3D& copy = out(parameters);
    require(copy.Depth == 1 && copy.srcZ == 0 && copy.dstZ == 0, CUDA_ERROR_NOT_SUPPORTED);
    const char* const name = node.work.name;
    node.work = copy_work(Copy::described_by(copy), false);
    node.work.name = name;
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
