// Initialisation, and what devices say about themselves.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "emulator/driver/forms.hpp"
#include "emulator/model/contexts.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/multiprocessor.hpp"
#include "emulator/model/state.hpp"
#include "emulator/ptx/limits.hpp"

namespace cudaxx::emulator {
namespace {

/// What the emulator does not model, such as textures, reads 0.
int attribute_value(CUdevice_attribute attribute, int device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return limits::threads_per_block;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return limits::block[0];
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return limits::block[1];
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return limits::block[2];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return limits::grid[0];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: return limits::grid[1];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return limits::grid[2];
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return limits::shared_per_block;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return multiprocessor().shared_bytes_per_block();
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return multiprocessor().shared_bytes();
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return multiprocessor().reserved_bytes_per_block();
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return multiprocessor().threads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return multiprocessor().blocks;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: return multiprocessor().registers_per_block;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return limits::multiprocessors;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return limits::warp_size;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return state().settings.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return state().settings.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return state().settings.memory_pools;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: return has_concurrent_managed_access();
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
      return state().settings.host_pointer_for_registered_memory;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED: return state().settings.architecture >= 52;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED: return state().settings.architecture >= 60;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED: return state().settings.architecture >= 90;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return device + 1;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return 2147483647;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 40 << 20;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 5120;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 1'000'000;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
    case CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT: return 512;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return 32;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return 2;
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED: return 1;
    default: return 0;
  }
}

void write_uuid(CUuuid* uuid, CUdevice device, bool of_instance) {
  device_at(device);
  std::memcpy(out(uuid).bytes, of_instance ? "cudaxx MIG part" : "cudaxx emulator", sizeof uuid->bytes);
  uuid->bytes[15] = static_cast<char>(device);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuInit(unsigned flags) {
  return enter_uninitialized(__func__, [&] {
    require(flags == 0);
    initialize_driver();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return enter_uninitialized(__func__, [&] { out(version) = state().settings.driver_version; });
}

CUresult cuDeviceGetCount(int* count) {
  return enter(__func__, [&] { out(count) = state().settings.device_count; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return enter(__func__, [&] {
    device_at(ordinal);
    out(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return enter(__func__, [&] {
    device_at(device);
    require(name != nullptr && length > 0);
    std::snprintf(name, static_cast<std::size_t>(length), "cudaxx emulator (not a GPU)");
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return enter(__func__, [&] { write_uuid(uuid, device, state().settings.is_mig_instance); });
}

// The first form names the whole GPU, even for a MIG instance.
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return enter(__func__, [&] { write_uuid(uuid, device, false); });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  return enter(__func__, [&] {
    device_at(device);
    out(bytes) = state().settings.device_memory;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return enter(__func__, [&] {
    device_at(device);
    int number = 0;  // Callers pass numbers that the enumeration cannot hold.
    std::memcpy(&number, &attribute, sizeof number);
    // A driver of CUDA 13.0 knows 147 attributes, whichever header the emulator was built with.
    require(number > 0 && number < std::max<int>(148, CU_DEVICE_ATTRIBUTE_MAX));
    out(value) = attribute_value(attribute, device);
  });
}

CUresult cuDeviceCanAccessPeer(int* possible, CUdevice device, CUdevice peer) {
  return enter(__func__,
               [&] { out(possible) = &device_at(device) != &device_at(peer) && state().settings.peer_access; });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device, CUdevice peer) {
  return enter(__func__, [&] {
    require(&device_at(device) != &device_at(peer), CUDA_ERROR_INVALID_DEVICE);
    const bool is_of_access = attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ||
                              attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED;
    out(value) = is_of_access && state().settings.peer_access;
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return enter(__func__, [&] {
    device_at(device);
    out(major) = attribute_value(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    out(minor) = attribute_value(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return enter(__func__, [&] {
    device_at(device);
    require(id != nullptr && length > 0);
    std::snprintf(id, static_cast<std::size_t>(length), "0000:%02X:00.0",
                  static_cast<unsigned>(attribute_value(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device)));
  });
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* id) {
  return enter(__func__, [&] {
    std::array<unsigned, 3> parts{};
    const int count = std::sscanf(&out(id), "%x:%x:%x", &parts[0], &parts[1], &parts[2]);
    require(count >= 2);
    if (count == 2) parts = {0, parts[0], parts[1]};  // The domain may be left out.
    const auto ordinal = static_cast<int>(parts[1] - 1);
    device_at(parts[0] == 0 && parts[2] == 0 ? ordinal : -1);
    out(device) = ordinal;
  });
}
