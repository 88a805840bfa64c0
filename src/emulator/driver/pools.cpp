// Memory pools and stream-ordered allocation.
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

void require_pools() { require(state().settings.memory_pools, CUDA_ERROR_NOT_SUPPORTED); }

std::shared_ptr<Pool> find_pool(CUmemoryPool handle) { return lookup<Pool>(handle, CUDA_ERROR_INVALID_VALUE); }

std::shared_ptr<Pool> make_pool(int device) {
  pools().reserve(pools().size() + 1);
  auto pool = pools().emplace_back(create<Pool>("memory pool", nullptr));
  pool->device = device;
  return pool;
}

std::shared_ptr<Pool> default_pool_of(int device) {
  require_pools();
  std::shared_ptr<Pool>& pool = device_at(device).default_pool;
  if (!pool) (pool = make_pool(device))->is_implicit = true;
  return pool;
}

std::shared_ptr<Pool> current_pool_of(int device) {
  const auto& chosen = device_at(device).chosen_pool;
  return chosen && chosen->alive ? chosen : default_pool_of(device);
}

/// Allocating and freeing count as writes to the whole allocation, which every other use must be ordered against.
Work memory_work(const std::shared_ptr<Allocation>& allocation, Work::Effect effect) {
  return {.uses = {{allocation, Region::bytes(allocation->address, allocation->size), true}},
          .run = [allocation] { allocation->discard(); },
          .effect = effect};
}

/// A pool that runs out keeps all that it took on the way, as an H100's does.
std::shared_ptr<Allocation> allocate_or_hoard(std::size_t size, const Stream& stream,
                                              const std::shared_ptr<Pool>& pool) {
  try {
    return allocate(MemoryKind::stream_ordered, size, stream.context, pool);
  } catch (const Failure&) {
    if (pool && pool->limit == 0) pool->reserved += free_memory(pool->device);
    throw;
  }
}

/// With no pool the memory comes from the current one of the stream's device.
void allocate_async(CUdeviceptr* result, std::size_t size, std::shared_ptr<Pool> pool, CUstream handle) {
  out(result) = 0;
  require_pools();
  const auto stream = healthy_stream(handle);
  if (size == 0) return;
  if (!stream->capture) require_capture_safe();
  if (!pool) pool = current_pool_of(stream->device);
  if (stream->capture) pool = nullptr;  // A graph's memory is its own.
  const auto allocation = allocate_or_hoard(size, *stream, pool);
  allocation->in_graph = stream->capture != nullptr;
  Work work = memory_work(allocation, Work::Effect::allocates);
  work.run = nullptr;
  try {
    enqueue(stream, std::move(work));
  } catch (...) {
    withdraw(*allocation);
    throw;
  }
  *result = allocation->address;
}

void free_async(CUdeviceptr address, CUstream handle) {
  const auto stream = find_stream(handle);
  if (address == 0) return;
  const auto allocation = allocation_at(address);
  require(allocation && allocation->address == address && allocation->kind <= MemoryKind::stream_ordered);
  require(!stream->capture || allocation->in_graph);
  if (!stream->capture) require_capture_safe();
  enqueue(stream, memory_work(allocation, Work::Effect::frees));
  withdraw(*allocation);
  require_healthy(stream->device);
}

bool is_reuse_policy(CUmemPool_attribute attribute) {
  return attribute == CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES ||
         attribute == CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC ||
         attribute == CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
}

std::uint64_t& counter(Pool& pool, CUmemPool_attribute attribute) {
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return pool.release_threshold;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return pool.reserved;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return pool.reserved_high;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return pool.used;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return pool.used_high;
    default: throw Failure{CUDA_ERROR_INVALID_VALUE};
  }
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuMemPoolCreate(CUmemoryPool* result, const CUmemPoolProps* properties) {
  return enter_creating(__func__, result, [&] {
    require_pools();
    require(result != nullptr && out(properties).allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
    require_covered(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE, "pools of host memory");
    require_healthy(properties->location.id);
    require_capture_safe();
    const auto pool = make_pool(properties->location.id);
    pool->limit = properties->maxSize;
    *result = pool->as<CUmemoryPool>();
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
  const auto destroy = [&] {
    const auto pool = find_pool(handle);
    require(!pool->is_implicit);
    require_capture_safe();
    std::erase(pools(), pool);
    remove_object(*pool);
  };
  return enter(__func__, destroy, OnFault::take_effect);
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* result, CUdevice device) {
  return enter(__func__, [&] { out(result) = default_pool_of(device)->as<CUmemoryPool>(); });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* result, CUdevice device) {
  return enter(__func__, [&] { out(result) = current_pool_of(device)->as<CUmemoryPool>(); });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool handle) {
  return enter(__func__, [&] {
    Device& owner = device_at(device);
    require(find_pool(handle)->device == device);
    owner.chosen_pool = find_pool(handle);
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return enter(__func__, [&] {
    const auto pool = find_pool(handle);
    if (is_reuse_policy(attribute)) {
      pool->reuse_policies[attribute] = out(static_cast<int*>(value));
      return;
    }
    const std::uint64_t number = out(static_cast<cuuint64_t*>(value));
    const bool high_water =
        attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    require(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD || (high_water && number == 0));
    counter(*pool, attribute) = number;
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return enter(__func__, [&] {
    const auto pool = find_pool(handle);
    require_capture_safe();
    if (is_reuse_policy(attribute)) {
      out(static_cast<int*>(value)) = pool->reuse_policies.try_emplace(attribute, 1).first->second;
    } else {
      out(static_cast<cuuint64_t*>(value)) = counter(*pool, attribute);
    }
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t keep) {
  return enter(__func__, [&] {
    require_capture_safe();
    find_pool(handle)->trim(keep);
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* accesses, size_t count) {
  return enter(__func__, [&] {
    const auto pool = find_pool(handle);
    for (std::size_t i = 0; i < count; ++i) {
      const CUmemAccessDesc& access = (&out(accesses))[i];
      require(access.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
      const int peer = access.location.id;
      device_at(peer);
      if (access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE) {
        require(peer != pool->device, CUDA_ERROR_INVALID_DEVICE);
        pool->peers.erase(peer);
      } else {
        require(peer == pool->device || state().settings.peer_access, CUDA_ERROR_INVALID_DEVICE);
        pool->peers.insert(peer);
      }
    }
  });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool handle, CUmemLocation* location) {
  return enter(__func__, [&] {
    const auto pool = find_pool(handle);
    require(out(location).type == CU_MEM_LOCATION_TYPE_DEVICE);
    device_at(location->id);
    const bool is_open = location->id == pool->device || pool->peers.contains(location->id);
    out(flags) = is_open ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* result, size_t size, CUmemoryPool pool, CUstream stream) {
  return enter(__func__, [&] { allocate_async(result, size, find_pool(pool), stream); });
}

CUresult cuMemAllocAsync(CUdeviceptr* result, size_t size, CUstream stream) {
  return enter(__func__, [&] { allocate_async(result, size, nullptr, stream); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return enter(__func__, [&] { free_async(address, stream); }, OnFault::take_effect);
}
