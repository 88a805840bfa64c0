#include "emulator/ptx/area.hpp"

#include <algorithm>

namespace cudaxx::emulator::ptx {

Area::Area(const Segment& whole, DeviceMemory* memory)
    : segment(whole),
      memory_(memory),
      origin_(whole.address / page_bytes * page_bytes),
      directories_((whole.address + whole.size - origin_) / page_bytes / directory_pages + 1) {}

Area::Page& Area::refine(Address offset, unsigned size) {
  auto& directory = directories_[offset / page_bytes / directory_pages];
  if (!directory) directory = std::make_unique<Directory>();
  Page& page = (*directory)[offset / page_bytes % directory_pages];
  if (page.cells.empty()) {
    used_pages_.push_back(offset / page_bytes);
    const Address start = origin_ + offset / page_bytes * page_bytes;
    const Address begin = std::max(start, segment.address) - segment.address;
    const Address end = std::min<Address>(start + page_bytes - segment.address, segment.size);
    if (memory_ != nullptr) memory_->prepare(segment, begin, end - begin);
  }
  std::vector<Cell> finer(page_bytes / size);
  for (std::size_t i = 0; i < finer.size() && !page.cells.empty(); ++i)
    finer[i] = page.cells[i * size >> page.cell_shift];
  page = {std::move(finer), static_cast<unsigned>(std::countr_zero(size))};
  return page;
}

Stretch Area::stretch(Address address, unsigned size) {
  const Address offset = address - origin_;
  Page& page = (*directories_[offset / page_bytes / directory_pages])[offset / page_bytes % directory_pages];
  const Address page_start = address - offset % page_bytes;
  if (size != 1U << page.cell_shift || page_start < segment.address) return {};
  const std::size_t first = page_start - segment.address;
  const std::size_t bytes = std::min(page_bytes, segment.size - first) / size * size;
  return {page_start, bytes, page.cells.data(), {segment.data + first, segment.written, first, this}};
}

void Area::forget() {
  for (const Address page : used_pages_) {
    std::ranges::fill((*directories_[page / directory_pages])[page % directory_pages].cells, Cell{});
  }
}

Footprint Area::footprint(const Program& program) const {
  Footprint found{segment.address, {}};
  std::vector<Address> pages = used_pages_;
  std::ranges::sort(pages);
  for (const Address number : pages) {
    const Page& page = (*directories_[number / directory_pages])[number % directory_pages];
    const Address size = Address{1} << page.cell_shift;
    for (Address address = origin_ + number * page_bytes; const Cell& cell : page.cells) {
      const Touch& touch = cell.write.instruction != 0 ? cell.write : cell.reads[0];
      if (touch.instruction != 0) {
        // An atomic or volatile access may meet another kernel's.
        const bool is_strong = program.code[touch.instruction - 1].access.scope == Scope::device;
        const Effect effect = is_strong                     ? Effect::updates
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
