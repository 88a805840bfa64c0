// Which accesses of a launch happen before which, by PTX's memory model.
//
// One clock serves the whole launch, and ticks at each barrier, fence and acquire. An access is stamped with the time.
// Barriers are the common case, so a block and a warp just remember the times of theirs. Everything else is a graph: a
// release notes at its address whose accesses it publishes, and an acquire adds an edge to that address. The graph is
// searched only when two accesses conflict and no barrier lies between them.
//
// An asynchronous operation is like a thread of its own, whose accesses all happen when it completes. It publishes them
// on its `mbarrier`, or to the thread that waits for its group.
//
// Where it is not exact, it errs towards order: it can miss a race, but does not invent one.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

using Time = std::uint32_t;

/// An access, as memory remembers it.
struct Touch {
  static constexpr Time settled = 0;           ///< It is before everything, or there was none.
  static constexpr Time in_flight = ~Time{0};  ///< An asynchronous copy that nothing has waited for.

  /// Becomes that lane's part of a warp's access, which is given as its first lane's.
  /// It copies field by field: a whole copy, changed afterwards, stalls the host's processor at every load.
  void record(const Touch& of_warp, unsigned lane) {
    thread = of_warp.thread + lane;
    time = of_warp.time;
    instruction = of_warp.instruction;
    effect = of_warp.effect;
    scope = of_warp.scope;
    is_volatile = of_warp.is_volatile;
  }

  ThreadId thread = 0;
  Time time = settled;
  std::uint32_t instruction : 24 = 0;  ///< Its number plus 1; 0 if there was no access.
  Effect effect : 2 = Effect::reads;
  Scope scope : 2 = Scope::none;
  std::uint32_t is_volatile : 4 = 0;
};
static_assert(Program::most_instructions < 1U << 24U);

/// An address that was released, or a thread, warp or block that has acquired one.
struct Knowledge {
  std::unordered_map<std::uint64_t, Time> published;  ///< For a thread, warp or block: its accesses up to when.
  std::unordered_map<Knowledge*, Time> acquired;      ///< What else it knows, and since when.
  /// The same, but only of reads. Those need no fence once a barrier has completed them.
  std::unordered_map<Knowledge*, Time> acquired_reads;
  /// What searches from here have shown, as in `published`: of all accesses, and of reads.
  std::array<std::unordered_map<std::uint64_t, Time>, 2> proven;
  std::uint64_t last_search = 0;
};

/// What a thread, a warp and a block have in common.
struct Party {
  Knowledge* knowledge = nullptr;
  Time synchronized = 0;  ///< When all its threads last met.
  /// For each `Scope`: the latest fence of any of its threads, and up to when its accesses are released.
  std::array<Time, 4> last_fence{};
  std::array<Time, 4> released{};
};

struct BlockOrder : Party {
  ThreadId first_thread = 0;
  ThreadId first_of_cluster = 0;
  Time proxies_fenced = 0;  ///< Its operations see any write before this that they come after.
};

struct WarpOrder : Party {
  /// Starts afresh, for a warp of another block.
  void reset(BlockOrder& of, ThreadId first);

  BlockOrder* block = nullptr;
  ThreadId first_thread = 0;
  Lanes knowing = 0;    ///< The lanes that have knowledge.
  Lanes with_news = 0;  ///< Those that have acquired something since they last told the warp.
  Lanes fenced = 0;
  Time last_acquire = 0;
  std::array<Party, lane_count> lanes;
  /// When each pair last met in part of the warp. Older blocks' times are harmless, since the clock only grows.
  std::array<std::array<Time, lane_count>, lane_count> met{};
};

/// Where releases and acquires meet: an address, or a barrier.
struct Channel {
  Address address;
  Scope scope;
};

/// What program order and the block's barriers put before a warp's next instruction.
struct Viewpoint {
  bool sees(const Touch& touch, unsigned lane) const {
    if (touch.time == Touch::settled) return true;
    if (touch.thread == first_of_warp + lane) return touch.time != Touch::in_flight;
    return touch.time < synchronized && touch.thread - first_of_block < block_size;
  }

  ThreadId first_of_warp;
  ThreadId first_of_block;
  unsigned block_size;
  Time synchronized;
};

