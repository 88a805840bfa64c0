// Capture, and graphs that are built node by node.
#include <array>

#include "runtime/fixture.hpp"

// CUDA 13 gave these names to the forms that take edges.
#if CUDART_VERSION < 13000
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#endif

namespace {

struct Graphs : Runtime {
  Graphs() { OK(cudaGraphCreate(&graph, 0)); }
  ~Graphs() {
    if (exec != nullptr) cudaGraphExecDestroy(exec);
    cudaGraphDestroy(graph);
  }

  /// For the next call only.
  const cudaKernelNodeParams* appending(int next) {
    digit = next;
    return &launch;
  }

  int run() {
    if (exec == nullptr) OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, own));
    return on_host(x)[0];
  }

  template <class Work>
  void capture(Work work) {
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
    work();
    OK(cudaStreamEndCapture(own, &graph));
  }

  cudaStream_t own = new_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  int* x = on_device({0});
  int digit = 0;
  std::array<void*, 2> arguments{&x, &digit};
  cudaKernelNodeParams launch{stub(append), 1, 1, 0, arguments.data(), nullptr};
};

}  // namespace

TEST_CASE_METHOD(Graphs, "a capture forks and joins, and runs only when it is launched", "[runtime]") {
  cudaStream_t fork = new_stream();
  capture([&] {
    auto status = cudaStreamCaptureStatusNone;
    launch_append(x, 1, own);
    OK(cudaStreamWaitEvent(fork, record(own)));
    OK(cudaStreamGetCaptureInfo(fork, &status));
    CHECK(status == cudaStreamCaptureStatusActive);
    launch_append(x, 2, fork);
    OK(cudaStreamWaitEvent(own, record(fork)));
  });
  CHECK(on_host(x) == Ints{0});
  CHECK(run() == 12);
  CHECK(run() == 1212);
}

TEST_CASE_METHOD(Graphs, "an executable graph is updated only from one of its shape", "[runtime]") {
  cudaGraphExecUpdateResultInfo why{};
  capture([&] { launch_append(x, 1, own); });
  CHECK(run() == 1);
  capture([&] { launch_append(x, 2, own); });
  OK(cudaGraphExecUpdate(exec, graph, &why));
  CHECK(run() == 12);
  capture([&] {
    launch_append(x, 3, own);
    launch_append(x, 4, own);
  });
  CHECK(cudaGraphExecUpdate(exec, graph, &why) == cudaErrorGraphExecUpdateFailure);
  CHECK(why.result == cudaGraphExecUpdateErrorTopologyChanged);
  CHECK(run() == 122);
}

TEST_CASE_METHOD(Graphs, "the legacy stream ruins a blocking stream's capture", "[runtime]") {
  cudaGraph_t ruined = nullptr;
  OK(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
  launch_append(x, 1);
  CHECK(cudaGetLastError() == cudaErrorStreamCaptureImplicit);
  CHECK(cudaStreamEndCapture(own, &ruined) == cudaErrorStreamCaptureInvalidated);
  CHECK(ruined == nullptr);
}

TEST_CASE_METHOD(Graphs, "nodes run by their edges, whatever the order in which they were added", "[runtime]") {
  int* seen = nullptr;
  OK(cudaMallocHost(untyped(seen), sizeof *seen));
  const cudaMemsetParams clearing{x, 0, 7, 4, 1, 1};
  const cudaHostNodeParams doubling{[](void* value) { *static_cast<int*>(value) *= 2; }, seen};
  std::array<cudaGraphNode_t, 5> nodes{};
  auto& [fill, kernel, empty, copy, host] = nodes;
  OK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, appending(1)));
  OK(cudaGraphAddEmptyNode(&empty, graph, &kernel, 1));
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &empty, 1, seen, x, sizeof *x, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddHostNode(&host, graph, &copy, 1, &doubling));
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &clearing));
  OK(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
  CHECK(run() == 71);
  CHECK(*seen == 142);

  std::vector<cudaGraphNodeType> types;
  for (cudaGraphNode_t node : nodes) OK(cudaGraphNodeGetType(node, &types.emplace_back()));
  CHECK(types == std::vector{cudaGraphNodeTypeMemset, cudaGraphNodeTypeKernel, cudaGraphNodeTypeEmpty,
                             cudaGraphNodeTypeMemcpy, cudaGraphNodeTypeHost});
  std::size_t count = 1;
  cudaGraphNode_t root = nullptr;
  OK(cudaGraphGetRootNodes(graph, &root, &count));
  CHECK(root == fill);
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  CHECK(count == 4);
  OK(cudaFreeHost(seen));
}

TEST_CASE_METHOD(Graphs, "a captured launch can be read, changed and switched off", "[runtime]") {
  capture([&] { launch_append(x, 1, own); });
  cudaGraphNode_t node = nullptr;
  std::size_t count = 1;
  cudaKernelNodeParams read{};
  OK(cudaGraphGetNodes(graph, &node, &count));
  OK(cudaGraphKernelNodeGetParams(node, &read));
  CHECK(read.func == stub(append));
  CHECK(*static_cast<int*>(read.kernelParams[1]) == 1);

  OK(cudaGraphKernelNodeSetParams(node, appending(2)));
  CHECK(run() == 2);
  OK(cudaGraphExecKernelNodeSetParams(exec, node, appending(3)));
  CHECK(run() == 23);
  OK(cudaGraphNodeSetEnabled(exec, node, 0));
  CHECK(run() == 23);
  OK(cudaGraphNodeSetEnabled(exec, node, 1));
  CHECK(run() == 233);
}

TEST_CASE_METHOD(Graphs, "a clone changes apart from its graph, and can be its child", "[runtime]") {
  cudaGraphNode_t node = nullptr;
  cudaGraphNode_t twin = nullptr;
  cudaGraph_t clone = nullptr;
  OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, appending(1)));
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphNodeFindInClone(&twin, node, clone));
  OK(cudaGraphKernelNodeSetParams(twin, appending(2)));
  OK(cudaGraphAddChildGraphNode(&twin, graph, &node, 1, clone));
  OK(cudaGraphDestroy(clone));
  CHECK(run() == 12);
}

TEST_CASE_METHOD(Graphs, "a loop starts from its condition's default at each launch", "[runtime]") {
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  OK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  int limit = 5;
  std::array<void*, 3> counting{&x, &limit, &loop.conditional.handle};
  const cudaKernelNodeParams body{stub(count_up), 1, 1, 0, counting.data(), nullptr};
  OK(cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &body));
  CHECK(run() == 5);
  CHECK(run() == 6);
}
