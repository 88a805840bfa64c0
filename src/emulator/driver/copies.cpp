// Copies and fills.
#include <algorithm>

#include "emulator/model/copy.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

/// One end of a copy, as the caller described it.
using End = Copy::End;

End device_end(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
End host_end(const void* pointer) { return {CU_MEMORYTYPE_HOST, address_of(pointer)}; }

/// Gives whether the source has been read already.
bool copy(CUstream handle, const End& destination, const End& source, std::size_t width, std::size_t height = 1) {
  healthy_context();
  const auto stream = healthy_stream(handle);
  if (width == 0 || height == 0) return true;
  enqueue(stream, copy_work({destination, source, width, height}, !stream->capture));
  return source.is_pageable() && !stream->capture;
}

template <class T>
void fill(CUdeviceptr address, T value, std::size_t n, CUstream handle) {
  const auto stream = healthy_stream(handle);
  if (n == 0) return;
  require(address % sizeof(T) == 0);
  const auto count = static_cast<Index>(std::min<std::size_t>(n, Region::all));
  const Use to = use("the destination", {.address = address, .item = sizeof(T), .rows = count}, true);
  require_reachable("the destination", to, *stream->context);
  enqueue(stream, {.uses = {to}, .run = [=] { std::fill_n(reinterpret_cast<T*>(to.bytes()), n, value); }});
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

// An upload from pageable memory returns once it is staged: a non-blocking stream can still see the old data.
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  return enter(__func__, [&] {
    if (!copy(nullptr, device_end(to), host_end(from), size)) wait_for(find_stream(nullptr));
  });
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  return enter(__func__, [&] {
    copy(nullptr, host_end(to), device_end(from), size);
    wait_for(find_stream(nullptr));
  });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return enter(__func__, [&] { copy(nullptr, device_end(to), device_end(from), size); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy(stream, device_end(to), host_end(from), size); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy(stream, host_end(to), device_end(from), size); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy(stream, device_end(to), device_end(from), size); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size,
                           CUstream stream) {
  return enter(__func__, [&] {
    for (const auto& [address, context] : {std::pair{to, to_context}, std::pair{from, from_context}}) {
      const int device = lookup<Context>(context, CUDA_ERROR_INVALID_CONTEXT)->device;
      const auto memory = allocation_at(address);
      if (!memory || memory->on_host() || memory->device == device) continue;
      refuse(CUDA_ERROR_INVALID_VALUE,
             format("memory of device %d comes with a context of device %d", memory->device, device));
    }
    require_not_capturing(*find_stream(stream));
    copy(stream, device_end(to), device_end(from), size);
  });
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* description, CUstream stream) {
  return enter(__func__, [&] {
    const auto [to, from, width, height] = Copy::described_by(out(description));
    copy(stream, to, from, width, height);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t n, CUstream stream) {
  return enter(__func__, [&] { fill(address, value, n, stream); });
}

CUresult cuMemsetD16Async(CUdeviceptr address, unsigned short value, size_t n, CUstream stream) {
  return enter(__func__, [&] { fill(address, value, n, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t n, CUstream stream) {
  return enter(__func__, [&] { fill(address, value, n, stream); });
}
