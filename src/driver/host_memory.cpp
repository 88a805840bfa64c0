// Memory that the host can touch: pinned, registered and managed.

#include <cudaxx/detail/memory.hpp>

#include "driver/bytes.hpp"
#include "driver/capture.hpp"

namespace cudaxx::detail {
namespace {

struct HostBlock {
  using GiveBack = Result<void> (*)(void*);

  HostBlock(std::shared_ptr<ContextState> owner, GiveBack undo) noexcept : context(std::move(owner)), give_back(undo) {}
  ~HostBlock() {
    if (data != nullptr) release_beside_captures("host memory", *context, [&] { return give_back(data); });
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
  const auto acquired =
      with_current(state->handle, [&] { return beside_captures([&] { return acquire(block->data); }); });
  if (!acquired) return prefixed({routine, ": ", bytes, " bytes"}, acquired.error());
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

Result<std::shared_ptr<void>> register_host(const DeviceContext& context, void* data, std::size_t bytes) {
  const auto acquire = [&](void*& registered) {
    return api::cuMemHostRegister_v2(data, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)
        .transform([&] { registered = data; });
  };
  return make_block("register_memory", context, bytes, acquire,
                    [](void* registered) { return api::cuMemHostUnregister(registered); });
}

Result<void> prefetch(const Stream& stream, DeviceRange range, Direction direction) {
  const StreamState* state = CUDAXX_TRY(stream_for("prefetch", stream, range));
  if (range.size == 0) return {};
  CUmemLocation destination{};
  destination.type = direction == Direction::to_device ? CU_MEM_LOCATION_TYPE_DEVICE : CU_MEM_LOCATION_TYPE_HOST;
  destination.id = range.device.id();
  return in_context_beside_captures("prefetch", *state->context, [&]() -> Result<void> {
    if (CUDAXX_TRY(is_capturing(*state))) return unexpected(Error(Errc::invalid_argument, "a graph cannot hold one"));
    return api::cuMemPrefetchAsync_v2(device_address(range.data), range.size * range.element_size, destination, 0,
                                      state->handle);
  });
}

}  // namespace cudaxx::detail
