// Hands operations to NCCL. A group collects its operations first, so that a refusal or an exception leaves NCCL with
// nothing half done, and no other thread can abort a communicator in the middle of it.

#include "nccl/checks.hpp"

#include <algorithm>

namespace cudaxx::nccl::detail {
namespace {

struct Request {
  std::shared_ptr<CommunicatorState> state;
  Transfer transfer;
};

constinit thread_local std::vector<Request>* this_threads_group = nullptr;

Result<void> start_transfer(const CommunicatorState& state, const Transfer& transfer) {
  constexpr std::array reductions{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};
  const ncclRedOp_t reduction = reductions[static_cast<std::size_t>(transfer.reduction)];
  const auto type = static_cast<ncclDataType_t>(transfer.type.code);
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
    CUDAXX_TRY(start(api::ncclGroupStart));
    CUDAXX_TRY(cudaxx::detail::finally(start_each, [] { return start(api::ncclGroupEnd); }));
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

Result<void> issue(const char* routine, std::span<const Request> requests) {
  const auto locks = lock_watches(requests);
  for (const Request& request : requests) CUDAXX_TRY(request.state->require_alive(routine));
  return cudaxx::detail::enqueue_on({routine}, requests.front().state->queue, [&]() -> Result<void> {
    for (const auto& [state, transfer] : requests) {
      state->has_pending_work = true;
      if (!CUDAXX_TRY(cudaxx::detail::is_capturing(state->queue))) continue;
      state->has_unseen_work = true;
      cudaxx::detail::keep_for_capture(state, state->queue.handle);
    }
    Result<void> issued = start_and_settle(requests);
    if (issued) return {};
    issued = cudaxx::detail::diagnose(requests.front().state->queue, issued.error());
    for (const Request& request : requests) request.state->kill(issued.error());
    return issued;
  });
}

}  // namespace

Result<void> submit(Communicator& communicator, const Transfer& transfer) {
  const char* const routine = name_of(transfer.operation);
  const CommunicatorState* state = CUDAXX_TRY(cudaxx::detail::state_of(routine, "the communicator", communicator));
  const Transfer checked = CUDAXX_TRY(check_transfer(*state, transfer));
  const Request request{Access::state(communicator), checked};
  if (this_threads_group == nullptr) {
    if (transfer.operation >= Operation::send && transfer.other_rank == state->rank) {
      return cudaxx::detail::refusal(routine, {"a rank can be its own peer only in a group"});
    }
    return issue(routine, {&request, 1});
  }
  for (const Request& earlier : *this_threads_group) CUDAXX_TRY(require_apart(earlier.transfer, request.transfer));
  this_threads_group->push_back(request);
  return {};
}

Result<void> submit_together(cudaxx::detail::Recorder body) {
  std::vector<Request> requests;
  std::vector<Request>* const outer = std::exchange(this_threads_group, &requests);
  CUDAXX_TRY(cudaxx::detail::finally(body, [&] {
    this_threads_group = outer;
    return Result<void>();
  }));
  if (outer == nullptr) return requests.empty() ? Result<void>() : issue("group", requests);
  for (const Request& later : requests) {
    for (const Request& earlier : *outer) CUDAXX_TRY(require_apart(earlier.transfer, later.transfer));
  }
  outer->insert(outer->end(), requests.begin(), requests.end());
  return {};
}

}  // namespace cudaxx::nccl::detail
