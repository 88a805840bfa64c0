// Host functions that stand in for kernels.
#pragma once

#include "emulator/control.hpp"
#include "emulator/model/module.hpp"
#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

std::map<std::string, std::shared_ptr<StandIn>>& stand_ins();

/// The work of a launch that the kernel's stand-in serves. Refuses if there is none, or if its parameters differ.
Work stand_in_work(const std::shared_ptr<Function>& function, const LaunchShape& shape, void** arguments);

}  // namespace cudaxx::emulator
