#pragma once

#include "cublas/call/call.hpp"
#include "cublas/kernels/level1/launch.hpp"
#include "cublas/kernels/products/launch.hpp"

namespace cudaxx::cublas::detail {

/// The work for the tuned engine, if it is to serve `call`: `routine` on the vectors, read as elements of `As`.
template <Element As, class X, class Y>
inline std::optional<Work> tuned_work(const Call& call, Routine routine, VectorView<X> x, VectorView<Y> y) {
  const State& state = call.state();
  if (!state.tuned || !state.tuned->serves(state.engine) || x.empty()) return std::nullopt;
  // Two reversed vectors pair their elements as the forward ones do.
  if (inc(x) != inc(y) || (inc(x) != 1 && inc(x) != -1)) return std::nullopt;
  constexpr std::int64_t parts = std::is_same_v<const X, const As> ? 1 : 2;
  return Work{routine, type_of<As>, x.size() * parts, ascending(x).data(), ascending(y).data()};
}

/// The same for `nrm2`, at any stride. The automatic engine takes it on every GPU, as it does a product that wins by
/// its method: cuBLAS's answer would need another launch to check it.
template <Element T>
Result<std::optional<Work>> tuned_norm(const Call& call, VectorView<const T> x) {
  if (x.empty() || !CUDAXX_TRY(takes_own_product(call, Win::fivefold))) return std::optional<Work>();
  const T* const first = ascending(x).data();
  const std::int64_t stride = inc(ascending(x));
  if (stride > 1) return std::optional(Work{Routine::strided_nrm2, type_of<T>, x.size(), first, first, stride});
  return std::optional(Work{Routine::nrm2, type_of<Real<T>>, x.size() * (ComplexElement<T> ? 2 : 1), first, first});
}

}  // namespace cudaxx::cublas::detail
