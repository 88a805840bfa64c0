// The plans of gemm, gemv, syrk and their kin.

#include "core/rounding.hpp"
#include "cublas/plan/plan.hpp"
#include "cublas/plan/tiling.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::DenseProduct;
using kernels::most_threads;
using Way = Plan::Way;

/// A result is thin if it has at most this many rows or columns.
constexpr std::int64_t thin_side = 32;
/// The scratch memory for a whole square is bounded.
constexpr std::int64_t largest_square = 1024;

bool is_in_packs(const Strided& a) { return has_aligned_lines(a) && a.width() * a.element_size % 16 == 0; }

Traits traits_of(const DenseProduct& product) {
  const auto& [a, b, c] = product;
  return Traits{family_of(a.type), product.rows(), product.cols(), product.terms(), product.members()}
      .mark(Trait::aligned, is_in_packs(a) && is_in_packs(b) && is_in_packs(c.place))
      .mark(Trait::a_in_rows, a.col_step == 1)
      .mark(Trait::b_in_rows, b.row_step != 1);
}

/// A thread, or a few lanes, take one row for a column or a group of them. Long sums are cut if there are too few of
/// them to fill the device.
Plan by_rows(const DenseProduct& product) {
  constexpr std::int64_t short_terms = 32;
  constexpr std::int64_t longest_uncut = 1024;
  constexpr std::int64_t most_parts = 2048;
  const std::int64_t terms = product.terms();
  const std::int64_t sums = product.members() * product.rows() * count_of(product.cols(), kernels::column_group);
  const bool may_cut = product.members() == 1 && terms > longest_uncut;

  // The lanes of a scattered row share no cache line. It gets only as many as fill the device, or a warp's load.
  const std::int64_t wanted = std::max((may_cut ? 1 << 10 : 1 << 16) / sums, 32 / product.rows());
  const std::int64_t most_lanes = product.a.col_step == 1 ? 32 : terms <= short_terms ? 1 : wanted;
  unsigned lanes = lanes_for(terms, static_cast<unsigned>(std::clamp<std::int64_t>(most_lanes, 1, 32)));
  // A thread takes as long to start as to add ten terms. So where there are threads to spare, each gets up to 64 bytes.
  while (lanes > 1 && sums * lanes > 1 << 19 && terms * product.a.element_size <= 32 * std::int64_t{lanes}) lanes /= 2;

  const std::int64_t parts = std::min({(1 << 19) / (sums * lanes), terms / (short_terms * lanes), most_parts});
  const std::int64_t stretch = may_cut && parts > 2 ? cudaxx::detail::round_up(count_of(terms, parts), 64) : terms;
  if (sums * lanes > most_threads / 2 || stretch > most_threads / 2) return {};
  if (product.cols() > 1) return {Way::kernel, Kernel::few_columns, lanes, stretch};
  return {Way::kernel, stretch > 4 * std::int64_t{lanes} ? Kernel::row_sums_8 : Kernel::row_sums_4, lanes, stretch};
}

/// For 16-bit weights in rows. A row gets the lanes that load it in one batch, and more if there are too few rows to
/// fill the device.
Plan by_narrow_rows(const DenseProduct& product) {
  constexpr std::int64_t pack = 8;
  constexpr std::int64_t enough_threads = std::int64_t{1} << 14U;
  const bool suits = product.a.element_size == 2 && !product.a.by_columns() && is_in_packs(product.a) &&
                     product.b.row_step == 1 && reinterpret_cast<std::uintptr_t>(product.b.data) % 16 == 0;
  if (!suits || product.members() > 1 || product.terms() >= most_threads) return {};
  const std::int64_t packs = product.terms() / pack;
  const std::int64_t to_fill = std::min(enough_threads / product.rows(), packs);
  const unsigned lanes = lanes_for(std::max(packs, 4 * to_fill), kernels::product_block);
  return product.rows() * lanes > most_threads ? Plan{} : Plan{Way::kernel, Kernel::narrow_rows, lanes};
}

Plan by_tiny_sums(const DenseProduct& product) {
  // The kernel finds each element by 32 bits.
  const auto is_near = [](const Strided& a) {
    return a.rows * std::abs(a.row_step) + a.cols * std::abs(a.col_step) + a.members * std::abs(a.member_step) <
           most_threads;
  };
  const bool suits = product.a.element_size <= 4 && product.terms() <= 16 && is_near(product.a) && is_near(product.b) &&
                     is_near(product.c.place);
  return suits ? Plan{Way::kernel, Kernel::tiny_sums} : Plan{};
}

Plan by_short_sums(const DenseProduct& product) {
  const std::int64_t terms = product.terms();
  const std::int64_t tiles = product.members() * kernels::ShortTiles(product.rows(), product.cols()).count();
  if (terms * kernels::summed_size(product.a.element_size) > kernels::most_short_bytes ||
      std::max({product.rows(), product.cols(), tiles}) > most_threads / 2)
    return {};
  return {Way::kernel, terms <= 4    ? Kernel::short_sums_4
                       : terms <= 8  ? Kernel::short_sums_8
                       : terms <= 16 ? Kernel::short_sums_16
                                     : Kernel::short_sums_32};
}

