#pragma once

// Why nothing here hangs:
//
//   - Every communicator is non-blocking, so an NCCL call returns at once, and cudaxx polls for its end. Joining is
//     refused if NCCL has been told to block regardless.
//   - A kernel that waits for a lost peer spins until its communicator is aborted. Every wait for the stream goes
//     through the stream's `Watch`, which polls too, and aborts at a failure or the timeout. An alarm takes the
//     error to the waits for that work.
//   - A thread can also be stuck where cudaxx has no say: in a raw wait, or launching into a full queue. So an event
//     follows the latest operation, and a watchdog aborts if that is still pending at the timeout.
//   - `ncclCommAbort` and `ncclCommDestroy` do block: on other ranks, on other communicators' kernels, and on graphs
//     that hold the communicator's work. They run on a thread of their own, which is left behind if it outlasts the
//     timeout.

#include <cudaxx/event.hpp>
#include <cudaxx/nccl/communicator.hpp>

#include "driver/call.hpp"
#include "loader/nccl_api.hpp"
#include "nccl/integer_average.hpp"
#include "nccl/signature.hpp"

#include <future>
#include <optional>
#include <thread>

namespace cudaxx::nccl::detail {

using cudaxx::detail::Access;
using cudaxx::detail::StreamState;
using Clock = std::chrono::steady_clock;

/// The communicators of one stream.
struct Watch : cudaxx::detail::WaitGuard {
  static Watch& of(StreamState& stream);
  explicit Watch(const StreamState& watched) noexcept : stream(watched) {}
  Result<void> wait() override;
  /// Gives the work up if a check has found that ranks differ.
  void read_verdicts();
  /// Kills each member that has work pending, since there is no telling whose kernel holds the stream up. It needs the
  /// lock.
  void give_up(const Error& cause);

  const StreamState& stream;
  std::mutex mutex;  ///< Any thread may wait for the stream. This guards the rest, and all that changes in the members.
  std::vector<CommunicatorState*> members;
  std::uint64_t failures = 0;  ///< Tells a waiting thread that another has given the work up.
  std::optional<Error> latest_failure;
};

struct CommunicatorState : cudaxx::detail::LaunchObserver {
  CommunicatorState(Stream bound, Event marker, std::optional<Comparer> checks, const UniqueId& shared_id, int own_rank,
                    int ranks, std::chrono::milliseconds longest_wait);
  ~CommunicatorState() override;

  Result<void> allow_launch() override;
  /// Has the watchdog watch the work that is in that stream now.
  Result<void> note_launch(const Stream& on) override;

  // These need the watch's lock.

  /// Whether NCCL has finished the latest call on the host, or its failure.
  Result<bool> is_settled() const;
  /// Waits for that, until the timeout has passed since `began`.
  Result<void> settle(Clock::time_point began = Clock::now()) const;
  [[nodiscard]] bool is_overdue(Clock::time_point began) const;
  [[nodiscard]] Error timeout_error() const;
  [[nodiscard]] bool is_busy() const { return handle != nullptr && (has_pending_work || has_unseen_work); }
  /// Aborts it, unless it is dead already.
  void kill(const Error& cause);
  [[nodiscard]] Result<void> require_alive(const char* routine) const;

  const Stream stream;
  StreamState& queue = *Access::state(stream);
  const UniqueId id;
  const int rank;
  const int size;
  const std::chrono::milliseconds timeout;
  Watch& watch = Watch::of(queue);
  std::optional<Comparer> comparer;                    ///< None if it does not compare its calls.
  std::optional<Averager> averager;                    ///< Likewise.
  const std::shared_ptr<cudaxx::detail::Alarm> alarm;  ///< Raised when it dies with work pending.

  ncclComm_t handle = nullptr;
  std::optional<Error> cause_of_death;
  bool has_pending_work = false;
  bool has_unseen_work = false;  ///< A graph or a raw call may enqueue some at any time.

 private:
  void check_on_latest_work();
  void close();
  void end_on_a_thread(decltype(api::ncclCommAbort)& entry);

  Event after_latest_work_;
  std::optional<Clock::time_point> latest_work_;  ///< None once it is known to have ended.
  std::promise<void> closing_;
  std::thread watchdog_;
  std::thread ender_;
  std::future<Result<void>> ended_;
};

/// The error for a status that is neither success nor "in progress", with NCCL's own account of it.
Result<void> check_started(const char* call, int status);

/// Calls a function that may go on in the background.
template <class Entry, class... Args>
Result<void> start(Entry& entry, Args... arguments) {
  return check_started(entry.name(), CUDAXX_TRY(entry.template invoke<int>(arguments...)));
}

/// Starts the calls of `body` together; if one of them fails, NCCL starts none. Gives whether they go on in the
/// background.
template <class Body>
Result<bool> start_together(Body&& body) {
  CUDAXX_TRY(start(api::ncclGroupStart));
  int status = ncclSuccess;
  CUDAXX_TRY(cudaxx::detail::finally(body, [&]() -> Result<void> {
    status = CUDAXX_TRY(api::ncclGroupEnd.invoke<int>());
    return check_started(api::ncclGroupEnd.name(), status);
  }));
  return status == ncclInProgress;
}

}  // namespace cudaxx::nccl::detail
