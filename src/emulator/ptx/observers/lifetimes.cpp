// Reports the use of an `mbarrier` that may not have been initialised yet, and of the shared memory of another block
// that may not have started yet or may have exited already. A use that does come too early or too late faults by
// itself; this finds those that only the schedule has saved.
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class LifetimeObserver : public Observer {
 public:
  explicit LifetimeObserver(OrderObserver& order) : order_(order) {}

  void started(const Block& block) override { lives_.of(block) = Life{Touch{block.first_thread, now()}}; }

  void accessed(const Access& access) override {
    if (access.owner == nullptr) return;
    Life& life = lives_.of(*access.owner);
    if (access.owner != &access.warp.block) {
      note_visit(access, life);
    } else if (access.manner.scope != Scope::none && access.manner.effect != Effect::writes) {
      forget_seen_visits(access, life);
    }
    if (access.manner.purpose == Purpose::barrier)
      for_each_lane(access.lanes, [&](unsigned lane) { note_barrier(access, lane, life); });
  }

  /// Even a relaxed barrier shows that the accesses before it are over, unless an operation makes them.
  void cluster_met(const Cluster& cluster) override {
    for (const Block& block : cluster.blocks) {
      Life& life = lives_.of(block);
      life.barriers.clear();
      std::erase_if(life.visits,
                    [&](const auto& visit) { return !order_.ordering().is_operation(visit.second.touch); });
    }
  }

  void ended(Warp& warp, const Instruction& instruction, Lanes lanes) override {
    auto& visits = lives_.of(warp.block).visits;
    for_each_lane(lanes, [&](unsigned lane) {
      std::erase_if(visits, [&](const auto& visit) { return is_before(visit.second.touch, warp, lane); });
    });
    if (visits.empty() || warp.alive != 0 || warp.block.live_warps > 1) return;
    const Touch& visit = visits.begin()->second.touch;
    warp.note(Report::Kind::race, instruction, first_of(lanes),
              "ends its block, whose shared memory " + order_.describe(visit) +
                  " may still use; synchronise the cluster before a block exits",
              &order_.instruction_of(visit));
  }

 private:
  struct Visit {
    Touch touch;
    Address address = 0;
  };

  struct Life {
    Touch start;
    std::map<Address, Touch> barriers{};  ///< The initialisation of each.
    /// The latest access from another block by each warp at each instruction, until it is known to be over.
    std::map<std::pair<std::size_t, const Instruction*>, Visit> visits{};
  };

  Time now() const { return order_.ordering().now(); }
  bool is_before(const Touch& touch, const Warp& warp, unsigned lane) const {
    return order_.ordering().is_before(touch, order_.order_of(warp), lane);
  }

  void note_visit(const Access& access, Life& life) const {
    const Warp& warp = access.warp;
    const unsigned lane = first_of(access.lanes);
    if (warp.block.cluster.barrier_phase == 0 && !is_before(life.start, warp, lane)) {
      warp.note(Report::Kind::race, access.instruction, lane,
                access.action(lane) + " in the block of rank " + std::to_string(access.owner->rank) +
                    ", which may not have started; synchronise the cluster first");
    }
    Visit& visit = life.visits[{warp.serial, &access.instruction}];
    visit.touch.record(order_.touch_of(access, now()), lane);
    visit.address = access.addresses.of_lane[lane];
  }

  /// A block that reads a flag of its own has seen the atomics that others made there.
  static void forget_seen_visits(const Access& access, Life& life) {
    std::erase_if(life.visits, [&](const auto& visit) {
      const auto is_there = [&](unsigned lane) { return access.addresses.of_lane[lane] == visit.second.address; };
      return visit.second.touch.scope != Scope::none && lanes_where(access.lanes, is_there) != 0;
    });
  }

  void note_barrier(const Access& access, unsigned lane, Life& life) const {
    const Address address = access.addresses.of_lane[lane];
    if (access.manner.effect == Effect::writes)
      return life.barriers[address].record(order_.touch_of(access, now()), lane);
    const auto found = life.barriers.find(address);
    if (found == life.barriers.end() || is_before(found->second, access.warp, lane)) return;
    access.warp.note(Report::Kind::race, access.instruction, lane,
                     "uses the mbarrier at " + access.warp.grid.shared.describe(address) + ", which " +
                         order_.describe(found->second) + " initialises; no barrier orders the two",
                     &order_.instruction_of(found->second));
  }

  OrderObserver& order_;
  Notes<Block, Life> lives_;
};

}  // namespace

std::unique_ptr<Observer> observe_lifetimes(Grid& grid, OrderObserver& order) {
  const bool has_use = grid.needs.uses_tiles || count_of(grid.cluster_shape) > 1;
  return has_use ? std::make_unique<LifetimeObserver>(order) : nullptr;
}

}  // namespace cudaxx::emulator::ptx
