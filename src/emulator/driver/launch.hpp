// Kernel launches.
#pragma once

#include "emulator/model/graph.hpp"
#include "emulator/model/module.hpp"

namespace cudaxx::emulator {

/// Whether the device takes that grid and block for some kernel.
bool fits_device(const LaunchShape& shape);

/// Checks a launch, and gives its work. The stream in `config` is not used.
Work launch_work(const std::shared_ptr<Function>& function, const CUlaunchConfig& config, void** arguments,
                 void** extra, bool is_for_graph);

}  // namespace cudaxx::emulator
