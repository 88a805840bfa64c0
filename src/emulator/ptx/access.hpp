// One thread's access to memory: where it lands, and whether it races.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// A lane of a warp at an instruction, touching `size` bytes at a generic address.
struct Access {
  Warp& warp;
  const Instruction& instruction;
  unsigned lane;
  Address address;
  unsigned size;
  Effect effect = instruction.access.effect;

  /// Faults unless the bytes are aligned, and within one variable or allocation.
  Place locate() const {
    Area* const area = recent_area();
    return area != nullptr && (address & (size - 1)) == 0 ? in_area(*area) : search();
  }

  /// After the access has been made: the elements around it that need no more checks of their address.
  Stretch stretch() const {
    Area* const area = recent_area();
    return area != nullptr ? area->stretch(address, size) : Stretch{};
  }

  /// Checks a read of memory that threads share against the last write, and remembers it.
  void note_read(Area& area) const {
    const Ordering& ordering = warp.grid.ordering;
    for (Cell& cell : area.cells(address, size)) {
      if (!ordering.is_plainly_before(cell.write, warp.order, lane)) compare_with(cell.write, true, area);
      cell.next_read(ordering.is_plainly_before(cell.reads[0], warp.order, lane)) = touch();
    }
  }

  /// The same for a write. One that changes nothing does not race with the last: many threads may set one flag.
  void note_write(Area& area, bool changes, Time time) const;
  Touch touch() const {
    return {warp.order.first_thread + lane, warp.grid.ordering.now(), warp.grid.number_of(instruction) + 1};
  }
  Channel channel() const { return {address, layout::in_window(address) ? Scope::block : instruction.access.scope}; }

 private:
  Area* recent_area() const {
    for (Area* const area : warp.recent_areas) {
      if (area != nullptr && area->holds(address, size)) return area;
    }
    return nullptr;
  }
  Place in_area(Area& area) const {
    const std::size_t offset = address - area.segment.address;
    return {area.segment.data + offset, area.segment.written, offset, &area};
  }
  Area& remember(Area& area) const {
    warp.recent_areas = {&area, warp.recent_areas[0]};
    return area;
  }
  Place search() const;
  Area& find_global() const;
  Area& find_shared() const;
  Place find_local() const;
  std::string action() const;
  [[noreturn]] void out_of_bounds(const std::string& why) const;
  void compare_with(Touch& earlier, bool earlier_writes, const Area& area) const;
};

/// The generic address that an instruction's address operand gives in that lane.
inline Address address_of(const MemoryAccess& access, Bits base) {
  const Address address = (base & low_mask(access.base.width)) + access.offset;
  return access.space == Space::low ? layout::window + static_cast<std::uint32_t>(address) : address;
}

/// The bytes of a thread's stack from `offset`, which it makes room for.
Place stack_place(Thread& thread, std::uint32_t offset, std::uint32_t size);

}  // namespace cudaxx::emulator::ptx
