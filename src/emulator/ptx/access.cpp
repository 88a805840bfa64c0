#include "emulator/ptx/access.hpp"

#include <algorithm>
#include <sstream>

namespace cudaxx::emulator::ptx {
namespace {

constexpr std::byte poison{0xff};

const char* verb_of(Effect effect) {
  return effect == Effect::reads ? "reads" : effect == Effect::writes ? "writes" : "atomically updates";
}

std::string hexadecimal(Address address) {
  std::ostringstream text;
  text << "0x" << std::hex << address;
  return text.str();
}

/// The nearest shared variable's number, which may be out of range.
std::size_t shared_variable_at(Address address) {
  return (address - layout::window + layout::shared_slot / 2) / layout::shared_slot - 1;
}

std::string offset_within(Address address, Address start, std::size_t size, const std::string& what) {
  return "at byte " + std::to_string(static_cast<std::int64_t>(address - start)) + " of " + what + ", which has " +
         std::to_string(size) + " bytes";
}

}  // namespace

Place stack_place(Thread& thread, std::uint32_t offset, std::uint32_t size) {
  if (thread.stack.size() < offset + size) {
    thread.stack.resize(std::bit_ceil(offset + size), poison);
    thread.stack_written.resize(thread.stack.size() / 64 + 1);
  }
  return {thread.stack.data() + offset, thread.stack_written.data(), offset};
}

std::string Access::action() const {
  return std::string(verb_of(effect)) + ' ' + std::to_string(size) + (size == 1 ? " byte at " : " bytes at ") +
         hexadecimal(address);
}

void Access::out_of_bounds(const std::string& why) const {
  warp.fail(Report::Kind::out_of_bounds, instruction, lane, action() + ", " + why);
}

Area& Access::find_global() const {
  Grid& grid = warp.grid;
  auto found = grid.areas.upper_bound(address);
  if (found != grid.areas.begin()) --found;
  if (found == grid.areas.end() || !found->second.holds(address, 1)) {
    const auto segment = grid.memory.find(address);
    if (!segment) out_of_bounds(grid.memory.explain(address));
    found = grid.areas.try_emplace(segment->address, *segment, &grid.memory).first;
  }
  const Segment& segment = found->second.segment;
  if (!found->second.holds(address, size))
    out_of_bounds(offset_within(address, segment.address, segment.size, "an allocation"));
  if (segment.is_read_only && effect != Effect::reads) out_of_bounds("which is registered read-only");

  const std::uint32_t at = grid.number_of(instruction);
  const bool is_early = !has(warp.awaited_previous_kernel, lane) && !instruction.access.is_constant;
  if (is_early && grid.is_news(Report::Kind::race, at, at)) {
    const std::string problem =
        action() + " before cudaGridDependencySynchronize(), in a launch that may overlap the previous kernel";
    grid.findings.push_back({warp.report(Report::Kind::race, instruction, lane, problem), at, at});
  }
  return found->second;
}

Area& Access::find_shared() const {
  const auto& variables = warp.grid.program.shared;
  const std::size_t number = shared_variable_at(address);
  if (number >= variables.size()) out_of_bounds("which is in no shared variable");
  const Address start = layout::window + (number + 1) * layout::shared_slot;
  const std::size_t bytes = number == 0 ? warp.grid.launch.dynamic_shared_bytes : variables[number].size;
  Block::SharedMemory& memory = warp.block.shared.try_emplace(start, start, bytes).first->second;
  if (!memory.area.holds(address, size)) {
    out_of_bounds(
        offset_within(address, start, bytes, (number == 0 ? "" : "the shared variable ") + variables[number].name));
  }
  if (!std::exchange(memory.is_in_use, true)) {
    const bool is_reserved = start == layout::window + layout::reserved_shared;
    std::ranges::fill(memory.data, is_reserved ? std::byte{0} : poison);
    std::ranges::fill(memory.written, is_reserved ? ~Bits{0} : 0);
    memory.area.forget();
  }
  return memory.area;
}

Place Access::find_local() const {
  Thread& thread = warp.threads[lane];
  const auto offset = static_cast<std::uint32_t>(address - layout::local);
  const auto frame =
      std::find_if(thread.frames.rbegin(), thread.frames.rend(), [&](const auto& f) { return f.base <= offset; });
  const bool is_kernels = frame == thread.frames.rend();
  const auto& bytes = warp.grid.program.functions[is_kernels ? warp.grid.launch.kernel : frame->function].frame;
  const std::uint32_t first = offset - (is_kernels ? 0 : frame->base);
  if (first + size > bytes.size() || !bytes[first] || !bytes[first + size - 1]) {
    out_of_bounds("which is outside the thread's local variables");
  }
  return stack_place(thread, offset, size);
}

Place Access::search() const {
  if (address % size != 0) {
    warp.fail(Report::Kind::misaligned, instruction, lane,
              action() + ", which is not a multiple of " + std::to_string(size));
  }
  if (!layout::in_window(address)) {
    Area& area = find_global();
    // The quick way skips the checks of `find_global`.
    if (!area.segment.is_read_only && warp.awaited_previous_kernel == all_lanes) remember(area);
    return in_area(area);
  }
  const Address low = address - layout::window;
  if (low < layout::local - layout::shared_slot) return in_area(remember(find_shared()));
  if (low < layout::parameters) return find_local();
  const auto parameters = warp.grid.launch.parameters;
  if (low - layout::parameters + size > parameters.size()) out_of_bounds("which is past the kernel's parameters");
  if (effect != Effect::reads) out_of_bounds("which is a parameter of the kernel");
  return {&parameters[low - layout::parameters], nullptr, 0};
}

void Access::compare_with(Touch& earlier, bool earlier_writes, const Area& area) const {
  Grid& grid = warp.grid;
  const std::uint32_t first = earlier.instruction - 1;
  const std::uint32_t second = grid.number_of(instruction);
  const Scope theirs = grid.program.code[first].access.scope;
  const Scope ours = instruction.access.scope;
  if (std::min(theirs, ours) >= (grid.ordering.in_block(earlier, warp.order) ? Scope::block : Scope::device)) {
    // To see a write puts it before whatever the reader does next.
    if (earlier_writes && effect == Effect::reads) earlier.time = Touch::settled;
    return;
  }
  if (!grid.is_news(Report::Kind::race, first, second) || grid.ordering.is_before(earlier, warp.order, lane)) return;

  const std::string where =
      layout::in_window(address) ? grid.program.shared[shared_variable_at(address)].name : "a global allocation";
  const bool is_copy = earlier.time == Touch::in_flight;
  const char* const verb = !earlier_writes ? "reads"
                           : is_copy       ? "starts to copy there"
                                           : verb_of(grid.program.code[first].access.effect);
  const std::string problem = action() + " (byte " + std::to_string(address - area.segment.address) + " of " + where +
                              "), and races with " + grid.name_of(earlier.thread) + " at " +
                              grid.program.place_of(grid.program.code[first]) + ", which " + verb +
                              (is_copy ? " and has not waited for the copy" : "; no barrier or fence orders the two");
  Grid::Finding finding{warp.report(Report::Kind::race, instruction, lane, problem), first, second};
  if (!earlier_writes && ours != Scope::none) finding.unless_peek = first;
  if (effect == Effect::reads && theirs != Scope::none) finding.unless_peek = second;
  grid.findings.push_back(std::move(finding));
}

void Access::note_write(Area& area, bool changes, Time time) const {
  const Ordering& ordering = warp.grid.ordering;
  for (Cell& cell : area.cells(address, size)) {
    const bool matters = changes || cell.write.time == Touch::in_flight;
    if (matters && !ordering.is_plainly_before(cell.write, warp.order, lane)) compare_with(cell.write, true, area);
    for (Touch& read : cell.reads) {
      if (!ordering.is_plainly_before(read, warp.order, lane)) compare_with(read, false, area);
    }
    if (instruction.access.scope == Scope::none) cell.reads = {};
    cell.write = touch();
    cell.write.time = time;
  }
}

}  // namespace cudaxx::emulator::ptx
