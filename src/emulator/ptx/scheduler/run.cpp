// The scheduler. One host thread runs a cluster until it ends or seems to wait for another, and within it a warp at a
// time.
#include "emulator/ptx/scheduler/run.hpp"

#include <algorithm>
#include <cfenv>
#include <list>
#include <random>

#include "emulator/ptx/instructions/mbarrier.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// How many branches a warp takes before another has its turn.
constexpr unsigned branches_a_turn = 4096;
/// Clusters start in order, as code that waits for earlier blocks assumes, but for a shuffle within this many.
constexpr std::uint64_t shuffled_clusters = 8;
/// A cluster that keeps busy may still be waiting for another. It gives way after so many polls of global memory, or
/// after fewer if it changes nothing there.
constexpr Cluster::Polls polls_a_turn{.in_all = 1024, .since_change = 64};

Lanes runnable(const Warp& warp) { return warp.alive & ~warp.gathering & ~warp.at_barrier & ~warp.at_cluster_barrier; }

/// The lanes of `group` in which the guard lets the instruction run.
Lanes pass_guard(Warp& warp, const Instruction& instruction, Operand guard, Lanes group) {
  const Row& predicate = warp.in(guard);
  const Lanes holds = lanes_where(group, [&](unsigned lane) { return predicate[lane] % 2 == 1; });
  if (instruction.transfers_control || instruction.outputs.empty()) warp.decide(instruction, guard, group, "a branch");
  return instruction.guard_is_negated ? group & ~holds : holds;
}

/// Runs the lowest of the `ready` lanes until they branch or catch up with others. Gives those lanes.
Lanes run_lowest(Warp& warp, Lanes ready) {
  Grid& grid = warp.grid;
  Warp::Position position = ~Warp::Position{0};
  for_each_lane(ready, [&](unsigned lane) { position = std::min(position, warp.positions[lane]); });
  const Lanes group = lanes_where(ready, [&](unsigned lane) { return warp.positions[lane] == position; });
  Warp::Position others = ~Warp::Position{0};
  for_each_lane(ready & ~group, [&](unsigned lane) { others = std::min(others, warp.positions[lane]); });

  const Instruction* const first = &grid.program.code[static_cast<std::uint32_t>(position)];
  const Instruction* instruction = first;
  const auto active = [&] {
    return instruction->guard ? pass_guard(warp, *instruction, *instruction->guard, group) : group;
  };
  warp.enter(first->function);
  try {
    for (; position != others && !instruction->transfers_control; ++instruction, ++position) {
      if (const Lanes lanes = active()) instruction->run(warp, *instruction, lanes);
    }
  } catch (const Fault&) {
    grid.tell(&Observer::interrupted, warp, std::span(first, instruction + 1), group);
    throw;
  }
  const unsigned transfers = position != others ? 1 : 0;
  for_each_lane(group, [&](unsigned lane) { warp.positions[lane] = position + transfers; });

  grid.tell(&Observer::advanced, warp, std::span(first, instruction + transfers), group);
  if (const Lanes lanes = transfers == 1 ? active() : 0) instruction->run(warp, *instruction, lanes);
  return group;
}

/// Gives whether the warp got on, as opposed to only waiting for memory to change.
bool take_turn(Warp& warp) {
  warp.activity.loaded_in_turn = warp.activity.changed_in_turn = false;
  for (unsigned branches = 1;; ++branches) {
    const Lanes ready = runnable(warp) & ~warp.yielding;
    if (ready == 0) return std::exchange(warp.yielding, 0) == 0;
    const Lanes group = run_lowest(warp, ready);
    if (branches % branches_a_turn != 0) continue;
    // So many loads with no store may be a wait on a flag that is not volatile.
    if (!warp.activity.loaded_in_turn || warp.activity.changed_in_turn) return true;
    warp.yielding |= group;
  }
}

