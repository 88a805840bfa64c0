#include "cublas/kernels/batches/scaling.hpp"

#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/systems/arguments.hpp"

namespace cudaxx::cublas::detail {

Result<void> with_moderate_columns(const Call& call, const Strided& a, const Strided& sides,
                                   FunctionRef<Result<void>()> factor) {
  using Step = kernels::ColumnScaling::Step;
  if (call.state().planner.engine == Engine::vendor) return factor();
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, system_kernels, Kernel::scale_columns, a.type));
  if (kernel == nullptr) return factor();
  const std::int64_t cols = a.cols + (sides.empty() ? 0 : sides.cols);
  const auto memory = CUDAXX_TRY(call.allocate(static_cast<std::size_t>(a.members * cols) * sizeof(int)));
  int* const of_a = reinterpret_cast<int*>(memory.data);
  int* const of_sides = of_a + a.members * a.cols;
  const auto enqueue = [&](Step step, const Strided& batch, int* exponents) -> Result<void> {
    if (batch.empty()) return {};
    const kernels::ColumnScaling scaling{step, batch, exponents, of_a, static_cast<int>(a.cols)};
    return call.beside_engines(
        [&] { return enqueue_product(call, *kernel, blocks_for(batch.members * batch.cols * 32), scaling); });
  };
  CUDAXX_TRY(enqueue(Step::finds, a, of_a));
  CUDAXX_TRY(enqueue(Step::finds, sides, of_sides));
  CUDAXX_TRY(factor());
  CUDAXX_TRY(enqueue(Step::undoes_in_factor, a, of_a));
  return enqueue(Step::undoes_in_results, sides, of_sides);
}

}  // namespace cudaxx::cublas::detail
