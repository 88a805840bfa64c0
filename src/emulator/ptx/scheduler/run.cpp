// The scheduler. One host thread runs a block until it ends or seems to wait for another, and within it a warp at a
// time.
#include "emulator/ptx/scheduler/run.hpp"

#include <algorithm>
#include <cfenv>
#include <list>
#include <numeric>
#include <random>

#include "emulator/ptx/machine.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// How many branches a warp takes before another has its turn.
constexpr unsigned branches_a_turn = 4096;
/// Blocks start in order, as code that waits for earlier blocks assumes, but for a shuffle within this many.
constexpr std::uint64_t shuffled_blocks = 8;
/// A block that keeps busy may still be waiting for another. It gives way after so many polls of global memory, or
/// after fewer if it changes nothing there.
constexpr Block::Polls polls_a_turn{.in_all = 1024, .since_change = 64};

Lanes runnable(const Warp& warp) { return warp.alive & ~warp.gathering & ~warp.at_barrier; }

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

[[noreturn]] void fail_stuck(const Block& block) {
  std::vector<std::pair<const Warp*, unsigned>> waiting;
  for (const Warp& warp : block.warps)
    for_each_lane(warp.alive, [&](unsigned lane) { waiting.emplace_back(&warp, lane); });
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
        block_count_(std::uint64_t{grid.launch.grid[0]} * grid.launch.grid[1] * grid.launch.grid[2]),
        random_(grid.launch.seed),
        warp_order_((grid.block_size + lane_count - 1) / lane_count) {
    std::iota(warp_order_.begin(), warp_order_.end(), 0);
  }

  void run() {
    const std::size_t capacity = grid_.launch.resident_blocks;
    for (start_blocks(1); !resident_.empty();) {
      const std::size_t before = resident_.size();
      for (auto block = resident_.begin(); block != resident_.end();) {
        const auto current = block++;
        if (run_block(*current)) idle_.splice(idle_.end(), resident_, current);
      }
      // If all are waiting, it may be for a block that has not started.
      start_blocks(resident_.size() == before ? std::min(before, capacity - before) : resident_.empty() ? 1 : 0);
    }
  }

  /// What to add to a deadlock's report if blocks are left that had no room to start.
  std::string crowding() const {
    if (resident_.size() < grid_.launch.resident_blocks || (upcoming_.empty() && numbered_ == block_count_)) return {};
    return ". The device holds only " + std::to_string(resident_.size()) + " of its " + std::to_string(block_count_) +
           " blocks at once, so none may wait for a later one";
  }

 private:
  void start_blocks(std::size_t count) {
    for (; count > 0 && (!upcoming_.empty() || numbered_ < block_count_); --count) {
      if (upcoming_.empty()) {
        while (upcoming_.size() < shuffled_blocks && numbered_ < block_count_) upcoming_.push_back(numbered_++);
        std::ranges::shuffle(upcoming_, random_);
      }
      if (idle_.empty()) idle_.emplace_back(resident_.size());
      resident_.splice(resident_.end(), idle_, idle_.begin());
      start_block(resident_.back(), upcoming_.back());
      upcoming_.pop_back();
    }
  }

  void start_block(Block& block, std::uint64_t number) {
    const Extent& extent = grid_.launch.grid;
    block.index = {static_cast<unsigned>(number % extent[0]), static_cast<unsigned>(number / extent[0] % extent[1]),
                   static_cast<unsigned>(number / extent[0] / extent[1])};
    block.first_thread = static_cast<ThreadId>(number * grid_.block_size);
    block.live_warps = static_cast<unsigned>(warp_order_.size());
    for (Barrier& barrier : block.barriers) barrier.arrived_warps = 0;
    for (auto& [address, memory] : block.shared) memory.is_in_use = false;
    while (block.warps.size() < block.live_warps) block.warps.emplace_back(grid_, block, warps_made_++);
    for (unsigned i = 0; i < block.live_warps; ++i) start_warp(block.warps[i], i);
    grid_.tell(&Observer::started, block);
  }

  void start_warp(Warp& warp, unsigned number) const {
    const Launch& launch = grid_.launch;
    warp.number = number;
    warp.first_thread = warp.block.first_thread + number * lane_count;
    warp.alive = static_cast<Lanes>(low_mask(grid_.block_size - number * lane_count));
    warp.activity = {};
    warp.stacks.forget();
    warp.enter(launch.kernel);
    std::ranges::fill(warp.current->unwritten, 0);
    warp.out(frame_register).fill(layout::local);
    for_each_lane(warp.alive, [&](unsigned lane) {
      warp.threads[lane].frames.clear();
      warp.jump(lane, grid_.program.functions[launch.kernel].entry);
    });
  }

  /// Runs it while any of its warps gets on. Gives whether it has ended.
  bool run_block(Block& block) {
    block.polls = {};
    for (bool got_on = true; got_on && block.live_warps > 0;) {
      got_on = false;
      bool any_ran = false;
      std::ranges::shuffle(warp_order_, random_);
      for (const unsigned number : warp_order_) {
        if (runnable(block.warps[number]) == 0) continue;
        any_ran = true;
        got_on |= take_turn(block.warps[number]);
      }
      if (!any_ran) fail_stuck(block);
      if (block.polls.in_all >= polls_a_turn.in_all || block.polls.since_change >= polls_a_turn.since_change) break;
    }
    return block.live_warps == 0;
  }

  Grid& grid_;
  std::uint64_t block_count_;
  std::uint64_t numbered_ = 0;
  std::size_t warps_made_ = 0;
  std::vector<std::uint64_t> upcoming_;
  std::list<Block> resident_;
  std::list<Block> idle_;  ///< They have ended, and later blocks reuse their memory.
  std::mt19937_64 random_;
  std::vector<unsigned> warp_order_;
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
  for (const auto observe : all_observers) {
    if (auto observer = observe(grid)) grid.observers.push_back(std::move(observer));
  }
  std::optional<Fault> fault;
  Scheduler scheduler(grid);
  try {
    scheduler.run();
  } catch (const Fault& caught) {
    fault = caught;
    if (fault->report.kind == Report::Kind::deadlock) fault->report.description += scheduler.crowding();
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
