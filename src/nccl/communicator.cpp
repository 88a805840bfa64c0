#include "nccl/state.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace cudaxx::nccl {
namespace {

using cudaxx::detail::refusal;
using cudaxx::detail::state_of;
using detail::Access;
using detail::CommunicatorState;

/// Up to 2.22, the ranks of one process write straight into each other's buffers, which a memory pool does not allow,
/// and a collective can block its caller.
Result<void> require_recent_nccl(const char* routine) {
  constexpr Version oldest{2, 23};
  const Result<Version> found = library_version(Library::nccl);
  if (!found) return cudaxx::detail::prefixed({routine}, found.error());
  if (*found >= oldest) return {};
  return cudaxx::detail::failure(Errc::unavailable, routine,
                                 {"cudaxx needs NCCL ", oldest.major, ".", oldest.minor, " or later, but found ",
                                  *found, "; install a newer one, or put its folder first in LD_LIBRARY_PATH"});
}

Result<void> check_joining(const char* routine, const Stream& stream, const CommunicatorOptions& options) {
  const auto* queue = CUDAXX_TRY(state_of(routine, stream));
  if (options.timeout.count() <= 0) return refusal(routine, {"the timeout is ", options.timeout.count(), " ms"});
  return cudaxx::detail::in_context({routine}, *queue->context,
                                    [&] { return cudaxx::detail::require_no_capture(*queue); });
}

using States = std::vector<std::shared_ptr<CommunicatorState>>;

unexpected<Error> blocking_refusal() {
  return unexpected(Error(Errc::invalid_argument,
                          "NCCL_COMM_BLOCKING is 1, so a lost peer would hang this process whatever the timeout; "
                          "remove it from the environment and from NCCL's configuration files"));
}

/// Starts all the ranks in one group, as NCCL requires of one thread. Each has its handle before the group ends.
Result<void> start_joining(const States& states) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  const auto id = std::bit_cast<ncclUniqueId>(states.front()->id);
  const auto start_each = [&]() -> Result<void> {
    for (const auto& state : states) {
      const std::scoped_lock lock(state->watch.mutex);
      CUDAXX_TRY(cudaxx::detail::with_current(state->queue.context->handle, [&] {
        return detail::start(api::ncclCommInitRankConfig, &state->handle, state->size, id, state->rank, &config);
      }));
    }
    // Only now is NCCL sure to have copied its configuration files into the environment.
    const char* const blocking = std::getenv("NCCL_COMM_BLOCKING");
    if (blocking == nullptr || std::strtoll(blocking, nullptr, 0) != 1) return {};
    // The group's end would wait for the peers. A call that fails, as one with no ranks does, calls the group off.
    ncclComm_t none = nullptr;
    static_cast<void>(detail::start(api::ncclCommInitRankConfig, &none, 0, id, 0, &config));
    return blocking_refusal();
  };
  // NCCL can also have the setting from a plug-in, or remember it from earlier.
  if (!CUDAXX_TRY(detail::start_together(start_each))) return blocking_refusal();
  return {};
}

