// Virtual memory. It is mapped from the start of a reservation with no gaps, and opened to its own device only.
#include <algorithm>

#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

constexpr std::size_t granule = std::size_t{2} << 20U;

/// It takes room on its device until it is mapped or released. From then on the mapping does.
struct PhysicalMemory : Object {
  std::size_t size = 0;
  bool is_mapped = false;
};

struct Reservation : Object {
  std::size_t size = 0;
  std::vector<std::size_t> ends{0};  ///< 0, and then the offset at which each mapping ends.
  std::shared_ptr<Allocation> open = std::make_shared<Allocation>();  ///< The part that the device has access to.

  void open_up_to(std::size_t end) const {
    open->reserve(end);
    withdraw(*open);
    open->resize(end);
    if (end > 0) publish(open);
  }
};

/// The reservation that holds a range of whole granules, and the range's offset in it.
std::pair<std::shared_ptr<Reservation>, std::size_t> reservation_of(Address address, std::size_t size) {
  require(size > 0 && size % granule == 0 && address % granule == 0);
  for (const auto& reservation : all<Reservation>()) {
    const std::size_t offset = address - reservation->open->address;
    if (offset < reservation->size && size <= reservation->size - offset) return {reservation, offset};
  }
  throw Failure{CUDA_ERROR_INVALID_VALUE};
}

void require_modelled(bool is_so) {
  if (!is_so)
    refuse(CUDA_ERROR_NOT_SUPPORTED, "the emulator maps and unmaps only at the end of what is mapped, for one device");
}

int device_of(const CUmemAllocationProp& properties) {
  require_covered(properties.location.type <= CU_MEM_LOCATION_TYPE_DEVICE, "virtual memory on the host");
  require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED && properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  require_healthy(properties.location.id);
  return properties.location.id;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuMemGetAllocationGranularity(size_t* result, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*which*/) {
  return enter(__func__, [&] {
    device_of(out(properties));
    out(result) = granule;
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* result, size_t size, size_t alignment, CUdeviceptr /*hint*/,
                             unsigned long long flags) {
  return enter(__func__, [&] {
    require(result != nullptr && size > 0 && size % granule == 0 && flags == 0 && (alignment & (alignment - 1)) == 0);
    require(size < std::size_t{1} << 47U, CUDA_ERROR_OUT_OF_MEMORY);
    *result = take_addresses(size, std::max(alignment, granule));
    const auto reservation = create<Reservation>("reserved addresses", nullptr);
    reservation->size = size;
    reservation->open->kind = MemoryKind::mapped;
    reservation->open->address = *result;
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  const auto release = [&] {
    const auto reservation = reservation_of(address, size).first;
    require(size == reservation->size && reservation->ends.back() == 0);
    remove_object(*reservation);
  };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* result, size_t size, const CUmemAllocationProp* properties,
                     unsigned long long flags) {
  return enter(__func__, [&] {
    const int device = device_of(out(properties));
    require(result != nullptr && size > 0 && size % granule == 0 && flags == 0);
    require(size <= free_memory(device), CUDA_ERROR_OUT_OF_MEMORY);
    const auto memory = create<PhysicalMemory>("physical memory", nullptr);
    memory->device = device;
    memory->size = size;
    device_at(device).allocated += size;
    *result = memory->handle;
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  const auto release = [&] {
    const auto memory = lookup<PhysicalMemory>(reinterpret_cast<void*>(handle), CUDA_ERROR_INVALID_VALUE);
    if (!memory->is_mapped) device_at(memory->device).allocated -= memory->size;
    remove_object(*memory);
  };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t start, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return enter(__func__, [&] {
    const auto memory = lookup<PhysicalMemory>(reinterpret_cast<void*>(handle), CUDA_ERROR_INVALID_VALUE);
    const auto [reservation, offset] = reservation_of(address, size);
    require(start == 0 && flags == 0 && size <= memory->size && offset >= reservation->ends.back());
    require_modelled(offset == reservation->ends.back() && !memory->is_mapped &&
                     (offset == 0 || memory->device == reservation->device));
    reservation->device = reservation->open->device = memory->device;
    reservation->ends.push_back(offset + size);
    memory->is_mapped = true;
    device_at(memory->device).allocated -= memory->size;
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* access, size_t count) {
  return enter(__func__, [&] {
    const auto [reservation, offset] = reservation_of(address, size);
    require(offset + size <= reservation->ends.back() && count > 0);
    require_modelled(offset <= reservation->open->size && count == 1 &&
                     out(access).location.id == reservation->device &&
                     access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    reservation->open_up_to(std::max(offset + size, reservation->open->size));
  });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  return enter(__func__, [&] {
    const auto [reservation, offset] = reservation_of(address / granule * granule, granule);
    require(offset < reservation->ends.back());
    const bool is_open = offset < reservation->open->size && out(location).id == reservation->device;
    out(flags) = is_open ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  const auto release = [&] {
    const auto [reservation, offset] = reservation_of(address, size);
    const auto first = std::ranges::find(reservation->ends, offset);
    require(first != reservation->ends.end() && std::ranges::count(reservation->ends, offset + size) == 1);
    require_modelled(offset + size == reservation->ends.back());
    reservation->ends.erase(first + 1, reservation->ends.end());
    for (const Access& access : reservation->open->history) {
      const Region& region = access.reach.region;
      if (access.tick <= access.stream->awaited || region.address + region.extent() <= address) continue;
      complain(format("%s may still use the memory; the context is lost", access.operation));
      device_at(reservation->device).fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    reservation->open_up_to(std::min(offset, reservation->open->size));
  };
  return enter(__func__, release, OnFault::take_effect);
}
