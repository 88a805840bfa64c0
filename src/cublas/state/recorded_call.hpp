#pragma once

// How cuBLAS is called in a capture.

#include "cublas/state/state.hpp"

namespace cudaxx::cublas::detail {

/// Has the graph keep what any call of the context may use.
void note_recorded_call(const std::shared_ptr<State>& state, RecordedWork& recording);

/// Records `steps`, on a handle that is in `mode` and has the graph's workspace. The device context must be current.
Result<void> record_steps(State& state, RecordedWork& recording, PointerMode mode, Steps steps);

/// If its stream is in a `Graph::capture`, gives an owned handle the graph's workspace until that ends, for the sake of
/// raw calls.
Result<void> prepare_for_raw_calls(const std::shared_ptr<State>& state);

}  // namespace cudaxx::cublas::detail
