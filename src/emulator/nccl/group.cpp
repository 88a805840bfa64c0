#include "emulator/nccl/group.hpp"

#include <algorithm>
#include <chrono>

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator::nccl {
namespace {

void await_company(Rank& rank) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!rank.has_company()) {
    if (!rank.asked_to_block || rank.trouble != Rank::Trouble::none || std::chrono::steady_clock::now() > deadline)
      refuse(CUDA_ERROR_INVALID_VALUE, "it would block with no timeout: " + rank.account);
    let_other_threads_in();
  }
}

}  // namespace

Group& Group::of_this_thread() {
  thread_local Group group;
  return group;
}

ncclResult_t Group::close() {
  require(depth_ > 0);
  --depth_;
  return start_unless_open();
}

ncclResult_t Group::enter(const char* name, Body body) noexcept {
  ncclResult_t started = ncclSuccess;
  // A planned fault may have a number that the enumeration cannot hold.
  const int status = enter_nccl(name, [&] {
    body();
    started = start_unless_open();
  });
  if (status == ncclSuccess) return started;
  if (depth_ > 0) calls_.has_failed = true;
  return static_cast<ncclResult_t>(status);
}

void Group::add(std::shared_ptr<Rank> rank, int size) {
  note(*rank);
  calls_.joining.emplace_back(std::move(rank), size);
}

void Group::add(const StreamPtr& stream, Exchange exchange) {
  note(*exchange.rank);
  auto& by_stream = calls_.by_stream;
  auto found = std::ranges::find(by_stream, stream, [](const auto& entry) { return entry.first; });
  if (found == by_stream.end()) found = by_stream.insert(found, {stream, {}});
  found->second.push_back(std::move(exchange));
}

ncclResult_t Group::start_unless_open() {
  if (depth_ > 0) return ncclSuccess;
  Calls calls = std::exchange(calls_, {});
  require(!calls.has_failed);
  if (caller_.thread == 0) caller_.thread = new_handle();
  ++caller_.group;
  for (const auto& [rank, size] : calls.joining) rank->join(size, caller_);
  for (auto& [stream, exchanges] : calls.by_stream) {
    for (Exchange& exchange : exchanges) {
      if (stream->capture) {
        exchange.description += " in a graph";
      } else {
        exchange.caller = caller_;
      }
    }
    enqueue(stream, exchange_work(std::move(exchanges)));
  }
  if (calls.is_in_progress) return ncclInProgress;
  for (const auto& [rank, size] : calls.joining) await_company(*rank);
  return ncclSuccess;
}

}  // namespace cudaxx::emulator::nccl

using namespace cudaxx::emulator;

ncclResult_t ncclGroupStart() {
  return nccl::enter_nccl(__func__, [] { nccl::Group::of_this_thread().open(); });
}

ncclResult_t ncclGroupEnd() {
  ncclResult_t started = ncclSuccess;
  const int status =
      nccl::enter_nccl(__func__, [&] { started = nccl::Group::of_this_thread().close(); }, OnFault::take_effect);
  return status == ncclSuccess ? started : static_cast<ncclResult_t>(status);
}
