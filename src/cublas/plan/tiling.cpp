#include "cublas/plan/tiling.hpp"

#include "core/rounding.hpp"
#include "cublas/plan/types.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using cudaxx::detail::round_up;
using kernels::cell_rows;
using kernels::fragment_cols;
using kernels::fragment_rows;
using kernels::TensorWork;
using kernels::Written;

/// The cells of a block.
struct Cells {
  int down;
  int across;
  int layers = 1;
  int helpers = 0;  ///< Warps that only fetch.
};

// clang-format off
constexpr std::array<Cells, 17> choices{{{1, 1}, {1, 2}, {2, 1}, {2, 2}, {1, 4}, {4, 1}, {3, 1, 1, 1}, {2, 3}, {4, 2}, {4, 4},
                                         {1, 1, 4}, {1, 2, 2}, {1, 2, 4}, {2, 2, 2}, {3, 3, 2}, {2, 4}, {3, 6}}};
// clang-format on

bool writes_triangle(const TensorWork& work) { return work.product.c.part != Written::all; }
std::int64_t stages_in(const TensorWork& work) {
  return count_of(work.product.terms(), kernels::stage_terms(work.product.a.element_size));
}

/// Tiles of equal size, as few as have room. Nothing if fewer cells would do as well, or if a block cannot have them.
std::optional<Tiling> tiling_for(const TensorWork& work, Cells cells) {
  const kernels::DenseProduct& product = work.product;
  const std::size_t size = product.a.element_size;
  const int full_width = kernels::fragments_across(is_complex(product.a.type)) * fragment_cols;
  if (writes_triangle(work) && cells.across * full_width != cells.down * cell_rows) return {};
  if (cells.layers > 1 && stages_in(work) < std::int64_t{4} * cells.layers) return {};
  const auto side = [](std::int64_t whole, int most, int step) {
    return static_cast<int>(round_up(count_of(whole, count_of(whole, most)), step));
  };
  Tiling tiling{};
  // The diagonal of a triangular operand goes through the corners of cells.
  tiling.height =
      side(product.rows(), cells.down * cell_rows, work.triangle != Written::all ? cell_rows : fragment_rows);
  tiling.width = writes_triangle(work) ? tiling.height : side(product.cols(), cells.across * full_width, fragment_cols);
  tiling.cell_width =
      writes_triangle(work) ? full_width : round_up(count_of(tiling.width, cells.across), fragment_cols);
  tiling.tiles_down = count_of(product.rows(), tiling.height);
  tiling.tiles_across = count_of(product.cols(), tiling.width);
  const int across = count_of(tiling.width, tiling.cell_width);
  if (count_of(tiling.height, cell_rows) < cells.down || (across < cells.across && !writes_triangle(work))) return {};

  tiling.warps = cells.down * across + cells.helpers;
  const bool is_on_diagonal = writes_triangle(work) && tiling.tiles_down == 1;
  for (int row = 1; is_on_diagonal && row < cells.down; ++row) tiling.warps -= across - row * cell_rows / full_width;
  tiling.layers = cells.layers;
  tiling.slabs = cells.down + (is_on_diagonal && work.is_square_of_a() ? 0 : count_of(tiling.width, cell_rows));
  tiling.layer_bytes =
      tiling.slabs * cell_rows * kernels::stage_pitch(size) * (stages_in(work) > 1 ? kernels::stage_buffers(size) : 1);
  tiling.shared_bytes =
      cells.layers * std::max(tiling.layer_bytes, tiling.warps * kernels::cell_bytes(size, is_complex(product.a.type)));
  if (tiling.warps * tiling.layers > kernels::most_tensor_warps) return {};
  return tiling;
}

/// On one multiprocessor.
int resident_blocks(const TensorWork& work, const Tiling& tiling) {
  constexpr int shared_memory = 227 << 10;
  constexpr int kept_by_driver = 1 << 10;
  return std::min(kernels::resident_tensor_warps(work.product.a.element_size) / (tiling.warps * tiling.layers),
                  shared_memory / (tiling.shared_bytes + kept_by_driver));
}

double tiles_of(const TensorWork& work, const Tiling& tiling) {
  return static_cast<double>(writes_triangle(work) ? tiling.tiles_down * (tiling.tiles_down + 1) / 2
                                                   : tiling.tiles_down * tiling.tiles_across * work.product.members());
}

/// How many stages a layer goes through.
struct Stages {
  double on_average;
  double at_most;
};
Stages stages_of_layer(const TensorWork& work, const Tiling& tiling) {
  const auto shares = static_cast<double>(tiling.parts * tiling.layers);
  const double of_shares = shares * kernels::stage_terms(work.product.a.element_size);
  const auto terms = static_cast<double>(work.product.terms());
  // Both triangles cross the tile's rows.
  const double of_round = work.triangle == Written::all ? terms : (terms + tiling.height) / 2;
  const double most = work.rounds() * std::ceil((work.rounds() > 1 ? of_round : terms) / of_shares);
  if (work.triangle == Written::all || work.rounds() > 1) return {most, most};
  return {std::max(std::min(of_round, terms) / of_shares + (shares > 1 ? 0.5 : 0), 1.), most};
}

