// Copies and fills.
#include <algorithm>
#include <cstring>

#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

/// One end of a copy, as the caller described it.
struct End {
  CUmemorytype type;
  Address address;
  std::size_t pitch = 0;
};

End device_end(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
End host_end(const void* pointer) { return {CU_MEMORYTYPE_HOST, address_of(pointer)}; }

Index count(std::size_t number) { return static_cast<Index>(std::min<std::size_t>(number, Region::all)); }

/// An operand with no allocation is pageable host memory.
Use resolve(const char* name, const End& end, std::size_t width, std::size_t height, bool writes) {
  require(end.type != CU_MEMORYTYPE_ARRAY, CUDA_ERROR_NOT_SUPPORTED);
  require(end.address != 0 && (height == 1 || end.pitch >= width));
  const Region region{.address = end.address, .rows = count(width), .cols = count(height), .ld = count(end.pitch)};
  if (end.type == CU_MEMORYTYPE_HOST && is_device_address(end.address)) {
    refuse(CUDA_ERROR_INVALID_VALUE, format("%s must be host memory but is on a device", name));
  }
  const bool pageable =
      end.type != CU_MEMORYTYPE_DEVICE && !is_device_address(end.address) && !allocation_at(end.address);
  return pageable ? Use{nullptr, region, writes} : use(name, region, writes);
}

std::byte* bytes_of(const Use& end) {
  return end.allocation ? end.bytes() : reinterpret_cast<std::byte*>(end.region.address);
}

void copy_columns(std::byte* to, Index to_pitch, const std::byte* from, const Region& shape) {
  for (Index j = 0; j < shape.cols; ++j) {
    std::memmove(to + j * to_pitch, from + j * shape.ld, static_cast<std::size_t>(shape.rows));
  }
}

/// Returns whether the source was pageable, and so has been read already.
bool copy(CUstream handle, const End& destination, const End& source, std::size_t width, std::size_t height = 1) {
  healthy_context();
  const auto stream = healthy_stream(handle);
  if (width == 0 || height == 0) return true;
  const Use to = resolve("the destination", destination, width, height, true);
  const Use from = resolve("the source", source, width, height, false);
  if (to.allocation && to.allocation == from.allocation && to.region != from.region &&
      overlap(to.region, from.region)) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the source and the destination overlap");
  }
  Work work;
  for (const Use* end : {&from, &to}) {
    if (end->allocation) work.uses.push_back(*end);
  }
  const bool staged = !from.allocation && !stream->capture;
  if (staged) {
    Region packed = from.region;
    packed.ld = packed.rows;
    std::vector<std::byte> stage(width * height);
    copy_columns(stage.data(), packed.ld, bytes_of(from), from.region);
    work.run = [to, packed, stage = std::move(stage)] {
      copy_columns(bytes_of(to), to.region.ld, stage.data(), packed);
    };
  } else {
    work.run = [to, from] { copy_columns(bytes_of(to), to.region.ld, bytes_of(from), from.region); };
  }
  enqueue(stream, std::move(work));
  return staged;
}

End pitched_end(CUmemorytype type, const void* host, CUdeviceptr device, std::size_t x, std::size_t y,
                std::size_t pitch) {
  const Address base = type == CU_MEMORYTYPE_HOST ? address_of(host) : device;
  require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
  return {type, base + y * pitch + x, pitch};
}

template <class T>
void fill(CUdeviceptr address, T value, std::size_t n, CUstream handle) {
  const auto stream = healthy_stream(handle);
  if (n == 0) return;
  require(address % sizeof(T) == 0);
  const Use to = use("the destination", {.address = address, .item = sizeof(T), .rows = count(n)}, true);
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
    const CUDA_MEMCPY2D& d = out(description);
    copy(stream, pitched_end(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstXInBytes, d.dstY, d.dstPitch),
         pitched_end(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcXInBytes, d.srcY, d.srcPitch), d.WidthInBytes,
         d.Height);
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
