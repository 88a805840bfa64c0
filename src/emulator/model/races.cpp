#include "emulator/model/races.hpp"

#include <algorithm>
#include <cinttypes>

namespace cudaxx::emulator {
namespace {

// Forgetting the oldest access can hide a race, but not invent one.
constexpr std::size_t history_limit = 256;
constexpr std::size_t report_limit = 256;

std::string describe(const Access& access) {
  return format("%s %s on stream %#" PRIxPTR, access.operation, access.writes ? "writes" : "reads",
                access.stream->handle);
}

void report(const Allocation& allocation, const Access& first, const Access& second) {
  Race race{first.operation, second.operation,
            format("stream race in the %zu bytes at %#" PRIx64 ": %s and %s, with no event or wait between them",
                   allocation.size, allocation.address, describe(first).c_str(), describe(second).c_str())};
  const auto same = [&](const Race& known) { return known.description == race.description; };
  if (races().size() < report_limit && std::ranges::none_of(races(), same)) races().push_back(std::move(race));
}

}  // namespace

void check_races(const StreamPtr& stream, const Work& work) {
  for (const Use& operand : work.uses) {
    const Access access{stream, stream->enqueued + 1, work.name, operand.region, operand.writes};
    std::vector<Access>& history = operand.allocation->history;
    std::erase_if(history, [&](const Access& earlier) {
      if (earlier.tick <= earlier.stream->awaited) return true;
      return earlier.stream == stream && earlier.region == access.region && (access.writes || !earlier.writes);
    });
    // The latest conflict is the one to name: those before it mostly follow from the same missing wait.
    const auto conflict = std::find_if(history.rbegin(), history.rend(), [&](const Access& earlier) {
      return earlier.stream != stream && (earlier.writes || access.writes) &&
             !stream->after.covers(*earlier.stream, earlier.tick) && overlap(earlier.region, access.region);
    });
    if (conflict != history.rend()) report(*operand.allocation, *conflict, access);
    if (history.size() == history_limit) history.erase(history.begin());
    history.push_back(access);
  }
}

std::vector<Race>& races() {
  static auto* const instance = new std::vector<Race>;
  return *instance;
}

}  // namespace cudaxx::emulator
