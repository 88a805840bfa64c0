#pragma once

#include "cublas/matmul/plan.hpp"

namespace cudaxx::cublas::detail {

/// Solves a problem on a copy of its 16-bit `d`, which is rounded only once.
///
/// The copy has the other layout, if that lets cuBLASLt fuse the bias. Otherwise it is of `float`, and so keeps the
/// sums between passes wide.
class PlanOnCopy {
 public:
  static Result<std::shared_ptr<PlanOnCopy>> create(const Workbench& bench, const Problem& problem,
                                                    const MatmulArguments& arguments);

  explicit PlanOnCopy(std::shared_ptr<LtPlan> plan) noexcept : plan_(std::move(plan)) {}

  /// Only its last step writes `d`.
  Result<void> run(const Workbench& bench, MatmulArguments arguments);

  /// That of the problem on the copy.
  [[nodiscard]] LtPlan& plan() const noexcept { return *plan_; }

 private:
  Result<void> describe(const MatrixForm& d);

  std::shared_ptr<LtPlan> plan_;
  Descriptor<cublasLtMatrixTransformDesc_t> conversion_;
  Descriptor<cublasLtMatrixLayout_t> original_;
  Descriptor<cublasLtMatrixLayout_t> copy_;
};

}  // namespace cudaxx::cublas::detail
