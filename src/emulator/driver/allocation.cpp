// Allocating and freeing at once, and asking about pointers.
#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <initializer_list>

#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

Address allocate_now(MemoryKind kind, std::size_t size, Address registered = 0) {
  const auto context = healthy_context();
  require(size > 0);
  require_capture_safe();
  return allocate(kind, size, context, nullptr, registered)->address;
}

void free_now(Address address, std::initializer_list<MemoryKind> kinds, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  const auto allocation = allocation_at(address);
  require(allocation && allocation->address == address && std::ranges::count(kinds, allocation->kind) > 0, otherwise);
  require(!allocation->is_managed_variable);
  require_capture_safe();
  withdraw(*allocation);
  // Only memory from a pool is freed with no wait for the device.
  if (!allocation->context) return require_healthy(allocation->device);
  for (const Access& access : allocation->history) access.stream->run_until(access.tick);
  wait_for(*allocation->context);
}

/// Whether this process may not write some page of a range.
bool has_read_only_page(Address begin, Address end) {
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    Address from = 0;
    Address to = 0;
    char write = 'w';
    std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*c%c", &from, &to, &write);
    if (from < end && begin < to && write != 'w') return true;
  }
  return false;
}

template <class T>
void store(void* destination, T value) {
  out(static_cast<T*>(destination)) = value;
}

/// A pointer that the driver does not know is no error: its attributes are null.
void pointer_attribute(CUpointer_attribute attribute, void* result, Address address) {
  const auto memory = allocation_at(address);
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!memory) return store(result, 0U);
      return store<unsigned>(result, memory->kind > MemoryKind::managed ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return store(result, memory && memory->context ? memory->context->as<CUcontext>() : nullptr);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return store(result, memory ? memory->device : int{CU_DEVICE_INVALID});
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return store<CUdeviceptr>(result, memory ? memory->address : 0);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return store<std::size_t>(result, memory ? memory->size : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store<unsigned>(result, memory && memory->kind == MemoryKind::managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return store<CUdeviceptr>(result, memory ? address_for_kernels(*memory, address) : 0);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      if (!memory) return store<unsigned>(result, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
      return store<unsigned>(result, memory->read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                                                       : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return store(result, reinterpret_cast<void*>(memory && memory->on_host() ? address : 0));
    default: lack(format("pointer attribute %d", attribute));
  }
}

void allocate_pinned(void** result, std::size_t size, unsigned flags) {
  out(result) = nullptr;
  require(flags <= (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED));
  if (size == 0) return;
  *result = reinterpret_cast<void*>(allocate_now(MemoryKind::pinned, size));
  allocation_at(address_of(*result))->host_flags = flags;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuMemAlloc_v2(CUdeviceptr* result, size_t size) {
  return enter(__func__, [&] {
    out(result) = 0;
    *result = allocate_now(MemoryKind::device, size);
  });
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* result, size_t* pitch, size_t width, size_t height, unsigned item) {
  return enter(__func__, [&] {
    constexpr std::size_t alignment = 512;
    out(result) = 0;
    require(width > 0 && height > 0 && (item == 4 || item == 8 || item == 16));
    const std::size_t units = (width - 1) / alignment + 1;
    require(units <= SIZE_MAX / alignment / height, CUDA_ERROR_OUT_OF_MEMORY);
    out(pitch) = units * alignment;
    *result = allocate_now(MemoryKind::device, *pitch * height);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* result, size_t size, unsigned flags) {
  return enter(__func__, [&] {
    out(result) = 0;
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    *result = allocate_now(MemoryKind::managed, size);
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  const auto release = [&] {
    if (address != 0) free_now(address, {MemoryKind::device, MemoryKind::managed, MemoryKind::stream_ordered});
  };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuMemHostAlloc(void** result, size_t size, unsigned flags) {
  return enter(__func__, [&] { allocate_pinned(result, size, flags); });
}

CUresult cuMemAllocHost_v2(void** result, size_t size) {
  return enter(__func__, [&] { allocate_pinned(result, size, 0); });
}

// With unified addressing, all pinned memory is mapped.
CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return enter(__func__, [&] {
    const auto memory = allocation_at(address_of(pointer));
    require(memory && memory->kind >= MemoryKind::pinned);
    out(flags) = memory->host_flags | CU_MEMHOSTALLOC_DEVICEMAP;
  });
}

CUresult cuMemFreeHost(void* pointer) {
  const auto release = [&] {
    if (pointer) free_now(address_of(pointer), {MemoryKind::pinned});
  };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuMemHostRegister_v2(void* pointer, size_t size, unsigned flags) {
  return enter(__func__, [&] {
    const Address address = address_of(pointer);
    require(pointer != nullptr && !is_device_address(address) && address + size > address);
    require(flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    require_covered((flags & CU_MEMHOSTREGISTER_IOMEMORY) == 0, "the registering of I/O memory");
    auto known = allocation_at(address);
    const auto next = allocations().lower_bound(address);
    if (!known && next != allocations().end() && next->first < address + size) known = next->second;
    require(!known || known->kind == MemoryKind::registered);
    require(!known, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    const bool read_only = (flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0;
    require(read_only || !has_read_only_page(address, address + size));
    allocation_at(allocate_now(MemoryKind::registered, size, address))->read_only = read_only;
  });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* result, void* pointer, unsigned flags) {
  return enter(__func__, [&] {
    healthy_context();
    const auto memory = allocation_at(address_of(pointer));
    require(flags == 0 && memory && memory->kind >= MemoryKind::pinned);
    out(result) = address_for_kernels(*memory, address_of(pointer));
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  const auto release = [&] {
    free_now(address_of(pointer), {MemoryKind::registered}, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  return enter(__func__, [&] {
    const int device = healthy_context()->device;
    if (free) *free = free_memory(device);
    if (total) *total = state().settings.device_memory;
  });
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  return enter(__func__, [&] {
    const auto memory = allocation_at(address);
    require(memory != nullptr, CUDA_ERROR_NOT_FOUND);
    if (start) *start = memory->address;
    if (size) *size = memory->size;
  });
}

CUresult cuPointerGetAttribute(void* result, CUpointer_attribute attribute, CUdeviceptr address) {
  return enter(__func__, [&] {
    const auto memory = allocation_at(address);
    require(memory && (memory->on_host() || attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER));
    pointer_attribute(attribute, result, address);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** results, CUdeviceptr address) {
  return enter(__func__, [&] {
    require(attributes != nullptr && results != nullptr);
    for (unsigned i = 0; i < count; ++i) pointer_attribute(attributes[i], results[i], address);
  });
}
