// Reports accesses of two threads to the same bytes that nothing orders, and gives the launch's footprints.
//
// Programs use `volatile` both for flags and for data. A place is taken for a flag if some thread polls it: reads it,
// by a volatile load or an atomic, and may branch on the value. Elsewhere, volatile accesses race as plain ones do.
#include <algorithm>
#include <ranges>
#include <set>

#include "emulator/ptx/observers/history.hpp"
#include "emulator/ptx/observers/notes.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class RaceObserver : public OrderObserver {
 public:
  explicit RaceObserver(Grid& grid)
      : OrderObserver(grid), has_shared_memory_(grid.launch.dynamic_shared_bytes + grid.needs.shared_bytes > 0) {}

  void started(const Block& block) override {
    OrderObserver::started(block);
    for (const auto& memory : block.shared) {
      if (memory) history_of(memory->area).forget();
    }
  }

  void accessed(const Access& access) override {
    if (!access.area->is_common()) return;
    // CUB's threads may all drop what they do not want in one place.
    if (grid_.is_library && access.area->kind == Area::Kind::shared && is_plain_library_access(access)) return;
    const bool reads = access.manner.effect == Effect::reads;
    switch (access.manner.purpose) {
      case Purpose::registers: return access.manner.scope == Scope::none ? note_plain(access) : note_strong(access);
      case Purpose::fragment: return note_plain(access);
      case Purpose::operation:
        return reads ? note_operation_reads(access) : note_writes(access, access.lanes, ordering_.now());
      case Purpose::copy_start:
        return reads ? note_reads(access, access.lanes) : note_writes(access, access.lanes, Touch::in_flight);
      case Purpose::copy_end: return note_landing(access);
      case Purpose::barrier:
      case Purpose::built_in: return;
    }
  }

  void finished(Outcome& outcome) override {
    for (const Excuse& excuse : std::views::reverse(excuses_)) {
      if (excuse.was_polled || (excuse.load && peeks_.contains(*excuse.load)))
        grid_.findings.erase(grid_.findings.begin() + excuse.finding);
    }
    for (const auto& [address, memory] : grid_.allocations)
      outcome.footprints.push_back(history_of(memory.area).footprint());
  }

 private:
  /// A finding is withdrawn if its `load` turns out to be among `peeks_`, or its `flag` is polled.
  struct Excuse {
    std::ptrdiff_t finding;
    std::optional<std::uint32_t> load{};
    std::optional<Address> flag{};
    bool was_polled = false;
  };

  bool is_in_library(const Access& access) const {
    const Program& program = grid_.program;
    return program.file_of(program.locations[access.instruction.location]).is_library;
  }

  bool is_plain_library_access(const Access& access) const {
    return access.manner.purpose == Purpose::registers && access.manner.scope == Scope::none && is_in_library(access);
  }

  History& history_of(const Area& area) { return histories_.of(area, area.segment); }

  template <class Visit>
  void for_each_cell(const Access& access, Lanes lanes, Visit visit) {
    history_of(*access.area).for_each_cell(lanes, access.addresses.of_lane, access.manner.size, visit);
  }

  void note_plain(const Access& access) {
    if (access.manner.effect == Effect::reads) return note_reads(access, access.lanes);
    // In place, Thrust stores an element that stays where it is while the next block reads it.
    const Lanes harmless =
        grid_.is_library && access.area->kind == Area::Kind::global ? access.lanes & ~access.changed : 0;
    note_writes(access, access.lanes & ~harmless, ordering_.now());
    const Touch touch = touch_of(access, Touch::settled);
    for_each_cell(access, harmless, [&](unsigned lane, Cell& cell) {
      if (cell.write.instruction == 0) cell.write.record(touch, lane);
    });
  }

  /// An atomic or volatile access orders others, so each lane's is complete before the next begins.
  void note_strong(const Access& access) {
    const Manner& manner = access.manner;
    WarpOrder& order = order_of(access.warp);
    const bool counts = manner.update == Update::add || manner.update == Update::inc || manner.update == Update::dec;
    if (manner.update && !counts) note_peeks(access);
    const bool speaks_for_block = manner.effect == Effect::writes && std::has_single_bit(access.lanes);
    for_each_lane(access.lanes, [&](unsigned lane) {
      const Channel channel{access.addresses.of_lane[lane], access.area->kind == Area::Kind::shared
                                                                ? std::min(manner.scope, Scope::cluster)
                                                                : manner.scope};
      if (manner.effect == Effect::reads) {
        note_reads(access, only(lane));
      } else {
        note_writes(access, only(lane), ordering_.now());
      }
      if (access.instruction.steers) {
        for (Excuse& excuse : excuses_)
          excuse.was_polled |= excuse.flag && *excuse.flag - channel.address < manner.size;
      }
      if (manner.effect != Effect::writes) ordering_.acquire(order, lane, channel);
      if (manner.effect != Effect::reads) ordering_.publish(order, lane, channel, manner.releases);
      if (speaks_for_block) ordering_.publish_reads(order, lane, channel);
    });
  }

  /// For an atomic that does not count, finds the loads by which its warp has just looked at the same bytes.
  void note_peeks(const Access& access) {
    const Viewpoint view = ordering_.viewpoint(order_of(access.warp));
    for_each_cell(access, access.lanes, [&](unsigned lane, const Cell& cell) {
      for (const Touch& read : cell.reads) {
        if (read.instruction == 0 || (read.thread - view.first_of_warp >= lane_count && !view.sees(read, lane)))
          continue;
        if (access.manner.update == Update::compare_and_swap || instruction_of(read).steers)
          peeks_.insert(read.instruction - 1U);
      }
    });
  }

  void note_reads(const Access& access, Lanes lanes) {
    const Viewpoint view = ordering_.viewpoint(order_of(access.warp));
    const Touch touch = touch_of(access, ordering_.now());
    const bool may_be_stale = access.manner.is_non_coherent && !grid_.is_library;
    for_each_cell(access, lanes, [&, view, touch, may_be_stale](unsigned lane, Cell& cell) {
      if (!view.sees(cell.write, lane)) compare(access, lane, cell, cell.write);
      if (may_be_stale && cell.write.instruction != 0) report_stale(access, lane, cell.write);
      // It replaces the first read only if it is known to come after that one.
      cell.reads[view.sees(cell.reads[0], lane) ? 0 : 1].record(touch, lane);
    });
  }

  /// Working code has no proxy fence after `cp.async`, nor before `cuda::memcpy_async`, so none is asked for there.
  void note_operation_reads(const Access& access) {
    const WarpOrder& order = order_of(access.warp);
    for_each_cell(access, access.lanes, [&](unsigned lane, const Cell& cell) {
      const Touch& write = cell.write;
      if (ordering_.is_operation(write) || ordering_.has_proxy_fence(write, order) || instruction_of(write).is_copy)
        return;
      if (access.owner == nullptr && is_in_library(access)) return;
      if (is_news(access, write) && ordering_.is_before(write, order, lane))
        report(access, lane, write, ", and so may miss ", "writes there; no fence.proxy.async lies between the two");
    });
    note_reads(access, access.lanes);
  }

  /// A store that changes nothing does not race with the last write: many threads may set one flag.
  void note_writes(const Access& access, Lanes lanes, Time time) {
    const Manner& manner = access.manner;
    const Viewpoint view = ordering_.viewpoint(order_of(access.warp));
    const bool is_store = manner.effect == Effect::writes && manner.purpose != Purpose::copy_start &&
                          (manner.operation == 0 || access.area->kind == Area::Kind::global);
    const Touch touch = touch_of(access, time);
    for_each_cell(access, lanes, [&, view, touch](unsigned lane, Cell& cell) {
      const bool matters = !is_store || has(access.changed, lane) || cell.write.time == Touch::in_flight ||
                           (access.owner != nullptr && ordering_.is_operation(cell.write));
      if (matters && !view.sees(cell.write, lane)) compare(access, lane, cell, cell.write);
      for (Touch& read : cell.reads) {
        if (!view.sees(read, lane)) compare(access, lane, cell, read);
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

  bool polls(const Touch& touch) const { return touch.scope != Scope::none && instruction_of(touch).steers; }

  /// Whether two volatile or atomic accesses seem to take their bytes for plain data. Beside an atomic, a volatile
  /// load is just the old way to write an atomic one.
  bool is_volatile_data(const Access& access, const Cell& cell, const Touch& earlier) const {
    const bool either_reads = earlier.effect == Effect::reads || access.manner.effect == Effect::reads;
    const unsigned volatiles = earlier.is_volatile + (access.manner.is_volatile ? 1U : 0U);
    if (volatiles < (either_reads ? 2 : 1)) return false;
    // With -G no address names its space, so a flag that a thread passes on to its block would look like data.
    if (access.addresses.space == Space::generic && access.area->kind == Area::Kind::global && has_shared_memory_)
      return false;
    return !access.instruction.steers && !polls(cell.write) && !polls(cell.reads[0]) && !polls(cell.reads[1]);
  }

  Scope scope_between(const Touch& touch, const Warp& warp) {
    if (ordering_.in_block(touch, order_of(warp))) return Scope::block;
    const bool has_clusters = warp.block.cluster.blocks.size() > 1;
    return has_clusters && grid_.cluster_of(ordering_.author_of(touch)) == warp.block.cluster.index ? Scope::cluster
                                                                                                    : Scope::device;
  }

  bool is_news(const Access& access, const Touch& earlier) const {
    return grid_.is_news(Report::Kind::race, earlier.instruction - 1U, grid_.number_of(access.instruction));
  }

  /// What an earlier access did, and what is missing after it.
  std::string lack_after(const Touch& earlier) const {
    if (earlier.time == Touch::in_flight) return "starts to copy there and has not waited for the copy";
    const std::string verb = verb_of(earlier.effect);
    if (!ordering_.is_operation(earlier)) return verb + "; no barrier or fence orders the two";
    return verb + " there asynchronously; no wait for that, with the right parity or group, comes before this";
  }

  /// For an earlier access that neither program order nor a barrier of the block puts before the lane's.
  [[gnu::noinline]] void compare(const Access& access, unsigned lane, const Cell& cell, Touch& earlier) {
    const Manner& ours = access.manner;
    const WarpOrder& order = order_of(access.warp);
    const Scope theirs = earlier.scope;
    const bool may_coincide = std::min(theirs, ours.scope) >= Scope::block &&
                              std::min(theirs, ours.scope) >= scope_between(earlier, access.warp);
    if (may_coincide && !is_volatile_data(access, cell, earlier)) {
      // To see a write puts it before whatever the reader does next.
      if (ours.effect == Effect::reads) earlier.time = Touch::settled;
      return;
    }
    const std::uint32_t first = earlier.instruction - 1U;
    const std::uint32_t second = grid_.number_of(access.instruction);
    Excuse excuse{std::ssize(grid_.findings)};
    if (may_coincide) {
      excuse.flag = access.addresses.of_lane[lane];
    } else if (earlier.effect == Effect::reads && ours.scope != Scope::none) {
      excuse.load = first;
    } else if (ours.effect == Effect::reads && theirs != Scope::none) {
      excuse.load = second;
    }
    if (excuse.load && peeks_.contains(*excuse.load)) return;
    if (!is_news(access, earlier) || ordering_.is_before(earlier, order, lane)) return;
    excuses_.push_back(excuse);
    report(access, lane, earlier, ", and races with ",
           lack_after(earlier) + (may_coincide ? ", and volatile does not" : ""));
  }

  [[gnu::noinline]] void report_stale(const Access& access, unsigned lane, const Touch& write) {
    if (!is_news(access, write)) return;
    report(access, lane, write, " by __ldg or a const __restrict__ pointer, and so may miss ",
           std::string(verb_of(write.effect)) + " there in the same launch");
  }

  void report(const Access& access, unsigned lane, const Touch& earlier, const char* link, const std::string& what) {
    const std::string where = access.owner != nullptr
                                  ? grid_.shared.describe(access.addresses.of_lane[lane])
                                  : "byte " + std::to_string(access.offsets[lane]) + " of a global allocation";
    access.warp.note(Report::Kind::race, access.instruction, lane,
                     access.action(lane) + " (" + where + ')' + link + describe(earlier) + ", which " + what,
                     &instruction_of(earlier));
  }

  const bool has_shared_memory_;
  Notes<Area, History> histories_;
  /// Plain loads that only guess a value for a compare-and-swap of the same address, or test whether an atomic such as
  /// `atomicMin` is worth making.
  std::set<std::uint32_t> peeks_;
  std::vector<Excuse> excuses_;
};

}  // namespace

std::unique_ptr<OrderObserver> observe_races(Grid& grid) { return std::make_unique<RaceObserver>(grid); }

}  // namespace cudaxx::emulator::ptx
