#include "emulator/ptx/access.hpp"

#include <algorithm>
#include <sstream>

#include "emulator/ptx/names.hpp"

namespace cudaxx::emulator::ptx {
namespace {

std::string offset_within(Address address, const Area& area, const std::string& what) {
  return "at byte " + std::to_string(static_cast<std::int64_t>(address - area.segment.address)) + " of " + what +
         ", which has " + std::to_string(area.segment.size) + " bytes";
}

/// Finds where the first lane of an access lands, and which lanes follow it there.
class Locator {
 public:
  Locator(Access& access, Lanes wanted)
      : access_(access),
        warp_(access.warp),
        addresses_(access.addresses.of_lane),
        size_(access.manner.size),
        wanted_(wanted),
        leader_(first_of(wanted)),
        address_(addresses_[leader_]) {}

  void locate() {
    const Space space = access_.addresses.space;
    if ((space == Space::global || space == Space::constant) && layout::in_window(address_))
      fail(Report::Kind::out_of_bounds, "takes a shared or local address for a global one");
    if (!is_aligned(address_))
      fail(Report::Kind::misaligned, access_.action(leader_) + ", which is not a multiple of " + std::to_string(size_));
    if (!layout::in_window(address_)) return in_allocation();
    const Address low = address_ - layout::window;
    if (low < layout::local - layout::stack_bytes) return in_shared_variable();
    return low < layout::parameters ? in_stacks() : in_parameters();
  }

 private:
  [[noreturn]] void fail(Report::Kind kind, const std::string& problem) const {
    warp_.fail(kind, access_.instruction, leader_, problem);
  }
  [[noreturn]] void out_of_bounds(const std::string& why) const {
    fail(Report::Kind::out_of_bounds, access_.action(leader_) + ", " + why);
  }
  bool is_aligned(Address address) const { return (address & (size_ - 1)) == 0; }

  /// The lanes before the first that is misaligned, or for which `fits` fails.
  template <class Fits>
  Lanes leading(Fits fits) const {
    return before_any(
        wanted_, lanes_where(wanted_, [&](unsigned lane) { return !is_aligned(addresses_[lane]) || !fits(lane); }));
  }

  /// Takes the lanes that follow the leader into `area`.
  void enter(const Area& area) {
    const Address start = area.segment.address;
    const Row addresses = addresses_;
    for (unsigned lane = 0; lane < lane_count; ++lane) access_.offsets[lane] = addresses[lane] - start;
    access_.area = &area;

    // The bits in which the addresses differ bound them all, which mostly spares a test of each.
    Address spread = 0;
    for_each_lane(wanted_, [&](unsigned lane) { spread |= addresses[lane] ^ address_; });
    const Address lowest = address_ & ~spread;
    const Address highest = address_ | spread;
    if (is_aligned(spread) && area.holds(lowest, size_) && area.holds(highest, size_)) {
      access_.lanes = wanted_;
      access_.bounds = {lowest - start, highest + size_ - start};
    } else {
      access_.lanes = leading([&](unsigned lane) { return area.holds(addresses_[lane], size_); });
      access_.bounds = {0, area.segment.size};
    }
  }

  GlobalMemory& find_allocation() const {
    Grid& grid = warp_.grid;
    if (const auto above = grid.allocations.upper_bound(address_); above != grid.allocations.begin()) {
      GlobalMemory& nearest = std::prev(above)->second;
      if (nearest.area.holds(address_, 1)) return nearest;
    }
    auto segment = grid.memory.find(address_);
    if (!segment) out_of_bounds(grid.memory.explain(address_));
    if (grid.program.constant_at(address_) != nullptr) segment->is_read_only = true;
    return grid.allocations.try_emplace(segment->address, *segment, grid.memory, grid.common_areas++).first->second;
  }

  void in_allocation() {
    GlobalMemory& memory = find_allocation();
    if (!memory.area.holds(address_, size_)) out_of_bounds(offset_within(address_, memory.area, "an allocation"));
    if (memory.area.segment.is_read_only && access_.manner.effect != Effect::reads) {
      const GlobalVariable* const constant = warp_.grid.program.constant_at(address_);
      out_of_bounds(constant != nullptr ? "which is in the __constant__ variable " + readable_name(constant->name)
                                        : "which is registered read-only");
    }
    enter(memory.area);
    const auto page_of = [&](Address offset) {
      return (memory.area.segment.address + offset) / GlobalMemory::page_bytes;
    };
    const bool is_one_page = page_of(access_.bounds.begin) == page_of(access_.bounds.end - 1);
    for_each_lane(is_one_page ? only(leader_) : access_.lanes,
                  [&](unsigned lane) { memory.prepare(addresses_[lane]); });
  }

  Block& find_owner() const {
    const unsigned rank = layout::rank_at(address_);
    if (rank == warp_.block.rank) return warp_.block;
    auto& blocks = warp_.block.cluster.blocks;
    if (rank >= blocks.size()) out_of_bounds("which is in no shared variable of any block of its cluster");
    const std::string whose = "which is shared memory of the block of rank " + std::to_string(rank);
    if (access_.addresses.space == Space::low) out_of_bounds(whose + ", and so needs .shared::cluster");
    if (blocks[rank].live_warps == 0) out_of_bounds(whose + " in its cluster, but that block has exited");
    return blocks[rank];
  }

