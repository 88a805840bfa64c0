#pragma once

#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_test_macros.hpp>

#include "build_options.hpp"
#include "cublas/state/state.hpp"

using cudaxx::cublas::detail::Contest;

/// Offers `tensor_sums` at any size. It makes the emulator an H100, and skips where the kernel cannot run.
inline void require_tensor_sums(cudaxx::cublas::Context& blas) {
  if (cudaxx::testing::emulator::active()) cudaxx::testing::emulator::set_compute_capability({9, 0}).value();
  if (CUDAXX_BUILT_TENSOR_SUMS == 0 || blas.stream().device().compute_capability().value().major != 9)
    SKIP("needs compute capability 9.0, and a build for it");
  auto& table = cudaxx::detail::Access::state(blas)->planner.table;
  table.has_tensor_sums = true;
  table.strips_of_cluster = 8;
  table.least_tensor_work = 0;
}

/// Gives every call that they can serve to some own ways, whichever others the planner offers, and the rest to cuBLAS.
inline void favour(cudaxx::cublas::Context& blas, std::span<const Contest> ways) {
  for (const Contest way : ways) {
    if (cudaxx::cublas::detail::contest_names.at(static_cast<std::size_t>(way)).ends_with("tensor"))
      require_tensor_sums(blas);
  }
  auto& planner = cudaxx::detail::Access::state(blas)->planner;
  planner.engine = cudaxx::cublas::Engine::automatic;
  planner.referee = [taken = std::vector(ways.begin(), ways.end())](Contest contest, const auto& /*traits*/) {
    return std::ranges::count(taken, contest) > 0;
  };
}

inline void favour(cudaxx::cublas::Context& blas, Contest way) { favour(blas, std::span(&way, 1)); }
