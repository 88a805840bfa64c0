// The public faces of matmul: the cached one and the explicit plan.

#include "core/rounding.hpp"
#include "cublas/call/describe.hpp"
#include "cublas/kernels/attempt.hpp"
#include "cublas/kernels/padded/launch.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/zero_alpha/launch.hpp"
#include "cublas/matmul/plan.hpp"
#include "cublas/matmul/tuning.hpp"

namespace cudaxx::cublas {
namespace detail {

/// What a context keeps for matmul, from its first one on.
struct MatmulState {
  Supplies supplies;
  std::vector<std::shared_ptr<LtPlan>> plans;  ///< The most recently used is first.
};

namespace {

using BenchBody = FunctionRef<Result<void>(const Workbench&, const Problem&)>;

Supplies& supplies_for(const Call& call) {
  if (call.recording() == nullptr) return call.state().matmul->supplies;
  auto& own = GraphScratch::of(*call.recording(), call.state().stream).supplies;
  if (!own) own = std::make_shared<Supplies>();
  return *own;
}

/// Runs `body(bench, problem)` within a call.
Result<void> on_workbench(const Call& call, cublasHandle_t handle, const MatmulArguments& arguments,
                          bool ignores_inputs, BenchBody body) {
  State& state = call.state();
  if (!state.matmul) state.matmul = std::make_shared<MatmulState>();
  // A cuBLAS handle serves as a cuBLASLt one, which spares a second handle whose destruction would wait.
  const LtSite site{reinterpret_cast<cublasLtHandle_t>(handle), state.queue.handle,
                    CUDAXX_TRY(state.scratch.workspace(call.recording()))};
  const Problem problem = CUDAXX_TRY(problem_of(handle, arguments, ignores_inputs));
  return body({call, site, supplies_for(call)}, problem);
}

/// The same as a call of its own, for an explicit plan.
Result<void> call_on_workbench(const Call& call, const MatmulArguments& arguments, BenchBody body) {
  return call.vendor_steps([&](cublasHandle_t handle) { return on_workbench(call, handle, arguments, false, body); });
}

Result<void> run_with_kept_plan(const Call& call, cublasHandle_t handle, const MatmulArguments& arguments) {
  const auto run = [&](const Workbench& bench, const Problem& problem) -> Result<void> {
    auto& plans = call.state().matmul->plans;
    auto found = std::ranges::find(plans, problem, &LtPlan::problem);
    if (found == plans.end()) {
      auto plan = CUDAXX_TRY(LtPlan::create(bench, problem, arguments));
      if (plans.size() == matmul_cache_capacity) plans.pop_back();
      found = plans.insert(plans.end(), std::move(plan));
    }
    std::rotate(plans.begin(), found, found + 1);
    return plans.front()->run(bench, arguments);
  };
  return on_workbench(call, handle, arguments, is_zero(arguments.alpha), run);
}

/// `a`, `b`, `d` and the bias. The sums stay whole, since the activation needs them so.
Cuttables cuttables_of(const MatmulArguments& arguments) {
  const Axis along = !arguments.has_bias() ? Axis::whole : arguments.bias_axis == BiasAxis::per_row ? Axis::m : Axis::n;
  return {reads(arguments.a, Axis::m, Axis::whole), reads(arguments.b, Axis::whole, Axis::n),
          writes(arguments.d, Axis::m, Axis::n), reads(arguments.bias, along)};
}

/// Only the kernels for aligned matrices count in 64 bits.
Reach reach_of(const MatmulArguments& arguments) {
  return has_aligned_lines(arguments.a) && has_aligned_lines(arguments.b) && has_aligned_lines(arguments.d)
             ? Reach::one_tile
             : Reach::padded_lines;
}

Result<void> run_cached(const Call& call, const MatmulArguments& whole) {
  return run_in_pieces(call, reach_of(whole), cuttables_of(whole), [&](const Piece& piece, const Cuttables& parts) {
    const auto& [a, b, d, bias] = parts;
    MatmulArguments part = whole;
    part.a = a.matrix;
    part.b = b.matrix;
    part.d = d.matrix;
    part.bias = bias.matrix;
    return run_with_kept_plan(call, piece.handle, part);
  });
}

kernels::DenseProduct product_of(const MatmulArguments& arguments) {
  return {arguments.a, arguments.b, output_for(arguments.alpha, arguments.beta, arguments.d)};
}

Plan padding_plan(const Call& call, const MatmulArguments& arguments) {
  if (arguments.a.element_size != 2) return {};
  return make_padding_plan(call.state().planner, product_of(arguments),
                           arguments.has_bias() || arguments.activation != Activation::none);
}

bool would_pad(const Call& call, const MatmulArguments& arguments) {
  return padding_plan(call, arguments).way != Plan::Way::cublas;
}

/// Tells whether it has served the call, through aligned copies.
Result<bool> try_padding(const Call& call, const MatmulArguments& whole) {
  const Plan plan = padding_plan(call, whole);
  if (plan.way == Plan::Way::cublas) return false;
  if (plan.way == Plan::Way::staggered) return try_plan(call, plan, product_of(whole));
  // A padded result reads a bias of its own length.
  Strided bias = whole.bias;
  CallMemory longer;
  if (whole.has_bias() && bias.rows % padded_unit != 0) {
    bias.rows = cudaxx::detail::round_up(bias.rows, padded_unit);
    longer = CUDAXX_TRY(unless_short(call.allocate(static_cast<std::size_t>(bias.rows * bias.element_size))));
    if (longer.data == nullptr) return false;
    bias.data = longer.data;
    bias.set_pitch(1);
  }
  const auto multiply = [&](const kernels::DenseProduct& panel, std::int64_t top, std::int64_t left) -> Result<void> {
    if (longer.data != nullptr && top + left == 0)
      CUDAXX_TRY(copy_for_padding(call, block_of(bias, 0, 0, whole.bias.rows, 1), whole.bias));
    MatmulArguments part = whole;
    part.a = panel.a;
    part.b = panel.b;
    part.d = panel.c.place;
    const bool by_row = whole.bias_axis == BiasAxis::per_row;
    if (whole.has_bias()) part.bias = block_of(bias, by_row ? top : left, 0, by_row ? panel.rows() : panel.cols(), 1);
    return run_cached(call, part);
  };
  return try_padded(call, product_of(whole), multiply);
}

/// By the plans that the context keeps.
Result<void> run_untuned(const Call& call, const MatmulArguments& arguments) {
  return CUDAXX_TRY(try_padding(call, arguments)) ? Result<void>() : run_cached(call, arguments);
}

Result<void> guarded(const Call& call, const MatmulArguments& arguments, FunctionRef<Result<void>()> product) {
  if (call.mode() == PointerMode::host) return product();
  Strided bias = arguments.bias;
  bias.col_step = 0;
  return heeding_zero_alpha(call,
                            {output_for(arguments.alpha, arguments.beta, arguments.d),
                             arguments.bias_axis == BiasAxis::per_row ? bias : bias.transposed(),
                             static_cast<kernels::Squash>(arguments.activation)},
                            product);
}

MatmulArguments on_one_side(const Context& context, MatmulArguments arguments) {
  bring_to_one_side(context, arguments.alpha, arguments.beta);
  return arguments;
}

/// Checks a call that makes or uses an explicit plan.
Result<Call> check_planned(const char* routine, Context& context, const MatmulArguments& arguments) {
  Call call = CUDAXX_TRY(check_matmul(routine, context, arguments));
  if (arguments.d.empty()) {
    return cudaxx::detail::refusal(routine, {Shape("d", arguments.d), ", and an empty product has no plan"});
  }
  CUDAXX_TRY(call.require_int_size(arguments.a.cols));
  if (is_one_piece(call.limits(), reach_of(arguments), cuttables_of(arguments))) return call;
  return call.unsupported(
      {"a dimension, leading dimension or stride is too large for one call of cuBLASLt, so there is "
       "no single plan; matmul takes this product in pieces"});
}

Result<LtPlan*> plan_of(const Call& call, const MatmulPlan& owner) {
  LtPlan* const plan = CUDAXX_TRY(cudaxx::detail::state_of(call.routine(), "the plan", owner));
  CUDAXX_TRY(cudaxx::detail::require_on_device(call.routine(), "the plan", plan->device(), false,
                                               call.state().stream.device()));
  return plan;
}

Result<void> require_problem_of(const LtPlan& plan, const Call& call, const MatmulArguments& arguments) {
  return call.beside_engines([&]() -> Result<void> {
    return require_same_problem(plan.problem(), CUDAXX_TRY(problem_of(call.state().handle.get(), arguments, false)));
  });
}

Result<void> run_by(LtPlan& plan, const Call& call, const MatmulArguments& arguments) {
  return call_on_workbench(call, arguments, [&](const Workbench& bench, const Problem& problem) -> Result<void> {
    CUDAXX_TRY(require_same_problem(plan.problem(), problem));
    return plan.run(bench, arguments);
  });
}

/// Finds the best algorithm for the operands as they lie. Where `matmul` would pad them, it then races the two.
Result<Tuning> tune_on_scratch(LtPlan& plan, const Call& call, const MatmulArguments& arguments) {
  Tuning tuning;
  CUDAXX_TRY(call_on_workbench(call.waiting(), arguments, [&](const Workbench& bench, const Problem&) -> Result<void> {
    tuning = CUDAXX_TRY(plan.tune(bench, arguments));
    return {};
  }));
  if (!would_pad(call, arguments)) return tuning;
  const EngineCounts counts = call.state().counts;  // Tuning is one call.
  Verdict verdict;
  CUDAXX_TRY(call.waiting().beside_engines([&]() -> Result<void> {
    verdict = CUDAXX_TRY(race(call.state().stream, 2, [&](std::size_t index) {
      return index == 0 ? run_untuned(call, arguments) : run_by(plan, call, arguments);
    }));
    return {};
  }));
  call.state().counts = counts;
  plan.beats_padding = verdict.winner != 0;
  return verdict.among(tuning.candidates + 1);
}

}  // namespace

Result<void> matmul(Context& context, const MatmulArguments& given) {
  const auto arguments = on_one_side(context, given);
  const Call call = CUDAXX_TRY(check_matmul("matmul", context, arguments));
  if (arguments.d.empty()) return {};
  return guarded(call, arguments, [&] { return run_untuned(call, arguments); });
}

}  // namespace detail

std::size_t matmul_cache_size(const Context& context) noexcept {
  const auto& state = detail::Access::state(context);
  return state && state->matmul ? state->matmul->plans.size() : 0;
}

Result<MatmulPlan> MatmulPlan::create(Context& context, const detail::MatmulArguments& given) {
  const auto arguments = detail::on_one_side(context, given);
  const auto call = CUDAXX_TRY(detail::check_planned("MatmulPlan::create", context, arguments));
  MatmulPlan plan(nullptr);
  CUDAXX_TRY(detail::call_on_workbench(call, arguments, [&](const auto& bench, const auto& problem) -> Result<void> {
    plan.state_ = CUDAXX_TRY(detail::LtPlan::create(bench, problem, arguments));
    return {};
  }));
  return plan;
}

Result<Tuning> MatmulPlan::tune(Context& context, const detail::MatmulArguments& given) {
  auto arguments = detail::on_one_side(context, given);
  const auto call = CUDAXX_TRY(detail::check_planned("MatmulPlan::tune", context, arguments));
  detail::LtPlan& plan = *CUDAXX_TRY(detail::plan_of(call, *this));
  CUDAXX_TRY(detail::require_problem_of(plan, call.waiting(), arguments));
  const auto scratch = CUDAXX_TRY(detail::move_to_scratch(call, plan.problem().d, arguments.d));
  return detail::tune_on_scratch(plan, call, arguments);
}

Result<void> MatmulPlan::run(Context& context, const detail::MatmulArguments& given) {
  const auto arguments = detail::on_one_side(context, given);
  const auto call = CUDAXX_TRY(detail::check_planned("MatmulPlan::run", context, arguments));
  detail::LtPlan& plan = *CUDAXX_TRY(detail::plan_of(call, *this));
  // Either makes another problem of it, for which the context keeps the plan.
  const bool is_recast =
      detail::is_zero(arguments.alpha) || (!plan.beats_padding && detail::would_pad(call, arguments));
  if (is_recast) CUDAXX_TRY(detail::require_problem_of(plan, call, arguments));
  return detail::guarded(call, arguments, [&] {
    return is_recast ? detail::run_untuned(call, arguments) : detail::run_by(plan, call, arguments);
  });
}

int MatmulPlan::passes() const noexcept { return state_ ? state_->passes() : 0; }

}  // namespace cudaxx::cublas
