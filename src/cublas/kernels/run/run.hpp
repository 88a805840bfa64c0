#pragma once

// Runs a problem's plan, through the `try_plan` of its kernels' folder.

#include "cublas/kernels/zero_alpha/launch.hpp"

namespace cudaxx::cublas::detail {

/// Plans `problem` and runs it. `on_cublas` serves if the plan says so, and also if the plan's kernel cannot be loaded
/// or memory is short.
template <class Problem, class OnCublas>
Result<void> run(const Call& call, const Problem& problem, const OnCublas& on_cublas) {
  // Level 1 is so short that to describe it for the planner would show.
  if (std::same_as<Problem, kernels::VectorWork> && !call.state().planner.takes_any()) return on_cublas();
  const Plan plan = make_plan(call.state().planner, problem);
  // With a copy, the problem need not be in memory unless a kernel serves.
  if (plan.way != Plan::Way::cublas && CUDAXX_TRY(try_plan(call, plan, Problem(problem)))) return {};
  if constexpr (requires { output_at_risk(problem); }) {
    if (call.mode() == PointerMode::device && output_at_risk(problem) != nullptr) [[unlikely]]
      return heeding_zero_alpha(call, {*output_at_risk(problem)}, on_cublas);
  }
  return on_cublas();
}

}  // namespace cudaxx::cublas::detail
