#include <cudaxx/growable_buffer.hpp>

#include "core/rounding.hpp"
#include "driver/call.hpp"
#include "driver/memory/bytes.hpp"
#include "driver/memory/held_memory.hpp"

#include <algorithm>

namespace cudaxx::detail {
namespace {

/// Reserved addresses, with memory mapped to the first of them in pieces. Its context must be current, except in the
/// destructor.
class GrowableMemory : public HeldMemory {
 public:
  GrowableMemory(const Stream& bound, std::size_t most, std::size_t element_size)
      : HeldMemory(bound, Kind::separate), most_elements(most), element_bytes(element_size) {
    properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties_.location = location_of(stream.device());
  }
  ~GrowableMemory() override {
    if (data == nullptr) return;
    release(what, *queue().context, [&] {
      unmap_after(0);
      return api::cuMemAddressFree(device_address(data), round_up(most_elements * element_bytes, granule_));
    });
  }

  Result<void> reserve() {
    CUDAXX_TRY(api::cuMemGetAllocationGranularity(&granule_, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    if (most_elements == 0) return {};
    CUdeviceptr address = 0;
    CUDAXX_TRY(api::cuMemAddressReserve(&address, round_up(most_elements * element_bytes, granule_), granule_, 0, 0));
    data = reinterpret_cast<void*>(address);
    return {};
  }

  /// After a failure, no more is mapped than before.
  Result<void> map_up_to(std::size_t wanted) {
    const std::size_t before = mapped();
    Result<void> grown;
    while (grown && mapped() < wanted)
      grown = map_piece(round_up(std::min(wanted - mapped(), largest_piece), granule_));
    if (!grown) unmap_after(before);
    return grown;
  }

  /// Gives back the pieces that hold none of the first `kept` bytes.
  void unmap_after(std::size_t kept) {
    while (ends_.size() > 1 && ends_[ends_.size() - 2] >= kept) {
      const std::size_t end = mapped();
      ends_.pop_back();
      report_release(what, api::cuMemUnmap(device_address(data) + mapped(), end - mapped()));
    }
  }

  [[nodiscard]] const StreamState& queue() const { return *Access::state(stream); }

  const std::size_t most_elements;
  const std::size_t element_bytes;

 private:
  static constexpr const char* what = "the memory of a growable buffer";
  /// The driver unmaps only whole pieces, so this bounds what a buffer holds on to after it shrinks.
  static constexpr std::size_t largest_piece = std::size_t{64} << 20U;

  [[nodiscard]] std::size_t mapped() const { return ends_.back(); }

  Result<void> map_piece(std::size_t length) {
    const CUdeviceptr start = device_address(data) + mapped();
    CUmemGenericAllocationHandle piece = 0;
    CUDAXX_TRY(api::cuMemCreate(&piece, length, &properties_, 0));
    const auto map = [&]() -> Result<void> {
      CUDAXX_TRY(api::cuMemMap(start, length, 0, piece, 0));
      ends_.push_back(mapped() + length);
      const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
      return api::cuMemSetAccess(start, length, &access, 1);
    };
    return finally(map, [&] { return api::cuMemRelease(piece); });  // The mapping keeps the memory.
  }

  CUmemAllocationProp properties_{};
  std::size_t granule_ = 1;
  std::vector<std::size_t> ends_{0};  ///< 0, and then the offset at which each piece ends.
};

}  // namespace

Result<HeldMemory::Owner> reserve_growable(const Stream& stream, std::size_t most, std::size_t element_size) {
  constexpr const char* routine = "GrowableBuffer::reserve";
  const StreamState* queue = CUDAXX_TRY(state_of(routine, stream));
  const std::size_t bytes = CUDAXX_TRY(byte_size(routine, most, element_size));
  if (CUDAXX_TRY(stream.device().get_attribute(DeviceAttribute::virtual_memory_management_supported)) == 0) {
    return failure(Errc::not_supported, routine, {stream.device(), " has no virtual memory management"});
  }
  auto memory = std::make_unique<GrowableMemory>(stream, most, element_size);
  CUDAXX_TRY(in_context({routine, ": ", bytes, " bytes"}, *queue->context, [&] { return memory->reserve(); }));
  memory->publish(bytes);
  return HeldMemory::Owner(memory.release());
}

Result<void> resize_growable(HeldMemory* held, std::size_t size) {
  constexpr const char* routine = "resize";
  if (held == nullptr) return moved_from(routine, "the buffer");
  auto& memory = static_cast<GrowableMemory&>(*held);
  if (size > memory.most_elements) {
    return refusal(routine, {size, " elements are more than the ", memory.most_elements, " that were reserved"});
  }
  const std::size_t bytes = size * memory.element_bytes;
  if (size >= memory.size) {
    CUDAXX_TRY(in_context({routine, ": ", bytes, " bytes on ", memory.stream.device()}, *memory.queue().context,
                          [&] { return memory.map_up_to(bytes); }));
  } else {
    bool is_unused = false;
    CUDAXX_TRY(wait_on({routine}, memory.queue(),
                       [&] { return await_uses(memory).transform([&](bool all) { is_unused = all; }); }));
    release("the end of a growable buffer", *memory.queue().context, [&] {
      if (is_unused) memory.unmap_after(bytes);
      return Result<void>();
    });
  }
  memory.size = size;
  return {};
}

}  // namespace cudaxx::detail
