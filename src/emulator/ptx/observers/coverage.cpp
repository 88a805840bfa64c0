// Counts how often threads enter each line of the source.
//
// A compiler cuts a line into pieces and mixes them with its neighbours', so arrivals from another line would be too
// many. Instead, in one call of a function, a thread has entered a line as often as it has run its busiest piece.
#include "emulator/ptx/observers/notes.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class CoverageObserver : public Observer {
 public:
  CoverageObserver(const Grid& grid, const LineMap& map) : grid_(grid), map_(map) {}

  void advanced(Warp& warp, std::span<const Instruction> code, Lanes lanes) override {
    count(warp, code, lanes, false);
  }
  void interrupted(Warp& warp, std::span<const Instruction> code, Lanes lanes) override {
    count(warp, code, lanes, true);
  }

  void finished(Outcome& outcome) override {
    for (const auto& [function, totals] : totals_) {
      for (std::size_t site = 0; site < totals.size(); ++site) {
        const auto& [file, line] = map_.functions[function].sites[site];
        if (totals[site] != 0) outcome.lines[grid_.program.file_of({file}).path][line] += totals[site];
      }
    }
  }

 private:
  using Counts = std::vector<std::array<std::uint64_t, lane_count>>;
  /// What each lane has done in its call at one depth.
  struct Call {
    Counts runs;     ///< Of each piece.
    Counts entries;  ///< Of each site.
  };

  static void restart(Counts& counts, std::size_t size, Lanes lanes) {
    if (counts.size() < size) counts.resize(size);
    for (auto& each : std::span(counts).first(size)) for_each_lane(lanes, [&](unsigned lane) { each[lane] = 0; });
  }

  void count(const Warp& warp, std::span<const Instruction> code, Lanes lanes, bool is_cut_short) {
    const std::uint32_t function = code.front().function;
    const auto& [sites, pieces] = map_.functions[function];
    if (pieces.empty()) return;
    const std::size_t depth = warp.threads[first_of(lanes)].frames.size();
    std::vector<Call>& calls = calls_.of(warp);
    if (calls.size() <= depth) calls.resize(depth + 1);
    Call& call = calls[depth];
    const std::uint32_t first = grid_.number_of(code.front());
    if (first == grid_.program.functions[function].entry) {
      restart(call.runs, pieces.size(), lanes);
      restart(call.entries, sites.size(), lanes);
    }
    std::vector<std::uint64_t>& totals = totals_.try_emplace(function, sites.size()).first->second;
    for (std::size_t i = 0; i < code.size(); ++i) {
      const LineMap::OfInstruction at = map_.code[first + i];
      if (at.piece == LineMap::no_piece || !(at.is_last || (is_cut_short && i + 1 == code.size()))) continue;
      auto& runs = call.runs[at.piece];
      for_each_lane(lanes, [&](unsigned lane) { ++runs[lane]; });
      for (const LineMap::Claim claim : pieces[at.piece]) {
        auto& entries = call.entries[claim.site];
        for_each_lane(lanes, [&](unsigned lane) {
          if (entries[lane] >= (claim.shows_how_often ? runs[lane] : 1)) return;
          ++entries[lane];
          ++totals[claim.site];
        });
      }
    }
  }

  const Grid& grid_;
  const LineMap& map_;
  Notes<Warp, std::vector<Call>> calls_;
  std::map<std::uint32_t, std::vector<std::uint64_t>> totals_;  ///< For each function that ran, of each site.
};

}  // namespace

std::unique_ptr<Observer> observe_coverage(Grid& grid) {
  return grid.launch.line_map != nullptr ? std::make_unique<CoverageObserver>(grid, *grid.launch.line_map) : nullptr;
}

}  // namespace cudaxx::emulator::ptx
