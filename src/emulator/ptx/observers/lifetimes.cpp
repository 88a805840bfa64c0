// Reports an access to the shared memory of another block that may not have started yet, or may have exited already.
// An access that does come after the exit faults by itself; this finds those that only the schedule has saved.
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class LifetimeObserver : public Observer {
 public:
  explicit LifetimeObserver(OrderObserver& order) : order_(order) {}

  void started(const Block& block) override {
    lives_.of(block) = Life{Touch{block.first_thread, order_.ordering().now()}, {}};
  }

  void accessed(const Access& access) override {
    Warp& warp = access.warp;
    if (access.owner == nullptr || access.owner == &warp.block) return;
    const unsigned lane = first_of(access.lanes);
    Life& life = lives_.of(*access.owner);
    if (warp.block.cluster.barrier_phase == 0 &&
        !order_.ordering().is_before(life.start, order_.order_of(warp), lane)) {
      warp.note(Report::Kind::race, access.instruction, lane,
                access.action(lane) + " in the block of rank " + std::to_string(access.owner->rank) +
                    ", which may not have started; synchronise the cluster first");
    }
    life.visits[{warp.serial, &access.instruction}].record(order_.touch_of(access, order_.ordering().now()), lane);
  }

  /// Even a relaxed barrier shows that the accesses before it are over, unless an operation makes them.
  void cluster_met(const Cluster& cluster) override {
    for (const Block& block : cluster.blocks)
      std::erase_if(lives_.of(block).visits,
                    [&](const auto& visit) { return !order_.ordering().is_operation(visit.second); });
  }

  void ended(Warp& warp, const Instruction& instruction, Lanes lanes) override {
    auto& visits = lives_.of(warp.block).visits;
    for_each_lane(lanes, [&](unsigned lane) {
      std::erase_if(visits, [&](const auto& visit) {
        return order_.ordering().is_before(visit.second, order_.order_of(warp), lane);
      });
    });
    if (visits.empty() || warp.alive != 0 || warp.block.live_warps > 1) return;
    const Touch& visit = visits.begin()->second;
    warp.note(Report::Kind::race, instruction, first_of(lanes),
              "ends its block, whose shared memory " + order_.describe(visit) +
                  " may still use; synchronise the cluster before a block exits",
              &order_.instruction_of(visit));
  }

 private:
  struct Life {
    Touch start;
    /// The latest access from another block by each warp at each instruction, until it is known to be over.
    std::map<std::pair<std::size_t, const Instruction*>, Touch> visits;
  };

  OrderObserver& order_;
  Notes<Block, Life> lives_;
};

}  // namespace

std::unique_ptr<Observer> observe_lifetimes(Grid& grid, OrderObserver& order) {
  return count_of(grid.cluster_shape) > 1 ? std::make_unique<LifetimeObserver>(order) : nullptr;
}

}  // namespace cudaxx::emulator::ptx
