#pragma once

// What cudaxx reads from, and mends in, the nodes that the driver has recorded.

#include "driver/graph/recording.hpp"

#include <array>

namespace cudaxx::detail {

/// The cluster of each kernel in `graph` and in its child graphs, in order. A kernel with none has zeros.
Result<std::vector<std::array<unsigned, 3>>> clusters_in(CUgraph graph);

/// cuBLAS clears a few bytes by copying zeros from pageable memory, which the driver allows in no loop or branch. This
/// has each such copy that `stream` has recorded since `start` read the device's `zeros` instead. The stream's context
/// must be current.
Result<void> copy_zeros_on_device(const StreamState& stream, const CapturePoint& start, const DeviceRange& zeros);

}  // namespace cudaxx::detail
