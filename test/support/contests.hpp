#pragma once

#include "cublas/state/state.hpp"

using cudaxx::cublas::detail::Contest;

/// Gives every call that it can serve to one own way, whichever others the planner offers, and the rest to cuBLAS.
inline void favour(cudaxx::cublas::Context& blas, Contest way) {
  auto& planner = cudaxx::detail::Access::state(blas)->planner;
  planner.engine = cudaxx::cublas::Engine::automatic;
  planner.referee = [way](Contest contest, const auto& /*traits*/) { return contest == way; };
}
