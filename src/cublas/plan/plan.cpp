#include "cublas/plan/plan.hpp"

#include "core/rounding.hpp"
#include "cublas/plan/wins.hpp"

#include <algorithm>
#include <bit>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::BandedProduct;
using kernels::DenseProduct;
using Way = Plan::Way;

/// The kernels number their threads in 32 bits.
constexpr std::int64_t most_threads = std::int64_t{1} << 31U;
/// A row with more terms is long.
constexpr std::int64_t most_short_terms = 32;
/// With more long rows, cuBLAS fills the device.
constexpr std::int64_t most_long_rows = 256;
/// Up to this order, the launches set the time of a triangle or band.
constexpr std::int64_t small_order = 800;
constexpr std::int64_t largest_square = 1024;

Plan row_sums(const DenseProduct& product, unsigned lanes, std::int64_t stretch) {
  const bool is_long = std::min(product.terms(), stretch) > 4 * std::int64_t{lanes};
  return {Way::kernel, is_long ? Kernel::row_sums_8 : Kernel::row_sums_4, lanes, stretch};
}

Plan short_rows(const Planner& planner, const DenseProduct& product) {
  // If a's rows are contiguous, neighbouring threads must share one to read neighbouring addresses.
  const unsigned lanes = product.a.col_step == 1 ? lanes_for(product.terms()) : 1;
  if (!planner.takes(win_of_short_rows(product)) || product.members() * product.rows() * lanes > most_threads)
    return {};
  return row_sums(product, lanes, product.terms());
}

/// For a small matrix and a vector. Up to a warp shares each row, so that few loads follow each other.
Plan small_rows(const Planner& planner, const DenseProduct& product) {
  constexpr std::int64_t enough_threads = std::int64_t{1} << 16U;
  if (!planner.takes(Win::some)) return {};
  // The lanes of a scattered row share no cache line, so it gets only as many as it takes to fill the device.
  const std::int64_t to_fill = std::clamp<std::int64_t>(enough_threads / (product.members() * product.rows()), 1, 32);
  const unsigned lanes = lanes_for(product.terms(), product.a.col_step == 1 ? 32 : static_cast<unsigned>(to_fill));
  return row_sums(product, lanes, product.terms());
}

/// For a few long and contiguous rows. A warp takes a stretch of one.
Plan long_rows(const Planner& planner, const DenseProduct& product) {
  constexpr std::int64_t shortest_stretch = 1024;
  if (!planner.takes(win_of_long_rows(product))) return {};
  const std::int64_t even_share = cudaxx::detail::round_up(count_of(product.terms(), kernels::most_partials), 256);
  return row_sums(product, 32, std::max(even_share, shortest_stretch));
}

/// For a small result. A block takes a panel of the result, and a stretch of long sums.
Plan panel_sums(const Planner& planner, const DenseProduct& product) {
  if (!planner.takes(win_of_panels(product))) return {};
  // Larger tiles load less for each product, but leave fewer blocks to fill the device.
  const bool has_large_tiles = product.a.type == DataType::f32 &&
                               std::min(product.rows(), product.cols()) > thin_side &&
                               product.rows() * product.cols() * product.terms() > (1 << 25);
  return {Way::kernel, has_large_tiles ? Kernel::panel_sums_8 : Kernel::panel_sums_4};
}

Plan times_vector(const Planner& planner, const DenseProduct& product) {
  if (product.terms() <= most_short_terms) return short_rows(planner, product);
  if (is_small_gemv(product)) return small_rows(planner, product);
  if (product.members() > 1 || product.rows() > most_long_rows) return {};
  return product.a.col_step == 1 ? long_rows(planner, product) : panel_sums(planner, product);
}

bool fits_short_sums(const DenseProduct& product) {
  const auto [fewer, more] = std::minmax({product.rows(), product.cols()});
  if (fewer > thin_side || product.terms() * product.a.element_size > kernels::most_short_bytes) return false;
  return std::max(more, product.members() * kernels::ShortTiles(product.rows(), product.cols()).count()) <=
         most_threads / 2;
}

