#include "cublas/state/scratch_memory.hpp"

#include "driver/device/handle_pool.hpp"
#include "driver/memory/held_memory.hpp"

#include <bit>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::Access;
using cudaxx::detail::device_address;

/// The cuBLAS manual recommends this much before compute capability 9.0, and 8 times as much from there on.
constexpr std::size_t least_workspace = std::size_t{4} << 20U;

constexpr struct {
  static Result<void> create(CUdeviceptr* address) {
    return api::cuMemAlloc_v2.create(address, sizeof(kernels::Scratch));
  }
} allocate_small;

}  // namespace

GraphScratch& GraphScratch::of(RecordedWork& recording, const Stream& stream) {
  std::shared_ptr<void>& slot = recording.scratch[Access::state(stream)->handle];
  if (!slot) slot = std::make_shared<GraphScratch>();
  return *static_cast<GraphScratch*>(slot.get());
}

Result<void> ScratchMemory::prepare() {
  CUDAXX_TRY(fill(small()));
  if (!CUDAXX_TRY(cudaxx::detail::is_capturing(*Access::state(stream_)))) prepared_ = Access::state(stream_)->mark();
  return {};
}

void ScratchMemory::keep_for(RecordedWork& recording) const {
  cudaxx::detail::keep_memory_at(small_.data(), recording);
  recording.prerequisites.add(prepared_);
}

Result<DeviceSpan<std::byte>> ScratchMemory::workspace(RecordedWork* recording, Need need) {
  if (recording == nullptr && workspace_) return workspace_->span();
  const std::size_t whole = least_workspace * (CUDAXX_TRY(stream_.device().compute_capability()).major >= 9 ? 8 : 1);
  if (recording == nullptr)
    return workspace_.emplace(CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(stream_, whole))).span();
  if (recording->is_foreign) {
    DeviceSpan<std::byte>& own = GraphScratch::of(*recording, stream_).workspace;
    CUDAXX_TRY(reserve(*recording, own, need == Need::whole ? whole : least_workspace));
    return own;
  }
  if (!graph_workspace_) {
    // A stream that is not capturing can take it from the pool, and so free it with no wait.
    const auto side = CUDAXX_TRY(Stream::create(stream_.context()));
    graph_workspace_ = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(side, whole));
  }
  cudaxx::detail::keep_memory_at(graph_workspace_->data(), *recording);
  CUDAXX_TRY(recording->take_turn(graph_turn_, *Access::state(stream_)));
  return graph_workspace_->span();
}

Result<CallMemory> ScratchMemory::allocate(RecordedWork* recording, std::size_t bytes) {
  if (bytes == 0) return CallMemory();
  if (recording != nullptr) {
    DeviceSpan<std::byte> kept;
    CUDAXX_TRY(reserve(*recording, kept, bytes));
    return CallMemory{kept.data()};
  }
  auto buffer = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(stream_, bytes));
  return CallMemory{buffer.data(), std::move(buffer)};
}

Result<CallMemory> ScratchMemory::borrow(RecordedWork* recording, std::size_t bytes, Beside others) {
  if (recording != nullptr) {
    GraphScratch& own = GraphScratch::of(*recording, stream_);
    DeviceSpan<std::byte>& shared = own.borrowed[others == Beside::product ? 2 : others == Beside::borrowed ? 1 : 0];
    CUDAXX_TRY(reserve(*recording, shared, bytes));
    return CallMemory{shared.data()};
  }
  if (others == Beside::own_kernels && workspace_ && workspace_->size() >= bytes) return CallMemory{workspace_->data()};
  return allocate(nullptr, bytes);
}

Result<kernels::Mailbox*> ScratchMemory::mailbox() {
  if (!mailbox_)
    mailbox_ = CUDAXX_TRY(cudaxx::detail::take_pinned_spare<kernels::Mailbox>(*Access::state(stream_)->context));
  return mailbox_.get();
}

Result<kernels::Scratch*> ScratchMemory::small_of(RecordedWork& recording) {
  kernels::Scratch*& own = GraphScratch::of(recording, stream_).small;
  if (own != nullptr) return own;
  const auto spare =
      CUDAXX_TRY(cudaxx::detail::take_spare<kernels::Scratch, CUdeviceptr, allocate_small, api::cuMemFree_v2>(
          *Access::state(stream_)->context));
  CUDAXX_TRY(fill(spare.get()));
  recording.keep(spare);
  return own = spare.get();
}

Result<void> ScratchMemory::fill(kernels::Scratch* memory) const {
  const auto enqueue = [&](CUstream on) -> Result<void> {
    CUDAXX_TRY(api::cuMemsetD8Async(device_address(memory), 0, sizeof(*memory), on));
    // Each 1 has a single word that is not 0.
    kernels::Constants* constants = &memory->constants;
    const auto set_double = [&](double* place, double value) {
      const auto high_word = static_cast<unsigned>(std::bit_cast<std::uint64_t>(value) >> 32U);
      return api::cuMemsetD32Async(device_address(place) + sizeof(high_word), high_word, 1, on);
    };
    CUDAXX_TRY(set_double(constants->double_one, 1));
    CUDAXX_TRY(set_double(&constants->minus_one, -1));
    CUDAXX_TRY(api::cuMemsetD32Async(device_address(&constants->float_one), std::bit_cast<unsigned>(1.F), 1, on));
    return api::cuMemsetD32Async(device_address(&constants->integer_one), 1, 1, on);
  };
  const cudaxx::detail::StreamState& queue = *Access::state(stream_);
  if (!CUDAXX_TRY(cudaxx::detail::is_capturing(queue))) return enqueue(queue.handle);
  // In a capture that would only be recorded, so another stream does it, now.
  const auto side = CUDAXX_TRY(Stream::create(stream_.context()));
  const auto wait = [&] { return cudaxx::detail::drain(*Access::state(side)); };
  return cudaxx::detail::finally([&] { return enqueue(Access::state(side)->handle); },
                                 [&] { return cudaxx::detail::beside_captures(wait); });
}

Result<void> ScratchMemory::reserve(RecordedWork& recording, DeviceSpan<std::byte>& memory, std::size_t bytes) const {
  if (memory.size() >= bytes) return {};
  auto larger = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(stream_, bytes));
  cudaxx::detail::keep_memory_at(larger.data(), recording);
  memory = larger.span();
  return {};
}

}  // namespace cudaxx::cublas::detail
