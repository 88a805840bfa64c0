#include "cublas/matmul/plan.hpp"

#include "cublas/call/device_factors.hpp"
#include "cublas/matmul/plan_on_copy.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// A packed column times a packed row of that type, added to the problem's `d`.
Problem outer_product_into(const Problem& problem, DataType type) {
  const MatrixForm& d = problem.d;
  return {.d = d,
          .a = MatrixForm::column(type, d.rows),
          .b = MatrixForm::row(type, d.cols),
          .scalars = problem.scalars,
          .math = problem.math == MathMode::pedantic ? MathMode::pedantic : MathMode::full_precision};
}

Problem bias_pass_of(const Problem& problem) {
  Problem pass = outer_product_into(problem, problem.bias->values.type);
  (problem.bias->axis == BiasAxis::per_row ? pass.a : pass.b) = problem.bias->values;
  return pass;
}

Result<const void*> scalar_one(const Problem& problem, const Workbench& bench) {
  if (problem.scalars == PointerMode::host) return host_one(problem.accumulator());
  return bench.supplies.ones(bench.call, problem.accumulator(), 1);
}

}  // namespace

LtAddresses addresses_of(const MatmulArguments& arguments) noexcept {
  return {arguments.alpha.address,
          arguments.a.data,
          arguments.b.data,
          arguments.beta.address,
          arguments.d.data,
          arguments.bias.data,
          arguments.a_scale ? arguments.a_scale->data() : nullptr,
          arguments.b_scale ? arguments.b_scale->data() : nullptr};
}

Result<std::shared_ptr<LtPlan>> LtPlan::create(const Workbench& bench, const Problem& problem,
                                               const MatmulArguments& arguments) {
  const Device device = bench.call.state().device;
  if (problem.is_fp8()) CUDAXX_TRY(require_fp8_rules(problem, device));
  const LtAddresses addresses = addresses_of(arguments);
  if (problem.bias && may_fuse_bias(problem, CUDAXX_TRY(device.compute_capability()))) {
    auto whole = LtProduct::create(bench.site, problem, addresses);
    if (whole && !whole->rounds_early()) return std::make_shared<LtPlan>(problem, device, *std::move(whole));
    if (!whole && whole.error().code() != Errc::not_supported) return unexpected(std::move(whole).error());
  }
  Problem rest = problem;
  rest.bias.reset();
  auto product = CUDAXX_TRY(LtProduct::create(bench.site, rest, addresses));
  auto plan = std::make_shared<LtPlan>(problem, device, std::move(product));
  if (problem.bias) plan->bias_pass_ = CUDAXX_TRY(LtProduct::create(bench.site, bias_pass_of(problem), addresses));
  if (problem.activation != Activation::none && may_skip_epilogue(problem))
    plan->scaling_ = CUDAXX_TRY(LtProduct::create(bench.site, outer_product_into(problem, problem.d.type), addresses));
  return plan;
}

Result<PlanOnCopy*> LtPlan::copy_for(const Workbench& bench, const MatmulArguments& arguments) {
  const bool stores_a_sum =
      passes() > 1 && problem_.d.type != problem_.accumulator() && !is_plain_zero(bench.call.state(), arguments.beta);
  if (!stores_a_sum && !product_.rounds_early()) return nullptr;
  if (!on_copy_) on_copy_ = CUDAXX_TRY(PlanOnCopy::create(bench, problem_, arguments));
  return on_copy_.get();
}

Result<void> LtPlan::run(const Workbench& bench, const MatmulArguments& arguments) {
  if (PlanOnCopy* const on_copy = CUDAXX_TRY(copy_for(bench, arguments))) return on_copy->run(bench, arguments);
  LtAddresses addresses = addresses_of(arguments);
  if (problem_.scales_a) addresses.a_scale = CUDAXX_TRY(bench.supplies.aligned_scale(bench.call, addresses.a_scale, 0));
  if (problem_.scales_b) addresses.b_scale = CUDAXX_TRY(bench.supplies.aligned_scale(bench.call, addresses.b_scale, 1));
  const MatrixForm& d = problem_.d;
  const void* const last_beta = bias_pass_ ? host_one(DataType::f32) : addresses.beta;
  if (!problem_.vanishes && rounds_before_adding(size_of(d.type), problem_.scalars, last_beta)) {
    addresses.alpha = CUDAXX_TRY(factor_on_device(bench.call, addresses.alpha));
    addresses.has_moved_factors = true;
  }
  if (passes() > 1 || problem_.vanishes) CUDAXX_TRY(run_first_passes(bench, addresses));
  if (addresses.has_moved_factors) addresses.beta = one_on(PointerMode::device, bench.call.state(), DataType::f32);
  return product_.run(bench.site, addresses);
}

Result<void> LtPlan::run_first_passes(const Workbench& bench, LtAddresses& addresses) {
  const MatrixForm& d = problem_.d;
  const std::int64_t longest = std::max(d.rows, d.cols);
  // The vector comes before the scalar, whose address would not survive its growth.
  const void* ones =
      bias_pass_ ? CUDAXX_TRY(bench.supplies.ones(bench.call, problem_.bias->values.type, longest)) : nullptr;
  const void* one = CUDAXX_TRY(scalar_one(problem_, bench));
  // All supplies come before the first pass, so that a lack of memory changes nothing.
  const void* zeros =
      problem_.vanishes || scaling_ ? CUDAXX_TRY(bench.supplies.zeros(bench.call, d.type, longest)) : nullptr;
  const void* minus_one = scaling_ ? CUDAXX_TRY(bench.supplies.minus_one(bench.call, problem_.accumulator())) : nullptr;
  if (problem_.vanishes) {
    addresses.a = addresses.b = zeros;
    addresses.alpha = one;
  }
  if (bias_pass_) {
    const bool by_row = problem_.bias->axis == BiasAxis::per_row;
    CUDAXX_TRY(bias_pass_->run(bench.site, {one, by_row ? addresses.bias : ones, by_row ? ones : addresses.bias,
                                            addresses.beta, addresses.d}));
    addresses.beta = one;
  }
  if (scaling_) {
    if (!bias_pass_) CUDAXX_TRY(scaling_->run(bench.site, {one, zeros, zeros, addresses.beta, addresses.d}));
    CUDAXX_TRY(scaling_->run(bench.site, {one, zeros, zeros, minus_one, addresses.d}));
    addresses.beta = minus_one;
  }
  return {};
}

}  // namespace cudaxx::cublas::detail
