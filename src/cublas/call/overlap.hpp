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
  if (width == 0 || count == 0) [[unlikely]]
    return {};
  const auto address = reinterpret_cast<std::int64_t>(start);
  if (pitch == width || count == 1) [[likely]]
    return {address, width * count * size, width * count * size, 1};
  return {address, width * size, pitch * size, count};
}

/// False if the two are certainly apart.
inline bool bounds_meet(const Footprint& a, const Footprint& b) noexcept {
  return a.start < b.end() && b.start < a.end();
}

/// `overlap`, for footprints whose bounds intersect.
bool runs_overlap(const Footprint& a, const Footprint& b) noexcept;

/// Whether the two share a byte. It takes a few divisions, whatever their sizes.
inline bool overlap(const Footprint& a, const Footprint& b) noexcept {
  return !a.empty() && !b.empty() && bounds_meet(a, b) && runs_overlap(a, b);
}

/// What one footprint cannot describe: the columns of a triangle, or the members of a batch.
struct Pieces {
  Footprint first;
  std::int64_t count = 1;
  std::int64_t step = 1;    ///< The bytes from one piece's start to the next's; positive.
  std::int64_t growth = 0;  ///< The bytes by which each piece is wider than the one before.

  Footprint operator[](std::int64_t i) const noexcept {
    return {first.start + i * step, first.width + i * growth, first.pitch, first.count};
  }
};

/// Whether the two share a byte.
bool pieces_overlap(const Pieces& a, const Pieces& b) noexcept;

/// Whether two of a batch's own members share a byte.
bool overlap_each_other(const Pieces& members) noexcept;

}  // namespace cudaxx::cublas::detail
