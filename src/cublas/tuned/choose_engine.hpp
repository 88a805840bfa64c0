#pragma once

#include "cublas/call/call.hpp"
#include "cublas/tuned/engine.hpp"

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

}  // namespace cudaxx::cublas::detail
