// The observers of a launch. Each has a file here.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Each gives its observer, or null if the launch has no use for one.
std::unique_ptr<Observer> observe_coverage(Grid& grid);
std::unique_ptr<Observer> observe_steps(Grid& grid);
std::unique_ptr<Observer> observe_unwritten(Grid& grid);
std::unique_ptr<Observer> observe_overlap(Grid& grid);
std::unique_ptr<Observer> observe_races(Grid& grid);
std::unique_ptr<Observer> observe_activity(Grid& grid);

/// In the order in which they are told.
inline constexpr std::array all_observers{observe_coverage, observe_steps, observe_unwritten,
                                          observe_overlap,  observe_races, observe_activity};

}  // namespace cudaxx::emulator::ptx
