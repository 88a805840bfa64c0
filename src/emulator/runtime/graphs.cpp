// Whole graphs, and their edges.
#include "emulator/driver/per_thread.hpp"
#include "emulator/runtime/call.hpp"

using namespace cudaxx::emulator;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return delegate(__func__, cuGraphCreate, graph, flags);
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return delegate(__func__, cuGraphClone, clone, graph);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return delegate<OnFault::take_effect>(__func__, cuGraphDestroy, graph);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* exec, cudaGraph_t graph, unsigned long long flags) {
  return delegate(__func__, cuGraphInstantiateWithFlags, exec, graph, flags);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* exec, cudaGraph_t graph, unsigned long long flags) {
  return delegate(__func__, cuGraphInstantiateWithFlags, exec, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* exec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  return enter_runtime(__func__, [&] {
    out(parameters).errNode_out = nullptr;
    parameters->result_out = cudaGraphInstantiateError;
    call_driver(cuGraphInstantiateWithFlags, exec, graph, parameters->flags);
    parameters->result_out = cudaGraphInstantiateSuccess;
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* why) {
  return delegate(__func__, cuGraphExecUpdate_v2, exec, graph, why);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t exec, cudaStream_t stream) {
  return delegate(__func__, cuGraphUpload, exec, stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
  return delegate(__func__, cuGraphLaunch, exec, stream);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
  return delegate<OnFault::take_effect>(__func__, cuGraphExecDestroy, exec);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return delegate(__func__, cuGraphGetNodes, graph, nodes, count);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return delegate(__func__, cuGraphGetRootNodes, graph, nodes, count);
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* node, cudaGraphNode_t original, cudaGraph_t clone) {
  return delegate(__func__, cuGraphNodeFindInClone, node, original, clone);
}

cudaError_t CUDAXX_SECOND_FORM(cudaGraphGetEdges)(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                                                  cudaGraphEdgeData* edges, size_t* count) {
  return delegate(__func__, cuGraphGetEdges_v2, graph, from, to, edges, count);
}

cudaError_t CUDAXX_SECOND_FORM(cudaGraphNodeGetDependencies)(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                                             cudaGraphEdgeData* edges, size_t* count) {
  return delegate(__func__, cuGraphNodeGetDependencies_v2, node, nodes, edges, count);
}

cudaError_t CUDAXX_SECOND_FORM(cudaGraphNodeGetDependentNodes)(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                                               cudaGraphEdgeData* edges, size_t* count) {
  return delegate(__func__, cuGraphNodeGetDependentNodes_v2, node, nodes, edges, count);
}

cudaError_t CUDAXX_SECOND_FORM(cudaGraphAddDependencies)(cudaGraph_t graph, const cudaGraphNode_t* from,
                                                         const cudaGraphNode_t* to, const cudaGraphEdgeData* edges,
                                                         size_t count) {
  return delegate(__func__, cuGraphAddDependencies_v2, graph, from, to, edges, count);
}

cudaError_t CUDAXX_SECOND_FORM(cudaGraphRemoveDependencies)(cudaGraph_t graph, const cudaGraphNode_t* from,
                                                            const cudaGraphNode_t* to, const cudaGraphEdgeData* edges,
                                                            size_t count) {
  return delegate(__func__, cuGraphRemoveDependencies_v2, graph, from, to, edges, count);
}

#if CUDART_VERSION < 13000
cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, size_t* count) {
  return cudaGraphGetEdges_v2(graph, from, to, nullptr, count);
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                     size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                        size_t count) {
  return cudaGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}
#endif

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned default_value, unsigned flags) {
  return enter_runtime(__func__, [&] {
    call_driver(cuGraphConditionalHandleCreate, handle, graph, context_stack().top(), default_value, flags);
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* resource, cudaHostFn_t destroy, unsigned count,
                                 unsigned flags) {
  return delegate(__func__, cuUserObjectCreate, object, resource, destroy, count, flags);
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  return delegate<OnFault::take_effect>(__func__, cuUserObjectRelease, object, count);
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
  return delegate(__func__, cuGraphRetainUserObject, graph, object, count, flags);
}

CUDAXX_PTSZ(cudaGraphInstantiateWithParams)
CUDAXX_PTSZ(cudaGraphLaunch)
CUDAXX_PTSZ(cudaGraphUpload)
