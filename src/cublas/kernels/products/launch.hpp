#pragma once

// Each `try_plan` tells whether it has served the call. If not, it has enqueued nothing.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::DenseProduct& product);
Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::MirroredProduct& update);
Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::Combination& combination);
/// In these two, the output may be `x` itself.
Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::BandedProduct& product);
Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::StructuredColumns& work);
Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::RankOne& update);
/// The same for `tensor_sums`, which is a way for several of those problems.
Result<bool> try_tensor_sums(const Call& call, const kernels::TensorWork& given);
/// The same for a solve that is too large for `short_columns`.
Result<bool> try_solve(const Call& call, const Plan& plan, const kernels::BandedProduct& product);

/// Plans and runs a product that is a step of another way.
Result<void> multiply(const Call& call, const kernels::DenseProduct& product);

}  // namespace cudaxx::cublas::detail
