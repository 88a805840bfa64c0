#include "nccl/state.hpp"

#include <algorithm>
#include <bit>

namespace cudaxx::nccl {
namespace {

using cudaxx::detail::refusal;
using cudaxx::detail::state_of;
using detail::Access;
using detail::CommunicatorState;

Result<void> check_joining(const char* routine, const Stream& stream, const CommunicatorOptions& options) {
  const auto* queue = CUDAXX_TRY(state_of(routine, stream));
  if (options.timeout.count() <= 0) return refusal(routine, {"the timeout is ", options.timeout.count(), " ms"});
  return cudaxx::detail::in_context({routine}, *queue->context,
                                    [&] { return cudaxx::detail::require_no_capture(*queue); });
}

/// Has each stream's rank join, from `first_rank` on. They all start before any is waited for.
Result<std::vector<Communicator>> join(const char* routine, std::span<const Stream> streams, const UniqueId& id,
                                       int first_rank, int size, const CommunicatorOptions& options) {
  std::vector<std::shared_ptr<CommunicatorState>> states;
  states.reserve(streams.size());
  for (const Stream& stream : streams) {
    const int rank = first_rank + static_cast<int>(states.size());
    auto marker = CUDAXX_TRY(Event::create(stream.context()));
    states.push_back(
        cudaxx::detail::make_shared_state<CommunicatorState>(stream, std::move(marker), rank, size, options.timeout));
  }
  const auto for_each_rank = [&](const auto& step) -> Result<void> {
    for (const auto& state : states) {
      const std::scoped_lock lock(state->watch.mutex);
      CUDAXX_TRY(cudaxx::detail::in_context({routine}, *state->queue.context, [&] { return step(*state); }));
    }
    return {};
  };
  const auto start_joining = [&](CommunicatorState& state) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    return detail::start(api::ncclCommInitRankConfig, &state.handle, size, std::bit_cast<ncclUniqueId>(id), state.rank,
                         &config);
  };
  const auto settle = [began = detail::Clock::now()](const CommunicatorState& state) { return state.settle(began); };
  if (const auto joined = for_each_rank(start_joining).and_then([&] { return for_each_rank(settle); }); !joined) {
    for (const auto& state : states) {
      const std::scoped_lock lock(state->watch.mutex);
      state->kill(joined.error());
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
  ncclUniqueId id{};
  if (const auto made = detail::start(api::ncclGetUniqueId, &id); !made)
    return cudaxx::detail::prefixed({"UniqueId::create"}, made.error());
  return std::bit_cast<UniqueId>(id);
}

Result<Communicator> Communicator::create(const Stream& stream, const UniqueId& id, int rank, int size,
                                          const CommunicatorOptions& options) {
  constexpr const char* routine = "Communicator::create";
  CUDAXX_TRY(check_joining(routine, stream, options));
  if (rank < 0 || rank >= size) return refusal(routine, {"there is no rank ", rank, " among ", size});
  if (id == UniqueId()) return refusal(routine, {"the id is empty; make one with UniqueId::create"});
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
  return state_->handle;
}

Result<void> Communicator::synchronize() const {
  constexpr const char* routine = "synchronize";
  CommunicatorState* state = CUDAXX_TRY(state_of(routine, "the communicator", *this));
  {
    const std::scoped_lock lock(state->watch.mutex);
    CUDAXX_TRY(state->require_alive(routine));
    state->has_pending_work = true;  // The stream may wait for another's work.
  }
  CUDAXX_TRY(state->stream.synchronize());
  const std::scoped_lock lock(state->watch.mutex);
  return state->require_alive(routine);
}

}  // namespace cudaxx::nccl
