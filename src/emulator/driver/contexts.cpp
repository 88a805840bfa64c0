// Contexts and each thread's stack of them.
#include "emulator/model/capture.hpp"

namespace cudaxx::emulator {
namespace {

/// Has no destructor, because globals are destroyed after the main thread's thread-local objects.
struct ContextStack {
  std::array<CUcontext, 256> entries{};
  std::size_t depth = 0;

  CUcontext top() const { return depth == 0 ? nullptr : entries[depth - 1]; }
  void push(CUcontext context) {
    if (depth == entries.size()) refuse(CUDA_ERROR_OUT_OF_MEMORY, "the context stack is full: a pop is missing");
    entries[depth++] = context;
  }
};

constinit thread_local ContextStack stack;

/// A primary context keeps its handle while it is not active.
CUcontext primary_handle(int device) { return reinterpret_cast<CUcontext>(0x1000 + 16 * static_cast<Handle>(device)); }

void require_context_handle(CUcontext handle) {
  for (int device = 0; device < state().settings.device_count; ++device) {
    if (handle == primary_handle(device)) return;
  }
  require(handle != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
}

CUcontext create_context(int device, bool primary) {
  require_healthy(device);
  const auto context = std::make_shared<Context>();
  context->device = device;
  context->primary = primary;
  if (primary) context->handle = reinterpret_cast<Handle>(primary_handle(device));
  add_object(context, "context", nullptr);
  context->legacy_stream = make_stream(context, true);
  return context->as<CUcontext>();
}

void destroy_context(const std::shared_ptr<Context>& context) {
  for (const StreamPtr& stream : std::vector(context->streams)) retire_stream(stream);
  context->destroyed_streams.wait();
  context->destroyed_streams = {};
  context->legacy_stream = nullptr;
  context->thread_streams.clear();
  for (const auto& object : all<Object>()) {
    if (object->context == context) remove_object(*object);
  }
  for (const auto& [address, allocation] : std::map(allocations())) {
    if (allocation->context == context) withdraw(*allocation);
  }
  remove_object(*context);
  if (!context->primary) return;
  for (const auto& other : all<Context>()) other->peers.erase(context->device);
}

}  // namespace

std::shared_ptr<Context> find_current_context() { return std::static_pointer_cast<Context>(find_object(stack.top())); }

std::shared_ptr<Context> current_context() {
  require(stack.top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  auto context = find_current_context();
  require(context != nullptr, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return context;
}

std::shared_ptr<Context> healthy_context() {
  auto context = current_context();
  require_healthy(context->device);
  return context;
}

}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuDevicePrimaryCtxRetain(CUcontext* result, CUdevice device) {
  return enter_creating(__func__, result, [&] {
    require(result != nullptr);
    if (device_at(device).primary_references == 0) create_context(device, true);
    ++device_at(device).primary_references;
    *result = primary_handle(device);
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  const auto release = [&] {
    int& references = device_at(device).primary_references;
    require(references > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--references == 0) destroy_context(lookup<Context>(primary_handle(device)));
  };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return enter(__func__, [&] {
    out(active) = device_at(device).primary_references > 0;
    out(flags) = 0;
  });
}

// CUDA 13's header no longer declares this form, which its driver still exports.
extern "C" [[gnu::visibility("default")]] CUresult cuCtxCreate_v2(CUcontext* result, unsigned, CUdevice device) {
  return enter(__func__, [&] {
    require(result != nullptr);
    stack.push(*result = create_context(device, false));
  });
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
  const auto destroy = [&] {
    const auto context = lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
    require(!context->primary, CUDA_ERROR_INVALID_CONTEXT);
    destroy_context(context);
    if (stack.top() == handle) --stack.depth;
  };
  return enter(__func__, destroy, OnFault::take_effect);
}

CUresult cuCtxGetCurrent(CUcontext* result) {
  return enter(__func__, [&] { out(result) = stack.top(); });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return enter(__func__, [&] {
    if (handle) require_context_handle(handle);
    if (stack.depth > 0) --stack.depth;
    if (handle) stack.push(handle);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  return enter(__func__, [&] {
    require_context_handle(handle);
    stack.push(handle);
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* result) {
  const auto pop = [&] {
    require(stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (result) *result = stack.top();
    --stack.depth;
  };
  return enter(__func__, pop, OnFault::take_effect);
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return enter(__func__, [&] { out(device) = current_context()->device; });
}

CUresult cuCtxSynchronize() {
  const auto synchronize = [] {
    const auto context = current_context();
    require(!ruin_captures(*context), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    wait_for(*context);
  };
  return enter(__func__, synchronize, OnFault::take_effect);
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  return enter(__func__, [&] {
    const auto context = healthy_context();
    const int peer = lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT)->device;
    require(flags == 0);
    require(state().settings.peer_access && peer != context->device, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(context->peers.insert(peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext handle) {
  const auto disable = [&] {
    const int peer = lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT)->device;
    require(healthy_context()->peers.erase(peer) == 1, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  };
  return enter(__func__, disable, OnFault::take_effect);
}
