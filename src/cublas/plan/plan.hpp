#pragma once

// Decides who serves a problem. It asks the driver nothing and launches nothing, so any GPU's choices can be tested
// anywhere.

#include <cudaxx/cublas/context.hpp>

#include "cublas/plan/problem.hpp"
#include "cublas/plan/table.hpp"

namespace cudaxx::cublas::detail {

using kernels::Kernel;

/// All that a plan depends on, beside the problem.
struct Planner {
  /// Whether the engine gives the own kernels work on which they have that win.
  [[nodiscard]] bool takes(Win win) const noexcept {
    return engine == Engine::tuned || (engine == Engine::automatic && table.least_win && win >= *table.least_win);
  }

  Table table;
  Engine engine = Engine::automatic;
  MathMode math = MathMode::full_precision;  ///< As `set_math_mode` was asked. The handle knows nothing of `split`.
};

struct Plan {
  enum class Way : unsigned char {
    cublas,
    kernel,
    square,  ///< cuBLAS's gemm makes the whole square, and the kernel stores one triangle of it.
    split,   ///< `MathMode::split`.
  };

  Way way = Way::cublas;
  Kernel kernel = Kernel::none;
  unsigned lanes = 0;        ///< How many neighbouring threads share each sum, in a kernel that lets them.
  std::int64_t stretch = 0;  ///< For `row_sums`: longer sums are cut into parts of this many terms.

  friend bool operator==(const Plan&, const Plan&) = default;
};

/// How many lanes share a sum of that many terms, so that each has one batch of them to load.
unsigned lanes_for(std::int64_t terms, unsigned most = 32) noexcept;

// No result may be empty, but for that of level 1.

inline Plan make_plan(const Planner& planner, const kernels::VectorWork& work) noexcept {
  if (work.x.rows == 0 || work.kernel == Kernel::none) return {};
  // Two reversed vectors pair their elements as the forward ones do.
  const std::int64_t step = work.x.row_step;
  const bool is_contiguous = step == work.y.row_step && (step == 1 || step == -1);
  // cuBLAS's nrm2 needs another launch to check it, on any GPU and at any stride.
  const bool wins =
      work.kernel == Kernel::nrm2 ? planner.takes(Win::fivefold) : is_contiguous && planner.takes(Win::some);
  return wins ? Plan{Plan::Way::kernel, work.kernel} : Plan{};
}
Plan make_plan(const Planner& planner, const kernels::DenseProduct& product) noexcept;
Plan make_plan(const Planner& planner, const kernels::BandedProduct& product) noexcept;
Plan make_plan(const Planner& planner, const kernels::RankOne& update) noexcept;

}  // namespace cudaxx::cublas::detail
