#include "cublas/state/scratch_memory.hpp"

#include <cudaxx/buffer.hpp>

#include "driver/memory/held_memory.hpp"

namespace cudaxx::cublas::detail {

GraphScratch& GraphScratch::of(RecordedWork& recording, const Stream& stream) {
  std::shared_ptr<void>& slot = recording.scratch[cudaxx::detail::Access::state(stream)->handle];
  if (!slot) slot = std::make_shared<GraphScratch>();
  return *static_cast<GraphScratch*>(slot.get());
}

Result<void> GraphScratch::reserve(DeviceSpan<std::byte>& memory, std::size_t bytes, RecordedWork& recording,
                                   const Stream& stream) {
  if (memory.size() >= bytes) return {};
  auto larger = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(stream, bytes));
  cudaxx::detail::keep_memory_at(larger.data(), recording);
  memory = larger.span();
  return {};
}

}  // namespace cudaxx::cublas::detail
