// What spoils a capture and what does not: cudaxx's destructors and waits are built on these answers.

#include "raw.hpp"

using namespace raw;

namespace {

/// Things that have nothing to do with the captured stream.
struct Bystanders : Driver {
  Bystanders() {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    ok(RAW(cuMemPoolCreate)(&pool, &properties));
    ok(RAW(cuMemAllocAsync)(&pooled, 16, other));
    ok(RAW(cuMemHostAlloc)(&pinned, 16, 0));
    ok(RAW(cuModuleLoadDataEx)(&module, scale_ptx, 0, nullptr, nullptr));
    ok(RAW(cuStreamBeginCapture_v2)(other, CU_STREAM_CAPTURE_MODE_GLOBAL));
    ok(RAW(cuStreamEndCapture)(other, &graph));
    ok(RAW(cuGraphInstantiateWithFlags)(&executable, graph, 0));
    ok(RAW(cuStreamSynchronize)(other));
  }
  ~Bystanders() {
    if (pooled != 0) RAW(cuMemFreeAsync)(pooled, other);
    if (fresh != 0) RAW(cuMemFreeAsync)(fresh, other);
    if (pinned != nullptr) RAW(cuMemFreeHost)(pinned);
    if (module != nullptr) RAW(cuModuleUnload)(module);
    if (executable != nullptr) RAW(cuGraphExecDestroy)(executable);
    RAW(cuGraphDestroy)(graph);
    RAW(cuMemPoolDestroy)(pool);
  }

  CUstream other = new_stream();
  CUevent event = record(other);
  CUmemoryPool pool = nullptr;
  CUdeviceptr pooled = 0;
  CUdeviceptr fresh = 0;
  void* pinned = nullptr;
  CUmodule module = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
};

template <class Handle>
CUresult forget_on_success(CUresult status, Handle& handle) {
  if (status == CUDA_SUCCESS) handle = {};
  return status;
}

struct BystanderCall {
  const char* name;
  bool spoils;
  CUresult (*make)(Bystanders&);
};

constexpr BystanderCall bystander_calls[] = {
    {"cuStreamSynchronize", true, [](Bystanders& b) { return RAW(cuStreamSynchronize)(b.other); }},
    {"cuStreamQuery", true, [](Bystanders& b) { return RAW(cuStreamQuery)(b.other); }},
    {"cuEventSynchronize", true, [](Bystanders& b) { return RAW(cuEventSynchronize)(b.event); }},
    {"cuEventQuery", true, [](Bystanders& b) { return RAW(cuEventQuery)(b.event); }},
    {"cuMemAllocAsync", true, [](Bystanders& b) { return RAW(cuMemAllocAsync)(&b.fresh, 16, b.other); }},
    {"cuMemFreeAsync", true,
     [](Bystanders& b) { return forget_on_success(RAW(cuMemFreeAsync)(b.pooled, b.other), b.pooled); }},
    {"cuMemFreeHost", true, [](Bystanders& b) { return forget_on_success(RAW(cuMemFreeHost)(b.pinned), b.pinned); }},
    {"cuModuleUnload", true, [](Bystanders& b) { return forget_on_success(RAW(cuModuleUnload)(b.module), b.module); }},
    {"cuGraphExecDestroy", true,
     [](Bystanders& b) { return forget_on_success(RAW(cuGraphExecDestroy)(b.executable), b.executable); }},
    {"cuGraphInstantiateWithFlags", true,
     [](Bystanders& b) {
       CUgraphExec second = nullptr;
       const CUresult status = RAW(cuGraphInstantiateWithFlags)(&second, b.graph, 0);
       return status == CUDA_SUCCESS ? RAW(cuGraphExecDestroy)(second) : status;
     }},
    {"cuMemPoolGetAttribute", true,
     [](Bystanders& b) {
       cuuint64_t used = 0;
       return RAW(cuMemPoolGetAttribute)(b.pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
     }},
    {"cuGraphLaunch", false, [](Bystanders& b) { return RAW(cuGraphLaunch)(b.executable, b.other); }},
    {"cuEventRecord", false, [](Bystanders& b) { return RAW(cuEventRecord)(b.event, b.other); }},
};

}  // namespace

TEST_CASE("some calls on other streams spoil a global capture, unless their thread is relaxed", "[contract]") {
  const Driver keeps_the_context_up;
  for (const BystanderCall& call : bystander_calls) {
    for (auto mode : {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED}) {
      CAPTURE(call.name, mode);
      const bool spoils = call.spoils && mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
      Bystanders bystanders;
      const auto make_call = [&] {
        CHECK(RAW(cuThreadExchangeStreamCaptureMode)(&mode) == CUDA_SUCCESS);
        CHECK(call.make(bystanders) == (spoils ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS));
        CHECK(RAW(cuThreadExchangeStreamCaptureMode)(&mode) == CUDA_SUCCESS);
      };
      CHECK(bystanders.capture(CU_STREAM_CAPTURE_MODE_GLOBAL, make_call) ==
            (spoils ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS));
    }
  }
}

TEST_CASE_METHOD(Bystanders, "a capture refuses to free older memory, and goes on", "[contract]") {
  const auto free = [&] { CHECK(RAW(cuMemFreeAsync)(pooled, stream) == CUDA_ERROR_INVALID_VALUE); };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_RELAXED, free) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Bystanders, "a capture cannot wait for outside work", "[contract]") {
  const auto wait = [&] { CHECK(RAW(cuStreamWaitEvent)(stream, event, 0) == CUDA_ERROR_STREAM_CAPTURE_ISOLATION); };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_RELAXED, wait) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_CASE_METHOD(Driver, "the host may wait for an event from before its stream's capture", "[contract]") {
  CUevent earlier = record(stream);
  const auto wait = [&] { CHECK(RAW(cuEventSynchronize)(earlier) == CUDA_SUCCESS); };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_RELAXED, wait) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Driver, "asking about the legacy stream beside a blocking capture fails harmlessly", "[contract]") {
  stream = new_stream(CU_STREAM_DEFAULT);
  const auto ask = [&] {
    CUstreamCaptureStatus status{};
    CHECK(RAW(cuStreamIsCapturing)(nullptr, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  };
  CHECK(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, ask) == CUDA_SUCCESS);
}
