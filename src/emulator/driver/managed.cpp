// Where managed memory should live. It stays on the host, so these calls are only checked.
#include "emulator/driver/forms.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

CUmemLocation location_of(CUdevice device) {
  return device == CU_DEVICE_CPU ? CUmemLocation{CU_MEM_LOCATION_TYPE_HOST, 0}
                                 : CUmemLocation{CU_MEM_LOCATION_TYPE_DEVICE, device};
}

void check_location(CUmemLocation location) {
  require(location.type != CU_MEM_LOCATION_TYPE_INVALID);
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) device_at(location.id);
  require(has_concurrent_managed_access(), CUDA_ERROR_INVALID_DEVICE);
}

void require_managed(Address address, std::size_t size) {
  require(size > 0 && use("the range", Region::bytes(address, size), false).allocation->kind == MemoryKind::managed);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                               CUstream handle) {
  return enter(__func__, [&] {
    const auto stream = healthy_stream(handle);
    require(size > 0 && flags == 0);
    check_location(location);
    require_managed(address, size);
    require_not_capturing(*stream);
    enqueue(stream, {});
  });
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
  return enter(__func__, [&] { call_inner(cuMemPrefetchAsync_v2, address, size, location_of(device), 0, stream); });
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location) {
  return enter(__func__, [&] {
    require(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY)
      check_location(location);
    require_managed(address, size);
  });
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
  return enter(__func__, [&] { call_inner(cuMemAdvise_v2, address, size, advice, location_of(device)); });
}

CUresult cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, size_t size, unsigned flags) {
  return enter(__func__, [&] {
    const auto stream = healthy_stream(handle);
    const auto memory = allocation_at(address);
    require(memory && memory->kind == MemoryKind::managed && memory->address == address);
    require(size == 0 || size == memory->size);
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
            (flags == CU_MEM_ATTACH_SINGLE && !is_legacy(stream)));
    require_not_capturing(*stream);
    enqueue(stream, {});
  });
}
