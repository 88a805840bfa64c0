// Memory that threads share, with the latest accesses to each part of it.
#pragma once

#include <memory>

#include "emulator/ptx/launch.hpp"
#include "emulator/ptx/observers/ordering.hpp"

namespace cudaxx::emulator::ptx {

/// The history of some bytes that have always been touched together. Two readers are enough: whoever writes next
/// differs from one of them.
struct Cell {
  Touch write;
  std::array<Touch, 2> reads;

  /// Where a new read is noted. It replaces the first only if it is known to come after that one.
  Touch& next_read(bool follows_first) { return reads[follows_first ? 0 : 1]; }
};

struct Stretch;

/// A global allocation or a shared variable. Its cells are made a page at a time, when first needed.
class Area {
 public:
  /// `memory` is null for a shared variable.
  Area(const Segment& whole, DeviceMemory* memory);

  bool holds(Address address, std::size_t size) const {
    return address - segment.address < segment.size && size <= segment.size - (address - segment.address);
  }

  /// The cells of an aligned access.
  std::span<Cell> cells(Address address, unsigned size) {
    const Address offset = address - origin_;
    Directory* const directory = directories_[offset / page_bytes / directory_pages].get();
    Page* page = directory != nullptr ? &(*directory)[offset / page_bytes % directory_pages] : nullptr;
    if (page == nullptr || size >> page->cell_shift == 0) page = &refine(offset, size);
    return {&page->cells[offset % page_bytes >> page->cell_shift], size >> page->cell_shift};
  }

  /// The page around an access that has been made. It is empty unless its cells have that access's size.
  Stretch stretch(Address address, unsigned size);

  void forget();
  Footprint footprint(const Program& program) const;

  const Segment segment;

 private:
  static constexpr std::size_t page_bytes = 1024;
  static constexpr std::size_t directory_pages = 64;

  /// Its cells are as large as the smallest access so far.
  struct Page {
    std::vector<Cell> cells;
    unsigned cell_shift = std::countr_zero(page_bytes);
  };
  using Directory = std::array<Page, directory_pages>;

  Page& refine(Address offset, unsigned size);

  DeviceMemory* memory_;
  Address origin_;
  std::vector<std::unique_ptr<Directory>> directories_;
  std::vector<Address> used_pages_;
};

/// Some bytes of any memory, and their bits in a map of what was written.
struct Place {
  std::byte* data;
  std::uint64_t* written;  ///< Null if all count as written.
  std::size_t bit;
  Area* area = nullptr;  ///< Null for what only one thread can write.

  /// A value counts as written if any byte of it is, since programs copy padding and pack unlike things together.
  bool is_written(unsigned offset, unsigned size) const {
    return written == nullptr || (written[(bit + offset) / 64] >> (bit + offset) % 64 & low_mask(size)) != 0;
  }
  void set_written(unsigned offset, unsigned size, bool value) const {
    if (written == nullptr) return;
    std::uint64_t& word = written[(bit + offset) / 64];
    const Bits mask = low_mask(size) << (bit + offset) % 64;
    word = value ? word | mask : word & ~mask;
  }
};

/// Whole elements of one size that lie side by side, with one cell each.
struct Stretch {
  Address start = 0;
  std::size_t size = 0;
  Cell* cells = nullptr;
  Place place{};
};

}  // namespace cudaxx::emulator::ptx
