#include "cublas/tuned/call_scratch.hpp"

namespace cudaxx::cublas::detail {

Result<CallScratch> CallScratch::take(const Call& call, std::int64_t bytes, Beside others) {
  State& state = call.state();
  const auto size = static_cast<std::size_t>(bytes);
  CallScratch scratch;
  const auto acquire = [&]() -> Result<void> {
    if (RecordedWork* recording = call.recording()) {
      DeviceSpan<std::byte>& shared = GraphScratch::of(*recording, state.stream).of_calls;
      CUDAXX_TRY(GraphScratch::reserve(shared, size, *recording, state.stream));
      scratch.data_ = shared.data();
    } else if (others == Beside::own_kernels && state.workspace && state.workspace->size() >= size) {
      scratch.data_ = state.workspace->data();
    } else {
      scratch.owner_ = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(state.stream, size));
      scratch.data_ = scratch.owner_->data();
    }
    return {};
  };
  if (const Result<void> taken = acquire(); !taken && taken.error().code() != Errc::out_of_memory)
    return unexpected(taken.error());
  return scratch;
}

}  // namespace cudaxx::cublas::detail
