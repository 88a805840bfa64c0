// Finds two streams touching the same bytes, one writing, with nothing to order them.
#pragma once

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

/// Compares an operation that is being enqueued with the unordered ones before it, and remembers it. Gives what the
/// stream is to run. An interpreted kernel is compared only then, with all that was enqueued in no order with it.
std::function<void()> watch_for_races(const StreamPtr& stream, Work work);

std::vector<Race>& races();

}  // namespace cudaxx::emulator
