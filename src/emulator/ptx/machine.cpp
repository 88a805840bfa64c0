#include "emulator/ptx/machine.hpp"

#include <algorithm>
#include <ranges>

#include "emulator/ptx/names.hpp"

namespace cudaxx::emulator::ptx {
namespace {

std::string coordinates(std::uint64_t number, const Extent& extent) {
  const auto [x, y, z] = coordinates_of(number, extent);
  return '(' + std::to_string(x) + ", " + std::to_string(y) + ", " + std::to_string(z) + ')';
}

}  // namespace

Grid::Grid(const Launch& what, DeviceMemory& where)
    : launch(what),
      program(what.program),
      memory(where),
      needs(needs_of(what.program, what.kernel)),
      block_size(static_cast<unsigned>(count_of(what.block))),
      cluster_shape(what.cluster.value_or(Extent{1, 1, 1})),
      is_library(is_library_kernel(what.program, what.kernel)),
      parameters{Area::Kind::parameters,
                 {layout::window + layout::parameters, what.parameters.size(), what.parameters.data()}},
      shared(what, needs) {}

std::string Grid::name_of(ThreadId thread) const {
  return "block " + coordinates(thread / block_size, launch.grid) + ", thread " +
         coordinates(thread % block_size, launch.block);
}

Extent Grid::cluster_of(ThreadId thread) const {
  const auto [x, y, z] = coordinates_of(thread / block_size, launch.grid);
  return {x / cluster_shape[0], y / cluster_shape[1], z / cluster_shape[2]};
}

bool Grid::is_news(Report::Kind kind, std::uint32_t first, std::uint32_t second) const {
  constexpr std::size_t most_findings = 32;
  return findings.size() < most_findings &&
         std::ranges::none_of(
             findings,
             [&](const Finding& known) {
               return known.report.kind == kind && std::minmax(known.first, known.second) == std::minmax(first, second);
             });
}

Registers* Warp::make_registers(std::uint32_t function) {
  const std::uint32_t count = grid.program.functions[function].register_count;
  registers[function] =
      std::make_unique<Registers>(Registers{std::make_unique<Row[]>(count), std::vector<Lanes>(count)});
  for (const auto& [variable, address] : grid.program.functions[function].shared_variables)
    registers[function]->rows[address.row].fill(layout::in_block(grid.shared.address_of(variable), block.rank));
  return registers[function].get();
}

Origin Warp::origin(const Instruction& instruction, unsigned lane) const {
  std::vector<const Instruction*> calls;
  for (const Thread::Frame& frame : std::views::reverse(threads[lane].frames)) calls.push_back(frame.call);
  return origin_of(grid.program, instruction, calls);
}

std::string Warp::describe(const Instruction& instruction, unsigned lane) const {
  return grid.name_of(first_thread + lane) + " at " + origin(instruction, lane).text;
}

Report Warp::report(Report::Kind kind, const Instruction& instruction, unsigned lane, const std::string& problem,
                    const Instruction* other) const {
  const std::string kernel = readable_name(grid.program.functions[grid.launch.kernel].name);
  const Origin ours = origin(instruction, lane);
  // Either side of a race may be the one to find it.
  const Origin theirs = other == nullptr || other == &instruction ? ours : origin_of(grid.program, *other);
  const Origin& own = ours.line != 0 ? ours : theirs;
  const std::string folder = ours.file.substr(0, ours.file.rfind('/') + 1);
  return {.kind = kind,
          .description = "kernel " + kernel + ": " + grid.name_of(first_thread + lane) + " at " + folder + ours.text +
                         ' ' + problem,
          .key = kernel + ' ' + std::min(ours.brief, theirs.brief) + ' ' + std::max(ours.brief, theirs.brief),
          .kernel = kernel,
          .file = own.file,
          .line = own.line};
}

void Warp::note(Report::Kind kind, const Instruction& instruction, unsigned lane, const std::string& problem,
                const Instruction* other) const {
  const std::uint32_t first = grid.number_of(other != nullptr ? *other : instruction);
  const std::uint32_t second = grid.number_of(instruction);
  if (grid.is_news(kind, first, second))
    grid.findings.push_back({report(kind, instruction, lane, problem, other), first, second});
}

void Warp::await(OperationGroups& groups, Lanes lanes, Bits latest, bool only_reads) {
  std::erase_if(groups.members, [&](const OperationGroups::Member& member) {
    const bool is_due = groups.committed - member.group > latest && (!only_reads || member.effect == Effect::reads);
    if (is_due) grid.tell(&Observer::awaited, *this, lanes, member.operation);
    return is_due;
  });
}

}  // namespace cudaxx::emulator::ptx