/// The blocks run in waves, in which each waits for its slabs. They also share a multiprocessor's units.
double microseconds_for(const TensorWork& work, const Tiling& tiling, int multiprocessors) {
  constexpr double of_wave = 1.57;
  constexpr double of_partial_byte = 9.2e-7;
  // These are for each stage.
  constexpr double of_warps_slab = 0.33;
  constexpr double of_multiprocessors_slab = 0.032;
  constexpr double of_warps_product = 4.9e-3;
  constexpr double of_last_warps_product = 0.024;
  constexpr double of_multiprocessors_product = 5.9e-4;
  constexpr double of_pair_of_warps = 3.5e-3;

  const kernels::DenseProduct& product = work.product;
  const std::size_t size = product.a.element_size;
  const double tiles = tiles_of(work, tiling);
  const double blocks = tiles * static_cast<double>(tiling.parts) / multiprocessors;
  const double waves = std::ceil(blocks / resident_blocks(work, tiling));
  const auto [stages, most_stages] = stages_of_layer(work, tiling);
  const auto rows = static_cast<double>(product.rows());
  const double results = rows * static_cast<double>(product.cols()) / (writes_triangle(work) ? 2 : 1);

  // A product is one instruction for real numbers. The fragments on a triangle's diagonal reach beyond it.
  const auto steps =
      static_cast<double>(count_of(std::min<std::int64_t>(product.terms(), kernels::stage_terms(size)), 4));
  const double of_result = steps *
                           (size == 2                    ? 0.25
                            : is_complex(product.a.type) ? 4
                                                         : 1) /
                           (fragment_rows * fragment_cols);
  const double products_of_tile =
      of_result * (writes_triangle(work) ? (results + 12 * rows) / tiles : tiling.height * tiling.width);
  const double products_of_warp = of_result * std::min(tiling.height, cell_rows) * tiling.cell_width;

  const int of_rows = kernels::stage_terms(size) / kernels::slab_terms(size);
  const bool shares_some = work.is_square_of_a() && tiling.tiles_down > 1;
  const double slabs =
      of_rows * tiling.slabs * (shares_some ? 1 - static_cast<double>(tiling.tiles_down) / tiles / 2 : 1);
  const int warps = tiling.warps * tiling.layers;
  const double of_stage = of_warps_slab * waves * count_of(of_rows * tiling.slabs, tiling.warps) +
                          of_warps_product * products_of_warp +
                          tiling.layers * (of_multiprocessors_slab * std::ceil(blocks) * slabs +
                                           of_multiprocessors_product * blocks * products_of_tile) +
                          of_pair_of_warps * blocks * warps * warps;
  const double partial_bytes =
      tiling.parts > 1 ? results * static_cast<double>(tiling.parts * kernels::summed_size(size)) : 0;
  return of_wave * waves + of_stage * stages + of_last_warps_product * (most_stages - stages) * products_of_warp +
         of_partial_byte * partial_bytes;
}

}  // namespace

std::int64_t terms_as_one(const kernels::DenseProduct& product) noexcept {
  constexpr std::int64_t least_terms = 1 << 16;  // It takes another launch.
  const auto is_dense = [](const Strided& a) { return (a.row_step == 1 || a.rows == 1) && a.col_step == a.rows; };
  if (product.members() > 1 || product.terms() < least_terms || !is_dense(product.a) ||
      !is_dense(product.b.transposed()))
    return 1;
  const int side = kernels::fragments_across(is_complex(product.a.type)) * fragment_cols;
  return std::max<std::int64_t>(side / std::max(product.rows(), product.cols()), 1);
}

Tiling best_tiling(const TensorWork& work, int multiprocessors) noexcept {
  constexpr std::int64_t most_parts = 1056;
  Tiling best{};
  double least = std::numeric_limits<double>::infinity();
  for (const Cells cells : choices) {
    std::optional<Tiling> tiling = tiling_for(work, cells);
    if (!tiling) continue;
    const double copies = multiprocessors * resident_blocks(work, *tiling) / tiles_of(work, *tiling);
    if (cells.layers > 1 && copies < 0.5) continue;
    const std::int64_t most =
        work.product.members() > 1 ? 1 : std::clamp<std::int64_t>(stages_in(work) / cells.layers / 2, 1, most_parts);
    // The sums stay whole, or are cut so that the blocks fill the device that many times.
    std::int64_t tried = 0;
    for (const int waves : {0, 1, 2, 4}) {
      tiling->parts = std::clamp<std::int64_t>(static_cast<std::int64_t>(waves * copies), 1, most);
      if (std::exchange(tried, tiling->parts) == tiling->parts) continue;
      if (const double time = microseconds_for(work, *tiling, multiprocessors); time < least) {
        best = *tiling;
        least = time;
      }
    }
  }
  return best;
}

}  // namespace cudaxx::cublas::detail
