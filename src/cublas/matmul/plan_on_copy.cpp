#include "cublas/matmul/plan_on_copy.hpp"

#include "core/rounding.hpp"
#include "cublas/call/pieces.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// The problem with a `d` of that layout and type, whose lines are packed and aligned.
Problem with_copy(Problem problem, Layout layout, DataType type) {
  MatrixForm& d = problem.d;
  d = {.rows = d.rows,
       .cols = d.cols,
       .leading_dimension = 0,
       .layout = layout,
       .type = type,
       .alignment = best_alignment};
  d.leading_dimension = cudaxx::detail::round_up(d.width(), best_alignment / size_of(type));
  return problem;
}

std::size_t bytes_in(const MatrixForm& a) {
  return static_cast<std::size_t>(a.leading_dimension * a.lines()) * size_of(a.type);
}

/// Whether any kernel may count through it; see pieces.hpp.
bool is_in_reach(const IndexLimits& limits, const MatrixForm& a) {
  return (a.lines() + limits.tile) * a.leading_dimension < limits.index;
}

Result<std::shared_ptr<LtPlan>> plan_for_copy(const Workbench& bench, const Problem& problem,
                                              const MatmulArguments& arguments) {
  const MatrixForm& d = problem.d;
  Problem wide = with_copy(problem, d.layout, DataType::f32);
  // `d` is known to be in reach, and so is this.
  wide.d.leading_dimension = std::min(wide.d.leading_dimension, d.leading_dimension);
  const Problem turned =
      with_copy(problem, d.layout == Layout::row_major ? Layout::column_major : Layout::row_major, d.type);
  if (bytes_in(turned.d) <= bytes_in(wide.d) && is_in_reach(bench.call.limits(), turned.d)) {
    auto plan = LtPlan::create(bench, turned, arguments);
    if (plan ? (*plan)->is_fused() : plan.error().code() != Errc::not_supported) return plan;
  }
  return LtPlan::create(bench, wide, arguments);
}

}  // namespace

Result<std::shared_ptr<PlanOnCopy>> PlanOnCopy::create(const Workbench& bench, const Problem& problem,
                                                       const MatmulArguments& arguments) {
  auto on_copy = std::make_shared<PlanOnCopy>(CUDAXX_TRY(plan_for_copy(bench, problem, arguments)));
  CUDAXX_TRY(on_copy->describe(problem.d));
  return on_copy;
}

Result<void> PlanOnCopy::describe(const MatrixForm& d) {
  const MatrixForm& copy = plan_->problem().d;
  const cublasOperation_t flag = copy.layout == d.layout ? CUBLAS_OP_N : CUBLAS_OP_T;
  CUDAXX_TRY(make_descriptor(conversion_, api::cublasLtMatrixTransformDescCreate, CUDA_R_32F));
  CUDAXX_TRY(api::cublasLtMatrixTransformDescSetAttribute(conversion_.get(), CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA,
                                                          &flag, sizeof(flag)));
  CUDAXX_TRY(make_layout(original_, d));
  return make_layout(copy_, copy);
}

Result<void> PlanOnCopy::run(const Workbench& bench, MatmulArguments arguments) {
  const auto convert = [&](void* to, cublasLtMatrixLayout_t to_layout, const void* from,
                           cublasLtMatrixLayout_t from_layout) {
    constexpr float one = 1;
    constexpr float zero = 0;
    return api::cublasLtMatrixTransform(bench.site.handle, conversion_.get(), &one, from, from_layout, &zero, nullptr,
                                        nullptr, to, to_layout, bench.site.stream);
  };
  const Call& call = bench.call;
  const auto memory =
      call.state().scratch.borrow(call.recording(), bytes_in(plan_->problem().d), ScratchMemory::Beside::product);
  if (!memory) return cudaxx::detail::prefixed({call.routine(), ": room for a copy of the output"}, memory.error());
  void* const d = std::exchange(arguments.d.data, memory->data);
  if (!is_plain_zero(call.state(), arguments.beta)) CUDAXX_TRY(convert(memory->data, copy_.get(), d, original_.get()));
  CUDAXX_TRY(plan_->run(bench, arguments));
  return convert(d, original_.get(), memory->data, copy_.get());
}

}  // namespace cudaxx::cublas::detail
