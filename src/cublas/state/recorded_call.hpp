#pragma once

// How cuBLAS is called in a capture.

#include "cublas/state/state.hpp"

namespace cudaxx::cublas::detail {

/// Has the graph keep what any call of the context may use.
void note_recorded_call(const std::shared_ptr<State>& state, RecordedWork& recording);

/// Records `steps`, on a handle that is in `mode` and has the graph's workspace. The device context must be current.
Result<void> record_steps(State& state, RecordedWork& recording, PointerMode mode, Steps steps);

/// Gives an owned handle the graph's workspace until this thread's capture ends, for the sake of raw calls.
Result<void> prepare_for_raw_calls(const std::shared_ptr<State>& state, cudaxx::detail::Capture& capture);

}  // namespace cudaxx::cublas::detail
