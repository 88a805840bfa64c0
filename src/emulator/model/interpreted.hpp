// Launches that the PTX interpreter serves.
#pragma once

#include "emulator/control.hpp"
#include "emulator/model/module.hpp"
#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

/// What interpreted kernels have done since a control last asked.
struct KernelLog {
  std::vector<ptx::Report> reports;
  std::uint64_t thread_instructions = 0;
};

KernelLog& kernel_log();

struct LaunchOptions {
  bool overlaps_previous = false;
  bool is_cooperative = false;
  std::optional<ptx::Extent> cluster{};
};

/// The work of a launch of a kernel that has PTX. Refuses one that uses what the interpreter lacks.
Work interpreted_work(const Function& function, const LaunchShape& shape, LaunchOptions options, void** arguments);

}  // namespace cudaxx::emulator
