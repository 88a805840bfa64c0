#pragma once

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Tells whether it has served the call. If not, it has enqueued nothing. `a` has as many members as the call.
Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::Systems& systems);

/// Cholesky of the lower triangles, at any order. cuBLAS has none, so own kernels serve on every engine.
Result<void> factor_cholesky(const Call& call, const Strided& a, int* info);

/// What the next wait says if a pivot of getrs or getri is no row.
const char* bad_pivot_complaint(kernels::Systems::Task task) noexcept;

}  // namespace cudaxx::cublas::detail
