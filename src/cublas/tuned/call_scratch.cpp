#include "cublas/tuned/call_scratch.hpp"

namespace cudaxx::cublas::detail {

Result<CallScratch> CallScratch::take(const Call& call, std::int64_t bytes, Beside others) {
  State& state = call.state();
  const bool fits_workspace = others == Beside::own_kernels && state.workspace && std::ssize(*state.workspace) >= bytes;
  std::optional<cudaxx::detail::CaptureId> capture;
  if (!fits_workspace || state.queue.context->captures > 0) {
    capture = CUDAXX_TRY(cudaxx::detail::in_context({call.routine()}, *state.queue.context,
                                                    [&] { return cudaxx::detail::capture_id(state.queue); }));
  }
  CallScratch scratch;
  auto& of_graph = state.latest_graph_call_scratch;
  if (capture && capture == of_graph.capture && std::ssize(of_graph.memory) >= bytes) {
    scratch.data_ = of_graph.memory.data();  // A graph keeps whatever its capture allocates, so its calls share.
  } else if (!capture && fits_workspace) {
    scratch.data_ = state.workspace->data();
  } else if (auto fresh = DeviceBuffer<std::byte>::allocate(state.stream, static_cast<std::size_t>(bytes))) {
    of_graph = {capture, fresh->span()};
    scratch.data_ = fresh->data();
    scratch.owner_ = *std::move(fresh);
  } else if (fresh.error().code() != Errc::out_of_memory) {
    return unexpected(std::move(fresh).error());
  }
  return scratch;
}

}  // namespace cudaxx::cublas::detail
