#include "driver/graph/graph_nodes.hpp"

#include <algorithm>
#include <set>

namespace cudaxx::detail {
namespace {

Result<CUgraphNodeType> type_of_node(CUgraphNode node) {
  CUgraphNodeType type{};
  CUDAXX_TRY(api::cuGraphNodeGetType(node, &type));
  return type;
}

Result<std::vector<CUgraphNode>> dependencies_of(CUgraphNode node) {
  std::size_t count = 0;
  CUDAXX_TRY(api::cuGraphNodeGetDependencies_v2(node, nullptr, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  std::vector<CUgraphEdgeData> edges(count);  // The driver refuses to leave out those of an overlapped launch.
  if (count > 0) CUDAXX_TRY(api::cuGraphNodeGetDependencies_v2(node, nodes.data(), edges.data(), &count));
  return nodes;
}

Result<void> read_zeros_from(CUgraphNode node, const DeviceRange& zeros) {
  CUDA_MEMCPY3D copy{};
  CUDAXX_TRY(api::cuGraphMemcpyNodeGetParams(node, &copy));
  if (copy.srcMemoryType != CU_MEMORYTYPE_HOST || copy.Height > 1 || copy.WidthInBytes > zeros.size_bytes()) return {};
  const std::span source(static_cast<const char*>(copy.srcHost), copy.WidthInBytes);
  if (std::ranges::any_of(source, [](char byte) { return byte != 0; })) return {};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcHost = nullptr;
  copy.srcDevice = device_address(zeros.data);
  return api::cuGraphMemcpyNodeSetParams(node, &copy);
}

}  // namespace

Result<std::vector<std::array<unsigned, 3>>> clusters_in(CUgraph graph) {
  std::size_t count = 0;
  CUDAXX_TRY(api::cuGraphGetNodes(graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) CUDAXX_TRY(api::cuGraphGetNodes(graph, nodes.data(), &count));
  std::vector<std::array<unsigned, 3>> clusters;
  clusters.reserve(count);
  for (CUgraphNode node : nodes) {
    const CUgraphNodeType type = CUDAXX_TRY(type_of_node(node));
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      CUkernelNodeAttrValue value{};
      CUDAXX_TRY(api::cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
      clusters.push_back({value.clusterDim.x, value.clusterDim.y, value.clusterDim.z});
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      CUDAXX_TRY(api::cuGraphChildGraphNodeGetGraph(node, &child));
      const auto inner = CUDAXX_TRY(clusters_in(child));
      clusters.insert(clusters.end(), inner.begin(), inner.end());
    }
  }
  return clusters;
}

Result<void> copy_zeros_on_device(const StreamState& stream, const CapturePoint& start, const DeviceRange& zeros) {
  std::set<CUgraphNode> seen(start.after.begin(), start.after.end());
  std::vector<CUgraphNode> left = CUDAXX_TRY(CapturePoint::of(stream)).after;
  while (!left.empty()) {
    CUgraphNode node = left.back();
    left.pop_back();
    if (!seen.insert(node).second) continue;
    if (CUDAXX_TRY(type_of_node(node)) == CU_GRAPH_NODE_TYPE_MEMCPY) CUDAXX_TRY(read_zeros_from(node, zeros));
    const auto earlier = CUDAXX_TRY(dependencies_of(node));
    left.insert(left.end(), earlier.begin(), earlier.end());
  }
  return {};
}

}  // namespace cudaxx::detail