/// A block takes a panel of the result, and a stretch of long sums.
Plan by_panels(const DenseProduct& product) {
  constexpr std::int64_t longest_side = 1 << 20;  // The panels along a side are counted in 16 bits.
  const auto [fewer, more] = std::minmax({product.rows(), product.cols()});
  if (more > longest_side || product.members() > most_threads / 2) return {};
  // Larger tiles load less for each product, but leave fewer blocks to fill the device.
  const bool has_large_tiles =
      product.a.type == DataType::f32 && fewer > thin_side && traits_of(product)[Trait::work] > 0x1p25;
  return {Way::kernel, has_large_tiles ? Kernel::panel_sums_8 : Kernel::panel_sums_4};
}

Plan by_padding(const DenseProduct& product) {
  const bool applies = product.a.element_size == 2 && product.members() == 1 && product.cols() > 1 &&
                       product.terms() > 1 && traits_of(product)[Trait::aligned] == 0;
  return applies ? Plan{Way::padded, Kernel::copy_words} : Plan{};
}

/// For a result in columns, whose copy would take longer than those of the inputs.
Plan by_staggering(const DenseProduct& product) {
  constexpr std::int64_t least_side = 256;  // More than the edges have, which are planned in their turn.
  const kernels::Output& c = product.c;
  const bool applies = product.a.element_size == 2 && product.members() == 1 && !has_aligned_lines(c.place) &&
                       c.beta.is_host_zero && c.alpha.on_device == nullptr &&
                       std::min(product.rows(), product.cols()) >= std::max(product.terms(), least_side);
  return applies ? Plan{Way::staggered, Kernel::copy_words} : Plan{};
}

Plan on_tensor_cores(const Planner& planner, const DenseProduct& product, const Traits& traits) {
  const auto [fewer, more] = std::minmax({product.rows(), product.cols()});
  if (more * terms_as_one(product) <= kernels::fragment_cols / 2) return {};
  // With three larger sizes, cuBLAS's tiles are full, and its kernels the faster.
  const bool is_narrow = product.a.element_size == 2;
  const std::int64_t most_side = is_narrow ? 64 : product.c.part == kernels::Written::all ? 512 : 2048;
  const bool suits = fewer <= most_side || product.terms() <= (is_narrow ? 128 : 256);
  return suits && allows_tensor_sums(planner, {&product.a, &product.b, &product.c.place}, traits)
             ? Plan{Way::kernel, Kernel::tensor_sums}
             : Plan{};
}

/// Offers a product's ways to the planner in turn.
class Offer {
 public:
  Offer(const Planner& planner, const DenseProduct& product) : traits(traits_of(product)), planner_(planner) {}

  bool operator()(Contest contest, const Plan& plan) {
    if (plan.way == Way::cublas || !planner_.takes(contest, traits)) return false;
    taken = plan;
    return true;
  }

  const Traits traits;
  Plan taken;

 private:
  const Planner& planner_;
};

/// For cuBLAS's fast 16-bit kernels.
void offer_alignment(Offer& offer, const DenseProduct& product, bool may_stagger) {
  if (!may_stagger || !offer(Contest::staggering, by_staggering(product))) offer(Contest::padding, by_padding(product));
}

Plan times_vector(const Planner& planner, const DenseProduct& product) {
  Offer offer(planner, product);
  if (offer(Contest::narrow_rows, by_narrow_rows(product))) return offer.taken;
  const bool has_long_narrow_sums = product.a.element_size == 2 && product.terms() > thin_side;
  if (has_long_narrow_sums && offer(Contest::tensor, on_tensor_cores(planner, product, offer.traits)))
    return offer.taken;
  if (offer(Contest::row_sums, by_rows(product)) || offer(Contest::tiny_sums, by_tiny_sums(product)))
    return offer.taken;
  if (product.a.col_step != 1 && product.terms() > thin_side) offer(Contest::panels, by_panels(product));
  return offer.taken;
}

