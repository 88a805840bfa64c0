// A cluster's barrier, and the addresses of its blocks' shared memory.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Completes the barrier's phase if all the cluster's threads have arrived or ended.
void open_if_complete(const Grid& grid, Cluster& cluster);

}  // namespace cudaxx::emulator::ptx
