#include "cublas/plan/tiling.hpp"

#include "core/rounding.hpp"
#include "cublas/plan/types.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using cudaxx::detail::round_up;
using kernels::fragment_cols;
using kernels::fragment_rows;
using kernels::TensorWork;
using kernels::Written;

// clang-format off
constexpr std::array<WarpGrid, 14> warp_grids{{{1, 1, 1}, {2, 1, 1}, {1, 1, 4}, {1, 2, 2}, {1, 4, 1}, {2, 1, 2}, {2, 2, 1},
                                               {4, 1, 1}, {1, 2, 4}, {2, 2, 2}, {2, 4, 1}, {3, 5, 1}, {5, 3, 1}, {2, 4, 2}}};
// clang-format on

/// Tiles of equal size, as few as the warps can hold.
Tiling tiling_for(const kernels::DenseProduct& product, WarpGrid warps) {
  const auto side = [](std::int64_t size, int most, int fragment) {
    return static_cast<int>(round_up(count_of(size, count_of(size, most)), fragment));
  };
  const int height = side(product.rows(), warps.down * 2 * fragment_rows, fragment_rows);
  const int width =
      side(product.cols(), warps.across * kernels::fragments_across(is_complex(product.a.type)) * fragment_cols,
           fragment_cols);
  return {warps, height, width, count_of(product.rows(), height), count_of(product.cols(), width), 1};
}

/// Those that have results to write.
double busy_tiles(const kernels::DenseProduct& product, const Tiling& tiling) {
  if (product.c.part == Written::all)
    return static_cast<double>(tiling.tiles_down * tiling.tiles_across * product.members());
  // Each row of tiles ends with the one that holds its last diagonal element.
  constexpr std::int64_t most_counted = 16;
  const std::int64_t spacing = count_of(tiling.tiles_down, most_counted);
  std::int64_t tiles = 0;
  for (std::int64_t down = tiling.tiles_down - spacing / 2; down > 0; down -= spacing)
    tiles += spacing * std::min(count_of(down * tiling.height, tiling.width), tiling.tiles_across);
  return static_cast<double>(tiles);
}

/// The blocks run in rounds, each of which takes as long as its busiest warp.
double microseconds_for(const TensorWork& work, const Tiling& tiling, double tiles, int multiprocessors) {
  constexpr double of_round = 2.3;
  constexpr double of_partial_byte = 4.4e-7;
  // These are for each term.
  constexpr double of_warps_fragment = 1.6e-3;
  constexpr double of_warps_byte = 6.6e-5;
  constexpr double of_multiprocessors_fragment = 1.2e-4;
  constexpr double of_first_rounds_element = 3.8e-5;

  const kernels::DenseProduct& product = work.product;
  const auto [warps, height, width, tiles_down, tiles_across, parts] = tiling;
  const double blocks = tiles * static_cast<double>(parts) / multiprocessors;

  const auto rows = static_cast<double>(product.rows());
  const bool is_whole = product.c.part == Written::all;
  const double results = rows * static_cast<double>(product.cols()) / (is_whole ? 1 : 2);
  // The fragments on a triangle's diagonal reach beyond it.
  const double fragments =
      (is_whole ? height * width : (results + 12 * rows) / tiles) / (fragment_rows * fragment_cols);
  const int of_busiest = count_of(height / fragment_rows, warps.down) * count_of(width / fragment_cols, warps.across);
  const int size = static_cast<int>(product.a.element_size);
  const double products = size == 2 ? 1. / 32 : is_complex(product.a.type) ? 4 : 1;
  const int elements = height + (work.is_square_of_a() && tiles == 1 ? 0 : width);
  const double share = work.is_mirrored ? 2 : work.triangle != Written::all ? std::min(0.5 + height / rows / 2, 1.) : 1;
  const double terms = share * static_cast<double>(product.terms()) / static_cast<double>(parts);

  const double of_warp =
      of_warps_fragment * products * of_busiest / warps.layers + of_warps_byte * elements * size / warps.count();
  const double partial_bytes =
      parts > 1 ? results * static_cast<double>(parts * kernels::summed_size(product.a.element_size)) : 0;
  return std::ceil(blocks / warps.resident_blocks()) * (of_round + terms * of_warp) +
         terms * (of_multiprocessors_fragment * products * fragments * blocks + of_first_rounds_element * elements) +
         of_partial_byte * partial_bytes;
}

}  // namespace

Tiling best_tiling(const TensorWork& work, int multiprocessors) noexcept {
  constexpr std::int64_t least_stretch = 96;
  constexpr std::int64_t most_parts = 1056;
  const kernels::DenseProduct& product = work.product;
  const std::int64_t stretches = product.members() > 1 ? 1 : std::min(product.terms() / least_stretch, most_parts);
  Tiling best{};
  double least = std::numeric_limits<double>::infinity();
  for (const WarpGrid warps : warp_grids) {
    Tiling tiling = tiling_for(product, warps);
    const bool has_idle_warps =
        warps.down * fragment_rows > tiling.height || warps.across * fragment_cols > tiling.width;
    const int terms_of_layers = 16 * kernels::fragment_terms(product.a.element_size) * warps.layers;
    if (has_idle_warps || (warps.layers > 1 && product.terms() < terms_of_layers)) continue;
    const int resident = multiprocessors * warps.resident_blocks();
    const double tiles = busy_tiles(product, tiling);
    // The sums stay whole, or are cut so that the blocks fill the device that many times.
    std::int64_t tried = 0;
    for (const int waves : {0, 1, 2, 4}) {
      tiling.parts =
          std::max<std::int64_t>(std::min(static_cast<std::int64_t>(waves * resident / tiles), stretches), 1);
      if (std::exchange(tried, tiling.parts) == tiling.parts) continue;
      if (const double time = microseconds_for(work, tiling, tiles, multiprocessors); time < least) {
        best = tiling;
        least = time;
      }
    }
  }
  return best;
}

}  // namespace cudaxx::cublas::detail
