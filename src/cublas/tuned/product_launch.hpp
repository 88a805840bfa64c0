#pragma once

// What the launches of all kernels of levels 2 and 3 share.

#include "core/rounding.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/tuned/call_scratch.hpp"

#include <bit>

namespace cudaxx::cublas::detail {

/// The kernels number their threads in 32 bits.
inline constexpr std::int64_t most_product_threads = std::int64_t{1} << 31U;

inline unsigned narrow(std::int64_t count) { return static_cast<unsigned>(count); }
inline Dim3 blocks_for(std::int64_t threads) {
  return {narrow(cudaxx::detail::count_of(threads, kernels::product_block))};
}
inline std::int64_t bytes_for(std::int64_t count, Type type) {
  return count * static_cast<std::int64_t>(size_of(type));
}

inline Result<CallScratch> scratch_for(const Call& call, std::int64_t count, Type type) {
  return CallScratch::take(call, bytes_for(count, type), CallScratch::Beside::own_kernels);
}

/// How many lanes share a sum of that many terms, so that each has one batch of them to load.
inline unsigned lanes_for(std::int64_t terms, unsigned most = 32) {
  return std::bit_ceil(narrow(std::clamp<std::int64_t>(cudaxx::detail::count_of(terms, 4), 1, most)));
}

Result<const OwnKernel*> find_product_kernel(State& state, const char* routine, Type type);

template <class Arguments>
Result<void> enqueue_product_kernel(const Call& call, const char* routine, Type type, Dim3 grid,
                                    const Arguments& arguments) {
  const LaunchConfig config{.grid = grid, .block = {kernels::product_block}, .overlap_previous = true};
  return CUDAXX_TRY(find_product_kernel(call.state(), routine, type))
      ->enqueue(call.state().queue.handle, config, arguments);
}

/// Runs `enqueue` as the whole of the call, and so gives true.
inline Result<bool> serve(const Call& call, FunctionRef<Result<void>()> enqueue) {
  CUDAXX_TRY(call.tuned([&](TunedEngine&) { return enqueue(); }));
  return true;
}

}  // namespace cudaxx::cublas::detail
