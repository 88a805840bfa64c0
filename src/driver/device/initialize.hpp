#pragma once

#include <cudaxx/error.hpp>

namespace cudaxx::detail {

/// Calls `cuInit` until it has succeeded once.
Result<void> initialize();

}  // namespace cudaxx::detail
