#include "emulator/model/races.hpp"

#include <algorithm>
#include <cinttypes>

namespace cudaxx::emulator {
namespace {

// Forgetting the oldest access can hide a race, but not invent one.
constexpr std::size_t history_limit = 256;
constexpr std::size_t report_limit = 256;

std::string describe(const Access& access) {
  return format("%s %s on stream %#" PRIxPTR, access.operation, access.reach.writes() ? "writes" : "reads",
                access.stream->handle);
}

void report(const Allocation& allocation, const Access& first, const Access& second) {
  Race race{first.operation, second.operation,
            format("stream race in the %zu bytes at %#" PRIx64 ": %s and %s, with no event or wait between them",
                   allocation.size, allocation.address, describe(first).c_str(), describe(second).c_str())};
  const auto same = [&](const Race& known) { return known.description == race.description; };
  if (races().size() < report_limit && std::ranges::none_of(races(), same)) races().push_back(std::move(race));
}

void remember(Allocation& allocation, const Access& access) {
  std::vector<Access>& history = allocation.history;
  std::erase_if(history, [&](const Access& earlier) {
    if (earlier.tick <= earlier.stream->awaited) return true;
    const bool is_same =
        earlier.stream == access.stream && earlier.reach.region == access.reach.region && !access.reach.ranges;
    return is_same && (access.reach.writes() || !earlier.reach.writes());
  });
  if (history.size() == history_limit) history.erase(history.begin());
  history.push_back(access);
}

/// An operation that the host may not have waited for.
struct Operation {
  std::shared_ptr<Timeline> stream;
  Tick tick;
  const char* name;
  std::vector<std::pair<std::weak_ptr<Allocation>, Reach>> operands{};
  std::weak_ptr<std::vector<std::shared_ptr<const Operation>>> rivals{};  ///< While it is a kernel that has not run.
};
using Rivals = std::vector<std::shared_ptr<const Operation>>;

/// Adds `operation` to the latest ones. Each kernel that has not run learns which are in no order with it.
void introduce(const std::shared_ptr<Operation>& operation, Rivals* own) {
  static auto& latest = *new std::deque<std::shared_ptr<const Operation>>;
  while (!latest.empty() && (latest.size() == history_limit || latest.front()->tick <= latest.front()->stream->awaited))
    latest.pop_front();
  for (const auto& earlier : latest) {
    if (earlier->stream == operation->stream || (own == nullptr && earlier->rivals.expired())) continue;
    if (operation->stream->after.covers(*earlier->stream, earlier->tick)) continue;
    if (own != nullptr) own->push_back(earlier);
    if (const auto theirs = earlier->rivals.lock()) theirs->push_back(operation);
  }
  latest.push_back(operation);
}

void check_kernel(Operation& kernel, const Rivals& rivals, std::size_t earlier_count, const Touched& touched) {
  const Access access{kernel.stream, kernel.tick, kernel.name, touched.reach};
  for (std::size_t i = rivals.size(); i-- > 0;) {
    const Operation& rival = *rivals[i];
    const auto meets = std::ranges::find_if(rival.operands, [&](const auto& operand) {
      return operand.first.lock() == touched.allocation && conflict(operand.second, touched.reach);
    });
    if (meets == rival.operands.end()) continue;
    const Access other{rival.stream, rival.tick, rival.name, meets->second};
    report(*touched.allocation, i < earlier_count ? other : access, i < earlier_count ? access : other);
    break;
  }
  kernel.operands.emplace_back(touched.allocation, touched.reach);
  remember(*touched.allocation, access);
}

}  // namespace

std::function<void()> watch_for_races(const StreamPtr& stream, Work work) {
  const auto operation = std::make_shared<Operation>(Operation{stream, stream->enqueued + 1, work.name});
  if (work.interpret) {
    const auto rivals = std::make_shared<Rivals>();
    operation->rivals = rivals;
    introduce(operation, rivals.get());
    return [operation, rivals, earlier = rivals->size(), memory = std::make_shared<MemoryView>(),
            interpret = std::move(work.interpret)] {
      for (const Touched& touched : interpret(*memory)) check_kernel(*operation, *rivals, earlier, touched);
    };
  }
  for (const Use& operand : work.uses) {
    const Access access{stream,
                        operation->tick,
                        work.name,
                        {operand.region, operand.writes ? ptx::Effect::writes : ptx::Effect::reads}};
    const std::vector<Access>& history = operand.allocation->history;
    // The latest conflict is the one to name: those before it mostly follow from the same missing wait.
    const auto found = std::find_if(history.rbegin(), history.rend(), [&](const Access& earlier) {
      return earlier.stream != stream && !stream->after.covers(*earlier.stream, earlier.tick) &&
             conflict(earlier.reach, access.reach);
    });
    if (found != history.rend()) report(*operand.allocation, *found, access);
    remember(*operand.allocation, access);
    operation->operands.emplace_back(operand.allocation, access.reach);
  }
  if (!work.uses.empty()) introduce(operation, nullptr);
  return std::move(work.run);
}

std::vector<Race>& races() {
  static auto* const instance = new std::vector<Race>;
  return *instance;
}

}  // namespace cudaxx::emulator
