// Contexts and each thread's stack of them.
#include "emulator/model/contexts.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

void require_context_handle(CUcontext handle) {
  for (int device = 0; device < state().settings.device_count; ++device) {
    if (handle == primary_handle(device)) return;
  }
  require(handle != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
}

}  // namespace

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
    context_stack().push(*result = create_context(device, false));
  });
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
  const auto destroy = [&] {
    const auto context = lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
    require(!context->primary, CUDA_ERROR_INVALID_CONTEXT);
    destroy_context(context);
    if (context_stack().top() == handle) --context_stack().depth;
  };
  return enter(__func__, destroy, OnFault::take_effect);
}

CUresult cuCtxGetCurrent(CUcontext* result) {
  return enter(__func__, [&] { out(result) = context_stack().top(); });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return enter(__func__, [&] {
    if (handle) require_context_handle(handle);
    if (context_stack().depth > 0) --context_stack().depth;
    if (handle) context_stack().push(handle);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  return enter(__func__, [&] {
    require_context_handle(handle);
    context_stack().push(handle);
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* result) {
  const auto pop = [&] {
    require(context_stack().depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (result) *result = context_stack().top();
    --context_stack().depth;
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
