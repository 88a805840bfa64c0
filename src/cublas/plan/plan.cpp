// The plans of level 1, of elementwise routines, and of triangles and bands.

#include "cublas/plan/plan.hpp"

#include "core/rounding.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::BandedProduct;
using kernels::Entry;
using kernels::most_threads;

/// Up to this order, the launches set the time of a triangle or band.
constexpr std::int64_t small_order = 800;
/// cuBLAS's band products take quadratic time, and its band solves ten times as long as they need. A table knows only
/// short bands, so it has no say about longer ones.
constexpr std::int64_t longest_band_on_cublas = 1 << 15;
/// The scratch memory for both halves of a symmetric matrix is bounded.
constexpr std::int64_t largest_expanded = 4096;

Plan if_taken(const Planner& planner, Contest contest, const Traits& traits, Kernel kernel, unsigned lanes = 0) {
  return planner.takes(contest, traits) ? Plan{Plan::Way::kernel, kernel, lanes} : Plan{};
}

Contest contest_of(Kernel level1) {
  switch (level1) {
    case Kernel::axpy: return Contest::axpy;
    case Kernel::scal: return Contest::scal;
    case Kernel::copy: return Contest::copy;
    case Kernel::swap: return Contest::swap;
    case Kernel::asum: return Contest::asum;
    case Kernel::dot:
    case Kernel::dotc: return Contest::dot;
    case Kernel::iamax: return Contest::iamax;
    case Kernel::iamin: return Contest::iamin;
    default: return Contest::scalars;
  }
}

bool is_too_large(const kernels::Banded& a) { return std::max(a.rows, a.cols) >= kernels::Banded::size_limit; }

Traits traits_of(const BandedProduct& product) {
  const Strided& y = product.y.place;
  return Traits{family_of(y.type), y.rows, y.cols, std::int64_t{product.a.lower} + product.a.upper + 2}
      .mark(Trait::a_in_rows, product.as_stored == Entry::absent)
      .mark(Trait::b_in_rows, y.cols > 1 && y.row_step != 1)
      .mark(Trait::both_ways, product.as_stored != Entry::absent && product.transposed != Entry::absent)
      .mark(Trait::band, product.is_band)
      .mark(Trait::packed, product.a.curve != 0)
      .mark(Trait::half, product.diagonal != Entry::absent)
      .mark(Trait::in_place, product.is_in_place());
}

unsigned lanes_of_band(const BandedProduct& product) {
  const std::int64_t results = product.y.place.rows;
  // A row is scattered, so many lanes read no two elements from one cache line. It gets only enough to fill the device.
  const std::int64_t most = product.as_stored == Entry::absent ? 32 : (std::int64_t{1} << 17U) / results;
  const unsigned lanes = lanes_for(std::int64_t{product.a.lower} + product.a.upper + 1,
                                   static_cast<unsigned>(std::clamp<std::int64_t>(most, 4, 32)));
  // One block can replace x with no second launch.
  if (!product.is_in_place() || results > kernels::product_block) return lanes;
  return std::min(lanes, std::bit_floor(kernels::product_block / static_cast<unsigned>(results)));
}

/// For a product with columns. In place it needs a second pass, which only long sums make up for.
bool suits_tensor_cores(const Planner& planner, const BandedProduct& product, const Traits& traits) {
  const Strided& x = product.x;
  return !product.y.alpha.is_host_zero && product.a.pitch * x.element_size < most_threads &&
         std::min(x.rows, x.cols) <= 2048 && x.rows > (product.is_in_place() ? 512 : kernels::fragment_cols) &&
         allows_tensor_sums(planner, {&x, &product.y.place}, traits);
}

Kernel short_columns_for(std::int64_t order) {
  return order <= 8 ? Kernel::short_columns_8 : order <= 16 ? Kernel::short_columns_16 : Kernel::short_columns_32;
}

/// Fewer columns to a block shorten each strip's turn, and more load the triangle less often.
Kernel tensor_solve_for(const Strided& x) {
  if (x.cols <= 64) return Kernel::tensor_solve_8;
  const bool is_wide = x.type == DataType::c64 || (x.type != DataType::c32 && x.cols > 800);
  return is_wide ? Kernel::tensor_solve_32 : Kernel::tensor_solve_16;
}

/// For a triangle that is too large for `short_columns`.
Plan solving(const Planner& planner, const BandedProduct& product, const Traits& traits) {
  const Strided& x = product.x;
  const std::int64_t panel_order = kernels::panel_order(x.element_size);
  // gemm takes `alpha` beside a number from the host.
  const bool suits_panels =
      x.rows <= panel_order || (product.y.alpha.on_device == nullptr && planner.math != MathMode::tf32);
  // Its scratch memory has the unknowns once more, and two tiles for each strip.
  const bool has_room = std::cmp_less((x.rows + 64) * (x.cols + 160) * x.element_size, planner.table.limits.copy_bytes);
  const bool suits_tensor =
      has_room && product.a.pitch * x.element_size < most_threads && allows_tensor_sums(planner, {&x}, traits);
  const bool suits_strips = x.cols <= 16 || (!suits_panels && !suits_tensor && x.rows * x.cols < most_threads);
  if (suits_strips && planner.takes(Contest::strip_solve, traits)) return {Plan::Way::kernel, Kernel::strip_solve};
  if (x.cols == 1) return x.rows > longest_band_on_cublas ? Plan{Plan::Way::kernel, Kernel::strip_solve} : Plan{};
  if (suits_tensor && planner.takes(Contest::solving_tensor, traits)) return {Plan::Way::kernel, tensor_solve_for(x)};
  if (!suits_panels || !planner.takes(Contest::panel_halves, traits)) return {};
  return {x.rows <= panel_order ? Plan::Way::kernel : Plan::Way::halves, Kernel::panel_solve};
}

}  // namespace

