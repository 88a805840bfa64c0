#pragma once

#include "driver/state.hpp"

namespace cudaxx::detail {

/// Destroys the host functions that have run on any of the context's streams, and what other libraries' graphs kept.
/// The driver's thread cannot, since what
/// they own may need the driver. The list is the context's because a function that owns a buffer keeps its own stream
/// alive, so there may be no handle left on that stream.
void drop_finished_calls(ContextState& context);

/// For a stream's destructor: waits for its host functions, if it has any, and destroys them.
void finish_host_calls(StreamState& stream) noexcept;

}  // namespace cudaxx::detail
