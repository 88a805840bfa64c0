// The latest accesses to each part of an area.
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
};

/// Its cells are made a page at a time, when first needed.
class History {
 public:
  explicit History(const Segment& segment);

  /// Calls `visit(lane, cell)` for the cells of each lane's aligned access, in order.
  template <class Visit>
  void for_each_cell(Lanes lanes, const Row& addresses, unsigned size, Visit visit) {
    while (lanes != 0) {
      // Neighbouring lanes mostly touch the same page.
      const Address start = addresses[first_of(lanes)] / page_bytes * page_bytes;
      Page& page = page_for(start, size);
      Cell* const cells = page.cells.data();
      const unsigned shift = page.cell_shift;
      const unsigned count = size >> shift;
      for (; lanes != 0; lanes &= lanes - 1) {
        const unsigned lane = first_of(lanes);
        const Address offset = addresses[lane] - start;
        if (offset >= page_bytes) break;
        Cell* const first = cells + (offset >> shift);
        if (count == 1) [[likely]] {
          visit(lane, *first);
        } else {
          for (Cell& cell : std::span(first, count)) visit(lane, cell);
        }
      }
    }
  }

  void forget();
  Footprint footprint() const;

 private:
  static constexpr std::size_t page_bytes = 1024;
  static constexpr std::size_t directory_pages = 64;

  /// Its cells are as large as the smallest access so far.
  struct Page {
    std::vector<Cell> cells;
    unsigned cell_shift = std::countr_zero(page_bytes);
  };
  using Directory = std::array<Page, directory_pages>;

  /// The page at that address, with cells of at most `size` bytes.
  Page& page_for(Address address, unsigned size) {
    const Address number = (address - origin_) / page_bytes;
    const bool is_ready = directories_[number / directory_pages] && size >> page_at(number).cell_shift != 0;
    return is_ready ? page_at(number) : refine(number, size);
  }
  Page& page_at(Address number) const { return (*directories_[number / directory_pages])[number % directory_pages]; }
  Page& refine(Address number, unsigned size);

  Address segment_;
  Address origin_;
  std::vector<std::unique_ptr<Directory>> directories_;
  std::vector<Address> used_pages_;
};

}  // namespace cudaxx::emulator::ptx
