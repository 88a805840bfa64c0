#include "cublas/kernels/level1/launch.hpp"

#include "driver/call.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::Access;

/// How long the host watches the mailbox before it leaves the waiting to the driver, which also notices a fault.
constexpr std::chrono::milliseconds watch_time(1);

/// The blocks that cover the work if each takes that many packs. In a vector with gaps, each element is a pack.
unsigned tiles(const Work& work, int packs) {
  const auto tile_bytes =
      static_cast<std::size_t>(packs) * (work.stride == 1 ? kernels::pack_bytes : size_of(work.type));
  return static_cast<unsigned>((static_cast<std::size_t>(work.size) * size_of(work.type) + tile_bytes - 1) /
                               tile_bytes);
}

LaunchConfig shape(unsigned blocks, unsigned threads) {
  return {.grid = {blocks}, .block = {threads}, .overlap_previous = true};
}

}  // namespace

Result<bool> TunedEngine::was_measured_on(Device device) {
  return CUDAXX_TRY(device.compute_capability()) == ComputeCapability{9, 0};
}

Result<std::unique_ptr<TunedEngine>> TunedEngine::create(const Stream& stream) {
  const bool measured = CUDAXX_TRY(was_measured_on(stream.device())) && CUDAXX_TRY(backend()) == Backend::cuda;
  auto kernels = Access::state(stream)->context->attachment<TunedKernels>();
  CUDAXX_TRY(kernels->load());
  auto mailbox = CUDAXX_TRY(kernels->take_mailbox());
  return std::make_unique<TunedEngine>(stream, std::move(kernels), std::move(mailbox), measured);
}

TunedEngine::TunedEngine(Stream stream, std::shared_ptr<TunedKernels> kernels, NumberedMailbox mailbox,
                         bool measured) noexcept
    : stream_(std::move(stream)), kernels_(std::move(kernels)), mailbox_(std::move(mailbox)), measured_(measured) {}

TunedEngine::~TunedEngine() { kernels_->give_back(std::move(mailbox_)); }

Result<void> TunedEngine::map(const Work& work, const void* alpha, PointerMode side) {
  kernels::MapArguments arguments{
      {}, side == PointerMode::device ? alpha : nullptr, work.x, const_cast<void*>(work.y), work.size};
  if (alpha != nullptr && side == PointerMode::host) std::memcpy(arguments.host_alpha, alpha, size_of(work.type));
  return kernels_->get(work.routine, work.type)
      .enqueue(Access::state(stream_)->handle, shape(tiles(work, kernels::map_block), kernels::map_block), arguments);
}

Result<void> TunedEngine::reduce(const Work& work, kernels::Scratch* scratch, Destination result) {
  const OwnKernel& kernel = kernels_->get(work.routine, work.type);
  const bool two_vectors = work.routine == Routine::dot || work.routine == Routine::dotc;
  const unsigned wanted = tiles(work, kernels::reduce_block * kernels::reduce_unroll / (two_vectors ? 2 : 1));
  // A second wave of blocks evens out the multiprocessors' speeds. It only loses for two vectors that are in line.
  const bool in_line = (reinterpret_cast<std::uintptr_t>(work.x) ^ reinterpret_cast<std::uintptr_t>(work.y)) % 128 == 0;
  const unsigned most = kernel.resident_blocks * (two_vectors && in_line ? 1 : 2);
  const LaunchConfig config =
      shape(std::min({wanted, most, unsigned{kernels::max_reduce_blocks}}), kernels::reduce_block);
  kernels::ReduceArguments arguments{work.x, work.y, work.size, scratch, result.address, 0, work.stride};
  if (result.side == PointerMode::device) return kernel.enqueue(Access::state(stream_)->handle, config, arguments);

  if (++mailbox_.ticket <= 1) {  // new, or wrapped round: no old word may pass for a new one
    mailbox_.ticket = 1;
    mailbox_.memory[0] = {};
  }
  arguments.result = mailbox_.memory.data();
  arguments.ticket = mailbox_.ticket;
  CUDAXX_TRY(kernel.enqueue(Access::state(stream_)->handle, config, arguments));
  return receive(result);
}

Result<void> TunedEngine::receive(Destination result) {
  const auto deadline = std::chrono::steady_clock::now() + watch_time;
  for (std::size_t i = 0; i * sizeof(std::uint32_t) < result.bytes; ++i) {
    const std::atomic_ref word(mailbox_.memory[0].words[i]);
    while (word.load(std::memory_order_acquire) >> 32U != mailbox_.ticket) {
      if (std::chrono::steady_clock::now() > deadline) CUDAXX_TRY(cudaxx::detail::drain(*Access::state(stream_)));
    }
    const auto part = static_cast<std::uint32_t>(word.load(std::memory_order_relaxed));
    std::memcpy(static_cast<std::byte*>(result.address) + i * sizeof(part), &part, sizeof(part));
  }
  return {};
}

Result<void> TunedEngine::on_scalars(const Work& work, void* result) {
  return kernels_->get(work.routine, work.type)
      .enqueue(Access::state(stream_)->handle, shape(1, 1), kernels::ScalarArguments{work.x, work.y, result});
}

}  // namespace cudaxx::cublas::detail
