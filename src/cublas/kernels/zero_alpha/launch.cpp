#include "cublas/kernels/zero_alpha/launch.hpp"

#include "core/rounding.hpp"
#include "cublas/call/describe.hpp"
#include "cublas/kernels/attempt.hpp"

namespace cudaxx::cublas::detail {

Result<void> heeding_zero_alpha(const Call& call, kernels::WithoutTerms rest, FunctionRef<Result<void>()> product) {
  State& state = call.state();
  const Strided& c = rest.c.place;
  const DataType factors = c.element_size == 2 ? DataType::f32 : c.type;
  const void* const alpha = rest.c.alpha.on_device;
  if (state.planner.engine == Engine::vendor || alpha == nullptr ||
      alpha == one_on(PointerMode::device, state, factors))
    return product();
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, zero_alpha_kernels, Kernel::without_terms, c.type));
  if (kernel == nullptr) return product();

  const std::int64_t elements = c.rows * c.cols * c.members;
  const auto enqueue = [&](const kernels::WithoutTerms& work) {
    // Nearly always the blocks have nothing to do, so they are few.
    const auto blocks = std::min<std::int64_t>(cudaxx::detail::count_of(elements, kernels::product_block), 256);
    const LaunchConfig config{
        .grid = {static_cast<unsigned>(blocks)}, .block = {kernels::product_block}, .overlap_previous = true};
    return call.beside_engines([&] { return kernel->enqueue(state.queue.handle, config, work); });
  };
  CallMemory saved;
  if (!rest.c.beta.is_host_zero && rest.c.beta.on_device != state.scratch.small()->constants.zero) {
    auto memory = state.scratch.borrow(call.recording(), static_cast<std::size_t>(elements * c.element_size),
                                       ScratchMemory::Beside::borrowed);
    if (!memory) return cudaxx::detail::prefixed({call.routine(), ": room for a copy of the output"}, memory.error());
    saved = std::move(*memory);
    rest.old = packed_like(c, saved.data, c.layout);
    CUDAXX_TRY(enqueue({.c = {rest.old, rest.c.alpha, host_factor(factors, 1), rest.c.part}, .old = c}));
  }
  CUDAXX_TRY(product());
  return enqueue(rest);
}

}  // namespace cudaxx::cublas::detail
