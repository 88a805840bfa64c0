// Fills, as work.
#pragma once

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

Region region_of(const Fill2D& fill);

/// Checks that `context` can reach the destination, and gives the work.
Work fill_work(const Fill2D& fill, const Context& context);

void enqueue_fill(const StreamPtr& stream, const Fill2D& fill);

/// A fill on the default stream. It waits only if the host can read the destination.
void fill_synchronously(const Fill2D& fill);

}  // namespace cudaxx::emulator
