#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace example {

/// The n x n matrix `decay^|i - j|`. Its condition number is below `((1 + decay) / (1 - decay))^2`.
template <class T>
std::vector<T> positive_definite(std::size_t n, T decay) {
  std::vector<T> powers(n);
  for (std::size_t i = 0; i < n; ++i) powers[i] = std::pow(decay, static_cast<T>(i));
  std::vector<T> a(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = 0; i < n; ++i) a[j * n + i] = powers[i > j ? i - j : j - i];
  }
  return a;
}

}  // namespace example
