#include "emulator/ptx/machine.hpp"

#include <algorithm>

namespace cudaxx::emulator::ptx {
namespace {

std::string coordinates(std::uint64_t number, const Extent& extent) {
  return '(' + std::to_string(number % extent[0]) + ", " + std::to_string(number / extent[0] % extent[1]) + ", " +
         std::to_string(number / extent[0] / extent[1]) + ')';
}

}  // namespace

Grid::Grid(const Launch& what, DeviceMemory& where)
    : launch(what),
      program(what.program),
      memory(where),
      block_size(what.block[0] * what.block[1] * what.block[2]),
      parameters{Area::Kind::parameters,
                 {layout::window + layout::parameters, what.parameters.size(), what.parameters.data()}} {}

std::string Grid::name_of(ThreadId thread) const {
  return "block " + coordinates(thread / block_size, launch.grid) + ", thread " +
         coordinates(thread % block_size, launch.block);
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
  return registers[function].get();
}

std::string Warp::describe(const Instruction& instruction, unsigned lane) const {
  constexpr std::size_t most_callers = 4;
  std::string text = grid.name_of(first_thread + lane) + " at " + grid.program.place_of(instruction);
  const auto& frames = threads[lane].frames;
  for (std::size_t i = 1; i <= std::min(frames.size(), most_callers); ++i) {
    text += ", called from " + grid.program.place_of(*frames[frames.size() - i].call);
  }
  return text;
}

Report Warp::report(Report::Kind kind, const Instruction& instruction, unsigned lane,
                    const std::string& problem) const {
  return {kind, "kernel " + grid.program.functions[grid.launch.kernel].name + ": " + describe(instruction, lane) + ' ' +
                    problem};
}

}  // namespace cudaxx::emulator::ptx
