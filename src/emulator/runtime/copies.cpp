#include "emulator/runtime/copies.hpp"

#include "emulator/driver/per_thread.hpp"
#include "emulator/model/contexts.hpp"
#include "emulator/model/copy.hpp"
#include "emulator/model/fill.hpp"
#include "emulator/runtime/registry.hpp"

namespace cudaxx::emulator {
namespace {

/// Gives each end the side that `kind` says.
Copy directed(Copy copy, cudaMemcpyKind kind) {
  require(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  const auto side = [&](cudaMemcpyKind from_or_to_device) {
    if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
    return kind == from_or_to_device || kind == cudaMemcpyDeviceToDevice ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  };
  copy.to.type = side(cudaMemcpyHostToDevice);
  copy.from.type = side(cudaMemcpyDeviceToHost);
  for (const Copy::End& end : {copy.to, copy.from}) {
    require((copy.height <= 1 && copy.depth <= 1) || end.pitch >= copy.width, cudaErrorInvalidPitchValue);
    require(copy.is_empty() || !overruns(copy.region_of(end)));
  }
  return copy;
}

Copy::End end_at(const void* pointer, std::size_t pitch = 0, std::size_t layer_height = 0) {
  return {CU_MEMORYTYPE_UNIFIED, address_of(pointer), pitch, layer_height};
}

void* place_in(const void* symbol, std::size_t size, std::size_t offset) {
  const auto variable = variable_of(symbol);
  require(offset <= variable->size && size <= variable->size - offset);
  return reinterpret_cast<void*>(variable->address + offset);
}

template <class Parameters>
Copy layers_of(const Parameters& p, cudaMemcpyKind kind) {
  require_covered(p.srcArray == nullptr && p.dstArray == nullptr, "CUDA arrays");
  const auto end = [](const cudaPitchedPtr& memory, const cudaPos& at) {
    return end_at(memory.ptr, memory.pitch, memory.ysize).moved_by(at.x, at.y, at.z);
  };
  return directed({end(p.dstPtr, p.dstPos), end(p.srcPtr, p.srcPos), p.extent.width, p.extent.height, p.extent.depth},
                  kind);
}

Copy peer_copy(const cudaMemcpy3DPeerParms& parameters) {
  for (const int device : {parameters.srcDevice, parameters.dstDevice}) hold_for_runtime(device);
  return layers_of(parameters, cudaMemcpyDeviceToDevice);
}

/// A GPU has finished a copy into pageable memory, or within the host, when the call returns. Programs rely on that.
void copy_in_order(cudaStream_t handle, const Copy& copy) {
  const auto stream = healthy_stream(handle);
  enqueue_copy(stream, copy);
  if (stream->capture || copy.is_empty()) return;
  const auto is_host = [](const Copy::End& end) {
    const auto memory = allocation_at(end.address);
    return !memory || memory->kind >= MemoryKind::pinned;
  };
  if (copy.to.is_pageable() || (is_host(copy.to) && is_host(copy.from))) wait_for(stream);
}

Fill2D byte_fill(Address to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  const Fill2D fill{to, pitch, static_cast<unsigned char>(value), 1, width, height};
  if (width > 0 && height > 0) require((is_device_address(to) || allocation_at(to)) && !overruns(region_of(fill)));
  return fill;
}

/// Layers with no lines between them take one fill.
std::vector<Fill2D> layer_fills(const cudaPitchedPtr& to, int value, const cudaExtent& extent) {
  if (extent.width == 0 || extent.height == 0) return {};
  require(extent.depth <= 1 || extent.height <= to.ysize);
  if (extent.height == to.ysize)
    return {byte_fill(address_of(to.ptr), to.pitch, value, extent.width, to.ysize * extent.depth)};
  std::vector<Fill2D> fills;
  for (Address layer = address_of(to.ptr); fills.size() < extent.depth; layer += to.ysize * to.pitch)
    fills.push_back(byte_fill(layer, to.pitch, value, extent.width, extent.height));
  return fills;
}

}  // namespace

Copy linear_copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  return directed({end_at(to, size), end_at(from, size), size}, kind);
}

Copy copy_to_symbol(const void* symbol, const void* from, std::size_t size, std::size_t offset, cudaMemcpyKind kind) {
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost, cudaErrorInvalidMemcpyDirection);
  return linear_copy(place_in(symbol, size, offset), from, size, kind);
}

