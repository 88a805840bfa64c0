#pragma once

// cuBLAS's solvers take reciprocals and squares of elements as they are, which overflows or underflows where the result
// need not. So what they will overwrite is saved, and an own kernel redoes the work that is in doubt. That goes in
// slices, to bound the memory. These functions are steps within `Call::vendor_steps`. The vendor engine runs cuBLAS
// alone.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Runs cuBLAS's routine on a slice, which starts at member or column `first` of the whole.
using OnSlice = FunctionRef<Result<void>(const kernels::Systems& slice, std::int64_t first)>;

/// For getrf and gels, whose operands lie by columns. It needs room for one member.
Result<void> factor_with_care(const Call& call, const kernels::Systems& systems, OnSlice factor);

/// For getrs, getri and a batch of triangles, in slices of members. With no room for one, the own kernel does it all.
Result<void> solve_with_care(const Call& call, const kernels::Systems& systems, OnSlice solve);
/// The same for one triangle in any storage, in slices of columns.
Result<void> solve_with_care(const Call& call, const kernels::BandedProduct& triangle, OnSlice solve);

}  // namespace cudaxx::cublas::detail
