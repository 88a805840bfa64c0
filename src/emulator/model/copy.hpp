// Copies, as work.
#pragma once

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

/// Checks both ends, and gives the work. With `stages`, a pageable source is read now and not when the work runs.
Work copy_work(const Copy& copy, bool stages);

void enqueue_copy(const StreamPtr& stream, const Copy& copy);

/// A copy on the default stream, which waits as much as the manual's "API synchronization behavior" says.
void copy_synchronously(const Copy& copy);

}  // namespace cudaxx::emulator