Plan times_matrix(const Planner& planner, const DenseProduct& product) {
  if (fits_short_sums(product) && planner.takes(win_of_short_sums(product))) {
    const std::int64_t terms = product.terms();
    return {Way::kernel, terms <= 4    ? Kernel::short_sums_4
                         : terms <= 8  ? Kernel::short_sums_8
                         : terms <= 16 ? Kernel::short_sums_16
                                       : Kernel::short_sums_32};
  }
  const bool has_few_results = std::max(product.rows(), product.cols()) <= thin_side && product.members() == 1;
  // The own kernels do not use the tensor cores that TF32 asks for.
  const bool is_small = planner.math != MathMode::tf32 && is_small_gemm(product);
  return has_few_results || is_small ? panel_sums(planner, product) : Plan{};
}

/// cuBLAS's syrk gives each tile of the result to one block, however long the sums are, so a small result leaves the
/// device idle. Its gemm does not, and computes the whole square where that is faster than the own kernels.
Plan into_triangle(const Planner& planner, const DenseProduct& product) {
  const std::int64_t order = product.rows();
  if (order > largest_square || (order > thin_side && product.terms() < 2 * order)) return {};
  const bool is_always_own = planner.engine == Engine::tuned && order <= thin_side;
  if (is_always_own || !is_square_faster(product.a.type, order, product.terms())) return panel_sums(planner, product);
  const bool wins = planner.takes(win_of_square(product.a.type, order, product.terms()));
  return wins ? Plan{Way::square, Kernel::add_partials} : Plan{};
}

bool splits(const Planner& planner, const DenseProduct& product) {
  return planner.math == MathMode::split && planner.table.has_fast_tensor_cores && product.a.type == DataType::f32 &&
         std::min({product.rows(), product.cols(), product.terms()}) >= planner.table.split.least_side;
}

bool is_too_large(const kernels::Banded& a) { return std::max(a.rows, a.cols) >= kernels::Banded::size_limit; }

Plan band_sums(const BandedProduct& product) {
  const bool walks_rows = product.as_stored != kernels::Entry::absent;
  const std::int64_t diagonals = std::int64_t{product.a.lower} + product.a.upper + 1;
  const std::int64_t results = product.y.place.rows;
  // A row is scattered, so many lanes read no two elements from one cache line. Only a small matrix needs them.
  unsigned lanes = lanes_for(diagonals, walks_rows && results > small_order ? 4 : 32);
  // One block can replace x with no second launch.
  if (product.is_in_place() && results <= kernels::product_block)
    lanes = std::min(lanes, std::bit_floor(kernels::product_block / static_cast<unsigned>(results)));
  if (is_too_large(product.a) || results * lanes > most_threads) return {};
  return {Way::kernel, Kernel::band_sums, lanes};
}

}  // namespace

unsigned lanes_for(std::int64_t terms, unsigned most) noexcept {
  return std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(count_of(terms, 4), 1, most)));
}

Plan make_plan(const Planner& planner, const DenseProduct& product) noexcept {
  // With an alpha of 0, the inputs must stay unread.
  if (!is_blas_type(product.a.type) || product.terms() == 0 || product.c.alpha.is_host_zero) return {};
  if (product.c.part != kernels::Written::all) return into_triangle(planner, product);
  if (splits(planner, product)) return {Way::split, Kernel::join_sums};
  if (!planner.takes(Win::fivefold)) return {};
  const DenseProduct turned = product.by_columns();
  return turned.cols() == 1 ? times_vector(planner, turned) : times_matrix(planner, turned);
}

Plan make_plan(const Planner& planner, const BandedProduct& product) noexcept {
  if (!planner.takes(product.is_band ? win_of_band(product) : win_of_triangle(product))) return {};
  // As a band, a small dense matrix takes one launch, though it is read twice.
  const bool is_small = product.a.rows <= small_order && product.a.curve == 0 && !product.is_in_place();
  return product.is_band || is_small ? band_sums(product) : Plan{Way::kernel, Kernel::triangle_sums};
}

Plan make_plan(const Planner& planner, const kernels::RankOne& update) noexcept {
  const std::int64_t threads = std::int64_t{update.a.rows} * count_of(update.a.cols, kernels::rank_one_strip);
  if (!planner.takes(win_of_rank_one(update)) || is_too_large(update.a) || threads > most_threads) return {};
  return {Way::kernel, Kernel::rank_one};
}

}  // namespace cudaxx::cublas::detail
