#pragma once

#include <cstdint>

namespace cudaxx::cublas::detail {

/// The bytes that an operand covers: `count` runs of `width` bytes, `pitch` apart, upwards from `start`.
struct Footprint {
  std::int64_t start = 0;
  std::int64_t width = 0;
  std::int64_t pitch = 0;
  std::int64_t count = 0;

  [[nodiscard]] bool empty() const noexcept { return width == 0 || count == 0; }
  [[nodiscard]] std::int64_t end() const noexcept { return start + (count - 1) * pitch + width; }

  friend bool operator==(const Footprint&, const Footprint&) = default;
};

/// The footprint of `count` runs of `width` elements, `pitch` elements apart. Contiguous runs become one.
template <class T>
Footprint footprint(const T* start, std::int64_t width, std::int64_t pitch, std::int64_t count) noexcept {
  constexpr auto size = static_cast<std::int64_t>(sizeof(T));
  if (width == 0 || count == 0) return {};
  const auto address = reinterpret_cast<std::int64_t>(start);
  if (count == 1 || pitch == width) return {address, width * count * size, width * count * size, 1};
  return {address, width * size, pitch * size, count};
}

/// `overlap`, for footprints whose bounds intersect.
bool runs_overlap(const Footprint& a, const Footprint& b) noexcept;

/// Whether the two are known to share a byte.
///
/// Never wrong when true. Exact if either is contiguous or has few runs, or if their pitches are equal.
inline bool overlap(const Footprint& a, const Footprint& b) noexcept {
  return !a.empty() && !b.empty() && a.start < b.end() && b.start < a.end() && runs_overlap(a, b);
}

}  // namespace cudaxx::cublas::detail
