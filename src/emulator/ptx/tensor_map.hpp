// What the emulator keeps in the 128 opaque bytes of a tiled tensor map.
#pragma once

#include "emulator/ptx/types.hpp"

namespace cudaxx::emulator::ptx {

struct TensorMap {
  static constexpr unsigned most_axes = 5;
  static constexpr std::uint32_t valid_tag = 0x746d6170;

  /// In the order of `CUtensorMapDataType`.
  enum class Element : std::uint8_t {
    uint8,
    uint16,
    uint32,
    int32,
    uint64,
    int64,
    float16,
    float32,
    float64,
    bfloat16,
    float32_ftz,
    tfloat32,
    tfloat32_ftz
  };
  static constexpr std::size_t element_count = 13;

  static constexpr Type type_of(Element element) {
    constexpr std::array<std::string_view, element_count> names{"u8",  "u16", "u32",  "s32", "u64", "s64", "f16",
                                                                "f32", "f64", "bf16", "f32", "f32", "f32"};
    return type_named(names.at(static_cast<std::size_t>(element))).value();
  }

  unsigned line_bytes() const { return box[0] * type_of(element).bytes(); }
  /// Only an interleaved map skips elements of its lines.
  std::uint64_t box_bytes() const {
    std::uint64_t bytes = type_of(element).bytes();
    for (unsigned axis = 0; axis < rank; ++axis) {
      const unsigned step = axis > 0 || interleave != 0 ? steps[axis] : 1;
      bytes *= (box[axis] + step - 1) / step;
    }
    return bytes;
  }

  Address address = 0;
  std::array<std::uint64_t, most_axes> sides{};
  std::array<std::uint64_t, most_axes - 1> strides{};  ///< In bytes, from the second axis on.
  std::array<std::uint16_t, most_axes> box{};
  std::array<std::uint8_t, most_axes> steps{};
  std::uint8_t rank = 0;
  Element element = Element::uint8;
  std::uint8_t interleave = 0;
  std::uint8_t swizzle = 0;  ///< 1, 2 and 3 are for 32, 64 and 128 bytes.
  std::uint8_t fills_with_nan = 0;
  std::uint32_t tag = valid_tag;
  std::array<std::byte, 24> unused{};
};
static_assert(sizeof(TensorMap) == 128);

/// Where a swizzle of `span` bytes puts the byte that would lie at a shared address. A span of 16 is no swizzle.
/// `phase` is the row of 128 bytes at which its pattern starts.
constexpr Address swizzled(Address address, unsigned span, unsigned phase = 0) {
  return address ^ ((address / 128 - phase) % (span / 16) * 16);
}

}  // namespace cudaxx::emulator::ptx
