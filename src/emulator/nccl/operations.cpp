// Collectives, sends and receives.
#include <algorithm>

#include "emulator/model/current_context.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/model/state.hpp"
#include "emulator/nccl/elements.hpp"
#include "emulator/nccl/group.hpp"
#include "emulator/nccl/settings.hpp"

namespace cudaxx::emulator::nccl {
namespace {

/// How many elements of one rank's floating-point average are written. Before 2.29.7, NCCL shares them among up to 32
/// blocks, rounds the share down and then up to 16 bytes, and so can miss the last few.
std::size_t averaged_alone(std::size_t count, std::size_t element_size) {
  if (count == 0 || played_version() >= NCCL_VERSION(2, 29, 7)) return count;
  const std::size_t blocks = std::min<std::size_t>((count * element_size + 16383) / 16384, 32);
  const std::size_t pack = 16 / element_size;
  return std::min(count, blocks * ((count / blocks + pack - 1) / pack * pack));
}

ncclResult_t enter_operation(const char* name, Body body) noexcept { return Group::of_this_thread().enter(name, body); }

/// A default stream is that of the rank's device, whichever is current.
StreamPtr stream_for(const Rank& rank, CUstream handle) {
  struct Entered {
    explicit Entered(CUcontext context) { context_stack().push(context); }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered() { context_stack().replace_top(nullptr); }
  } const entered(rank.context->as<CUcontext>());
  return healthy_stream(handle);
}

/// One rank's call, as it is put together.
class Operation {
 public:
  Operation(const char* name, std::size_t count, ncclDataType_t type, ncclComm_t communicator, CUstream stream)
      : kind_(element_kind(type)),
        count_(count),
        stream_(stream_for(*lookup<Rank>(communicator), stream)),
        exchange_{lookup<Rank>(communicator), current_call(), format("%s of %zu x %s", name, count, kind_.name)} {
    if (kind_.is_fp8() && played_version() < NCCL_VERSION(2, 24, 0))
      refuse(CUDA_ERROR_INVALID_VALUE, "FP8 needs NCCL 2.24");
    if (stream_->device != exchange_.rank->device)
      refuse(CUDA_ERROR_INVALID_VALUE, "the stream is of another device than the communicator");
    if (!exchange_.rank->has_company()) refuse(CUDA_ERROR_INVALID_VALUE, "the communicator is not ready");
  }

  std::size_t rank() const { return static_cast<std::size_t>(exchange_.rank->number); }
  std::size_t ranks() const { return exchange_.rank->clique->ranks.size(); }

  /// Gives whether that is this rank.
  bool set_root(int root) {
    require_rank(root);
    exchange_.description += format(" with root %d", root);
    return root == exchange_.rank->number;
  }
  void set_peer(int peer, bool receives) {
    require_rank(peer);
    exchange_.route = receives ? std::pair{peer, exchange_.rank->number} : std::pair{exchange_.rank->number, peer};
    exchange_.is_receiver = receives;
    exchange_.description += format(" from rank %d to rank %d", exchange_.route.first, exchange_.route.second);
  }
  void read(const void* input, std::size_t parts = 1) { exchange_.input = operand("the input", input, parts, false); }
  void write(void* output, std::size_t parts = 1) { exchange_.output = operand("the output", output, parts, true); }

  /// The output is that part of the reduced inputs.
  void submit_reduction(ncclRedOp_t reduction, std::size_t part = 0) {
    exchange_.description += format(" by %s", reduction_name(reduction));
    if (kind_.is_fp8() && state().settings.architecture < 90)
      refuse(CUDA_ERROR_INVALID_VALUE, "an FP8 reduction needs compute capability 9.0");
    const bool is_lone_average = reduction == ncclAvg && ranks() == 1 && !kind_.is_integer;
    const std::size_t count = is_lone_average ? averaged_alone(count_, kind_.size) : count_;
    submit([=, reduce = kind_.reduce](std::span<const Bytes> inputs, std::byte* output) {
      reduce(reduction, inputs, part * count, count, output);
    });
  }
  /// The output is all the inputs, one after another. A rank that has none adds nothing.
  void submit_copy() {
    submit([](std::span<const Bytes> inputs, std::byte* output) {
      for (const Bytes& input : inputs) output = std::copy(input.begin(), input.end(), output);
    });
  }

 private:
  void require_rank(int number) const { require(number >= 0 && static_cast<std::size_t>(number) < ranks()); }

  std::optional<Use> operand(const char* name, const void* data, std::size_t parts, bool writes) const {
    if (count_ == 0) return {};
    require(count_ < (std::size_t{1} << 40U));
    Use found = use(name, Region::bytes(address_of(data), parts * count_ * kind_.size), writes);
    require_reachable(name, found, *stream_->context);
    return found;
  }

  void submit(decltype(Exchange::combine) combine) {
    exchange_.combine = std::move(combine);
    Group::of_this_thread().add(stream_, std::move(exchange_));
  }

  const ElementKind& kind_;
  std::size_t count_;
  StreamPtr stream_;
  Exchange exchange_;
};

}  // namespace
}  // namespace cudaxx::emulator::nccl

using namespace cudaxx::emulator;
using nccl::enter_operation;

ncclResult_t ncclAllReduce(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t reduction,
                           ncclComm_t communicator, cudaStream_t stream) {
  return enter_operation(__func__, [&] {
    nccl::Operation call("all_reduce", count, type, communicator, stream);
    call.read(input);
    call.write(output);
    call.submit_reduction(reduction);
  });
}

ncclResult_t ncclReduce(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t reduction,
                        int root, ncclComm_t communicator, cudaStream_t stream) {
  return enter_operation(__func__, [&] {
    nccl::Operation call("reduce", count, type, communicator, stream);
    call.read(input);
    if (call.set_root(root)) call.write(output);
    call.submit_reduction(reduction);
  });
}

ncclResult_t ncclBroadcast(const void* input, void* output, size_t count, ncclDataType_t type, int root,
                           ncclComm_t communicator, cudaStream_t stream) {
  return enter_operation(__func__, [&] {
    nccl::Operation call("broadcast", count, type, communicator, stream);
    if (call.set_root(root)) call.read(input);
    call.write(output);
    call.submit_copy();
  });
}

ncclResult_t ncclAllGather(const void* input, void* output, size_t count, ncclDataType_t type, ncclComm_t communicator,
                           cudaStream_t stream) {
  return enter_operation(__func__, [&] {
    nccl::Operation call("all_gather", count, type, communicator, stream);
    call.read(input);
    call.write(output, call.ranks());
    call.submit_copy();
  });
}

ncclResult_t ncclReduceScatter(const void* input, void* output, size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t communicator, cudaStream_t stream) {
  return enter_operation(__func__, [&] {
    nccl::Operation call("reduce_scatter", count, type, communicator, stream);
    call.read(input, call.ranks());
    call.write(output);
    call.submit_reduction(reduction, call.rank());
  });
}

ncclResult_t ncclSend(const void* input, size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream) {
  return enter_operation(__func__, [&] {
    nccl::Operation call("a transfer", count, type, communicator, stream);
    call.set_peer(peer, false);
    call.read(input);
    call.submit_copy();
  });
}

ncclResult_t ncclRecv(void* output, size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream) {
  return enter_operation(__func__, [&] {
    nccl::Operation call("a transfer", count, type, communicator, stream);
    call.set_peer(peer, true);
    call.write(output);
    call.submit_copy();
  });
}
