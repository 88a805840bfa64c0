#include "emulator/ptx/observers/history.hpp"

#include <algorithm>

namespace cudaxx::emulator::ptx {

History::History(const Segment& segment)
    : segment_(segment.address),
      origin_(segment.address / page_bytes * page_bytes),
      directories_((segment.address + segment.size - origin_) / page_bytes / directory_pages + 1) {}

History::Page& History::refine(Address number, unsigned size) {
  auto& directory = directories_[number / directory_pages];
  if (!directory) directory = std::make_unique<Directory>();
  Page& page = page_at(number);
  if (page.cells.empty()) used_pages_.push_back(number);
  std::vector<Cell> finer(page_bytes / size);
  for (std::size_t i = 0; i < finer.size() && !page.cells.empty(); ++i)
    finer[i] = page.cells[i * size >> page.cell_shift];
  page = {std::move(finer), static_cast<unsigned>(std::countr_zero(size))};
  return page;
}

void History::forget() {
  for (const Address number : used_pages_) std::ranges::fill(page_at(number).cells, Cell{});
}

Footprint History::footprint() const {
  Footprint found{segment_, {}};
  std::vector<Address> numbers = used_pages_;
  std::ranges::sort(numbers);
  for (const Address number : numbers) {
    const Page& page = page_at(number);
    const Address size = Address{1} << page.cell_shift;
    for (Address address = origin_ + number * page_bytes; const Cell& cell : page.cells) {
      const Touch& touch = cell.write.instruction != 0 ? cell.write : cell.reads[0];
      if (touch.instruction != 0) {
        // An atomic or volatile access may meet another kernel's.
        const Effect effect = touch.scope == Scope::device  ? Effect::updates
                              : cell.write.instruction != 0 ? Effect::writes
                                                            : Effect::reads;
        auto& ranges = found.ranges[static_cast<std::size_t>(effect)];
        if (ranges.empty() || ranges.back().end != address) ranges.push_back({address, address});
        ranges.back().end += size;
      }
      address += size;
    }
  }
  return found;
}

}  // namespace cudaxx::emulator::ptx
