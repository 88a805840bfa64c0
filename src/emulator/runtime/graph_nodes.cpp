// Making, reading and changing a graph's nodes.
#include "emulator/driver/nodes.hpp"
#include "emulator/model/current_context.hpp"
#include "emulator/runtime/call.hpp"
#include "emulator/runtime/copies.hpp"
#include "emulator/runtime/registry.hpp"

namespace cudaxx::emulator {
namespace {

/// Where a new node goes.
struct NewNode {
  cudaGraphNode_t* result;
  cudaGraph_t graph;
  const cudaGraphNode_t* after;
  std::size_t count;

  template <class Function, class... Rest>
  void add_by(Function function, Rest... rest) const {
    call_driver(function, result, graph, after, count, rest...);
  }

  void add(const CUDA_KERNEL_NODE_PARAMS& launch) const { add_by(cuGraphAddKernelNode_v2, &launch); }

  void add(const Copy& copy) const {
    const CUDA_MEMCPY3D description = copy.description();
    add_by(cuGraphAddMemcpyNode, &description, context_stack().top());
  }
};

template <class Parameters>
CUDA_KERNEL_NODE_PARAMS native_launch(const Parameters& p) {
  return {kernel_of(p.func)->template as<CUfunction>(),
          p.gridDim.x,
          p.gridDim.y,
          p.gridDim.z,
          p.blockDim.x,
          p.blockDim.y,
          p.blockDim.z,
          p.sharedMemBytes,
          p.kernelParams,
          p.extra,
          nullptr,
          nullptr};
}

void add_conditional(const NewNode& place, cudaConditionalNodeParams& wanted) {
  CUgraphNodeParams native{};
  native.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  native.conditional = {wanted.handle, static_cast<CUgraphConditionalNodeType>(wanted.type), wanted.size, nullptr,
                        context_stack().top()};
  call_inner(cuGraphAddNode_v2, place.result, place.graph, place.after, nullptr, place.count, &native);
  wanted.phGraph_out = native.conditional.phGraph_out;
}

void add_of_any_type(const NewNode& place, cudaGraphNodeParams& p) {
  switch (p.type) {
    case cudaGraphNodeTypeKernel: return place.add(native_launch(p.kernel));
    case cudaGraphNodeTypeMemcpy: return place.add(layered_copy(p.memcpy.copyParams));
    case cudaGraphNodeTypeMemset: return place.add_by(cuGraphAddMemsetNode, &p.memset, context_stack().top());
    case cudaGraphNodeTypeHost: return place.add_by(cuGraphAddHostNode, &p.host);
    case cudaGraphNodeTypeGraph:
#if CUDART_VERSION >= 12090
      require_covered(p.graph.ownership == cudaGraphChildGraphOwnershipClone, "moving a graph into another");
#endif
      return place.add_by(cuGraphAddChildGraphNode, p.graph.graph);
    case cudaGraphNodeTypeEmpty: return place.add_by(cuGraphAddEmptyNode);
    case cudaGraphNodeTypeConditional: return add_conditional(place, p.conditional);
    default: lack(format("this call for node type %d", p.type));
  }
}

void set_copy(cudaGraphNode_t node, const Copy& copy) {
  const CUDA_MEMCPY3D description = copy.description();
  call_inner(cuGraphMemcpyNodeSetParams, node, &description);
}

void set_copy(cudaGraphExec_t exec, cudaGraphNode_t node, const Copy& copy) {
  const CUDA_MEMCPY3D description = copy.description();
  call_inner(cuGraphExecMemcpyNodeSetParams, exec, node, &description, context_stack().top());
}

cudaMemcpy3DParms parameters_of_copy(const Copy& copy) {
  const auto memory = [&](const Copy::End& end) {
    return cudaPitchedPtr{reinterpret_cast<void*>(end.address), end.pitch, copy.width, end.layer_height};
  };
  cudaMemcpy3DParms all{};
  all.srcPtr = memory(copy.from);
  all.dstPtr = memory(copy.to);
  all.extent = {copy.width, copy.height, copy.depth};
  const bool is_to_host = copy.to.type == CU_MEMORYTYPE_HOST;
  if (copy.from.type == CU_MEMORYTYPE_UNIFIED || copy.to.type == CU_MEMORYTYPE_UNIFIED) {
    all.kind = cudaMemcpyDefault;
  } else if (copy.from.type == CU_MEMORYTYPE_HOST) {
    all.kind = is_to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  } else {
    all.kind = is_to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
  }
  return all;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

cudaError_t CUDAXX_SECOND_FORM(cudaGraphAddNode)(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                                 const cudaGraphEdgeData* edges, size_t count,
                                                 cudaGraphNodeParams* parameters) {
  return enter_runtime(__func__, [&] {
    require_plain_edges(translated<const CUgraphEdgeData*>(edges), count);
    add_of_any_type({node, graph, after, count}, out(parameters));
  });
}

#if CUDART_VERSION < 13000
cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                             cudaGraphNodeParams* parameters) {
  return cudaGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}
#endif

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return delegate(__func__, cuGraphNodeGetType, node, type);
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node, unsigned is_enabled) {
  return delegate(__func__, cuGraphNodeSetEnabled, exec, node, is_enabled);
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node, unsigned* is_enabled) {
  return delegate(__func__, cuGraphNodeGetEnabled, exec, node, is_enabled);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                  size_t count) {
  return delegate(__func__, cuGraphAddEmptyNode, node, graph, after, count);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                       size_t count, cudaGraph_t child) {
  return delegate(__func__, cuGraphAddChildGraphNode, node, graph, after, count, child);
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* child) {
  return delegate(__func__, cuGraphChildGraphNodeGetGraph, node, child);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* parameters) {
  return enter_runtime(__func__, [&] { NewNode{node, graph, after, count}.add(native_launch(out(parameters))); });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  return enter_runtime(__func__, [&] {
    CUDA_KERNEL_NODE_PARAMS p{};
    call_inner(cuGraphKernelNodeGetParams_v2, node, &p);
    const void* const stub = lookup<Function>(p.func)->host_stub;
    require(stub != nullptr, cudaErrorInvalidDeviceFunction);
    out(parameters) = {const_cast<void*>(stub),
                       {p.gridDimX, p.gridDimY, p.gridDimZ},
                       {p.blockDimX, p.blockDimY, p.blockDimZ},
                       p.sharedMemBytes,
                       p.kernelParams,
                       nullptr};
  });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* parameters) {
  return enter_runtime(__func__, [&] {
    const auto launch = native_launch(out(parameters));
    call_inner(cuGraphKernelNodeSetParams_v2, node, &launch);
  });
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  return enter_runtime(__func__, [&] {
    const auto launch = native_launch(out(parameters));
    call_inner(cuGraphExecKernelNodeSetParams_v2, exec, node, &launch);
  });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                   const cudaMemcpy3DParms* parameters) {
  return enter_runtime(__func__, [&] { NewNode{node, graph, after, count}.add(layered_copy(out(parameters))); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t count, void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return enter_runtime(__func__, [&] { NewNode{node, graph, after, count}.add(linear_copy(to, from, size, kind)); });
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                           size_t count, const void* symbol, const void* from, size_t size,
                                           size_t offset, cudaMemcpyKind kind) {
  return enter_runtime(
      __func__, [&] { NewNode{node, graph, after, count}.add(copy_to_symbol(symbol, from, size, offset, kind)); });
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                             size_t count, void* to, const void* symbol, size_t size, size_t offset,
                                             cudaMemcpyKind kind) {
  return enter_runtime(
      __func__, [&] { NewNode{node, graph, after, count}.add(copy_from_symbol(to, symbol, size, offset, kind)); });
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* parameters) {
  return enter_runtime(
      __func__, [&] { out(parameters) = parameters_of_copy(*find_node(node, CU_GRAPH_NODE_TYPE_MEMCPY).work.copy); });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* parameters) {
  return enter_runtime(__func__, [&] { set_copy(node, layered_copy(out(parameters))); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t size,
                                           cudaMemcpyKind kind) {
  return enter_runtime(__func__, [&] { set_copy(node, linear_copy(to, from, size, kind)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* parameters) {
  return enter_runtime(__func__, [&] { set_copy(exec, node, layered_copy(out(parameters))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t exec, cudaGraphNode_t node, void* to, const void* from,
                                               size_t size, cudaMemcpyKind kind) {
  return enter_runtime(__func__, [&] { set_copy(exec, node, linear_copy(to, from, size, kind)); });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                   const cudaMemsetParams* parameters) {
  return enter_runtime(__func__, [&] {
    call_driver(cuGraphAddMemsetNode, node, graph, after, count, parameters, context_stack().top());
  });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* parameters) {
  return delegate(__func__, cuGraphMemsetNodeGetParams, node, parameters);
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* parameters) {
  return delegate(__func__, cuGraphMemsetNodeSetParams, node, parameters);
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const cudaMemsetParams* parameters) {
  return enter_runtime(
      __func__, [&] { call_driver(cuGraphExecMemsetNodeSetParams, exec, node, parameters, context_stack().top()); });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                 const cudaHostNodeParams* parameters) {
  return delegate(__func__, cuGraphAddHostNode, node, graph, after, count, parameters);
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* parameters) {
  return delegate(__func__, cuGraphHostNodeGetParams, node, parameters);
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* parameters) {
  return delegate(__func__, cuGraphHostNodeSetParams, node, parameters);
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                           const cudaHostNodeParams* parameters) {
  return delegate(__func__, cuGraphExecHostNodeSetParams, exec, node, parameters);
}
