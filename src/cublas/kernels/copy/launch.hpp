#pragma once

#include "cublas/state/state.hpp"

namespace cudaxx::cublas::detail {

/// Enqueues `to = from`; or if `from` has no data, setting every element to `value`. Of the steps of `to`, that along a
/// column is the smaller. The device context must be current.
Result<void> enqueue_copy(State& state, const Strided& to, const Strided& from, const void* value);

}  // namespace cudaxx::cublas::detail