Plan times_matrix(const Planner& planner, const DenseProduct& product) {
  Offer offer(planner, product);
  const auto [fewer, more] = std::minmax({product.rows(), product.cols()});
  // The own kernels are slower than TF32, so they get only what memory alone holds back.
  const bool is_tf32 = planner.math == MathMode::tf32 && product.a.type == DataType::f32;
  if ((!is_tf32 || fewer <= thin_side) && offer(Contest::short_sums, by_short_sums(product))) return offer.taken;
  if (offer(Contest::tensor, on_tensor_cores(planner, product, offer.traits))) return offer.taken;
  if (is_tf32 && (product.members() > 1 || more > thin_side)) return {};
  if (fewer <= thin_side / 2 && offer(Contest::few_columns, by_rows(product.with_fewer_cols()))) return offer.taken;
  if (fewer <= thin_side / 2 && offer(Contest::tiny_sums, by_tiny_sums(product))) return offer.taken;
  // Beyond these, arithmetic sets the time, and no kernel of plain instructions comes near cuBLAS's.
  const bool suits_panels = fewer <= thin_side || more <= 2 * thin_side || offer.traits[Trait::work] <= 0x1p26;
  if (suits_panels && offer(Contest::panels, by_panels(product))) return offer.taken;
  offer_alignment(offer, product, true);
  return offer.taken;
}

/// cuBLAS's syrk gives each tile of the result to one block, however long the sums are, so a small result leaves the
/// device idle. Its gemm does not, and may compute the whole square sooner than the own kernel does a triangle.
Plan into_triangle(const Planner& planner, const DenseProduct& product) {
  Offer offer(planner, product);
  if (offer(Contest::triangle_short_sums, by_short_sums(product.by_columns())) ||
      offer(Contest::triangle_tensor, on_tensor_cores(planner, product, offer.traits)) ||
      product.rows() > largest_square)
    return offer.taken;
  if (product.rows() > 8 * thin_side || !offer(Contest::triangle_panels, by_panels(product)))
    offer(Contest::square, {Way::square, Kernel::add_partials});
  return offer.taken;
}

bool splits(const Planner& planner, const DenseProduct& product) {
  return planner.math == MathMode::split && planner.table.has_fast_tensor_cores && product.a.type == DataType::f32 &&
         std::min({product.rows(), product.cols(), product.terms()}) >= planner.table.split.least_side;
}

/// Whether its two products have the same factor. A complex `alpha` of an adjoint is conjugated.
bool has_like_terms(const kernels::MirroredProduct& update) {
  const kernels::Output& c = update.product.c;
  const auto imaginary_part = std::span(c.alpha.on_host).subspan(c.place.element_size / 2, c.place.element_size / 2);
  const bool is_real = c.alpha.on_device == nullptr &&
                       std::ranges::all_of(imaginary_part, [](std::byte part) { return part == std::byte{0}; });
  return !c.has_real_diagonal || is_real;
}

/// With an alpha of 0, the inputs must stay unread.
bool has_terms(const DenseProduct& product) { return product.terms() > 0 && !product.c.alpha.is_host_zero; }

}  // namespace

bool allows_tensor_sums(const Planner& planner, std::initializer_list<const Strided*> operands,
                        const Traits& traits) noexcept {
  if (!planner.table.has_tensor_sums || traits[Trait::work] < planner.table.least_tensor_work) return false;
  const bool has_floats = traits.family == Family::f32 || traits.family == Family::c32;
  if (planner.math == MathMode::tf32 && has_floats && traits[Trait::thin_side] > thin_side) return false;
  // The kernel has 32 bits for each size, for each step in bytes, and for the number of a block.
  const auto fits = [](const Strided* a) {
    return std::max(a->rows, a->cols) < most_threads / 2 &&
           std::max(std::abs(a->row_step), std::abs(a->col_step)) * a->element_size < most_threads;
  };
  const std::int64_t fragments =
      count_of(traits.rows, kernels::fragment_cols) * count_of(traits.cols, kernels::fragment_cols);
  return std::ranges::all_of(operands, fits) && fragments < most_threads / traits.members;
}

Plan make_plan(const Planner& planner, const DenseProduct& product) noexcept {
  if (!has_terms(product)) return {};
  if (product.c.part != kernels::Written::all) return into_triangle(planner, product);
  if (splits(planner, product)) return {Way::split, Kernel::join_sums};
  if (!planner.takes_any() || product.a.element_size < 2) return {};
  const DenseProduct turned = product.by_columns();
  return turned.cols() == 1 ? times_vector(planner, turned) : times_matrix(planner, turned);
}

Plan make_padding_plan(const Planner& planner, const DenseProduct& product, bool has_epilogue) noexcept {
  const DenseProduct turned = product.by_columns();
  Offer offer(planner, turned);
  if (has_terms(product)) offer_alignment(offer, turned, !has_epilogue);
  return offer.taken;
}

Plan make_plan(const Planner& planner, const kernels::MirroredProduct& update) noexcept {
  const DenseProduct& product = update.product;
  if (!has_terms(product)) return {};
  Offer offer(planner, product);
  // The kernel reads its operands twice, which a small square need not.
  if (product.rows() > 8 * thin_side && has_like_terms(update) &&
      offer(Contest::mirrored_tensor, on_tensor_cores(planner, product, offer.traits)))
    return offer.taken;
  if (product.rows() <= largest_square) offer(Contest::mirroring, {Way::square, Kernel::add_mirrored});
  return offer.taken;
}

}  // namespace cudaxx::cublas::detail
