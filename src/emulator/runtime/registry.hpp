// The kernels and variables that nvcc's code registers, by their addresses on the host. Each source's module is loaded
// into a context when that first needs it.
#pragma once

#include "emulator/model/module.hpp"

namespace cudaxx::emulator {

/// The kernel in the thread's context. `function` is its stub on the host, or a handle that the runtime gave out.
std::shared_ptr<Function> kernel_of(const void* function);

/// The memory of a `__device__`, `__constant__` or `__managed__` variable in the thread's context.
std::shared_ptr<Allocation> variable_of(const void* symbol);

}  // namespace cudaxx::emulator
