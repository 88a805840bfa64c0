#pragma once

/// @file
/// Comparing numbers within a tolerance.
///
/// ```cpp
/// const cudaxx::testing::Number actual[] = {1.001};
/// const cudaxx::testing::Number expected[] = {1};
/// auto problem = cudaxx::testing::find_mismatch(actual, expected, {.relative = 1e-6});
/// ```

#include <cudaxx/export.hpp>

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace cudaxx::testing {

/// An element passes if `|actual - expected| <= absolute + relative * |expected|`. The default is exact.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Wide enough for every element type.
using Number = std::complex<long double>;

/// How to name an element: by its index, or by row and column if `width` gives the length of a matrix's lines.
struct Indexing {
  std::int64_t width = 0;
  bool column_major = true;
};

/// Says how many elements are out of tolerance and which is the worst; nothing if all pass. NaN matches only NaN, and
/// an infinity only itself.
CUDAXX_EXPORT std::optional<std::string> find_mismatch(std::span<const Number> actual, std::span<const Number> expected,
                                                       Tolerance tolerance = {}, Indexing indexing = {});

}  // namespace cudaxx::testing
