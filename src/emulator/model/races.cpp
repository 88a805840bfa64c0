#include "emulator/model/races.hpp"

#include <algorithm>
#include <cinttypes>

#include "emulator/model/launcher.hpp"

namespace cudaxx::emulator {
namespace {

// Forgetting the oldest access can hide a race, but not invent one.
constexpr std::size_t history_limit = 256;
constexpr std::size_t report_limit = 256;

/// Such as `cuLaunchKernel of scale writes`.
std::string action_of(const Access& access) {
  std::string text = access.operation;
  if (!access.kernel.empty()) text.append(" of ").append(access.kernel);
  return text + (access.reach.writes() ? " writes" : " reads");
}

void report(const Allocation& allocation, const Access& first, const Access& second) {
  const std::string earlier = action_of(first);
  const std::string later = action_of(second);
  Race race{first.operation, second.operation,
            format("stream race in the %zu bytes at %#" PRIx64 ": %s on stream %#" PRIxPTR
                   " and %s on stream %#" PRIxPTR ", with no event or wait between them",
                   allocation.size, allocation.address, earlier.c_str(), first.stream->handle, later.c_str(),
                   second.stream->handle)};
  if (std::ranges::count(races(), race.description, &Race::description) > 0) return;
  const std::string key = std::min(earlier, later) + ", " + std::max(earlier, later);
  tell_launcher({"stream_race", race.description, key, second.kernel.empty() ? first.kernel : second.kernel});
  if (races().size() < report_limit) races().push_back(std::move(race));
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
  std::string_view kernel;
  std::vector<std::pair<std::weak_ptr<Allocation>, Reach>> operands{};
  std::weak_ptr<std::vector<std::shared_ptr<const Operation>>> rivals{};  ///< While it is a kernel that has not run.
};
using Rivals = std::vector<std::shared_ptr<const Operation>>;

std::deque<std::shared_ptr<const Operation>>& latest_operations() {
  static auto* const instance = new std::deque<std::shared_ptr<const Operation>>;
  return *instance;
}

/// The kernel just before `operation` in its stream, unless the host has waited for it.
std::shared_ptr<const Operation> kernel_before(const Operation& operation) {
  const auto& latest = latest_operations();
  const auto found = std::find_if(latest.rbegin(), latest.rend(),
                                  [&](const auto& earlier) { return earlier->stream == operation.stream; });
  if (found == latest.rend() || (*found)->kernel.empty()) return nullptr;
  return (*found)->tick + 1 == operation.tick && (*found)->tick > operation.stream->awaited ? *found : nullptr;
}

std::vector<Touched> operands_of(const Operation& operation) {
  std::vector<Touched> operands;
  for (const auto& [allocation, reach] : operation.operands) {
    if (auto live = allocation.lock()) operands.push_back({std::move(live), reach});
  }
  return operands;
}

/// Adds `operation` to the latest ones. Each kernel that has not run learns which are in no order with it.
void introduce(const std::shared_ptr<Operation>& operation, Rivals* own) {
  auto& latest = latest_operations();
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
  const Access access{kernel.stream, kernel.tick, kernel.name, touched.reach, kernel.kernel};
  for (std::size_t i = rivals.size(); i-- > 0;) {
    const Operation& rival = *rivals[i];
    const auto meets = std::ranges::find_if(rival.operands, [&](const auto& operand) {
      return operand.first.lock() == touched.allocation && conflict(operand.second, touched.reach);
    });
    if (meets == rival.operands.end()) continue;
    const Access other{rival.stream, rival.tick, rival.name, meets->second, rival.kernel};
    report(*touched.allocation, i < earlier_count ? other : access, i < earlier_count ? access : other);
    break;
  }
  kernel.operands.emplace_back(touched.allocation, touched.reach);
  remember(*touched.allocation, access);
}

}  // namespace

std::function<void()> watch_for_races(const StreamPtr& stream, Work work) {
  const auto operation = std::make_shared<Operation>(Operation{stream, stream->enqueued + 1, work.name, work.kernel});
  if (work.interpret) {
    const auto rivals = std::make_shared<Rivals>();
    operation->rivals = rivals;
    auto previous = kernel_before(*operation);
    introduce(operation, rivals.get());
    return [operation, rivals, previous = std::move(previous), earlier = rivals->size(),
            memory = std::make_shared<MemoryView>(), interpret = std::move(work.interpret)] {
      for (const Touched& touched : interpret(*memory, previous ? operands_of(*previous) : std::vector<Touched>{}))
        check_kernel(*operation, *rivals, earlier, touched);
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