class Ordering {
 public:
  Ordering(unsigned block_size, bool has_clusters) : block_size_(block_size), has_clusters_(has_clusters) {}

  /// An operation's accesses bear the highest numbers in place of a thread's, one for each lane.
  static constexpr ThreadId thread_of(Operation operation) { return ThreadId{0} - operation * lane_count; }
  bool is_operation(const Touch& touch) const { return ~touch.thread / lane_count < operations_.size(); }
  /// The thread that made the access, or started its operation.
  ThreadId author_of(const Touch& touch) const {
    return is_operation(touch) ? operations_[~touch.thread / lane_count].author : touch.thread;
  }

  Time now() const { return now_; }
  bool in_block(const Touch& touch, const WarpOrder& warp) const {
    return author_of(touch) - warp.block->first_thread < block_size_;
  }

  /// For the quick part of `is_before`.
  Viewpoint viewpoint(const WarpOrder& warp) const {
    return {warp.first_thread, warp.block->first_thread, block_size_, warp.block->synchronized};
  }
  /// Whether `touch` happens before what that lane does now.
  bool is_before(Touch touch, const WarpOrder& warp, unsigned lane);

  /// All of the block's threads meet. Call `share_with_block` for each warp first.
  void synchronize(BlockOrder& block);
  void share_with_block(WarpOrder& warp);
  /// Those lanes meet. `are_all` if no other lane of the warp is alive.
  void synchronize(WarpOrder& warp, Lanes lanes, bool are_all);
  /// A lane that passes a value to others tells them what it has acquired. Its own accesses stay in no order with
  /// theirs.
  void share_with_warp(WarpOrder& warp, Lanes lanes);

  void fence(WarpOrder& warp, Lanes lanes, Scope scope);
  /// An atomic or volatile write publishes what fences have released. One that `releases` is its own fence.
  void publish(WarpOrder& warp, unsigned lane, Channel channel, bool releases);
  /// Even with no fence, a store to a flag comes after the reads that its block made before a barrier. Thrust's
  /// algorithms in place rely on that.
  void publish_reads(WarpOrder& warp, unsigned lane, Channel channel);
  /// Any atomic or volatile read counts as an acquire: much working code has no fence on the reading side.
  void acquire(WarpOrder& warp, unsigned lane, Channel channel);

  void begin(Operation operation, ThreadId author);
  /// It is over for whoever acquires the block's `barrier` from now on, or for those lanes.
  void complete(Operation operation, const BlockOrder& block, Address barrier);
  void complete(Operation operation, WarpOrder& warp, Lanes lanes);

  /// An operation sees a thread's write only if a proxy fence lies between them, on either side of their barrier.
  void fence_proxies(WarpOrder& warp, Lanes lanes);
  bool has_proxy_fence(const Touch& write, const WarpOrder& reader) const;

 private:
  struct Course {
    ThreadId author = 0;
    Time completed = Touch::in_flight;
  };

  using Key = std::pair<Address, std::uint64_t>;
  struct Hash {
    std::size_t operator()(const Key& key) const { return key.first * 31 + key.second; }
  };

  Key key_of(const BlockOrder& block, Address address, Scope scope) const;
  /// A fence of the whole device is also one of the cluster and of the block.
  template <class Visit>
  void for_scopes_within(Scope scope, Visit visit) const;
  void pool_fences(Party& party) const;
  void publish(Operation operation, Knowledge& place);
  Knowledge& knowledge_of(Party& party);
  /// Of a thread, its warp, its block, and its block's reads.
  using Names = std::array<std::uint64_t, 4>;
  Names names_of(ThreadId thread) const;
  /// The one of `names` under which `root` has heard of `touch`, if any.
  std::optional<std::uint64_t> search(Knowledge& root, const Touch& touch, std::span<const std::uint64_t> names);
  void learn(Party& party, Knowledge* source);

  unsigned block_size_;
  bool has_clusters_;
  Time now_ = 1;
  std::vector<Course> operations_;
  std::unordered_map<std::uint64_t, Time> proxy_fenced_;  ///< As in `Knowledge::published`.
  std::unordered_map<Key, Knowledge, Hash> channels_;
  std::deque<Knowledge> of_parties_;
  std::vector<Knowledge*> frontier_;
  std::uint64_t searches_ = 0;
};

}  // namespace cudaxx::emulator::ptx
