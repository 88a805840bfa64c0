// Device memory from the pool, and plain device memory where the pool cannot serve.

#include <cudaxx/detail/held_memory.hpp>

#include "driver/call.hpp"
#include "driver/memory/bytes.hpp"
#include "loader/status.hpp"

namespace cudaxx::detail {
namespace {

struct DeviceAllocation final : HeldMemory {
  explicit DeviceAllocation(const Stream& own) noexcept : HeldMemory(own, Kind::pooled) {}
  ~DeviceAllocation() override {
    if (data == nullptr || kind == Kind::pooled) return;
    release("a buffer", *Access::state(stream)->context, [&] { return api::cuMemFree_v2(device_address(data)); });
  }
};

/// A pool that runs out keeps all that it took on the way, which is nearly the whole device. So it is trimmed.
Result<void> allocate_from_pool(CUdeviceptr& address, std::size_t bytes, const StreamState& stream) {
  CUmemoryPool pool = stream.context->pool;
  auto allocated = api::cuMemAllocFromPoolAsync.create(&address, bytes, pool, stream.handle);
  if (loader::failed_with(allocated, CUDA_ERROR_OUT_OF_MEMORY)) CUDAXX_TRY(api::cuMemPoolTrimTo(pool, 0));
  return allocated;
}

}  // namespace

[[gnu::flatten]] Result<HeldMemory::Owner> allocate_device(const Stream& stream, std::size_t size,
                                                           std::size_t element_size) {
  const StreamState* state = CUDAXX_TRY(state_of("allocate", stream));
  const std::size_t bytes = CUDAXX_TRY(byte_size("allocate", size, element_size));
  HeldMemory::Owner memory(new DeviceAllocation(stream));
  if (bytes == 0) return memory;

  const auto acquire = [&]() -> Result<void> {
    // A captured allocation would exist only while the graph runs, so during capture the plain path is taken.
    const bool pools = state->context->pool != nullptr && !CUDAXX_TRY(is_capturing(*state));
    CUdeviceptr address = 0;
    CUDAXX_TRY(pools ? allocate_from_pool(address, bytes, *state) : api::cuMemAlloc_v2.create(&address, bytes));
    memory->kind = pools ? HeldMemory::Kind::pooled : HeldMemory::Kind::separate;
    memory->born = pools ? state->timeline->stamp() : 0;
    memory->data = reinterpret_cast<void*>(address);
    memory->size = size;
    memory->publish(bytes);
    return {};
  };
  CUDAXX_TRY(in_context({"allocate: ", bytes, " bytes on ", state->context->device}, *state->context, acquire));
  return memory;
}

}  // namespace cudaxx::detail