Copy copy_from_symbol(void* to, const void* symbol, std::size_t size, std::size_t offset, cudaMemcpyKind kind) {
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice, cudaErrorInvalidMemcpyDirection);
  return linear_copy(to, place_in(symbol, size, offset), size, kind);
}

Copy layered_copy(const cudaMemcpy3DParms& parameters) { return layers_of(parameters, parameters.kind); }

}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return enter_runtime(__func__, [&] { copy_synchronously(linear_copy(to, from, size, kind)); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  return enter_runtime(__func__, [&] { copy_in_order(stream, linear_copy(to, from, size, kind)); });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return enter_runtime(__func__, [&] {
    copy_synchronously(directed({end_at(to, to_pitch), end_at(from, from_pitch), width, height}, kind));
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    copy_in_order(stream, directed({end_at(to, to_pitch), end_at(from, from_pitch), width, height}, kind));
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* parameters) {
  return enter_runtime(__func__, [&] { copy_synchronously(layered_copy(out(parameters))); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t stream) {
  return enter_runtime(__func__, [&] { copy_in_order(stream, layered_copy(out(parameters))); });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  return enter_runtime(__func__, [&] {
    call_driver(cuMemcpyPeer, to, hold_for_runtime(to_device)->as<CUcontext>(), from,
                hold_for_runtime(from_device)->as<CUcontext>(), size);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t size,
                                cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    call_driver(cuMemcpyPeerAsync, to, hold_for_runtime(to_device)->as<CUcontext>(), from,
                hold_for_runtime(from_device)->as<CUcontext>(), size, stream);
  });
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* parameters) {
  return enter_runtime(__func__, [&] { copy_synchronously(peer_copy(out(parameters))); });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* parameters, cudaStream_t stream) {
  return enter_runtime(__func__, [&] { copy_in_order(stream, peer_copy(out(parameters))); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind kind) {
  return enter_runtime(__func__, [&] { copy_synchronously(copy_to_symbol(symbol, from, size, offset, kind)); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return enter_runtime(__func__, [&] { copy_in_order(stream, copy_to_symbol(symbol, from, size, offset, kind)); });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
  return enter_runtime(__func__, [&] { copy_synchronously(copy_from_symbol(to, symbol, size, offset, kind)); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return enter_runtime(__func__, [&] { copy_in_order(stream, copy_from_symbol(to, symbol, size, offset, kind)); });
}

cudaError_t cudaMemset(void* to, int value, size_t size) {
  return enter_runtime(__func__, [&] { fill_synchronously(byte_fill(address_of(to), size, value, size, 1)); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return enter_runtime(__func__,
                       [&] { enqueue_fill(healthy_stream(stream), byte_fill(address_of(to), size, value, size, 1)); });
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return enter_runtime(__func__, [&] { fill_synchronously(byte_fill(address_of(to), pitch, value, width, height)); });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return enter_runtime(
      __func__, [&] { enqueue_fill(healthy_stream(stream), byte_fill(address_of(to), pitch, value, width, height)); });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return enter_runtime(__func__, [&] {
    for (const Fill2D& fill : layer_fills(to, value, extent)) fill_synchronously(fill);
  });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    for (const Fill2D& fill : layer_fills(to, value, extent)) enqueue_fill(healthy_stream(stream), fill);
  });
}

CUDAXX_PTDS(cudaMemcpy)
CUDAXX_PTDS(cudaMemcpy2D)
CUDAXX_PTDS(cudaMemcpy3D)
CUDAXX_PTDS(cudaMemcpy3DPeer)
CUDAXX_PTDS(cudaMemcpyFromSymbol)
CUDAXX_PTDS(cudaMemcpyToSymbol)
CUDAXX_PTDS(cudaMemset)
CUDAXX_PTDS(cudaMemset2D)
CUDAXX_PTDS(cudaMemset3D)
CUDAXX_PTSZ(cudaMemcpyAsync)
CUDAXX_PTSZ(cudaMemcpy2DAsync)
CUDAXX_PTSZ(cudaMemcpy3DAsync)
CUDAXX_PTSZ(cudaMemcpy3DPeerAsync)
CUDAXX_PTSZ(cudaMemcpyFromSymbolAsync)
CUDAXX_PTSZ(cudaMemcpyToSymbolAsync)
CUDAXX_PTSZ(cudaMemsetAsync)
CUDAXX_PTSZ(cudaMemset2DAsync)
CUDAXX_PTSZ(cudaMemset3DAsync)
