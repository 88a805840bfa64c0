#include "emulator/model/coverage.hpp"

#include "emulator/model/launcher.hpp"

namespace cudaxx::emulator {

std::optional<ptx::LineMap> start_coverage(const ptx::Program& program) {
  if (!launcher_wants_coverage()) return {};
  ptx::LineMap map(program);
  add_to_coverage(map.blank_counts(program));
  return map;
}

void add_to_coverage(const ptx::LineCounts& counts) {
  for (const auto& [file, lines] : counts) tell_launcher_of_lines(file, lines);
}

}  // namespace cudaxx::emulator