/// Has each stream's rank join, from `first_rank` on.
Result<std::vector<Communicator>> join(const char* routine, std::span<const Stream> streams, const UniqueId& id,
                                       int first_rank, int size, const CommunicatorOptions& options) {
  States states;
  states.reserve(streams.size());
  for (const Stream& stream : streams) {
    const int rank = first_rank + static_cast<int>(states.size());
    auto marker = CUDAXX_TRY(Event::create(stream.context()));
    std::optional<detail::Comparer> comparer;
    if (options.compare_calls && size > 1) comparer = CUDAXX_TRY(detail::Comparer::create(stream));
    states.push_back(cudaxx::detail::make_shared_state<CommunicatorState>(
        stream, std::move(marker), std::move(comparer), id, rank, size, options.timeout));
    CommunicatorState& state = *states.back();
    if (state.comparer) state.averager = CUDAXX_TRY(detail::Averager::create(*state.comparer->cache));
  }
  const Result<void> joined =
      cudaxx::detail::in_context({routine}, *states.front()->queue.context, [&]() -> Result<void> {
        const detail::Clock::time_point began = detail::Clock::now();
        CUDAXX_TRY(start_joining(states));
        for (const auto& state : states) {
          const std::scoped_lock lock(state->watch.mutex);
          CUDAXX_TRY(state->settle(began));
        }
        return {};
      });
  if (!joined) {
    // One abort at a time: only the first waits for the job that the ranks share.
    for (auto& state : states) {
      std::unique_lock lock(state->watch.mutex);
      state->kill(joined.error());
      lock.unlock();
      state.reset();
    }
    return unexpected(joined.error());
  }
  std::vector<Communicator> all;
  all.reserve(states.size());
  for (auto& state : states) all.push_back(Access::make<Communicator>(std::move(state)));
  return all;
}

}  // namespace

Result<UniqueId> UniqueId::create() {
  constexpr const char* routine = "UniqueId::create";
  CUDAXX_TRY(require_recent_nccl(routine));
  ncclUniqueId id{};
  if (const auto made = detail::start(api::ncclGetUniqueId, &id); !made)
    return cudaxx::detail::prefixed({routine}, made.error());
  return std::bit_cast<UniqueId>(id);
}

Result<Communicator> Communicator::create(const Stream& stream, const UniqueId& id, int rank, int size,
                                          const CommunicatorOptions& options) {
  constexpr const char* routine = "Communicator::create";
  CUDAXX_TRY(check_joining(routine, stream, options));
  if (rank < 0 || rank >= size) return refusal(routine, {"there is no rank ", rank, " among ", size});
  if (id == UniqueId()) return refusal(routine, {"the id is empty; make one with UniqueId::create"});
  CUDAXX_TRY(require_recent_nccl(routine));
  auto alone = CUDAXX_TRY(join(routine, {&stream, 1}, id, rank, size, options));
  return std::move(alone.front());
}

Result<std::vector<Communicator>> Communicator::create_all(std::span<const Stream> streams,
                                                           const CommunicatorOptions& options) {
  constexpr const char* routine = "Communicator::create_all";
  if (streams.empty()) return refusal(routine, {"there are no streams"});
  for (const Stream& stream : streams) {
    CUDAXX_TRY(check_joining(routine, stream, options));
    if (std::ranges::count(streams, stream.device(), &Stream::device) > 1)
      return refusal(routine, {"two streams are on ", stream.device()});
  }
  return join(routine, streams, CUDAXX_TRY(UniqueId::create()), 0, static_cast<int>(streams.size()), options);
}

int Communicator::rank() const noexcept { return state_ ? state_->rank : 0; }

int Communicator::size() const noexcept { return state_ ? state_->size : 0; }

Stream Communicator::stream() const noexcept { return state_ ? state_->stream : Access::make<Stream>(nullptr); }

ncclComm_t Communicator::native_handle() const {
  if (!state_) return nullptr;
  cudaxx::detail::keep_if_capturing(state_);
  const std::scoped_lock lock(state_->watch.mutex);
  state_->has_unseen_work = true;
  cudaxx::detail::note_unseen_pieces(state_->alarm, state_->queue);
  return state_->handle;
}

Result<void> Communicator::synchronize() const {
  constexpr const char* routine = "synchronize";
  CommunicatorState* state = CUDAXX_TRY(state_of(routine, "the communicator", *this));
  std::unique_lock lock(state->watch.mutex);
  Result<void> waited;
  if (!state->cause_of_death) {
    state->has_pending_work = true;  // The stream may wait for another's work.
    lock.unlock();
    waited = state->stream.synchronize();
    lock.lock();
  }
  if (state->cause_of_death) state->alarm->dismiss();
  return waited ? state->require_alive(routine) : waited;
}

}  // namespace cudaxx::nccl
