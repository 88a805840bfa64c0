#include <cudaxx/detail/memory.hpp>

#include "driver/bytes.hpp"
#include "driver/call.hpp"
#include "driver/initialize.hpp"

#include <array>

namespace cudaxx::detail {

Error range_error(const char* routine, std::size_t offset, std::size_t count, std::size_t size) {
  return refusal(routine, {"offset ", offset, " and count ", count, " reach past the span's ", size, " elements"})
      .error();
}

Result<Device> find_device(const void* data, std::size_t size, std::size_t element_size, std::size_t alignment) {
  constexpr const char* routine = "from_raw";
  const std::size_t bytes = CUDAXX_TRY(byte_size(routine, size, element_size));
  if (bytes == 0) return Device();
  const CUdeviceptr address = device_address(data);
  if (address % alignment != 0) return refusal(routine, {data, " is not aligned to ", alignment, " bytes"});

  // For a pointer that it does not know, the driver succeeds and leaves these zero.
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  CUdeviceptr start = 0;
  std::size_t length = 0;
  std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                       CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, questions.size()> answers{&type, &is_managed, &ordinal, &start, &length};
  const auto asked = initialize().and_then(
      [&] { return api::cuPointerGetAttributes(questions.size(), questions.data(), answers.data(), address); });
  if (!asked) return prefixed({routine}, asked.error());

  if (type != CU_MEMORYTYPE_DEVICE && is_managed == 0) return refusal(routine, {data, " is not device memory"});
  const std::size_t room = start + length - address;
  if (bytes > room) {
    return refusal(routine,
                   {size, " elements take ", bytes, " bytes, but the allocation ends ", room, " bytes after ", data});
  }
  return Access::make<Device>(ordinal);
}

}  // namespace cudaxx::detail
