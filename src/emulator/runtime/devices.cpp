// Devices, their settings and their peers, versions, and the driver's entry points.
#include "emulator/driver/per_thread.hpp"
#include "emulator/model/contexts.hpp"
#include "emulator/runtime/call.hpp"

namespace cudaxx::emulator {
namespace {

void set_device_flags(int device, unsigned flags) {
  require(flags <= cudaDeviceMask);
  call_inner(cuDevicePrimaryCtxSetFlags_v2, device, flags & ~unsigned{cudaDeviceMapHost});
}

CUcontext context_of_peer(int peer) {
  require(peer != runtime_device(), cudaErrorInvalidDevice);
  return hold_for_runtime(peer)->as<CUcontext>();
}

void find_entry_point(const char* name, void** function, unsigned version, unsigned long long flags,
                      cudaDriverEntryPointQueryResult* status) {
  if (flags == cudaEnableDefault && null_stream_is_per_thread()) flags = cudaEnablePerThreadDefaultStream;
  call_driver(cuGetProcAddress_v2, name, function, version, flags, status);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

cudaError_t cudaDriverGetVersion(int* version) {
  return noted(
      static_cast<cudaError_t>(enter_uninitialized(__func__, [&] { call_inner(cuDriverGetVersion, version); })));
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return noted(static_cast<cudaError_t>(enter_uninitialized(__func__, [&] { out(version) = CUDART_VERSION; })));
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (count != nullptr) *count = 0;
  return delegate_without_context(__func__, cuDeviceGetCount, count);
}

cudaError_t cudaGetDevice(int* device) {
  return enter_without_context(__func__, [&] { out(device) = runtime_device(); });
}

cudaError_t cudaSetDevice(int device) {
  return enter_without_context(__func__,
                               [&] { context_stack().replace_top(hold_for_runtime(device)->as<CUcontext>()); });
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  return enter_without_context(__func__, [&] {
    hold_for_runtime(device);
    require(flags <= cudaInitDeviceFlagsAreValid);
    if (flags == cudaInitDeviceFlagsAreValid) set_device_flags(device, device_flags);
  });
}

// All the devices are alike.
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return enter_without_context(__func__, [&] {
    require(wanted != nullptr);
    out(device) = 0;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return enter_runtime(__func__, [&] { set_device_flags(runtime_device(), flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return enter_without_context(__func__, [&] {
    const auto context = find_current_context();
    out(flags) =
        context && !context->primary ? context->flags : device_at(runtime_device()).primary_flags | cudaDeviceMapHost;
  });
}

cudaError_t cudaDeviceReset() {
  const auto reset = [] {
    const int device = runtime_device();
    call_inner(cuDevicePrimaryCtxReset_v2, device);
    release_for_runtime(device);
  };
  return enter_without_context(__func__, reset, OnFault::take_effect);
}

cudaError_t cudaDeviceSynchronize() { return delegate<OnFault::take_effect>(__func__, cuCtxSynchronize); }

#if CUDART_VERSION < 13000
cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

cudaError_t cudaThreadExit() { return cudaDeviceReset(); }
#endif

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return delegate_without_context(__func__, cuDeviceGetAttribute, value, attribute, device);
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  return delegate_without_context(__func__, cuDeviceGetPCIBusId, id, length, device);
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* id) {
  return delegate_without_context(__func__, cuDeviceGetByPCIBusId, device, id);
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return delegate(__func__, cuCtxGetLimit, value, limit);
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return delegate(__func__, cuCtxSetLimit, limit, value);
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  return delegate(__func__, cuCtxGetCacheConfig, preference);
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return delegate(__func__, cuCtxSetCacheConfig, preference);
}

cudaError_t cudaDeviceCanAccessPeer(int* possible, int device, int peer) {
  return delegate_without_context(__func__, cuDeviceCanAccessPeer, possible, device, peer);
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int device, int peer) {
  return delegate_without_context(__func__, cuDeviceGetP2PAttribute, value, attribute, device, peer);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return enter_runtime(__func__, [&] {
    require(state().settings.peer_access, cudaErrorInvalidDevice);
    call_inner(cuCtxEnablePeerAccess, context_of_peer(peer), flags);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return enter_runtime(
      __func__, [&] { call_inner(cuCtxDisablePeerAccess, context_of_peer(peer)); }, OnFault::take_effect);
}

// With no profiler these do nothing on a GPU either. Their header is in a package of its own.
CUDAXX_UNDECLARED cudaError_t cudaProfilerStart() {
  return enter_runtime(__func__, [] {});
}

CUDAXX_UNDECLARED cudaError_t cudaProfilerStop() {
  return enter_runtime(__func__, [] {});
}

// CUDA 12.4's header lacks this, and 13's deprecates the next.
CUDAXX_UNDECLARED cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                                               unsigned long long flags,
                                                               cudaDriverEntryPointQueryResult* status) {
  return enter_without_context(__func__, [&] { find_entry_point(name, function, version, flags, status); });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return enter_without_context(__func__, [&] {
    const int version = std::min(CUDART_VERSION, state().settings.driver_version);
    find_entry_point(name, function, static_cast<unsigned>(version), flags, status);
  });
}

CUDAXX_PTSZ(cudaGetDriverEntryPointByVersion)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
CUDAXX_PTSZ(cudaGetDriverEntryPoint)
#pragma GCC diagnostic pop
