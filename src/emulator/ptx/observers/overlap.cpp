// Reports a launch that races with the kernel before it, which may still run until the launch waits for it.
#include <algorithm>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/observers/notes.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class OverlapObserver : public Observer {
 public:
  void started(const Block& block) override {
    for (const Warp& warp : block.warps) awaited_.of(warp) = 0;
    has_told_.of(block) = false;
  }

  void awaited_previous_kernel(Warp& warp, Lanes lanes) override { awaited_.of(warp) |= lanes | ~warp.alive; }

  /// One thread may wait for all that then meet it.
  void warps_met(const Block& /*block*/, std::span<Warp* const> warps) override {
    if (std::ranges::none_of(warps, [&](const Warp* warp) { return awaited_.of(*warp) != 0; })) return;
    for (const Warp* warp : warps) awaited_.of(*warp) = all_lanes;
  }

  /// Or for all that get through a barrier of its cluster after it has arrived at one, as a producer does for
  /// consumers.
  void arrived(Warp& warp, Lanes /*lanes*/, const Row& /*barriers*/, Arrival /*arrival*/) override {
    if (awaited_.of(warp) != 0) has_told_.of(warp.block.cluster.blocks.front()) = true;
  }
  void passed(Warp& warp, Lanes lanes, const Row& /*barriers*/) override {
    if (has_told_.of(warp.block.cluster.blocks.front())) awaited_.of(warp) |= lanes;
  }
  void lanes_met(Warp& warp, Lanes lanes) override {
    if ((awaited_.of(warp) & lanes) != 0) awaited_.of(warp) |= lanes;
  }

  void accessed(const Access& access) override {
    if (access.area->kind != Area::Kind::global) return;
    Grid& grid = access.warp.grid;
    const Lanes early = lanes_where(access.lanes & ~awaited_.of(access.warp), [&](unsigned lane) {
      const Range bytes{access.offsets[lane], access.offsets[lane] + access.manner.size};
      // Like the previous kernel's, a volatile or atomic access counts as an update.
      const Effect effect = access.manner.scope == Scope::device ? Effect::updates : access.manner.effect;
      return grid.memory.conflicts_with_previous(access.area->segment, bytes, effect);
    });
    if (early == 0) return;
    access.warp.note(Report::Kind::race, access.instruction, first_of(early),
                     access.action(first_of(early)) +
                         " before cudaGridDependencySynchronize(), and races with the previous kernel, which this "
                         "launch may overlap");
  }

 private:
  Notes<Warp, Lanes> awaited_;
  Notes<Block, bool> has_told_;  ///< In a cluster's first block.
};

}  // namespace

std::unique_ptr<Observer> observe_overlap(Grid& grid) {
  return grid.launch.overlaps_previous ? std::make_unique<OverlapObserver>() : nullptr;
}

}  // namespace cudaxx::emulator::ptx
