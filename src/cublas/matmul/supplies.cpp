#include "cublas/matmul/supplies.hpp"

#include "driver/call.hpp"

#include <array>
#include <bit>

namespace cudaxx::cublas::detail {

constexpr std::array<std::byte, 1> zero_byte{};

const void* host_one(DataType type) noexcept {
  static constexpr double f64 = 1;
  static constexpr float f32 = 1;
  static constexpr std::uint16_t f16 = 0x3c00;
  static constexpr std::uint16_t bf16 = 0x3f80;
  switch (type) {
    case DataType::f64: return &f64;
    case DataType::f16: return &f16;
    case DataType::bf16: return &bf16;
    default: return &f32;
  }
}

Result<const void*> Supplies::ones(const Call& call, DataType type, std::int64_t count) {
  return CUDAXX_TRY(provide(call, ones_[type], static_cast<std::size_t>(count) * size_of(type),
                            {static_cast<const std::byte*>(host_one(type)), size_of(type)}));
}

Result<const void*> Supplies::zeros(const Call& call, DataType type, std::int64_t count) {
  return CUDAXX_TRY(provide(call, zeros_, static_cast<std::size_t>(count) * size_of(type), zero_byte));
}

Result<const void*> Supplies::minus_one(const Call& call, DataType type) {
  static constexpr double f64 = -1;
  static constexpr float f32 = -1;
  const std::span<const std::byte> value =
      type == DataType::f64 ? std::as_bytes(std::span(&f64, 1)) : std::as_bytes(std::span(&f32, 1));
  return CUDAXX_TRY(provide(call, minus_one_[type], value.size(), value));
}

Result<const float*> Supplies::aligned_scale(const Call& call, const float* scale, std::size_t slot) {
  using cudaxx::detail::device_address;
  if (reinterpret_cast<std::uintptr_t>(scale) % best_alignment == 0) return scale;
  std::byte* copy = CUDAXX_TRY(provide(call, scales_.at(slot), best_alignment, zero_byte));
  CUDAXX_TRY(
      api::cuMemcpyDtoDAsync_v2(device_address(copy), device_address(scale), sizeof(float), call.state().queue.handle));
  return reinterpret_cast<const float*>(copy);
}

Result<std::byte*> Supplies::provide(const Call& call, Vector& vector, std::size_t bytes,
                                     std::span<const std::byte> element) {
  if (vector.bytes < bytes) {
    auto memory = CUDAXX_TRY(call.allocate(std::bit_ceil(bytes)));
    vector = {std::move(memory), std::bit_ceil(bytes)};
  }
  if (!vector.is_filled) {
    const DeviceRange all{vector.memory.data, vector.bytes / element.size(), element.size(), call.state().device};
    CUDAXX_TRY(cudaxx::detail::fill(call.state().stream, all, element.data()));
    vector.is_filled = call.recording() == nullptr;  // A recorded fill may be in a branch that is not taken.
  }
  return vector.memory.data;
}

}  // namespace cudaxx::cublas::detail
