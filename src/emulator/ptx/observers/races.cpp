// Reports accesses of two threads to the same bytes that nothing orders, and gives the launch's footprints.
#include <algorithm>
#include <ranges>
#include <set>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/observers/history.hpp"
#include "emulator/ptx/observers/notes.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class RaceObserver : public Observer {
 public:
  explicit RaceObserver(Grid& grid) : grid_(grid), ordering_(grid.block_size) {}

  void started(const Block& block) override {
    BlockOrder& order = blocks_.of(block);
    order = {{}, block.first_thread};
    for (const Warp& warp : block.warps) {
      warps_.of(warp).reset(order, warp.first_thread);
      last_loads_.of(warp) = {};
    }
    for (const auto& [address, memory] : block.shared) history_of(memory.area).forget();
  }

  void accessed(const Access& access) override {
    if (!access.area->is_common()) return;
    const bool reads = access.manner.effect == Effect::reads;
    switch (access.manner.purpose) {
      case Purpose::registers: return access.manner.scope == Scope::none ? note_plain(access) : note_strong(access);
      case Purpose::copy_start:
        return reads ? note_reads(access, access.lanes) : note_writes(access, access.lanes, Touch::in_flight);
      case Purpose::copy_end: return note_landing(access);
      case Purpose::barrier:
      case Purpose::built_in: return;
    }
  }

  void fenced(Warp& warp, Lanes lanes, Scope scope) override { ordering_.fence(warps_.of(warp), lanes, scope); }

  void arrived(Warp& warp, Lanes lanes, const Row& barriers) override {
    WarpOrder& order = warps_.of(warp);
    for_each_lane(lanes, [&](unsigned lane) { ordering_.publish(order, lane, {barriers[lane], Scope::block}, true); });
  }

  void passed(Warp& warp, Lanes lanes, const Row& barriers) override {
    WarpOrder& order = warps_.of(warp);
    for_each_lane(lanes, [&](unsigned lane) { ordering_.acquire(order, lane, {barriers[lane], Scope::block}); });
  }

  void lanes_met(Warp& warp, Lanes lanes) override {
    ordering_.synchronize(warps_.of(warp), lanes, lanes == warp.alive);
  }

  void warps_met(const Block& block, std::span<Warp* const> warps) override {
    if (warps.size() != block.live_warps) return;
    for (const Warp* warp : warps) ordering_.share_with_block(warps_.of(*warp));
    ordering_.synchronize(blocks_.of(block));
  }

  void finished(Outcome& outcome) override {
    for (const Excuse& excuse : std::views::reverse(excuses_)) {
      if (peeks_.contains(excuse.load)) grid_.findings.erase(grid_.findings.begin() + excuse.finding);
    }
    for (const auto& [address, memory] : grid_.allocations)
      outcome.footprints.push_back(history_of(memory.area).footprint());
  }

 private:
  /// Each lane's latest plain load.
  struct LastLoads {
    Row addresses{};
    std::array<std::uint32_t, lane_count> instructions{};
  };
  /// A finding is withdrawn if that load turns out to be among `peeks_`.
  struct Excuse {
    std::ptrdiff_t finding;
    std::uint32_t load;
  };

  History& history_of(const Area& area) { return histories_.of(area, area.segment); }

  template <class Visit>
  void for_each_cell(const Access& access, Lanes lanes, Visit visit) {
    history_of(*access.area).for_each_cell(lanes, access.addresses.of_lane, access.manner.size, visit);
  }

  /// What the access would leave in the history for the warp's first lane.
  Touch touch_of(const Access& access, Time time) const {
    return Touch{access.warp.first_thread, time, (grid_.number_of(access.instruction) + 1) & 0xffffffU,
                 access.manner.effect, access.manner.scope};
  }

  void note_plain(const Access& access) {
    if (access.manner.effect != Effect::reads) return note_writes(access, access.lanes, ordering_.now());
    note_reads(access, access.lanes);
    LastLoads& last = last_loads_.of(access.warp);
    const std::uint32_t at = grid_.number_of(access.instruction);
    if (access.lanes == all_lanes) {
      last.addresses = access.addresses.of_lane;
      last.instructions.fill(at);
      return;
    }
    for_each_lane(access.lanes, [&](unsigned lane) {
      last.addresses[lane] = access.addresses.of_lane[lane];
      last.instructions[lane] = at;
    });
  }

  /// An atomic or volatile access orders others, so each lane's is complete before the next begins.
  void note_strong(const Access& access) {
    const Manner& manner = access.manner;
    WarpOrder& order = warps_.of(access.warp);
    const LastLoads& last = last_loads_.of(access.warp);
    for_each_lane(access.lanes, [&](unsigned lane) {
      const Channel channel{access.addresses.of_lane[lane],
                            access.area->kind == Area::Kind::shared ? Scope::block : manner.scope};
      if (manner.effect == Effect::updates && last.addresses[lane] == channel.address)
        peeks_.insert(last.instructions[lane]);
      if (manner.effect == Effect::reads) {
        note_reads(access, only(lane));
      } else {
        note_writes(access, only(lane), ordering_.now());
      }
      if (manner.effect != Effect::writes) ordering_.acquire(order, lane, channel);
      if (manner.effect != Effect::reads) ordering_.publish(order, lane, channel, manner.releases);
    });
  }

  void note_reads(const Access& access, Lanes lanes) {
    const Viewpoint view = ordering_.viewpoint(warps_.of(access.warp));
    const Touch touch = touch_of(access, ordering_.now());
    for_each_cell(access, lanes, [&, view, touch](unsigned lane, Cell& cell) {
      if (!view.sees(cell.write, lane)) compare(access, lane, cell.write);
      // It replaces the first read only if it is known to come after that one.
      cell.reads[view.sees(cell.reads[0], lane) ? 0 : 1].record(touch, lane);
    });
  }

  /// A store that changes nothing does not race with the last write: many threads may set one flag.
  void note_writes(const Access& access, Lanes lanes, Time time) {
    const Manner& manner = access.manner;
    const Viewpoint view = ordering_.viewpoint(warps_.of(access.warp));
    const bool is_store = manner.purpose == Purpose::registers && manner.effect == Effect::writes;
    const Touch touch = touch_of(access, time);
    for_each_cell(access, lanes, [&, view, touch](unsigned lane, Cell& cell) {
      const bool matters = !is_store || has(access.changed, lane) || cell.write.time == Touch::in_flight;
      if (matters && !view.sees(cell.write, lane)) compare(access, lane, cell.write);
      for (Touch& read : cell.reads) {
        if (!view.sees(read, lane)) compare(access, lane, read);
      }
      if (manner.scope == Scope::none) cell.reads = {};
      cell.write.record(touch, lane);
    });
  }

  /// The copy was checked when it began.
  void note_landing(const Access& access) {
    const Touch touch = touch_of(access, ordering_.now());
    for_each_cell(access, access.lanes, [&](unsigned lane, Cell& cell) { cell.write.record(touch, lane); });
  }

  /// For an earlier access that neither program order nor a barrier of the block puts before the lane's.
  [[gnu::noinline]] void compare(const Access& access, unsigned lane, Touch& earlier) {
    const Manner& ours = access.manner;
    const WarpOrder& order = warps_.of(access.warp);
    const Scope theirs = earlier.scope;
    if (std::min(theirs, ours.scope) >= (ordering_.in_block(earlier, order) ? Scope::block : Scope::device)) {
      // To see a write puts it before whatever the reader does next.
      if (ours.effect == Effect::reads) earlier.time = Touch::settled;
      return;
    }
    const std::uint32_t first = earlier.instruction - 1U;
    const std::uint32_t second = grid_.number_of(access.instruction);
    if (!grid_.is_news(Report::Kind::race, first, second) || ordering_.is_before(earlier, order, lane)) return;
    const auto finding = std::ssize(grid_.findings);
    if (earlier.effect == Effect::reads && ours.scope != Scope::none) excuses_.push_back({finding, first});
    if (ours.effect == Effect::reads && theirs != Scope::none) excuses_.push_back({finding, second});
    grid_.findings.push_back(
        {access.warp.report(Report::Kind::race, access.instruction, lane, describe(access, lane, earlier)), first,
         second});
  }

  std::string describe(const Access& access, unsigned lane, const Touch& earlier) const {
    const Program& program = grid_.program;
    const std::string where = access.area->kind == Area::Kind::shared
                                  ? program.shared[shared_variable_at(access.addresses.of_lane[lane])].name
                                  : "a global allocation";
    const std::string what = earlier.time == Touch::in_flight
                                 ? "starts to copy there and has not waited for the copy"
                                 : std::string(verb_of(earlier.effect)) + "; no barrier or fence orders the two";
    return access.action(lane) + " (byte " + std::to_string(access.offsets[lane]) + " of " + where +
           "), and races with " + grid_.name_of(earlier.thread) + " at " +
           program.place_of(program.code[earlier.instruction - 1U]) + ", which " + what;
  }

  Grid& grid_;
  Ordering ordering_;
  Notes<Block, BlockOrder> blocks_;
  Notes<Warp, WarpOrder> warps_;
  Notes<Warp, LastLoads> last_loads_;
  Notes<Area, History> histories_;
  /// Plain loads that only guess a value for an atomic on the same address, as a compare-and-swap loop begins.
  std::set<std::uint32_t> peeks_;
  std::vector<Excuse> excuses_;
};

}  // namespace

std::unique_ptr<Observer> observe_races(Grid& grid) { return std::make_unique<RaceObserver>(grid); }

}  // namespace cudaxx::emulator::ptx
