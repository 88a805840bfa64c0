// What cudaxx adds to a call of NCCL. There is one rank, so this says nothing about the speed of an exchange. NCCL
// turns one rank's collective into a plain copy, so the rank sends to itself, which takes the path of a real operation.

#include "harness.hpp"

#include <nccl.h>
#include <cudaxx/nccl.hpp>

#include <cmath>

namespace {

namespace nccl = cudaxx::nccl;

/// A raw communicator of one rank.
class RawRank {
 public:
  explicit RawRank(bool blocks) : blocks_(blocks) {
    ncclUniqueId id{};
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = blocks ? 1 : 0;
    finish(RAW(nccl, ncclGetUniqueId)(&id));
    finish(RAW(nccl, ncclCommInitRankConfig)(&handle_, 1, id, 0, &config));
  }
  RawRank(const RawRank&) = delete;
  RawRank& operator=(const RawRank&) = delete;
  ~RawRank() { RAW(nccl, ncclCommAbort)(handle_); }

  void send_to_itself(const cudaxx::DeviceBuffer<float>& x, cudaxx::DeviceBuffer<float>& y) const {
    CUstream_st* const stream = x.stream().native_handle();
    group_start_();
    send_(x.data(), x.size(), ncclFloat, 0, handle_, stream);
    receive_(y.data(), y.size(), ncclFloat, 0, handle_, stream);
    finish(group_end_());  // which reports their failures too
  }

 private:
  void finish(ncclResult_t status) const {
    while (!blocks_ && status == ncclInProgress) ask_(handle_, &status);
    bench::require(status == ncclSuccess, "NCCL failed");
  }

  bool blocks_;
  ncclComm_t handle_ = nullptr;
  decltype(&ncclGroupStart) group_start_ = RAW(nccl, ncclGroupStart);
  decltype(&ncclSend) send_ = RAW(nccl, ncclSend);
  decltype(&ncclRecv) receive_ = RAW(nccl, ncclRecv);
  decltype(&ncclGroupEnd) group_end_ = RAW(nccl, ncclGroupEnd);
  decltype(&ncclCommGetAsyncError) ask_ = RAW(nccl, ncclCommGetAsyncError);
};

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("nccl")) return 0;
  const auto x = cudaxx::to_device(run.stream(), std::vector(1024, 3.F)).value();
  auto y = cudaxx::DeviceBuffer<float>::zeros(run.stream(), x.size()).value();
  auto ranks = nccl::Communicator::create_all({&run.stream(), 1}).value();
  const auto both = [&] { return nccl::send(ranks[0], x, 0).and_then([&] { return nccl::receive(ranks[0], y, 0); }); };
  const bench::Contender ours{"cudaxx", [&] { nccl::group(both).value(); }};
  ours.run();
  bench::require(y.to_vector().value() == x.to_vector().value(), "the copy is wrong");

  for (const bool blocks : {true, false}) {
    const RawRank raw(blocks);
    const auto timings =
        bench::take_turns(run.stream(), {ours, {"NCCL", [&] { raw.send_to_itself(x, y); }}}, {201, 5e-4});
    const double theirs = timings[1].median();
    run.report(
        {.group = "nccl",
         .name = blocks ? "a send and a receive, against a blocking rank" : "the same, against a non-blocking one",
         .timings = timings,
         .target = theirs / (theirs + 1e-6),
         .note = std::to_string(std::lround((timings[0].median() - theirs) * 1e9)) + " ns over"});
  }
}
