#pragma once

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Loads every kernel of level 1. `Errc::not_supported`, with the reason, if they cannot run.
Result<void> load_level1(State& state);

/// Runs the plan. False, with nothing enqueued, if its kernel cannot be loaded.
Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::VectorWork& work);

/// Runs work on 16-bit elements, which has no plan, since only the own kernels do it.
Result<void> run_16_bit(const Call& call, const kernels::VectorWork& work);

}  // namespace cudaxx::cublas::detail
