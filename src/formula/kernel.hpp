#pragma once

#include "driver/module/kernel_cache.hpp"
#include "formula/formula.hpp"

namespace cudaxx::detail {

/// The kernel of a formula whose names are identifiers. Only the first use compiles.
Result<const OwnKernel*> kernel_of(const Formula& formula, KernelCache& cache);

}  // namespace cudaxx::detail
