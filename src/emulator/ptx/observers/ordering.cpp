#include "emulator/ptx/observers/ordering.hpp"

#include <algorithm>

namespace cudaxx::emulator::ptx {
namespace {

void raise(Time& time, Time to) { time = std::max(time, to); }

/// The first of `names` whose accesses are known beyond `time`.
std::optional<std::uint64_t> name_covering(const std::unordered_map<std::uint64_t, Time>& known,
                                           std::span<const std::uint64_t> names, Time time) {
  if (known.empty()) return {};
  for (const std::uint64_t name : names) {
    if (const auto until = known.find(name); until != known.end() && time < until->second) return name;
  }
  return {};
}

}  // namespace

template <class Visit>
void Ordering::for_scopes_within(Scope scope, Visit visit) const {
  for (const Scope each : {Scope::block, Scope::cluster, Scope::device}) {
    if (each <= scope && (each != Scope::cluster || has_clusters_)) visit(static_cast<std::size_t>(each));
  }
}

/// Once threads have met, any of them can publish what the others' fences released.
void Ordering::pool_fences(Party& party) const {
  for_scopes_within(Scope::device, [&](std::size_t scope) { raise(party.released[scope], party.last_fence[scope]); });
}

void WarpOrder::reset(BlockOrder& of, ThreadId first) {
  static_cast<Party&>(*this) = {};
  for_each_lane(knowing | fenced, [&](unsigned lane) { lanes[lane] = {}; });
  block = &of;
  first_thread = first;
  knowing = with_news = fenced = 0;
  last_acquire = 0;
}

Ordering::Names Ordering::names_of(ThreadId thread) const {
  const std::uint64_t place = thread % block_size_;
  const std::uint64_t block = thread - place;
  return {std::uint64_t{thread} * 4, (thread - place % lane_count) * 4 + 1, block * 4 + 2, block * 4 + 3};
}

Ordering::Key Ordering::key_of(const BlockOrder& block, Address address, Scope scope) const {
  if (scope == Scope::device) return {address, 0};
  return {address, scope == Scope::block ? 2 * std::uint64_t{block.first_thread} + 1
                                         : 2 * std::uint64_t{block.first_of_cluster} + 2};
}

Knowledge& Ordering::knowledge_of(Party& party) {
  if (party.knowledge == nullptr) party.knowledge = &of_parties_.emplace_back();
  return *party.knowledge;
}

void Ordering::learn(Party& party, Knowledge* source) { knowledge_of(party).acquired[source] = ++now_; }

bool Ordering::is_before(Touch touch, const WarpOrder& warp, unsigned lane) {
  if (viewpoint(warp).sees(touch, lane)) return true;
  const bool is_of_operation = is_operation(touch);
  if (is_of_operation) {
    touch.time = operations_[~touch.thread / lane_count].completed;
    touch.thread -= touch.thread % lane_count;
    if (touch.time == Touch::in_flight) return false;
  }
  if (const unsigned other = touch.thread - warp.first_thread; other < lane_count && in_block(touch, warp)) {
    if (touch.time < std::max(warp.synchronized, warp.met[lane][other])) return true;
  }
  const bool is_read = touch.effect == Effect::reads;
  const Names all_names = names_of(touch.thread);
  const auto names = std::span(all_names).first(is_of_operation ? 1 : is_read ? 4 : 3);
  const std::array roots{warp.block->knowledge, warp.knowledge, warp.lanes[lane].knowledge};
  for (const Knowledge* root : roots) {
    if (root != nullptr && name_covering(root->proven[is_read ? 1 : 0], names, touch.time)) return true;
  }
  ++searches_;
  for (Knowledge* root : roots) {
    const auto name = root != nullptr ? search(*root, touch, names) : std::nullopt;
    if (!name) continue;
    raise(root->proven[is_read ? 1 : 0][*name], touch.time + 1);
    return true;
  }
  return false;
}

std::optional<std::uint64_t> Ordering::search(Knowledge& root, const Touch& touch,
                                              std::span<const std::uint64_t> names) {
  frontier_ = {&root};
  const auto follow = [&](const std::unordered_map<Knowledge*, Time>& edges) {
    for (const auto& [source, since] : edges) {
      if (since > touch.time && std::exchange(source->last_search, searches_) != searches_) frontier_.push_back(source);
    }
  };
  for (std::size_t next = 0; next < frontier_.size();) {
    const Knowledge& known = *frontier_[next++];
    if (const auto name = name_covering(known.published, names, touch.time)) return name;
    follow(known.acquired);
    if (touch.effect == Effect::reads) follow(known.acquired_reads);
  }
  return {};
}

void Ordering::share_with_warp(WarpOrder& warp, Lanes lanes) {
  for_each_lane(warp.with_news & lanes, [&](unsigned lane) { learn(warp, warp.lanes[lane].knowledge); });
  warp.with_news &= ~lanes;
}

void Ordering::share_with_block(WarpOrder& warp) {
  if (warp.knowledge != nullptr) learn(*warp.block, warp.knowledge);
  for_each_lane(warp.knowing, [&](unsigned lane) { learn(*warp.block, warp.lanes[lane].knowledge); });
}

void Ordering::synchronize(BlockOrder& block) {
  block.synchronized = ++now_;
  pool_fences(block);
}

void Ordering::synchronize(WarpOrder& warp, Lanes lanes, bool are_all) {
  for_each_lane(warp.knowing & lanes, [&](unsigned lane) { learn(warp, warp.lanes[lane].knowledge); });
  pool_fences(warp);
  ++now_;
  if (are_all) {
    warp.synchronized = now_;
    return;
  }
  std::array<Time, lane_count> joined{};
  for_each_lane(lanes, [&](unsigned lane) {
    for (unsigned other = 0; other < lane_count; ++other) raise(joined[other], warp.met[lane][other]);
    joined[lane] = now_;
  });
  for_each_lane(lanes, [&](unsigned lane) { warp.met[lane] = joined; });
}

void Ordering::fence(WarpOrder& warp, Lanes lanes, Scope scope) {
  ++now_;
  warp.fenced |= lanes;
  for_scopes_within(scope, [&](std::size_t within) {
    warp.last_fence[within] = warp.block->last_fence[within] = now_;
    raise(warp.block->released[within], warp.block->synchronized);
    raise(warp.released[within], warp.synchronized);
    for_each_lane(lanes, [&](unsigned lane) {
      warp.lanes[lane].released[within] = now_;
      raise(warp.released[within], std::ranges::max(warp.met[lane]));
    });
  });
}

void Ordering::publish(WarpOrder& warp, unsigned lane, Channel channel, bool releases) {
  const std::array<Party*, 3> parties{&warp.lanes[lane], &warp, warp.block};
  if (!releases && warp.block->last_fence[static_cast<std::size_t>(Scope::block)] == 0) return;
  // A release orders only this write, so the parties are left as they were.
  std::array<Time, 3> own{};
  if (releases) own = {++now_, std::max(warp.synchronized, std::ranges::max(warp.met[lane])), warp.block->synchronized};
  const auto names = names_of(warp.first_thread + lane);
  for_scopes_within(channel.scope, [&](std::size_t scope) {
    std::array<Time, 3> until{};
    for (std::size_t i = 0; i < parties.size(); ++i) until[i] = std::max(own[i], parties[i]->released[scope]);
    const Time latest = std::ranges::max(until);
    if (latest == 0) return;
    Knowledge& place = channels_[key_of(*warp.block, channel.address, static_cast<Scope>(scope))];
    for (std::size_t i = 0; i < parties.size(); ++i) {
      if (until[i] != 0) raise(place.published[names[i]], until[i]);
      if (parties[i]->knowledge != nullptr) raise(place.acquired[parties[i]->knowledge], latest);
    }
  });
}

void Ordering::publish_reads(WarpOrder& warp, unsigned lane, Channel channel) {
  if (channel.scope != Scope::device || warp.block->synchronized == 0) return;
  Knowledge& place = channels_[key_of(*warp.block, channel.address, Scope::device)];
  raise(place.published[names_of(warp.first_thread).back()], warp.block->synchronized);
  for (Knowledge* known : {warp.lanes[lane].knowledge, warp.knowledge, warp.block->knowledge}) {
    if (known != nullptr) place.acquired_reads[known] = now_;
  }
}

void Ordering::acquire(WarpOrder& warp, unsigned lane, Channel channel) {
  if (channels_.empty()) return;
  for_scopes_within(channel.scope, [&](std::size_t scope) {
    const auto found = channels_.find(key_of(*warp.block, channel.address, static_cast<Scope>(scope)));
    if (found == channels_.end()) return;
    learn(warp.lanes[lane], &found->second);
    warp.knowing |= only(lane);
    warp.with_news |= only(lane);
    warp.last_acquire = now_;
  });
}

void Ordering::begin(Operation operation, ThreadId author) {
  if (operations_.size() < operation) operations_.resize(operation, {author});
}

void Ordering::publish(Operation operation, Knowledge& place) {
  Time& completed = operations_[operation - 1].completed;
  completed = std::min(completed, now_);
  place.published[names_of(thread_of(operation)).front()] = ++now_;
}

void Ordering::complete(Operation operation, const BlockOrder& block, Address barrier) {
  publish(operation, channels_[key_of(block, barrier, has_clusters_ ? Scope::cluster : Scope::block)]);
}

void Ordering::complete(Operation operation, WarpOrder& warp, Lanes lanes) {
  if (lanes == all_lanes) return publish(operation, knowledge_of(warp));
  for_each_lane(lanes, [&](unsigned lane) { publish(operation, knowledge_of(warp.lanes[lane])); });
  warp.knowing |= lanes;
  warp.with_news |= lanes;
}

void Ordering::fence_proxies(WarpOrder& warp, Lanes lanes) {
  BlockOrder& block = *warp.block;
  const Names common = names_of(warp.first_thread);
  ++now_;
  raise(proxy_fenced_[common[1]], lanes == all_lanes ? now_ : warp.synchronized);
  for_each_lane(lanes == all_lanes ? 0 : lanes, [&](unsigned lane) {
    proxy_fenced_[names_of(warp.first_thread + lane).front()] = now_;
    raise(proxy_fenced_[common[1]], std::ranges::max(warp.met[lane]));
  });
  // Any earlier write may have reached these lanes through what they or their block have acquired.
  raise(block.proxies_fenced, std::max(warp.last_acquire, block.knowledge != nullptr ? block.synchronized : 0));
  raise(proxy_fenced_[common[2]], std::max(block.synchronized, block.proxies_fenced));
}

bool Ordering::has_proxy_fence(const Touch& write, const WarpOrder& reader) const {
  return write.time == Touch::settled || write.time < reader.block->proxies_fenced ||
         name_covering(proxy_fenced_, names_of(write.thread), write.time);
}

}  // namespace cudaxx::emulator::ptx
