#pragma once

// What a graph knows of the work that was recorded in it.

#include "driver/timeline.hpp"

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

namespace cudaxx::detail {

struct HeldMemory;
class IndexFlag;

/// Owns resources of any type. They go in the reverse of the order in which they came.
class KeptAlive {
 public:
  KeptAlive() = default;
  KeptAlive(const KeptAlive&) = delete;
  KeptAlive& operator=(const KeptAlive&) = delete;
  ~KeptAlive() {
    while (!resources_.empty()) resources_.pop_back();
  }

  void add(std::shared_ptr<void> resource);
  [[nodiscard]] bool empty() const noexcept { return resources_.empty(); }

 private:
  std::vector<std::shared_ptr<void>> resources_;
};

/// Something that a graph keeps, and that has a say in its launches.
struct LaunchObserver {
  virtual ~LaunchObserver() = default;
  virtual Result<void> allow_launch() { return {}; }
  virtual Result<void> note_launch(const Stream& stream) = 0;
};

/// Scratch memory that several graphs share. Each launch follows the one before, on whichever stream.
struct Turn {
  std::mutex mutex;
  Mark latest;
};

/// Several threads may record, each on its own branch. A call holds `mutex` from its first change until its work is in
/// the graph, usually through its `Visit`.
struct RecordedWork {
  /// Keeps `resource` alive with the graph. It needs no lock.
  void keep(std::shared_ptr<void> resource);
  /// Notes that the next work of `stream` needs that turn, and has it follow the other branch that last did.
  Result<void> take_turn(Turn& turn, const StreamState& stream);

  std::recursive_mutex mutex;
  /// If another library began the capture, cudaxx has no say in the launches: only `keep` has any effect.
  bool is_foreign = false;
  KeptAlive kept;
  std::set<const HeldMemory*> memory;  ///< What it keeps of that kind.
  Marks prerequisites;                 ///< What must come before its first launch, such as the allocations.
  std::map<Turn*, std::weak_ptr<StreamState>> turns;  ///< Each with the stream that last took it in the capture.
  std::set<LaunchObserver*> observers;
  IndexFlag* index_flag = nullptr;
  /// What the BLAS layer has set aside for this graph's work on each stream.
  std::map<CUstream_st*, std::shared_ptr<void>> scratch;
  /// Names work in it that the driver allows in no loop or branch, if there is any.
  const char* unfit_for_bodies = nullptr;
  std::atomic<int> unfinished_conditionals{0};  ///< The loops and branches that are being recorded, or that failed.
};

}  // namespace cudaxx::detail
