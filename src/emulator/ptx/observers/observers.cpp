#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {

std::vector<std::unique_ptr<Observer>> observers_for(Grid& grid) {
  std::vector<std::unique_ptr<Observer>> all;
  for (const auto observe :
       {observe_coverage, observe_steps, observe_unwritten, observe_overlap, observe_accumulators, observe_activity})
    all.push_back(observe(grid));
  std::unique_ptr<OrderObserver> races = observe_races(grid);
  all.push_back(observe_lifetimes(grid, *races));
  all.push_back(std::move(races));
  std::erase(all, nullptr);
  return all;
}

}  // namespace cudaxx::emulator::ptx
