// The line coverage of device code, for a launcher that wants it.
#pragma once

#include "emulator/ptx/line_map.hpp"

namespace cudaxx::emulator {

/// Tells the launcher which lines of a program have code, and gives the map by which its launches count them. None if
/// no coverage is wanted.
std::optional<ptx::LineMap> start_coverage(const ptx::Program& program);

void add_to_coverage(const ptx::LineCounts& counts);

}  // namespace cudaxx::emulator
