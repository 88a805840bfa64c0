#include "cublas/state/recorded_call.hpp"

#include "driver/graph/graph_nodes.hpp"

namespace cudaxx::cublas::detail {

void note_recorded_call(const std::shared_ptr<State>& state, RecordedWork& recording) {
  // Another library's graph may outlast a borrowed stream, and so must not hold the context, which has one.
  if (!recording.is_foreign) recording.keep(state);
  state->scratch.keep_for(recording);
}

Result<void> record_steps(State& state, RecordedWork& recording, PointerMode mode, Steps steps) {
  const auto workspace = CUDAXX_TRY(state.scratch.workspace(&recording, ScratchMemory::Need::any));
  if (mode == PointerMode::host) return state.handle.with_workspace(workspace, mode, steps);
  const auto start = CUDAXX_TRY(cudaxx::detail::CapturePoint::of(state.queue));
  CUDAXX_TRY(state.handle.with_workspace(workspace, mode, steps));
  const auto* zeros = &state.scratch.small()->constants.zero;
  return cudaxx::detail::copy_zeros_on_device(state.queue, start, {zeros, 1, sizeof(*zeros), state.device});
}

Result<void> prepare_for_raw_calls(const std::shared_ptr<State>& state) {
  cudaxx::detail::Capture* const capture = CUDAXX_TRY(cudaxx::detail::Capture::of(state->queue));
  if (capture == nullptr) return {};
  const std::scoped_lock lock(capture->work.mutex);
  note_recorded_call(state, capture->work);
  const auto direct = CUDAXX_TRY(state->scratch.workspace(nullptr));
  const auto recorded = CUDAXX_TRY(state->scratch.workspace(&capture->work));
  const auto at_end = [state, direct](void*) {
    if (!state->handle.is_owned()) return;
    cudaxx::detail::release("a capture", *state->queue.context,
                            [&] { return state->handle.set_resting_workspace(direct); });
  };
  capture->drop_at_end({state.get(), at_end});
  return cudaxx::detail::with_current(state->queue.context->handle,
                                      [&] { return state->handle.set_resting_workspace(recorded); });
}

}  // namespace cudaxx::cublas::detail
