// The observers of a launch. Each has a file here.
#pragma once

#include "emulator/ptx/observers/order.hpp"

namespace cudaxx::emulator::ptx {

/// Each gives its observer, or null if the launch has no use for one.
std::unique_ptr<Observer> observe_coverage(Grid& grid);
std::unique_ptr<Observer> observe_steps(Grid& grid);
std::unique_ptr<Observer> observe_unwritten(Grid& grid);
std::unique_ptr<Observer> observe_overlap(Grid& grid);
std::unique_ptr<Observer> observe_accumulators(Grid& grid);
std::unique_ptr<Observer> observe_activity(Grid& grid);
std::unique_ptr<OrderObserver> observe_races(Grid& grid);
std::unique_ptr<Observer> observe_lifetimes(Grid& grid, OrderObserver& order);

/// All that the launch has a use for, in the order in which they are told.
std::vector<std::unique_ptr<Observer>> observers_for(Grid& grid);

}  // namespace cudaxx::emulator::ptx
