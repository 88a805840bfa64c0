#include "nccl/state.hpp"

#include "driver/event_state.hpp"
#include "loader/open.hpp"

#include <algorithm>

namespace cudaxx::nccl::detail {
namespace {

using cudaxx::detail::concat;
using cudaxx::detail::report_release;

constexpr const char* what = "a communicator";

/// Most waits are short, so it spins at first. Even to yield is a system call, which would delay the end of a call.
void pause_polling(Clock::time_point began) {
  const Clock::duration waited = Clock::now() - began;
  if (waited < std::chrono::microseconds(100)) return;
  if (waited < std::chrono::milliseconds(2)) return std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
}

Error with_nccls_text(const Error& error) {
  const char* text = api::ncclGetLastError.invoke(nullptr).value_or(nullptr);
  if (text == nullptr || *text == '\0') return error;
  return cudaxx::detail::with_advice(error, {"NCCL last said: ", text}).error();
}

struct CommunicatorAlarm : cudaxx::detail::Alarm {
  CommunicatorAlarm(const Stream& bound, const std::optional<Comparer>& comparer) noexcept
      : stream(Access::state(bound)),
        word(comparer ? comparer->word : nullptr),
        serial(comparer ? comparer->serial : 0) {}
  /// It takes the watch's lock only for a difference, since a call that waits for its peers holds that.
  void look() override {
    const auto verdict = word.lock();
    if (!verdict || std::atomic_ref(*verdict).load() != serial) return;
    if (const auto alive = stream.lock()) Watch::of(*alive).read_verdicts();
  }

