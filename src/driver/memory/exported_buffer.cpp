// The driver packs small allocations into blocks of 2 MiB, and shares whole blocks. So a buffer takes whole blocks, to
// show other processes nothing else. The driver may also open a handle whose memory was freed, so the owner keeps a
// token at the end of the memory, and wipes it when it goes.

#include <cudaxx/exported_buffer.hpp>

#include "core/rounding.hpp"
#include "driver/call.hpp"
#include "driver/memory/bytes.hpp"

#include <bit>
#include <random>

namespace cudaxx::detail {
namespace {

using Token = std::uint64_t;
using DriverHandleBytes = std::array<char, sizeof(CUipcMemHandle)>;

std::size_t allocated_bytes(std::size_t used) {
  constexpr std::size_t block = std::size_t{2} << 20U;
  return round_up(used + sizeof(Token), block);
}

/// FNV-1a of all that comes before the checksum. Two programs that share a buffer may have different `std::hash`es.
std::uint64_t checksum_of(const ExportedBufferHandle& handle) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const std::byte byte : std::as_bytes(std::span(&handle, 1)).first(sizeof(handle) - sizeof(sum))) {
    sum = (sum ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  }
  return sum;
}

struct SharedBlocks : HeldMemory {
  SharedBlocks(const Stream& bound, std::size_t elements, std::size_t element_size)
      : HeldMemory(bound, Kind::aliased), allocated(allocated_bytes(elements * element_size)) {
    size = elements;
  }

  [[nodiscard]] CUdeviceptr token_address() const { return device_address(data) + allocated - sizeof(Token); }
  [[nodiscard]] const StreamState& queue() const { return *Access::state(stream); }

  const std::size_t allocated;
};

struct ExportedMemory : SharedBlocks {
  using SharedBlocks::SharedBlocks;
  ~ExportedMemory() override {
    if (data == nullptr) return;
    constexpr const char* what = "an exported buffer";
    release(what, *queue().context,
            [&] { return api::cuMemsetD8Async(token_address(), 0, sizeof(Token), queue().handle); });
    wait_before_release(what, queue());
    release(what, *queue().context, [&] { return api::cuMemFree_v2(device_address(data)); });
  }
};

struct ImportedMemory : SharedBlocks {
  using SharedBlocks::SharedBlocks;
  ~ImportedMemory() override {
    if (data == nullptr) return;
    release("an imported buffer", *queue().context, [&] { return api::cuIpcCloseMemHandle(device_address(data)); });
  }
};

}  // namespace

Result<HeldMemory::Owner> allocate_exported(const Stream& stream, std::size_t size, std::size_t element_size,
                                            ExportedBufferHandle& handle) {
  constexpr const char* routine = "ExportedBuffer::allocate";
  CUDAXX_TRY(state_of(routine, stream));
  CUDAXX_TRY(byte_size(routine, size, element_size));
  auto memory = std::make_unique<ExportedMemory>(stream, size, element_size);
  std::random_device entropy;
  const Token token = std::uniform_int_distribution<Token>(1)(entropy);
  CUipcMemHandle of_driver{};
  CUDAXX_TRY(wait_on(
      {routine, ": ", memory->allocated, " bytes on ", stream.device()}, memory->queue(), [&]() -> Result<void> {
        CUdeviceptr address = 0;
        CUDAXX_TRY(api::cuMemAlloc_v2(&address, memory->allocated));
        memory->data = reinterpret_cast<void*>(address);
        CUDAXX_TRY(api::cuIpcGetMemHandle(&of_driver, address));
        CUDAXX_TRY(api::cuMemcpyHtoDAsync_v2(memory->token_address(), &token, sizeof(token), memory->queue().handle));
        return drain(memory->queue());
      }));
  Access::state(handle) = {std::bit_cast<DriverHandleBytes>(of_driver), size, element_size, token, 0};
  Access::state(handle).checksum = checksum_of(handle);
  memory->publish(memory->allocated);
  return HeldMemory::Owner(memory.release());
}

Result<HeldMemory::Owner> open_exported(const Stream& stream, const ExportedBufferHandle& handle,
                                        std::size_t element_size) {
  constexpr const char* routine = "ImportedBuffer::open";
  CUDAXX_TRY(state_of(routine, stream));
  const auto& fields = Access::state(handle);
  if (fields.checksum != checksum_of(handle)) {
    return refusal(routine, {"the handle is garbled, or did not come from an ExportedBuffer"});
  }
  if (fields.element_size != element_size) {
    return refusal(routine,
                   {"the buffer's elements have ", fields.element_size, " bytes, but this type has ", element_size});
  }
  auto memory = std::make_unique<ImportedMemory>(stream, fields.size, element_size);
  Token found = 0;
  CUDAXX_TRY(wait_on({routine}, memory->queue(), [&]() -> Result<void> {
    CUdeviceptr address = 0;
    const auto opened = api::cuIpcOpenMemHandle_v2(&address, std::bit_cast<CUipcMemHandle>(fields.of_driver),
                                                   CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (!opened) return with_advice(opened.error(), {"the buffer may be gone, or be this process's own"});
    memory->data = reinterpret_cast<void*>(address);
    CUDAXX_TRY(api::cuMemcpyDtoHAsync_v2(&found, memory->token_address(), sizeof(found), memory->queue().handle));
    return drain(memory->queue());
  }));
  if (found != fields.token) return refusal(routine, {"the buffer is gone"});
  memory->publish(memory->allocated);
  return HeldMemory::Owner(memory.release());
}

}  // namespace cudaxx::detail
