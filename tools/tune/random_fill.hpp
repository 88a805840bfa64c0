#pragma once

#include <cudaxx/buffer.hpp>

#include <algorithm>
#include <random>
#include <vector>

namespace tune {

/// Fills `memory` with seeded values in [-1, 1), since zeros can run faster than real data.
template <class T>
void randomize(const cudaxx::Stream& stream, cudaxx::DeviceSpan<T> memory) {
  // The host makes a first part, of odd length, and the device doubles it.
  std::vector<T> first(std::min<std::size_t>(memory.size(), 1'000'003));
  std::mt19937 engine(memory.size());
  std::ranges::generate(first, [&] { return static_cast<T>(std::uniform_real_distribution<double>(-1, 1)(engine)); });
  memory.subspan(0, first.size()).value().copy_from(stream, first).value();
  for (std::size_t done = first.size(); done < memory.size(); done *= 2) {
    const std::size_t more = std::min(done, memory.size() - done);
    memory.subspan(done, more).value().copy_from(stream, memory.subspan(0, more).value()).value();
  }
}

}  // namespace tune