[[noreturn]] void fail_stuck(const Cluster& cluster) {
  std::vector<std::pair<const Warp*, unsigned>> waiting;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps)
      for_each_lane(warp.alive, [&](unsigned lane) { waiting.emplace_back(&warp, lane); });
  }
  const auto place = [](const auto& thread) { return thread.first->waits_at[thread.second]; };
  const auto other =
      std::ranges::find_if(waiting, [&](const auto& thread) { return place(thread) != place(waiting.front()); });
  std::string problem = "waits for threads that never come";
  if (other != waiting.end())
    problem += ", while " + other->first->describe(*place(*other), other->second) + " waits too";
  waiting.front().first->fail(Report::Kind::deadlock, *place(waiting.front()), waiting.front().second, problem);
}

class Scheduler {
 public:
  explicit Scheduler(Grid& grid)
      : grid_(grid),
        cluster_size_(static_cast<unsigned>(count_of(grid.cluster_shape))),
        cluster_count_(count_of(grid.launch.grid) / cluster_size_),
        capacity_(std::max<std::size_t>(grid.launch.resident_blocks / cluster_size_, 1)),
        warps_a_block_((grid.block_size + lane_count - 1) / lane_count),
        random_(grid.launch.seed) {
    for (unsigned rank = 0; rank < cluster_size_; ++rank) {
      for (unsigned warp = 0; warp < warps_a_block_; ++warp) warp_order_.emplace_back(rank, warp);
    }
  }

  void run() {
    for (start_clusters(1); !resident_.empty();) {
      const std::size_t before = resident_.size();
      for (auto cluster = resident_.begin(); cluster != resident_.end();) {
        const auto current = cluster++;
        if (run_cluster(*current)) idle_.splice(idle_.end(), resident_, current);
      }
      // If all are waiting, it may be for a cluster that has not started.
      start_clusters(resident_.size() == before ? std::min(before, capacity_ - before) : resident_.empty() ? 1 : 0);
    }
  }

  /// What to add to a deadlock's report: the `mbarrier`s that are waited for, or that blocks had no room to start.
  std::string explain_deadlock() const {
    if (std::string waits = describe_failed_tests(*running_); !waits.empty()) return waits;
    if (resident_.size() < capacity_ || (upcoming_.empty() && numbered_ == cluster_count_)) return {};
    return ". The device holds only " + std::to_string(resident_.size() * cluster_size_) + " of its " +
           std::to_string(cluster_count_ * cluster_size_) + " blocks at once, so none may wait for a later one";
  }

 private:
  void start_clusters(std::size_t count) {
    for (; count > 0 && (!upcoming_.empty() || numbered_ < cluster_count_); --count) {
      if (upcoming_.empty()) {
        while (upcoming_.size() < shuffled_clusters && numbered_ < cluster_count_) upcoming_.push_back(numbered_++);
        std::ranges::shuffle(upcoming_, random_);
      }
      if (idle_.empty()) make_cluster();
      resident_.splice(resident_.end(), idle_, idle_.begin());
      start_cluster(resident_.back(), upcoming_.back());
      upcoming_.pop_back();
    }
  }

  void make_cluster() {
    Cluster& cluster = idle_.emplace_back();
    for (unsigned rank = 0; rank < cluster_size_; ++rank) {
      Block& block = cluster.blocks.emplace_back(cluster, rank, blocks_made_++);
      for (unsigned i = 0; i < warps_a_block_; ++i)
        block.warps.emplace_back(grid_, block, block.serial * warps_a_block_ + i);
    }
  }