  std::weak_ptr<StreamState> stream;
  std::weak_ptr<std::uint32_t> word;
  std::uint32_t serial;
};

}  // namespace

Result<void> check_started(const char* call, int status) {
  if (status == ncclSuccess || status == ncclInProgress) return {};
  return status_to_result(Library::nccl, status, call).transform_error(with_nccls_text);
}

Watch& Watch::of(StreamState& stream) {
  const std::scoped_lock lock(stream.context->mutex);
  if (!stream.owned_guard) stream.owned_guard = std::make_unique<Watch>(stream);
  stream.guard = stream.owned_guard.get();
  return static_cast<Watch&>(*stream.owned_guard);
}

Result<void> Watch::wait() {
  const Clock::time_point began = Clock::now();
  std::unique_lock lock(mutex);
  for (const std::uint64_t failures_before = failures; failures == failures_before;) {
    if (std::ranges::none_of(members, &CommunicatorState::is_busy)) return {};
    const bool is_done = CUDAXX_TRY(cudaxx::detail::is_done(api::cuStreamQuery(stream.handle)));
    for (CommunicatorState* member : members) {
      if (!member->is_busy()) continue;
      Result<bool> healthy = member->is_settled();
      if (healthy && !is_done && member->is_overdue(began)) healthy = unexpected(member->timeout_error());
      if (healthy) continue;
      give_up(healthy.error());
      return unexpected(healthy.error());
    }
    if (is_done) {
      for (CommunicatorState* member : members) member->has_pending_work = false;
      return {};
    }
    lock.unlock();
    pause_polling(began);
    lock.lock();
  }
  return unexpected(*latest_failure);
}

void Watch::read_verdicts() {
  const std::scoped_lock lock(mutex);
  for (const CommunicatorState* member : members) {
    if (member->is_busy() && member->comparer && !member->comparer->verdict()) give_up(member->is_settled().error());
  }
}

void Watch::give_up(const Error& cause) {
  for (CommunicatorState* member : members) {
    if (member->is_busy()) member->kill(cause);
  }
}

CommunicatorState::CommunicatorState(Stream bound, Event marker, std::optional<Comparer> checks,
                                     const UniqueId& shared_id, int own_rank, int ranks,
                                     std::chrono::milliseconds longest_wait)
    : stream(std::move(bound)),
      id(shared_id),
      rank(own_rank),
      size(ranks),
      timeout(longest_wait),
      comparer(std::move(checks)),
      alarm(std::make_shared<CommunicatorAlarm>(stream, comparer)),
      after_latest_work_(std::move(marker)) {
  cudaxx::detail::install(alarm, *queue.context);
  watchdog_ = std::thread([this, closing = closing_.get_future()] {
    while (closing.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) check_on_latest_work();
  });
  const std::scoped_lock lock(watch.mutex);
  watch.members.push_back(this);
}

Result<void> CommunicatorState::allow_launch() {
  const std::scoped_lock lock(watch.mutex);
  return require_alive("its NCCL work");
}

Result<void> CommunicatorState::note_launch(const Stream& on) {
  {
    const std::scoped_lock lock(watch.mutex);
    latest_work_ = Clock::now();
    has_pending_work = true;  // Another thread's wait may have cleared it before the checks were enqueued.
  }
  cudaxx::detail::note_piece(alarm, *Access::state(on));
  return after_latest_work_.record(on);  // This can wait for room in the queue, so the watchdog must be free to act.
}

void CommunicatorState::check_on_latest_work() {
  const std::scoped_lock lock(watch.mutex);
  if (!is_busy() || !latest_work_ || !is_overdue(*latest_work_)) return;
  latest_work_.reset();
  const auto hooks = loader::hooks();
  for (int asked = 0; hooks && asked < (*hooks)->queries_for_an_answer; ++asked) {
    if (cudaxx::detail::has_happened(*Access::state(after_latest_work_)).value_or(true)) return;
  }
  const Result<bool> healthy = is_settled();
  watch.give_up(healthy ? timeout_error() : healthy.error());
}

CommunicatorState::~CommunicatorState() {
  if (loader::is_forked_child()) {  // which has neither the threads nor the communicator
    watchdog_.detach();
    if (ender_.joinable()) ender_.detach();
    std::erase(watch.members, this);
    return;
  }
  close();
  alarm->retire();
  closing_.set_value();
  watchdog_.join();
  if (!ender_.joinable()) return;
  // An abort takes NCCL about half a second, however short the timeout is.
  const auto patience = std::clamp<std::chrono::milliseconds>(timeout, std::chrono::seconds(5), std::chrono::hours(24));
  if (ended_.wait_for(patience) == std::future_status::ready) {
    ender_.join();
    report_release(what, ended_.get());
  } else {
    ender_.detach();
    report_release(what, unexpected(Error(Errc::communication_failed, "NCCL did not close it in time")));
  }
}

void CommunicatorState::close() {
  std::unique_lock lock(watch.mutex);
  Result<void> closed;
  if (is_busy()) {
    lock.unlock();
    closed = cudaxx::detail::in_context({"waiting for its work"}, *queue.context, [&]() -> Result<void> {
      CUDAXX_TRY(cudaxx::detail::require_no_capture(queue));
      return watch.wait();
    });
    lock.lock();
  }
  std::erase(watch.members, this);
  // An abort could cut off data that this rank has sent, and its peers have yet to receive.
  if (closed && handle != nullptr) closed = start(api::ncclCommFinalize, handle).and_then([&] { return settle(); });
  if (handle != nullptr) end_on_a_thread(closed ? api::ncclCommDestroy : api::ncclCommAbort);
  lock.unlock();
  report_release(what, closed);
}

Result<bool> CommunicatorState::is_settled() const {
  // An exchange that NCCL has given up fails its check too, and then NCCL knows the cause.
  const Result<void> agreed = comparer ? comparer->verdict() : Result<void>();
  ncclResult_t status = ncclSuccess;
  CUDAXX_TRY(start(api::ncclCommGetAsyncError, handle, &status));
  if (status == ncclSuccess || status == ncclInProgress) return agreed.transform([&] { return status == ncclSuccess; });
  return unexpected(check_started(concat({"rank ", rank, " of ", size}).c_str(), status).error());
}

Result<void> CommunicatorState::settle(Clock::time_point began) const {
  for (;; pause_polling(began)) {
    if (CUDAXX_TRY(is_settled())) return {};
    if (is_overdue(began)) return unexpected(timeout_error());
  }
}

bool CommunicatorState::is_overdue(Clock::time_point began) const {
  return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - began) >= timeout;
}

Error CommunicatorState::timeout_error() const {
  return with_nccls_text(
      Error(Errc::communication_failed, concat({"rank ", rank, " of ", size, " gave up after ", timeout.count(),
                                                " ms; a peer is missing, has failed, or has not made the same call"})));
}

void CommunicatorState::kill(const Error& cause) {
  if (cause_of_death) return;
  cause_of_death = cause;
  if (is_busy()) {
    ++watch.failures;
    watch.latest_failure = cause;
    alarm->raise(cause);
  }
  if (handle != nullptr) end_on_a_thread(api::ncclCommAbort);
}

Result<void> CommunicatorState::require_alive(const char* routine) const {
  if (!cause_of_death) return {};
  return cudaxx::detail::prefixed({routine, ": the communicator is dead"}, *cause_of_death);
}

void CommunicatorState::end_on_a_thread(decltype(api::ncclCommAbort)& entry) {
  // With no context current, NCCL would start one on device 0.
  std::packaged_task<Result<void>()> end([&entry, context = queue.context, ending = std::exchange(handle, nullptr)] {
    bool has_run = false;
    Result<void> ended = cudaxx::detail::in_context({"closing it"}, *context, [&] {
      has_run = true;
      return start(entry, ending);
    });
    if (!has_run) static_cast<void>(start(entry, ending));
    return ended;
  });
  ended_ = end.get_future();
  ender_ = std::thread(std::move(end));
}

}  // namespace cudaxx::nccl::detail
