// NCCL as ordinary programs use it: blocking communicators, with a rank on each device.
#include <nccl.h>

#include <thread>

#include "runtime/fixture.hpp"

namespace {

struct Ranks : Runtime {
  Ranks() {
    int count = 0;
    OK(cudaGetDeviceCount(&count));
    ranks.resize(static_cast<std::size_t>(count));
    for (int device = count - 1; device >= 0; --device) {
      OK(cudaSetDevice(device));
      values.insert(values.begin(), on_device(std::vector{device + 1}));
    }
  }

  ncclResult_t add_up(std::size_t rank) const {
    return ncclAllReduce(values[rank], values[rank], 1, ncclInt, ncclSum, ranks[rank], nullptr);
  }

  void check_sums_and_close() {
    const auto size = static_cast<int>(ranks.size());
    for (int rank = size - 1; rank >= 0; --rank) {
      const auto place = static_cast<std::size_t>(rank);
      std::vector<int> told(3);
      OK(ncclCommCount(ranks[place], told.data()));
      OK(ncclCommUserRank(ranks[place], &told[1]));
      OK(ncclCommCuDevice(ranks[place], &told[2]));
      CHECK(told == std::vector{size, rank, rank});
      OK(cudaSetDevice(rank));
      CHECK(on_host(values[place], 1) == std::vector{size * (size + 1) / 2});
    }
    for (ncclComm_t rank : ranks) OK(ncclCommDestroy(rank));
  }

  std::vector<ncclComm_t> ranks;
  std::vector<int*> values;
};

}  // namespace

TEST_CASE_METHOD(Ranks, "one thread joins all ranks, and adds up in a group", "[runtime][ranks]") {
  OK(ncclCommInitAll(ranks.data(), static_cast<int>(ranks.size()), nullptr));
  OK(ncclGroupStart());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) OK(add_up(rank));
  OK(ncclGroupEnd());
  check_sums_and_close();
}

TEST_CASE_METHOD(Ranks, "a thread for each rank waits for the others to join", "[runtime][ranks]") {
  ncclUniqueId id{};
  OK(ncclGetUniqueId(&id));
  std::vector<ncclResult_t> statuses(ranks.size());
  std::vector<std::jthread> threads;
  threads.reserve(ranks.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    threads.emplace_back([&, rank] {
      cudaSetDevice(static_cast<int>(rank));
      statuses[rank] = ncclCommInitRank(&ranks[rank], static_cast<int>(ranks.size()), id, static_cast<int>(rank));
      if (statuses[rank] == ncclSuccess) statuses[rank] = add_up(rank);
    });
  }
  threads.clear();
  REQUIRE(statuses == std::vector(ranks.size(), ncclSuccess));
  check_sums_and_close();
}
