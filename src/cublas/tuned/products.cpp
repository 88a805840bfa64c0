#include "cublas/kernels/products/launch.hpp"

#include "cublas/kernels/images.hpp"
#include "cublas/tuned/product_launch.hpp"

namespace cudaxx::cublas::detail {

Result<bool> takes_own_product(const Call& call, Win win) {
  State& state = call.state();
  if (state.engine == Engine::tuned) return true;
  if (!tries_own_products(call) || win < *state.least_win) return false;
  if (state.tuned) return true;
  auto engine = TunedEngine::create(state.stream);
  if (!engine && engine.error().code() != Errc::not_supported)
    return cudaxx::detail::prefixed({call.routine()}, engine.error());
  state.tuned = std::move(engine).value_or(nullptr);
  if (!state.tuned) state.least_win.reset();
  return state.tuned != nullptr;
}

Result<const OwnKernel*> find_product_kernel(State& state, const char* routine, Type type) {
  constexpr std::array suffixes{"_f32", "_f64", "_c32", "_c64"};
  state.kernel_key.assign(routine).append(suffixes.at(static_cast<std::size_t>(type)));
  return cudaxx::detail::kernel_cache(state.queue)->find(product_kernels(), state.kernel_key);
}

Result<void> enqueue_partial_sums(const Call& call, Type type, const kernels::PartialSums& sums) {
  // Many results fill the device by themselves, and are read best by few lanes each.
  const std::int64_t results = sums.rows * sums.cols;
  const unsigned lanes = lanes_for(sums.members, results > 1024 ? 4 : 32);
  return enqueue_product_kernel(call, "add_partials", type, blocks_for(results * lanes),
                                kernels::SharedByLanes<kernels::PartialSums>{sums, lanes});
}

}  // namespace cudaxx::cublas::detail