  void in_shared_variable() {
    Grid& grid = warp_.grid;
    Block& owner = find_owner();
    const auto index = grid.shared.nearest_to(address_);
    if (!index) out_of_bounds("which is in no shared variable");
    const auto& [variable, start, size] = grid.shared[*index];
    if (owner.shared.size() <= *index) owner.shared.resize(*index + 1);
    auto& memory = owner.shared[*index];
    if (!memory) memory = std::make_unique<SharedMemory>(owner.shared_at(start), size, grid.common_areas++);
    if (!memory->area.holds(address_, size_)) {
      const char* const kind = variable == SharedVariable::dynamic ? "" : "the shared variable ";
      out_of_bounds(offset_within(address_, memory->area, kind + readable_name(grid.program.shared[variable].name)));
    }
    const bool is_reserved = variable == SharedVariable::reserved;
    if (!std::exchange(memory->is_in_use, true))
      memory->clear(is_reserved ? std::byte{0} : poison, is_reserved || grid.is_library);
    access_.owner = &owner;
    enter(memory->area);
  }

  void in_parameters() {
    const Area& parameters = warp_.grid.parameters;
    if (!parameters.holds(address_, size_)) out_of_bounds("which is past the kernel's parameters");
    if (access_.manner.effect != Effect::reads) out_of_bounds("which is a parameter of the kernel");
    enter(parameters);
  }

  Address stack_offset(unsigned lane) const { return addresses_[lane] - layout::window - layout::local; }

  bool is_in_local_variable(unsigned lane) const {
    const Address offset = stack_offset(lane);
    const auto& frames = warp_.threads[lane].frames;
    const auto frame = std::find_if(frames.rbegin(), frames.rend(), [&](const auto& f) { return f.base <= offset; });
    const bool is_kernels = frame == frames.rend();
    const auto& bytes = warp_.grid.program.functions[is_kernels ? warp_.grid.launch.kernel : frame->function].frame;
    const Address first = offset - (is_kernels ? 0 : frame->base);
    return first < bytes.size() && size_ <= bytes.size() - first && bytes[first] && bytes[first + size_ - 1];
  }

  void in_stacks() {
    const Lanes lanes = leading([&](unsigned lane) { return is_in_local_variable(lane); });
    if (lanes == 0) out_of_bounds("which is outside the thread's local variables");
    Stacks& stacks = warp_.stacks;
    for_each_lane(lanes, [&](unsigned lane) { stacks.reserve(stack_offset(lane) + size_); });
    for_each_lane(lanes, [&](unsigned lane) { access_.offsets[lane] = stacks.start_of(lane) + stack_offset(lane); });
    access_.lanes = lanes;
    access_.area = &stacks.area();
    access_.bounds = {0, stacks.area().segment.size};
  }

  Access& access_;
  Warp& warp_;
  const Row& addresses_;
  const unsigned size_;
  const Lanes wanted_;
  const unsigned leader_;
  const Address address_;  ///< The leader's.
};

}  // namespace

Addresses addresses_of(const Warp& warp, const AddressOperand& operand) {
  const Row bases = warp.in(operand.base);  // As a copy, it lets the loop be vectorised.
  const Bits base_mask = low_mask(operand.base.width);
  const Address offset = operand.offset;
  const bool is_short = operand.space == Space::low || operand.space == Space::cluster;
  const Address window = is_short ? layout::window : 0;
  const Bits mask = low_mask(is_short ? 32 : 64);
  Addresses found;
  found.space = operand.space;
  for (unsigned lane = 0; lane < lane_count; ++lane)
    found.of_lane[lane] = window + (((bases[lane] & base_mask) + offset) & mask);
  return found;
}

const char* verb_of(Effect effect) {
  return effect == Effect::reads ? "reads" : effect == Effect::writes ? "writes" : "atomically updates";
}

Access::Access(Warp& by, const Instruction& at, Lanes wanted, const Addresses& where, Manner how)
    : warp(by), instruction(at), addresses(where), manner(how) {
  Locator(*this, wanted).locate();
}

void Access::require(Area::Kind kind) const {
  if (area->kind == kind) return;
  warp.fail(Report::Kind::out_of_bounds, instruction, first_of(lanes),
            action(first_of(lanes)) +
                (kind == Area::Kind::shared ? ", which is not shared memory" : ", which is not global memory"));
}

std::string Access::action(unsigned lane) const {
  std::ostringstream text;
  text << verb_of(manner.effect) << ' ' << std::to_string(manner.size) << (manner.size == 1 ? " byte" : " bytes")
       << " at 0x" << std::hex << addresses.of_lane[lane] << (manner.operation != 0 ? " asynchronously" : "");
  return text.str();
}

}  // namespace cudaxx::emulator::ptx
