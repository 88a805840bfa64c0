#pragma once

// What `cudaxx-tune` measures: the own ways that compete with cuBLAS, and the traits by which their calls differ.

#include "core/rounding.hpp"
#include "cublas/plan/types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

// clang-format off
#define CUDAXX_CONTESTS(X)                                                                     \
  X(axpy) X(scal) X(copy) X(swap) X(asum) X(dot) X(iamax) X(iamin) X(scalars)                  \
  X(narrow_rows) X(row_sums) X(short_sums) X(tiny_sums) X(few_columns) X(panels)               \
  X(padding) X(staggering)                                                                     \
  X(tensor) X(triangle_tensor) X(mirrored_tensor) X(triangular_tensor) X(solving_tensor)       \
  X(triangle_short_sums) X(triangle_panels) X(square) X(mirroring) X(combining) X(rank_one)    \
  X(band) X(triangle) X(band_tiles) X(short_columns) X(strip_sums) X(strip_solve) X(expanding) \
  X(panel_halves)                                                                              \
  X(getrf) X(getrs) X(getri) X(solve) X(trsm_batched) X(gels)                                  \
  X(getrf_tiles) X(getrs_tiles) X(getri_tiles) X(solve_tiles) X(trsm_tiles)
/// Those up to `terms_grain` follow from the sizes, and the rest are 0 or 1.
#define CUDAXX_TRAITS(X)                                                                            \
  X(rows) X(cols) X(terms) X(members) X(thin_side) X(results) X(inputs) X(work) X(reuse)            \
  X(fill) X(octave) X(rows_grain) X(cols_grain) X(terms_grain)                                      \
  X(aligned) X(a_in_rows) X(b_in_rows) X(both_ways) X(band) X(packed) X(half) X(in_place) X(waits)
// clang-format on

namespace cudaxx::cublas::detail {

#define CUDAXX_ENUMERATOR(name) name,
enum class Contest : unsigned char { CUDAXX_CONTESTS(CUDAXX_ENUMERATOR) };
enum class Trait : unsigned char { CUDAXX_TRAITS(CUDAXX_ENUMERATOR) };
#undef CUDAXX_ENUMERATOR

#define CUDAXX_WORD(name) std::string_view(#name),
inline constexpr std::array contest_names{CUDAXX_CONTESTS(CUDAXX_WORD)};
inline constexpr std::array trait_names{CUDAXX_TRAITS(CUDAXX_WORD)};
#undef CUDAXX_WORD

/// The element types that are measured apart.
enum class Family : unsigned char { f32, f64, c32, c64, narrow };
inline constexpr std::array<std::string_view, 5> family_names{"float", "double", "cfloat", "cdouble", "16-bit"};

constexpr Family family_of(DataType type) noexcept {
  switch (type) {
    case DataType::f32: return Family::f32;
    case DataType::f64: return Family::f64;
    case DataType::c32: return Family::c32;
    case DataType::c64: return Family::c64;
    default: return Family::narrow;
  }
}

/// Any call, seen as a batch of products: each of `rows` x `cols` results is a sum of `terms`.
struct Traits {
  constexpr Traits& mark(Trait trait, bool holds) noexcept {
    marks |= (holds ? 1U : 0U) << static_cast<unsigned>(trait);
    return *this;
  }

  constexpr double operator[](Trait trait) const noexcept {
    using cudaxx::detail::round_up;
    const auto real = [](std::int64_t size) { return static_cast<double>(size); };
    // The largest power of two that divides it, up to 64. cuBLAS has kernels for round sizes alone.
    const auto grain = [&](std::int64_t size) { return real((size | 64) & -(size | 64)); };
    switch (trait) {
      case Trait::rows: return real(rows);
      case Trait::cols: return real(cols);
      case Trait::terms: return real(terms);
      case Trait::members: return real(members);
      case Trait::thin_side: return real(std::min(rows, cols));
      case Trait::results: return real(rows * cols * members);
      case Trait::inputs: return real(rows + cols) * real(terms) * real(members);
      case Trait::work: return real(rows * cols * members) * real(terms);
      case Trait::reuse: return real(rows * cols) * real(terms) / (real(rows + cols) * real(terms) + real(rows * cols));
      // How many of a hundred places in cuBLAS's tiles have a result.
      case Trait::fill: return 100 * real(rows * cols) / (real(round_up(rows, 64)) * real(round_up(cols, 64)));
      // How many of a hundred rows there are, of the next power of two.
      case Trait::octave:
        return 100 * real(rows) / static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(rows)));
      case Trait::rows_grain: return grain(rows);
      case Trait::cols_grain: return grain(cols);
      case Trait::terms_grain: return grain(terms);
      default: return marks >> static_cast<unsigned>(trait) & 1U;
    }
  }

  Family family;
  std::int64_t rows;
  std::int64_t cols = 1;
  std::int64_t terms = 1;
  std::int64_t members = 1;
  unsigned marks = 0;
};

}  // namespace cudaxx::cublas::detail
