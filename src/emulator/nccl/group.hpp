// The calls that one thread starts together. A call outside `ncclGroupStart` and `ncclGroupEnd` is a group of its own.
#pragma once

#include "emulator/nccl/call.hpp"

namespace cudaxx::emulator::nccl {

class Group {
 public:
  static Group& of_this_thread();

  void open() { ++depth_; }
  /// Gives the status of `ncclGroupEnd`.
  ncclResult_t close();
  /// As `enter_nccl`, for a call that adds to the group. If it fails, nothing of the group starts.
  ncclResult_t enter(const char* name, Body body) noexcept;

  /// The rank joins as one of `size`.
  void add(std::shared_ptr<Rank> rank, int size);
  void add(const StreamPtr& stream, Exchange exchange);
  /// Notes a call of that rank, which may make the group's status `ncclInProgress`.
  void note(const Rank& rank) { calls_.is_in_progress |= !rank.blocks; }

 private:
  struct Calls {
    bool has_failed = false;
    bool is_in_progress = false;
    std::vector<std::pair<std::shared_ptr<Rank>, int>> joining;
    std::vector<std::pair<StreamPtr, std::vector<Exchange>>> by_stream;
  };

  ncclResult_t start_unless_open();

  int depth_ = 0;
  Calls calls_;
  Caller caller_;
};

}  // namespace cudaxx::emulator::nccl
