#pragma once

#include "cublas/call/call.hpp"
#include "formula/text/formula.hpp"

namespace cudaxx::tiles {

/// Enqueues any formula. If it fails for its text or for memory, it has enqueued nothing. The device context must be
/// current.
Result<void> enqueue_tiled(const cublas::detail::Call& call, const detail::Formula& formula);

}  // namespace cudaxx::tiles
