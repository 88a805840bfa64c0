#include <cudaxx/detail/memory.hpp>

#include "driver/call.hpp"
#include "driver/device/initialize.hpp"
#include "driver/memory/bytes.hpp"
#include "driver/memory/held_memory.hpp"

#include <array>

namespace cudaxx::detail {

namespace {

/// What the driver knows of an address. For one that it does not know, it succeeds and leaves these zero.
struct PointerFacts {
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  unsigned access = 0;
  CUdeviceptr start = 0;  ///< Of the allocation; for virtual memory, of all that was reserved.
  std::size_t length = 0;
  CUdeviceptr mapping_start = 0;
  std::size_t mapping_length = 0;

  [[nodiscard]] bool is_on_device() const noexcept { return type == CU_MEMORYTYPE_DEVICE || is_managed != 0; }
};

Result<PointerFacts> facts_of(CUdeviceptr address) {
  PointerFacts facts;
  std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,       CU_POINTER_ATTRIBUTE_IS_MANAGED,
                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,    CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,
                       CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,  CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                       CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
  std::array<void*, questions.size()> answers{&facts.type,          &facts.is_managed,    &facts.ordinal,
                                              &facts.access,        &facts.start,         &facts.length,
                                              &facts.mapping_start, &facts.mapping_length};
  const auto asked = initialize().and_then(
      [&] { return api::cuPointerGetAttributes(questions.size(), questions.data(), answers.data(), address); });
  if (!asked) return prefixed({"from_raw"}, asked.error());
  return facts;
}

/// Whether `address` is virtual memory that `device` was given no access to. `facts.access` is for the current context,
/// if there is one, so it cannot settle that.
bool is_closed_to(Device device, CUdeviceptr address, const PointerFacts& facts) {
  if (facts.access != CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE) return false;
  const CUmemLocation location = location_of(device);
  unsigned long long access = 0;
  return api::cuMemGetAccess(&access, &location, address) && access == CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

/// Virtual memory is mapped in parts, with any gaps between them, so each part is looked at.
Result<void> require_mapped(const void* data, std::size_t bytes, Device device) {
  for (std::size_t offset = 0; offset < bytes;) {
    const CUdeviceptr address = device_address(data) + offset;
    const PointerFacts facts = CUDAXX_TRY(facts_of(address));
    if (!facts.is_on_device() || is_closed_to(device, address, facts)) {
      return refusal("from_raw", {"the virtual memory ", offset, " bytes after ", data, " is reserved, but ",
                                  facts.is_on_device() ? "its device has no access to it" : "not mapped"});
    }
    const CUdeviceptr mapping_end = facts.mapping_start + facts.mapping_length;
    if (mapping_end <= address) break;  // This driver does not tell.
    offset += mapping_end - address;
  }
  return {};
}

}  // namespace

Error range_error(const char* routine, std::size_t offset, std::size_t count, std::size_t size) {
  return refusal(routine, {"offset ", offset, " and count ", count, " reach past the span's ", size, " elements"})
      .error();
}

Result<Residence> find_residence(const void* data, std::size_t size, std::size_t element_size, std::size_t alignment) {
  constexpr const char* routine = "from_raw";
  const std::size_t bytes = CUDAXX_TRY(byte_size(routine, size, element_size));
  if (bytes == 0) return Residence();
  const CUdeviceptr address = device_address(data);
  if (address % alignment != 0) return refusal(routine, {data, " is not aligned to ", alignment, " bytes"});

  const PointerFacts facts = CUDAXX_TRY(facts_of(address));
  const bool is_only_reserved = facts.type == 0 && facts.length > 0;
  if (!facts.is_on_device() && !is_only_reserved) return refusal(routine, {data, " is not device memory"});
  const std::size_t room = facts.start + facts.length - address;
  if (bytes > room) {
    return refusal(routine,
                   {size, " elements take ", bytes, " bytes, but the allocation ends ", room, " bytes after ", data});
  }
  const auto device = Access::make<Device>(facts.ordinal);
  CUDAXX_TRY(require_mapped(data, bytes, device));
  return Residence(device, is_held(data) ? Home::unknown : Home::foreign);
}

}  // namespace cudaxx::detail
