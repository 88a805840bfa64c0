#pragma once

// What the launches of levels 2 and 3 have in common.

#include "core/rounding.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/attempt.hpp"
#include "cublas/kernels/products/arguments.hpp"

namespace cudaxx::cublas::detail {

inline unsigned narrow(std::int64_t count) { return static_cast<unsigned>(count); }
inline Dim3 blocks_for(std::int64_t threads) {
  return {narrow(cudaxx::detail::count_of(threads, kernels::product_block))};
}

template <class Arguments>
Result<void> enqueue_product(const Call& call, const OwnKernel& kernel, Dim3 grid, const Arguments& arguments,
                             std::size_t shared_memory = 0) {
  const LaunchConfig config{
      .grid = grid, .block = {kernels::product_block}, .shared_memory = shared_memory, .overlap_previous = true};
  return kernel.enqueue(call.state().queue.handle, config, arguments);
}

/// Runs `enqueue` as the whole of the call, and so gives true.
Result<bool> serve(const Call& call, FunctionRef<Result<void>()> enqueue);

/// That many partial results for `c`, with no gaps and as yet no memory.
Strided partials_for(const kernels::Output& c, std::int64_t count);

/// Adds the members of `partials` into `c`.
Result<void> enqueue_partial_sums(const Call& call, const Strided& partials, const kernels::Output& c);

/// Runs `enqueue` on that many partial results, and a second launch that adds them into `c`.
Result<bool> through_partials(const Call& call, const kernels::Output& c, std::int64_t count,
                              FunctionRef<Result<void>(const Strided&)> enqueue);

/// Memory for a packed copy of `square`, or none if it is short. A product that uses it may borrow some too.
Result<CallMemory> square_memory(const Call& call, const Strided& square);

}  // namespace cudaxx::cublas::detail
