// Allocating and freeing, pools, and asking about pointers.
#include "emulator/driver/forms.hpp"
#include "emulator/driver/per_thread.hpp"
#include "emulator/runtime/call.hpp"
#include "emulator/runtime/registry.hpp"

namespace cudaxx::emulator {
namespace {

void allocate_pitched(void** result, std::size_t* pitch, std::size_t width, std::size_t height) {
  out(result) = nullptr;
  out(pitch) = 0;
  if (width > 0 && height > 0) call_driver(cuMemAllocPitch_v2, result, pitch, width, height, 4U);
}

CUmemLocation native_location(cudaMemLocation location) {
  return {static_cast<CUmemLocationType>(location.type), location.id};
}

cudaPointerAttributes pointer_attributes(const void* pointer) {
  cudaPointerAttributes all{};
  const auto memory = allocation_at(address_of(pointer));
  all.device = memory ? memory->device : cudaInvalidDeviceId;
  if (!memory || memory->on_host()) all.hostPointer = const_cast<void*>(pointer);
  if (!memory) return all;
  all.type = memory->kind == MemoryKind::managed ? cudaMemoryTypeManaged
             : memory->on_host()                 ? cudaMemoryTypeHost
                                                 : cudaMemoryTypeDevice;
  if (is_reachable(*memory, *current_context()))
    all.devicePointer = reinterpret_cast<void*>(address_for_kernels(*memory, address_of(pointer)));
  return all;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

cudaError_t cudaMalloc(void** result, size_t size) {
  return enter_runtime(__func__, [&] {
    healthy_context();
    out(result) = nullptr;
    if (size > 0) call_driver(cuMemAlloc_v2, result, size);
  });
}

cudaError_t cudaMallocPitch(void** result, size_t* pitch, size_t width, size_t height) {
  return enter_runtime(__func__, [&] { allocate_pitched(result, pitch, width, height); });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* result, cudaExtent extent) {
  return enter_runtime(__func__, [&] {
    out(result) = {nullptr, 0, extent.width, extent.height};
    std::size_t lines = 0;
    require(!__builtin_mul_overflow(extent.height, extent.depth, &lines), CUDA_ERROR_OUT_OF_MEMORY);
    allocate_pitched(&result->ptr, &result->pitch, extent.width, lines);
  });
}

cudaError_t cudaMallocManaged(void** result, size_t size, unsigned flags) {
  return delegate(__func__, cuMemAllocManaged, result, size, flags);
}

cudaError_t cudaFree(void* pointer) { return delegate<OnFault::take_effect>(__func__, cuMemFree_v2, pointer); }

cudaError_t cudaMallocHost(void** result, size_t size) { return delegate(__func__, cuMemAllocHost_v2, result, size); }

cudaError_t cudaHostAlloc(void** result, size_t size, unsigned flags) {
  return delegate(__func__, cuMemHostAlloc, result, size, flags);
}

cudaError_t cudaFreeHost(void* pointer) { return delegate<OnFault::take_effect>(__func__, cuMemFreeHost, pointer); }

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags) {
  return delegate(__func__, cuMemHostRegister_v2, pointer, size, flags);
}

cudaError_t cudaHostUnregister(void* pointer) {
  return delegate<OnFault::take_effect>(__func__, cuMemHostUnregister, pointer);
}

cudaError_t cudaHostGetDevicePointer(void** result, void* pointer, unsigned flags) {
  return delegate(__func__, cuMemHostGetDevicePointer_v2, result, pointer, flags);
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return delegate(__func__, cuMemHostGetFlags, flags, pointer);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return delegate(__func__, cuMemGetInfo_v2, free, total); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return enter_runtime(__func__, [&] { out(attributes) = pointer_attributes(pointer); });
}

cudaError_t cudaGetSymbolAddress(void** result, const void* symbol) {
  return enter_runtime(__func__, [&] { out(result) = reinterpret_cast<void*>(variable_of(symbol)->address); });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return enter_runtime(__func__, [&] { out(size) = variable_of(symbol)->size; });
}

// It only fills a struct, so a program gets as far as the texture's own call, which fails by name.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t CUDAXX_SECOND_FORM(cudaMemPrefetchAsync)(const void* pointer, size_t size, cudaMemLocation location,
                                                     unsigned flags, cudaStream_t stream) {
  return delegate(__func__, cuMemPrefetchAsync_v2, pointer, size, native_location(location), flags, stream);
}

cudaError_t CUDAXX_SECOND_FORM(cudaMemAdvise)(const void* pointer, size_t size, cudaMemoryAdvise advice,
                                              cudaMemLocation location) {
  return delegate(__func__, cuMemAdvise_v2, pointer, size, advice, native_location(location));
}

#if CUDART_VERSION < 13000
cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, int device, cudaStream_t stream) {
  return delegate(__func__, cuMemPrefetchAsync, pointer, size, device, stream);
}

cudaError_t cudaMemAdvise(const void* pointer, size_t size, cudaMemoryAdvise advice, int device) {
  return delegate(__func__, cuMemAdvise, pointer, size, advice, device);
}

CUDAXX_PTSZ(cudaMemPrefetchAsync_v2)
#endif

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t size, unsigned flags) {
  return delegate(__func__, cuStreamAttachMemAsync, stream, pointer, size, flags);
}

cudaError_t cudaMallocAsync(void** result, size_t size, cudaStream_t stream) {
  return delegate(__func__, cuMemAllocAsync, result, size, stream);
}

cudaError_t cudaMallocFromPoolAsync(void** result, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
  return delegate(__func__, cuMemAllocFromPoolAsync, result, size, pool, stream);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return delegate<OnFault::take_effect>(__func__, cuMemFreeAsync, pointer, stream);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return delegate_without_context(__func__, cuDeviceGetDefaultMemPool, pool, device);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return delegate_without_context(__func__, cuDeviceGetMemPool, pool, device);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return delegate_without_context(__func__, cuDeviceSetMemPool, device, pool);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return delegate(__func__, cuMemPoolCreate, pool, properties);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return delegate<OnFault::take_effect>(__func__, cuMemPoolDestroy, pool);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t keep) {
  return delegate(__func__, cuMemPoolTrimTo, pool, keep);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return delegate(__func__, cuMemPoolSetAttribute, pool, attribute, value);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return delegate(__func__, cuMemPoolGetAttribute, pool, attribute, value);
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* accesses, size_t count) {
  return delegate(__func__, cuMemPoolSetAccess, pool, accesses, count);
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool, cudaMemLocation* location) {
  return delegate(__func__, cuMemPoolGetAccess, flags, pool, location);
}

CUDAXX_PTSZ(cudaFreeAsync)
CUDAXX_PTSZ(cudaMallocAsync)
CUDAXX_PTSZ(cudaMallocFromPoolAsync)
CUDAXX_PTSZ(cudaMemPrefetchAsync)
CUDAXX_PTSZ(cudaStreamAttachMemAsync)
