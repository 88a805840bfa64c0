// Copies, as work.
#pragma once

#include "emulator/model/graph.hpp"

namespace cudaxx::emulator {

/// Checks both ends, and gives the work. With `stages`, a pageable source is read now and not when the work runs.
Work copy_work(const Copy& copy, bool stages);

}  // namespace cudaxx::emulator
