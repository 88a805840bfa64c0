#pragma once

#include "cublas/matmul/lt_product.hpp"
#include "cublas/matmul/supplies.hpp"

namespace cudaxx::cublas::detail {

/// What plans run on, lent by a cuBLAS context whose device context is current.
struct Workbench {
  const Call& call;
  LtSite site;
  Supplies& supplies;
};

class PlanOnCopy;

/// How one problem is solved: by one product, or by two if its bias cannot be fused.
///
/// The first of two is `d = bias * ones + beta * d`, which the second adds to. So the sum is still wide when it meets
/// the bias and the activation.
///
/// Where cuBLASLt may skip the activation, `beta * d + bias` is negated too, and the product's `beta` is -1.
///
/// A 16-bit `d` cannot hold `beta * d + bias`, unless `beta` is 0. A `PlanOnCopy` serves then, and also if the product
/// would round its sums before the activation.
class LtPlan {
 public:
  static Result<std::shared_ptr<LtPlan>> create(const Workbench& bench, const Problem& problem,
                                                const MatmulArguments& arguments);

  LtPlan(const Problem& problem, Device device, LtProduct product) noexcept
      : problem_(problem), device_(device), product_(std::move(product)) {}

  Result<void> run(const Workbench& bench, const MatmulArguments& arguments);
  /// Overwrites `d`.
  Result<Tuning> tune(const Workbench& bench, const MatmulArguments& arguments);

  [[nodiscard]] const Problem& problem() const noexcept { return problem_; }
  [[nodiscard]] Device device() const noexcept { return device_; }
  [[nodiscard]] int passes() const noexcept { return scaling_ ? 3 : bias_pass_ ? 2 : 1; }
  /// Whether one product does all, and rounds once.
  [[nodiscard]] bool is_fused() const noexcept { return passes() == 1 && !product_.rounds_early(); }

  bool beats_padding = false;  ///< Whether tuning has found it faster than the product on padded copies.

 private:
  /// Null if these arguments need none. It is made when first needed.
  Result<PlanOnCopy*> copy_for(const Workbench& bench, const MatmulArguments& arguments);
  /// Runs all but the product, and leaves the addresses that it then needs.
  Result<void> run_first_passes(const Workbench& bench, LtAddresses& addresses);

  Problem problem_;
  Device device_;
  std::optional<LtProduct> bias_pass_;
  std::optional<LtProduct> scaling_;  ///< `d = beta * d`
  LtProduct product_;
  std::shared_ptr<PlanOnCopy> on_copy_;
};

/// The arguments' own addresses.
LtAddresses addresses_of(const MatmulArguments& arguments) noexcept;

}  // namespace cudaxx::cublas::detail
