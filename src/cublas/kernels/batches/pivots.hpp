#pragma once

// cuBLAS follows a pivot wherever it leads, even out of the matrix.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Enqueues copying `pivots`, with 1 in place of each that is not from 1 to `order`. If there is such a pivot, the
/// next wait for that work fails with `complaint`. The device context must be current.
Result<CallMemory> copy_checked_pivots(const Call& call, const int* pivots, int size, int order, const char* complaint);

}  // namespace cudaxx::cublas::detail
