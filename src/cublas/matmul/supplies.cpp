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

Result<const void*> Supplies::ones(DataType type, std::int64_t count) {
  return CUDAXX_TRY(provide(ones_[type], static_cast<std::size_t>(count) * element_size(type),
                            {static_cast<const std::byte*>(host_one(type)), element_size(type)}));
}

Result<const void*> Supplies::zeros(DataType type, std::int64_t count) {
  return CUDAXX_TRY(provide(zeros_, static_cast<std::size_t>(count) * element_size(type), zero_byte));
}

Result<const float*> Supplies::aligned_scale(const float* scale, std::size_t slot) {
  if (reinterpret_cast<std::uintptr_t>(scale) % best_alignment == 0) return scale;
  std::byte* copy = CUDAXX_TRY(provide(scales_, std::size_t{2} * best_alignment, zero_byte)) + slot * best_alignment;
  const auto one_float = [&](const void* address) { return DeviceRange{address, 1, sizeof(float), stream_.device()}; };
  CUDAXX_TRY(cudaxx::detail::copy_on_device(stream_, one_float(copy), one_float(scale)));
  return reinterpret_cast<const float*>(copy);
}

Result<std::byte*> Supplies::provide(Vector& vector, std::size_t bytes, std::span<const std::byte> element) {
  if (!vector.memory || vector.memory->size() < bytes) {
    auto memory = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(stream_, std::bit_ceil(bytes)));
    vector = {std::make_shared<DeviceBuffer<std::byte>>(std::move(memory))};
  }
  const bool capturing = CUDAXX_TRY(cudaxx::detail::is_capturing(*Access::state(stream_)));
  if (capturing) cudaxx::detail::keep_for_capture(vector.memory, stream_.native_handle());
  if (!vector.is_filled) {
    const DeviceRange all{vector.memory->data(), vector.memory->size() / element.size(), element.size(),
                          stream_.device()};
    CUDAXX_TRY(cudaxx::detail::fill(stream_, all, element.data()));
    vector.is_filled = !capturing;  // a captured fill happens only if the graph is launched
  }
  return vector.memory->data();
}

}  // namespace cudaxx::cublas::detail