unsigned lanes_for(std::int64_t terms, unsigned most) noexcept {
  return std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(count_of(terms, 4), 1, most)));
}

Plan make_plan(const Planner& planner, const kernels::VectorWork& work) noexcept {
  if (work.x.rows == 0 || !planner.takes_any()) return {};
  // cuBLAS's nrm2 needs another launch to check it, so it is no rival on any GPU.
  if (work.kernel == Kernel::nrm2) return {Plan::Way::kernel, work.kernel};
  // Two reversed vectors pair their elements as the forward ones do. cuBLAS's iamin in double is slow at any stride.
  const std::int64_t step = work.x.row_step;
  const bool is_contiguous = step == work.y.row_step && (step == 1 || step == -1);
  if (!is_contiguous && (work.kernel != Kernel::iamin || work.x.type != DataType::f64)) return {};
  return if_taken(planner, contest_of(work.kernel),
                  Traits{family_of(work.x.type), work.x.rows}.mark(Trait::waits, work.is_result_on_host), work.kernel);
}

Plan make_plan(const Planner& planner, const BandedProduct& product) noexcept {
  if (!planner.takes_any()) return {};
  const Contest contest = product.is_band ? Contest::band : Contest::triangle;
  // As a band, a small dense matrix takes one launch, though it is read twice.
  const bool is_small = product.a.rows <= small_order && product.a.curve == 0 && !product.is_in_place();
  if (!product.is_band && !is_small) return if_taken(planner, contest, traits_of(product), Kernel::triangle_sums);
  const unsigned lanes = lanes_of_band(product);
  if (is_too_large(product.a) || product.y.place.rows * lanes > most_threads) return {};
  const Traits traits = traits_of(product);
  if (planner.takes(contest, traits)) return {Plan::Way::kernel, Kernel::band_sums, lanes};
  const bool fills_tiles =
      product.is_band && product.diagonal != Entry::absent && traits.terms > kernels::triangle_tile / 2;
  if (fills_tiles && planner.takes(Contest::band_tiles, traits)) return {Plan::Way::kernel, Kernel::triangle_sums};
  const bool is_long = std::min(product.a.rows, product.a.cols) > longest_band_on_cublas;
  return is_long ? Plan{Plan::Way::kernel, Kernel::band_sums, lanes} : Plan{};
}

Plan make_plan(const Planner& planner, const kernels::StructuredColumns& work) noexcept {
  const Strided& x = work.product.x;
  if (!planner.takes_any() || is_too_large(work.product.a) || x.cols > most_threads / 2) return {};
  // The kernels take what lies outside a band for zeros, which would carry an infinity to rows that it does not touch.
  if (work.product.is_band && std::max(work.product.a.lower, work.product.a.upper) <= 0) return {};
  const Traits traits = traits_of(work.product);
  const std::int64_t short_order = kernels::most_short_bytes / x.element_size;
  if (!work.solves && suits_tensor_cores(planner, work.product, traits) &&
      planner.takes(Contest::triangular_tensor, traits))
    return {Plan::Way::kernel, Kernel::tensor_sums};
  if (x.rows <= short_order) {
    if (planner.takes(Contest::short_columns, traits)) return {Plan::Way::kernel, short_columns_for(x.rows)};
  } else if (work.solves) {
    return solving(planner, work.product, traits);
  } else if (planner.takes(Contest::strip_sums, traits)) {
    return {Plan::Way::kernel, Kernel::strip_sums};
  }
  // The zeros of a whole triangle would turn an infinity into NaN.
  const bool may_expand = traits[Trait::both_ways] > 0 && x.rows <= largest_expanded && planner.math != MathMode::split;
  return may_expand ? if_taken(planner, Contest::expanding, traits, Kernel::expand) : Plan{};
}

Plan make_plan(const Planner& planner, const kernels::Combination& combination) noexcept {
  if (!planner.takes_any()) return {};
  const auto [a, b, c, multiplies] = combination.by_columns();
  if (c.place.rows * c.place.cols > most_threads) return {};
  const Traits traits = Traits{family_of(a.type), a.rows, a.cols, multiplies ? 1 : 2}
                            .mark(Trait::aligned, has_aligned_lines(c.place))
                            .mark(Trait::a_in_rows, a.row_step != 1)
                            .mark(Trait::b_in_rows, b.row_step != 1);
  return if_taken(planner, Contest::combining, traits, Kernel::combine);
}

Plan make_plan(const Planner& planner, const kernels::RankOne& update) noexcept {
  if (planner.engine == Engine::vendor) return {};
  const kernels::Banded& a = update.a;
  if (is_too_large(a) || kernels::rank_one_threads(a.rows, a.cols) > most_threads) return {};
  const Kernel kernel = update.is_mirrored ? Kernel::rank_two : Kernel::rank_one;
  const bool is_triangle = a.lower == 0 || a.upper == 0;
  // cuBLAS's symmetric updates let NaN through a device alpha of 0, as does the gemm that serves for a conjugate x.
  if (update.alpha.on_device != nullptr && (is_triangle || (update.x.conjugated && is_complex(update.x.type))))
    return {Plan::Way::kernel, kernel};
  const Traits traits = Traits{family_of(update.x.type), a.rows, a.cols, update.is_mirrored ? 2 : 1}
                            .mark(Trait::packed, a.curve != 0)
                            .mark(Trait::half, is_triangle);
  return if_taken(planner, Contest::rank_one, traits, kernel);
}

}  // namespace cudaxx::cublas::detail
