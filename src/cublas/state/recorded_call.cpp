#include "cublas/state/recorded_call.hpp"

#include "driver/graph/graph_nodes.hpp"
#include "driver/memory/held_memory.hpp"

namespace cudaxx::cublas::detail {
namespace {

using Steps = cudaxx::detail::FunctionRef<Result<void>(cublasHandle_t)>;

Result<void> set_workspace(cublasHandle_t handle, DeviceSpan<std::byte> memory) {
  return api::cublasSetWorkspace_v2(handle, memory.data(), memory.size());
}

Result<void> on_own_handle(State& state, DeviceSpan<std::byte> workspace, PointerMode mode, Steps steps) {
  CUDAXX_TRY(set_workspace(state.handle, workspace));
  const auto restore = [&] {
    return state.restore_workspace(state.records_raw_calls ? *state.graph_workspace : *state.workspace);
  };
  return cudaxx::detail::finally([&] { return in_pointer_mode(state, mode, steps); }, restore);
}

/// Nothing tells which workspace a borrowed handle has, so it could not be put back. An idle handle stands in.
Result<void> on_idle_handle(State& state, DeviceSpan<std::byte> workspace, PointerMode mode, Steps steps) {
  const auto pool = state.queue.context->attachment<HandlePool>();
  cublasMath_t math{};
  CUDAXX_TRY(api::cublasGetMathMode(state.handle, &math));
  cublasHandle_t idle = nullptr;
  CUDAXX_TRY(pool->take(idle));
  const auto run = [&]() -> Result<void> {
    CUDAXX_TRY(bind_handle(idle, state.queue.handle, workspace, mode, math));
    return steps(idle);
  };
  return cudaxx::detail::finally(run, [&] { return give_back_handle(*pool, idle); });
}

}  // namespace

void note_recorded_call(const std::shared_ptr<State>& state, RecordedWork& recording) {
  // Another library's graph may outlast a borrowed stream, and so must not hold the context, which has one.
  if (!recording.is_foreign) recording.keep(state);
  cudaxx::detail::keep_memory_at(state->scratch.data(), recording);
  recording.prerequisites.add(state->scratch_prepared);
}

Result<DeviceSpan<std::byte>> recorded_workspace(State& state, RecordedWork& recording, Workspace wanted) {
  const std::size_t whole = CUDAXX_TRY(state.workspace_size());
  if (recording.is_foreign) {
    DeviceSpan<std::byte>& own = GraphScratch::of(recording, state.stream).workspace;
    CUDAXX_TRY(GraphScratch::reserve(own, wanted == Workspace::whole ? whole : State::least_workspace, recording,
                                     state.stream));
    return own;
  }
  if (!state.graph_workspace) {
    // A stream that is not capturing can take it from the pool, and so free it with no wait.
    const auto side = CUDAXX_TRY(Stream::create(state.stream.context()));
    state.graph_workspace = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(side, whole));
  }
  cudaxx::detail::keep_memory_at(state.graph_workspace->data(), recording);
  CUDAXX_TRY(recording.take_turn(state.graph_turn, state.queue));
  return state.graph_workspace->span();
}

Result<void> record_steps(State& state, RecordedWork& recording, PointerMode mode, Steps steps) {
  const auto workspace = CUDAXX_TRY(recorded_workspace(state, recording, Workspace::any));
  const auto run = [&] { return (state.pool ? on_own_handle : on_idle_handle)(state, workspace, mode, steps); };
  if (mode == PointerMode::host) return run();
  const auto start = CUDAXX_TRY(cudaxx::detail::CapturePoint::of(state.queue));
  CUDAXX_TRY(run());
  const auto* zeros = &state.scratch.data()->constants.zero;
  return cudaxx::detail::copy_zeros_on_device(state.queue, start, {zeros, 1, sizeof(*zeros), state.device});
}

Result<void> prepare_for_raw_calls(const std::shared_ptr<State>& state, cudaxx::detail::Capture& capture) {
  note_recorded_call(state, capture.work);
  const auto workspace = CUDAXX_TRY(recorded_workspace(*state, capture.work, Workspace::whole));
  if (std::exchange(state->records_raw_calls, true)) return {};
  const auto at_end = [state](void*) {
    state->records_raw_calls = false;
    if (state->handle == nullptr) return;
    cudaxx::detail::release("a capture", *state->queue.context,
                            [&] { return state->restore_workspace(*state->workspace); });
  };
  capture.postponed.add({state.get(), at_end});
  return cudaxx::detail::with_current(state->queue.context->handle,
                                      [&] { return set_workspace(state->handle, workspace); });
}

}  // namespace cudaxx::cublas::detail
