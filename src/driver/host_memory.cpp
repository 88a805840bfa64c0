// Memory that the host can touch: pinned, registered, managed and its own.

#include <cudaxx/detail/memory.hpp>

#include "driver/bytes.hpp"
#include "driver/call.hpp"
#include "loader/status.hpp"

namespace cudaxx::detail {
namespace {

struct HostBlock {
  using GiveBack = Result<void> (*)(void*);

  HostBlock(std::shared_ptr<ContextState> owner, GiveBack undo) noexcept : context(std::move(owner)), give_back(undo) {}
  ~HostBlock() {
    if (data != nullptr) release("host memory", *context, [&] { return give_back(data); });
  }

  std::shared_ptr<ContextState> context;
  GiveBack give_back;
  void* data = nullptr;
};

/// `acquire` sets its argument once it holds the memory.
template <class Acquire>
Result<std::shared_ptr<void>> make_block(const char* routine, const DeviceContext& context, std::size_t bytes,
                                         Acquire acquire, HostBlock::GiveBack give_back) {
  const ContextState* state = CUDAXX_TRY(state_of(routine, context));
  if (bytes == 0) return std::shared_ptr<void>();
  const auto block = make_shared_state<HostBlock>(Access::state(context), give_back);
  CUDAXX_TRY(in_context({routine, ": ", bytes, " bytes"}, *state, [&] { return acquire(block->data); }));
  return std::shared_ptr<void>(block, block->data);
}

}  // namespace

Result<std::shared_ptr<void>> allocate_host(const DeviceContext& context, HostMemory kind, std::size_t size,
                                            std::size_t element_size) {
  const char* routine = kind == HostMemory::pinned ? "PinnedBuffer::allocate" : "ManagedBuffer::allocate";
  const std::size_t bytes = CUDAXX_TRY(byte_size(routine, size, element_size));
  if (kind == HostMemory::pinned) {
    const auto acquire = [&](void*& data) {
      return api::cuMemHostAlloc.create(&data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    };
    return make_block(routine, context, bytes, acquire, [](void* data) { return api::cuMemFreeHost(data); });
  }
  const auto acquire = [&](void*& data) {
    CUdeviceptr address = 0;
    return api::cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL).transform([&] {
      data = reinterpret_cast<void*>(address);
    });
  };
  return make_block(routine, context, bytes, acquire,
                    [](void* data) { return api::cuMemFree_v2(device_address(data)); });
}

Result<std::shared_ptr<void>> register_host(const DeviceContext& context, const void* data, std::size_t bytes) {
  const auto acquire = [&](void*& registered) -> Result<void> {
    constexpr unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    void* const address = const_cast<void*>(data);
    auto pinned = api::cuMemHostRegister_v2(address, bytes, flags);
    // That is how the driver refuses pages that cannot be written.
    if (loader::failed_with(pinned, CUDA_ERROR_INVALID_VALUE)) {
      pinned = api::cuMemHostRegister_v2(address, bytes, flags | CU_MEMHOSTREGISTER_READ_ONLY);
      if (loader::failed_with(pinned, CUDA_ERROR_NOT_SUPPORTED)) {
        return with_advice(pinned.error(), {"the memory cannot be written, and this device pins none read-only"});
      }
    }
    return pinned.transform([&] { registered = address; });
  };
  return make_block("register_memory", context, bytes, acquire,
                    [](void* registered) { return api::cuMemHostUnregister(registered); });
}

Result<void> catch_bad_alloc(const char* routine, std::size_t bytes, void (*allocate)(void*), void* closure) {
  try {
    allocate(closure);
    return {};
  } catch (const std::bad_alloc&) {
    return failure(Errc::out_of_memory, routine, {"the host has no room for ", bytes, " bytes"});
  }
}

Result<void> prefetch(const Stream& stream, DeviceRange range, Direction direction) {
  const StreamState* state = CUDAXX_TRY(stream_for("prefetch", stream, range));
  if (range.size == 0) return {};
  CUmemLocation destination{};
  destination.type = direction == Direction::to_device ? CU_MEM_LOCATION_TYPE_DEVICE : CU_MEM_LOCATION_TYPE_HOST;
  destination.id = range.device.id();
  return in_context({"prefetch"}, *state->context, [&]() -> Result<void> {
    if (CUDAXX_TRY(is_capturing(*state))) return unexpected(Error(Errc::invalid_argument, "a graph cannot hold one"));
    // Such a device moves managed memory by itself, and its driver refuses the request.
    if (CUDAXX_TRY(range.device.get_attribute(DeviceAttribute::concurrent_managed_access)) == 0) return {};
    return api::cuMemPrefetchAsync_v2(device_address(range.data), range.size_bytes(), destination, 0, state->handle);
  });
}

}  // namespace cudaxx::detail
