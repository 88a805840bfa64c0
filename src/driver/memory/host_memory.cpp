// Memory that the host can touch: pinned, registered, managed and its own.

#include <cudaxx/detail/held_memory.hpp>

#include "driver/call.hpp"
#include "driver/memory/bytes.hpp"
#include "driver/memory/visit.hpp"
#include "loader/status.hpp"

namespace cudaxx::detail {
namespace {

struct HostBlock final : HeldMemory {
  using GiveBack = Result<void> (*)(void*);

  HostBlock(std::shared_ptr<ContextState> owner, GiveBack undo) noexcept
      : HeldMemory(owner->device), context(std::move(owner)), give_back(undo) {}
  ~HostBlock() override {
    if (data != nullptr) release("host memory", *context, [&] { return give_back(data); });
  }

  std::shared_ptr<ContextState> context;
  GiveBack give_back;
};

/// `acquire` sets its argument once it holds the memory.
template <class Acquire>
Result<HeldMemory::Owner> make_block(const char* routine, const DeviceContext& context, std::size_t size,
                                     std::size_t bytes, Acquire acquire, HostBlock::GiveBack give_back) {
  const ContextState* state = CUDAXX_TRY(state_of(routine, context));
  HeldMemory::Owner block(new HostBlock(Access::state(context), give_back));
  if (bytes == 0) return block;
  CUDAXX_TRY(in_context({routine, ": ", bytes, " bytes"}, *state, [&] { return acquire(block->data); }));
  block->size = size;
  block->publish(bytes);
  return block;
}

}  // namespace

Result<HeldMemory::Owner> allocate_host(const DeviceContext& context, HostMemory kind, std::size_t size,
                                        std::size_t element_size) {
  const char* routine = kind == HostMemory::pinned ? "PinnedBuffer::allocate" : "ManagedBuffer::allocate";
  const std::size_t bytes = CUDAXX_TRY(byte_size(routine, size, element_size));
  if (kind == HostMemory::pinned) {
    const auto acquire = [&](void*& data) {
      return api::cuMemHostAlloc.create(&data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    };
    return make_block(routine, context, size, bytes, acquire, [](void* data) { return api::cuMemFreeHost(data); });
  }
  const auto acquire = [&](void*& data) {
    CUdeviceptr address = 0;
    return api::cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL).transform([&] {
      data = reinterpret_cast<void*>(address);
    });
  };
  return make_block(routine, context, size, bytes, acquire,
                    [](void* data) { return api::cuMemFree_v2(device_address(data)); });
}

Result<HeldMemory::Owner> register_host(const DeviceContext& context, const void* data, std::size_t size,
                                        std::size_t element_size) {
  const std::size_t bytes = size * element_size;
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
  return make_block("register_memory", context, size, bytes, acquire,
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
  const Visit visit = CUDAXX_TRY(Visit::begin("prefetch", *state, {range}));
  const auto migrate = [&]() -> Result<void> {
    if (visit.recording() != nullptr) return unexpected(Error(Errc::invalid_argument, "a graph cannot hold one"));
    // Such a device moves managed memory by itself, and its driver refuses the request.
    if (CUDAXX_TRY(range.device.get_attribute(DeviceAttribute::concurrent_managed_access)) == 0) return {};
    return api::cuMemPrefetchAsync_v2(device_address(range.data), range.size_bytes(), destination, 0, state->handle);
  };
  return enqueue_on({"prefetch"}, *state, [&] { return beside_captures(migrate); });
}

}  // namespace cudaxx::detail
