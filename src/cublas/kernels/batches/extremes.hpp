#pragma once

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Runs cuBLAS's routine on `count` members from the `first`.
using OnMembers = FunctionRef<Result<void>(int first, int count)>;

/// cuBLAS's QR, and its complex LU, square their elements as they are, which overflows or underflows. So this saves the
/// members that `factor` gets, and an own kernel redoes those whose results are in doubt. The operands lie by columns.
/// The vendor engine runs `factor` alone.
Result<void> redoing_extremes(const Call& call, const kernels::Systems& systems, OnMembers factor);

}  // namespace cudaxx::cublas::detail