  void start_cluster(Cluster& cluster, std::uint64_t number) {
    const Extent& blocks = grid_.launch.grid;
    const Extent& shape = grid_.cluster_shape;
    cluster.index = coordinates_of(number, {blocks[0] / shape[0], blocks[1] / shape[1], blocks[2] / shape[2]});
    cluster.live_blocks = cluster_size_;
    cluster.barrier_phase = 0;
    for (Block& block : cluster.blocks) {
      block.index = coordinates_of(block.rank, shape);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) block.index[axis] += cluster.index[axis] * shape[axis];
      start_block(block);
    }
  }

  void start_block(Block& block) {
    const Extent& blocks = grid_.launch.grid;
    block.first_thread =
        ((block.index[2] * blocks[1] + block.index[1]) * blocks[0] + block.index[0]) * grid_.block_size;
    block.live_warps = warps_a_block_;
    block.deliveries.clear();
    for (Barrier& barrier : block.barriers) barrier.arrived_warps = 0;
    for (const auto& memory : block.shared) {
      if (memory) memory->is_in_use = false;
    }
    for (unsigned i = 0; i < warps_a_block_; ++i) start_warp(block.warps[i], i);
    grid_.tell(&Observer::started, block);
  }

  void start_warp(Warp& warp, unsigned number) const {
    const Launch& launch = grid_.launch;
    warp.number = number;
    warp.first_thread = warp.block.first_thread + number * lane_count;
    warp.alive = static_cast<Lanes>(low_mask(grid_.block_size - number * lane_count));
    warp.activity = {};
    warp.products = {};
    warp.has_fenced_products = false;
    warp.cleared_in_cluster = 0;
    warp.failed_test.reset();
    warp.stacks.forget();
    warp.enter(launch.kernel);
    std::ranges::fill(warp.current->unwritten, 0);
    warp.out(frame_register).fill(layout::local);
    for_each_lane(warp.alive, [&](unsigned lane) {
      warp.threads[lane].frames.clear();
      warp.threads[lane].bulk_copies.members.clear();
      warp.jump(lane, grid_.program.functions[launch.kernel].entry);
    });
  }

  /// Runs it while any of its warps gets on. Gives whether it has ended.
  bool run_cluster(Cluster& cluster) {
    running_ = &cluster;
    Cluster::Polls& polls = cluster.polls = {};
    for (bool got_on = true; got_on && cluster.live_blocks > 0;) {
      got_on = false;
      bool any_ran = false;
      std::ranges::shuffle(warp_order_, random_);
      for (const auto& [rank, number] : warp_order_) {
        Warp& warp = cluster.blocks[rank].warps[number];
        if (runnable(warp) == 0) continue;
        any_ran = true;
        got_on |= take_turn(warp);
      }
      if (!any_ran) fail_stuck(cluster);
      if (polls.in_all >= polls_a_turn.in_all || polls.since_change >= polls_a_turn.since_change) break;
    }
    return cluster.live_blocks == 0;
  }

  Grid& grid_;
  const unsigned cluster_size_;
  const std::uint64_t cluster_count_;
  const std::size_t capacity_;  ///< In clusters.
  const unsigned warps_a_block_;
  std::uint64_t numbered_ = 0;
  std::size_t blocks_made_ = 0;
  std::vector<std::uint64_t> upcoming_;
  std::list<Cluster> resident_;
  std::list<Cluster> idle_;  ///< They have ended, and later ones reuse their memory.
  const Cluster* running_ = nullptr;
  std::mt19937_64 random_;
  std::vector<std::pair<unsigned, unsigned>>
      warp_order_;  ///< Each warp of a cluster, by its block's rank and its number.
};

/// Kernels round to nearest and keep subnormal numbers, whatever the program has set for itself.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&outer_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&outer_); }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

 private:
  std::fenv_t outer_{};
};

}  // namespace

Outcome run(const Launch& launch, DeviceMemory& memory) {
  const DefaultFloatingPoint floating_point;
  Grid grid(launch, memory);
  grid.observers = observers_for(grid);
  std::optional<Fault> fault;
  Scheduler scheduler(grid);
  try {
    scheduler.run();
  } catch (const Fault& caught) {
    fault = caught;
    if (fault->report.kind == Report::Kind::deadlock) fault->report.description += scheduler.explain_deadlock();
  }
  Outcome outcome;
  grid.tell(&Observer::finished, outcome);
  outcome.printed = std::move(grid.printed);
  outcome.conditions = std::move(grid.conditions);
  for (Grid::Finding& finding : grid.findings) {
    const auto is_same = [&](const Report& known) { return known.is_same_mistake(finding.report); };
    if (std::ranges::none_of(outcome.reports, is_same)) outcome.reports.push_back(std::move(finding.report));
  }
  if (fault) {
    outcome.end = fault->end;
    outcome.reports.push_back(fault->report);
  }
  return outcome;
}

}  // namespace cudaxx::emulator::ptx
