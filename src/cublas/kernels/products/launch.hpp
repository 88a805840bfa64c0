#pragma once

// Chooses and launches the kernels of levels 2 and 3. Each `try_` function tells whether it has served the call. If
// not, it has enqueued nothing, and cuBLAS is to serve.

#include "cublas/call/describe.hpp"
#include "cublas/kernels/level1/launch.hpp"

namespace cudaxx::cublas::detail {

/// Whether the kernels may serve any call at all.
inline bool tries_own_products(const Call& call) noexcept {
  const State& state = call.state();
  return state.engine == Engine::tuned || (state.engine == Engine::automatic && state.least_win);
}

/// Whether the context's engine gives them work on which they have that win. If so, they are loaded.
Result<bool> takes_own_product(const Call& call, Win win);

/// Whether `try_dense_product` is worth calling, which it also is for `MathMode::split`.
inline bool tries_dense_product(const Call& call) noexcept {
  return tries_own_products(call) || call.state().asked_math == MathMode::split;
}

// No dimension may be 0, and `alpha` may not be a 0 on the host, since the inputs must then stay unread.

Result<bool> try_dense_product(const Call& call, Type type, kernels::DenseProduct product);
/// The output may be `x` itself.
Result<bool> try_band_product(const Call& call, Type type, const kernels::BandedProduct& product);
/// For dense and packed storage. The output may be `x` itself.
Result<bool> try_triangle_product(const Call& call, Type type, const kernels::BandedProduct& product);
Result<bool> try_rank_one(const Call& call, Type type, const kernels::RankOne& update);

template <class T>
Result<bool> try_structured_product(const Call& call, const Structured<const T>& a, VectorView<const T> x,
                                    const kernels::Output& y) {
  const kernels::BandedProduct product = structured_product(a, strided(x), y);
  if (a.storage == Storage::band) return try_band_product(call, type_of<T>, product);
  return try_triangle_product(call, type_of<T>, product);
}

/// Enqueues the kernel that adds partial sums and stores them, as part of a call that is counted elsewhere.
Result<void> enqueue_partial_sums(const Call& call, Type type, const kernels::PartialSums& sums);

}  // namespace cudaxx::cublas::detail
