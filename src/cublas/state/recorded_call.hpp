#pragma once

// How cuBLAS is called in a capture.
//
// A graph may run on any stream, at any time, so it cannot use the workspace of direct calls. All the graphs of a
// context share a second one instead, and take turns with it. cudaxx has no say in the launches of another library's
// graph, so that gets a small one of its own.

#include "core/function_ref.hpp"
#include "cublas/state/state.hpp"

namespace cudaxx::cublas::detail {

/// Has the graph keep what any call of the context may use.
void note_recorded_call(const std::shared_ptr<State>& state, RecordedWork& recording);

/// How much workspace a call needs. cuBLAS makes do with any, but a plan of cuBLASLt may count on the whole.
enum class Workspace : bool { any, whole };

/// The workspace for the next call that is recorded.
Result<DeviceSpan<std::byte>> recorded_workspace(State& state, RecordedWork& recording, Workspace wanted);

/// Records `steps`, on a handle that is in `mode` and has the graph's workspace. The device context must be current.
Result<void> record_steps(State& state, RecordedWork& recording, PointerMode mode,
                          cudaxx::detail::FunctionRef<Result<void>(cublasHandle_t)> steps);

/// Gives an owned handle the graph's workspace until this thread's capture ends, for the sake of raw calls.
Result<void> prepare_for_raw_calls(const std::shared_ptr<State>& state, cudaxx::detail::Capture& capture);

}  // namespace cudaxx::cublas::detail
