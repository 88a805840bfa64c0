// Hands operations to NCCL. A group collects its operations first, so that a refusal or an exception leaves NCCL with
// nothing half done, and no other thread can abort a communicator in the middle of it.

#include "driver/memory/held_memory.hpp"
#include "driver/memory/visit.hpp"
#include "nccl/checks.hpp"

#include <algorithm>

namespace cudaxx::nccl::detail {
namespace {

using cudaxx::detail::FunctionRef;
using cudaxx::detail::Visit;

struct Request {
  std::shared_ptr<CommunicatorState> state;
  Transfer transfer;
};

struct Group {
  std::vector<Request> requests;
  const cudaxx::detail::Capture* capture = cudaxx::detail::this_threads_capture;
  /// Keeps the requests' memory, whose owners the body may drop.
  std::shared_ptr<cudaxx::detail::RecordedWork> memory = std::make_shared<cudaxx::detail::RecordedWork>();
};

constinit thread_local Group* this_threads_group = nullptr;

bool is_with_itself(const CommunicatorState& state, const Transfer& transfer) {
  return !is_collective(transfer.operation) && transfer.other_rank == state.rank;
}

/// NCCL copies what a rank sends to itself without comparing the sizes.
Result<void> require_own_transfers_paired(std::span<const Request> requests) {
  const auto to_itself = [&](const CommunicatorState* state, Operation operation) {
    std::vector<std::pair<int, std::size_t>> types_and_bytes;
    for (const auto& [owner, transfer] : requests) {
      if (owner.get() != state || transfer.operation != operation || transfer.other_rank != state->rank) continue;
      const DeviceRange& range = operation == Operation::send ? transfer.input : transfer.output;
      types_and_bytes.emplace_back(transfer.type.code, range.size_bytes());
    }
    return types_and_bytes;
  };
  for (const auto& [state, transfer] : requests) {
    if (!is_with_itself(*state, transfer)) continue;
    if (to_itself(state.get(), Operation::send) == to_itself(state.get(), Operation::receive)) continue;
    return cudaxx::detail::refusal(
        name_of(transfer.operation),
        {"each send of rank ", state->rank, " to itself needs a receive of the same size and type in its group"});
  }
  return {};
}

/// The sender and the receiver, or -1 twice for a collective. On each route, the ranks' calls meet in order.
std::pair<int, int> route_of(const Request& request) {
  const int own = request.state->rank;
  const int other = request.transfer.other_rank;
  if (request.transfer.operation == Operation::send) return {own, other};
  return request.transfer.operation == Operation::receive ? std::pair{other, own} : std::pair{-1, -1};
}

/// NCCL does not compare the ranks' arguments, but those that are in one group are at hand.
Result<void> require_ranks_agree(std::span<const Request> requests) {
  if (std::ranges::count(requests, requests.front().state, &Request::state) == std::ssize(requests)) return {};
  std::vector<std::ptrdiff_t> turns;
  turns.reserve(requests.size());
  for (const Request& later : requests) {
    const auto before = requests.first(turns.size());
    turns.push_back(std::ranges::count_if(before, [&](const Request& earlier) {
      return earlier.state == later.state && route_of(earlier) == route_of(later);
    }));
    for (std::size_t i = 0; i < before.size(); ++i) {
      const Request& earlier = before[i];
      if (turns[i] != turns.back() || route_of(earlier) != route_of(later) || earlier.state->id != later.state->id)
        continue;
      CUDAXX_TRY(require_alike(earlier.state->rank, earlier.transfer, later.state->rank, later.transfer));
    }
  }
  return {};
}

/// Those of captured streams end at once. They would keep another rank's thread from recording, while this one waits
/// for it.
Result<std::vector<Visit>> visit_each(const char* routine, std::span<const Request> requests) {
  std::vector<Visit> visits;
  visits.reserve(requests.size());
  for (const auto& [state, transfer] : requests) {
    Visit& visit = visits.emplace_back(CUDAXX_TRY(Visit::begin(routine, state->queue)));
    for (const DeviceRange& range : {transfer.input, transfer.output}) {
      // Its owner may have gone since the view was taken, so the view's home no longer counts.
      if (range.size > 0) CUDAXX_TRY(visit.add(routine, range.data, cudaxx::detail::Home::unknown));
    }
    if (visit.recording() != nullptr) visits.pop_back();
  }
  return visits;
}

/// NCCL needs all of the requests' streams to be in a capture, or none.
Result<void> require_captured_alike(std::span<const Request> requests) {
  std::size_t direct = 0;
  for (const Request& request : requests) {
    if (CUDAXX_TRY(cudaxx::detail::recording_of(request.state->queue)) == nullptr) ++direct;
  }
  if (direct == 0 || direct == requests.size()) return {};
  return unexpected(
      Error(Errc::invalid_argument, "only some of its streams are being captured; capture each rank alone"));
}

Result<void> require_outside_bodies(cudaxx::detail::RecordedWork& recording) {
  return cudaxx::detail::require_outside_bodies(recording, "NCCL's work", Errc::not_supported);
}

/// Its stream must be captured.
Result<void> record_use(const std::shared_ptr<CommunicatorState>& state) {
  cudaxx::detail::RecordedWork& recording = *CUDAXX_TRY(cudaxx::detail::recording_of(state->queue));
  const std::scoped_lock lock(recording.mutex);
  CUDAXX_TRY(require_outside_bodies(recording));
  state->has_unseen_work = true;
  if (recording.is_foreign) cudaxx::detail::note_unseen_pieces(state->alarm, state->queue);
  recording.observers.insert(state.get());
  // Closing waits for the peers, so it must not happen at a moment that another library's graph decides.
  recording.is_foreign ? cudaxx::detail::keep_until_exit(state) : recording.keep(state);
  return {};
}

Result<void> start_transfer(const CommunicatorState& state, const Transfer& transfer) {
  constexpr std::array reductions{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};
  // One rank's reduction is a copy. NCCL makes a sum one, but before 2.29.7 its average can miss the last elements.
  const ncclRedOp_t reduction = state.size == 1 ? ncclSum : reductions[static_cast<std::size_t>(transfer.reduction)];
  // Some versions refuse even to copy FP8 on a GPU that cannot add it.
  const bool as_bytes = is_fp8(transfer.type) && !reduces(transfer.operation);
  const auto type = as_bytes ? ncclUint8 : static_cast<ncclDataType_t>(transfer.type.code);
  const void* const in = transfer.input.data;
  void* const out = const_cast<void*>(transfer.output.data);
  const std::size_t in_count = transfer.input.size * (transfer.type.is_complex ? 2 : 1);
  const std::size_t out_count = transfer.output.size * (transfer.type.is_complex ? 2 : 1);
  const int other = transfer.other_rank;
  const auto call = [&](auto& entry, auto... arguments) {
    return start(entry, arguments..., state.handle, state.queue.handle);
  };
  switch (transfer.operation) {
    case Operation::all_reduce: return call(api::ncclAllReduce, in, out, in_count, type, reduction);
    case Operation::reduce: return call(api::ncclReduce, in, out, in_count, type, reduction, other);
    case Operation::broadcast: return call(api::ncclBroadcast, in != nullptr ? in : out, out, out_count, type, other);
    case Operation::all_gather: return call(api::ncclAllGather, in, out, in_count, type);
    case Operation::reduce_scatter: return call(api::ncclReduceScatter, in, out, out_count, type, reduction);
    case Operation::send: return call(api::ncclSend, in, in_count, type, other);
    case Operation::receive: break;
  }
  return call(api::ncclRecv, out, out_count, type, other);
}

Result<void> start_and_settle(std::span<const Request> requests) {
  const auto start_each = [&]() -> Result<void> {
    for (const auto& [state, transfer] : requests) CUDAXX_TRY(start_transfer(*state, transfer));
    return {};
  };
  const Clock::time_point began = Clock::now();
  if (requests.size() == 1) {
    CUDAXX_TRY(start_each());
  } else {
    CUDAXX_TRY(start_together(start_each));
  }
  // The work is in the stream only once the call has settled.
  for (const Request& request : requests) CUDAXX_TRY(request.state->settle(began));
  return {};
}

/// Takes the locks in the order of their addresses.
std::vector<std::unique_lock<std::mutex>> lock_watches(std::span<const Request> requests) {
  std::vector<std::unique_lock<std::mutex>> locks;
  for (const Request& request : requests) {
    std::mutex& mutex = request.state->watch.mutex;
    const auto place = std::ranges::lower_bound(locks, &mutex, {}, [](const auto& lock) { return lock.mutex(); });
    if (place == locks.end() || place->mutex() != &mutex) locks.emplace(place, mutex, std::defer_lock);
  }
  for (auto& lock : locks) lock.lock();
  return locks;
}

/// `follow_up` enqueues the kernels that use what has been exchanged.
Result<void> issue(const char* routine, std::span<const Request> requests, FunctionRef<Result<void>()> follow_up) {
  const std::vector<Visit> visits = CUDAXX_TRY(visit_each(routine, requests));
  auto locks = lock_watches(requests);
  for (const Request& request : requests) CUDAXX_TRY(request.state->require_alive(routine));
  return cudaxx::detail::enqueue_on({routine}, requests.front().state->queue, [&]() -> Result<void> {
    const bool captured = visits.empty();
    for (const Request& request : requests) {
      if (captured) CUDAXX_TRY(record_use(request.state));
      request.state->has_pending_work = true;
    }
    if (const Result<void> issued = start_and_settle(requests); !issued) {
      const Error cause = cudaxx::detail::diagnose(requests.front().state->queue, issued.error()).error();
      for (const Request& request : requests) {
        request.state->kill(cause);
        request.state->alarm->dismiss();
      }
      return unexpected(cause);
    }
    locks.clear();
    CUDAXX_TRY(follow_up());
    if (captured) return {};
    for (const Request& request : requests) {
      const bool is_first_of_its_rank = &*std::ranges::find(requests, request.state, &Request::state) == &request;
      if (is_first_of_its_rank) CUDAXX_TRY(request.state->note_launch(request.state->stream));
    }
    return {};
  });
}

/// Checks the requests as a whole, and issues them with their signatures.
Result<void> issue_signed(const char* routine, std::span<const Request> requests) {
  CUDAXX_TRY(require_own_transfers_paired(requests));
  CUDAXX_TRY(require_ranks_agree(requests));
  if (const auto alike = require_captured_alike(requests); !alike)
    return cudaxx::detail::prefixed({routine}, alike.error());
  // Each signature comes straight after its operation, so that the ranks' calls meet however they are grouped.
  std::vector<Request> all;
  std::vector<Signature> signatures;
  std::vector<IntegerAverage> averages;
  for (const auto& [state, transfer] : requests) {
    all.push_back({state, transfer});
    if (IntegerAverage::replaces(*state, transfer)) {
      auto average = IntegerAverage::enqueue(*state, transfer, averages.size());
      if (!average) return cudaxx::detail::prefixed({routine}, average.error());
      all.back().transfer = averages.emplace_back(*average).exchange();
    }
    if (!state->comparer || is_with_itself(*state, transfer)) continue;
    auto signature = Signature::enqueue(*state, transfer, signatures.size());
    if (!signature) return cudaxx::detail::prefixed({routine}, signature.error());
    all.push_back({state, signatures.emplace_back(*signature).exchange()});
  }
  return issue(routine, all, [&]() -> Result<void> {
    for (const IntegerAverage& average : averages) CUDAXX_TRY(average.enqueue_division());
    for (const Signature& signature : signatures) CUDAXX_TRY(signature.enqueue_check());
    return {};
  });
}

}  // namespace

Result<void> submit(Communicator& communicator, const Transfer& transfer) {
  const char* const routine = name_of(transfer.operation);
  const CommunicatorState* state = CUDAXX_TRY(cudaxx::detail::state_of(routine, "the communicator", communicator));
  const Transfer checked = CUDAXX_TRY(check_transfer(*state, transfer));
  const Request request{Access::state(communicator), checked};
  if (this_threads_group == nullptr) return issue_signed(routine, {&request, 1});
  if (this_threads_group->capture != cudaxx::detail::this_threads_capture) {
    return cudaxx::detail::refusal(routine, {"a capture began inside its group; put the group inside the capture"});
  }
  // The group issues it later, when the body has ended.
  if (auto* const capture = cudaxx::detail::this_threads_capture) {
    if (const auto outside = require_outside_bodies(capture->work); !outside)
      return cudaxx::detail::prefixed({routine}, outside.error());
  }
  for (const Request& earlier : this_threads_group->requests) CUDAXX_TRY(require_apart(earlier.transfer, checked));
  this_threads_group->requests.push_back(request);
  for (const DeviceRange& range : {checked.input, checked.output}) {
    if (range.size > 0) cudaxx::detail::keep_memory_at(range.data, *this_threads_group->memory);
  }
  return {};
}

Result<void> submit_together(cudaxx::detail::Recorder body) {
  Group group;
  Group* const outer = std::exchange(this_threads_group, &group);
  if (outer != nullptr) group = *outer;  // It replaces the outer one if it succeeds.
  CUDAXX_TRY(cudaxx::detail::finally(body, [&] {
    this_threads_group = outer;
    return Result<void>();
  }));
  if (outer == nullptr) return group.requests.empty() ? Result<void>() : issue_signed("group", group.requests);
  *outer = std::move(group);
  return {};
}

}  // namespace cudaxx::nccl::detail
