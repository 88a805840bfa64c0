#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace sequences {

using Index = std::int64_t;

/// Seeded draws.
class Draw {
 public:
  explicit Draw(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t seed() { return engine_(); }
  Index below(Index count) { return static_cast<Index>(engine_() % static_cast<std::uint64_t>(count)); }
  Index between(Index low, Index high) { return low + below(high - low + 1); }
  bool one_in(Index count) { return below(count) == 0; }
  bool coin() { return one_in(2); }
  template <class Range>
  auto& among(Range& range) {
    return *std::next(std::begin(range), below(std::ssize(range)));
  }
  template <class T>
  T pick(std::initializer_list<T> values) {
    return among(values);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace sequences
