#include "cublas/plan/wins.hpp"

#include "core/rounding.hpp"

#include <algorithm>
#include <array>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;

/// cuBLAS's time for a batch goes by the count of its members, however small they are.
constexpr std::int64_t many_members = 4096;
/// Up to this many terms, the launches set the time of a product with a few results, and ours are fewer or lighter.
constexpr std::int64_t launch_bound_terms = std::int64_t{1} << 17U;
/// From this many rows or terms on, the memory sets the time of a thin product.
constexpr std::int64_t very_long = std::int64_t{1} << 19U;

Win graded(bool wins, bool is_fivefold) { return !wins ? Win::none : is_fivefold ? Win::fivefold : Win::some; }

/// The bound for `type`, of those for float, double and their complex forms.
std::int64_t by_type(DataType type, std::array<std::int64_t, 4> bounds) {
  return bounds[(is_complex(type) ? 2U : 0U) + (real_type(type) == DataType::f64 ? 1U : 0U)];
}

}  // namespace

bool is_small_gemv(const kernels::DenseProduct& product) {
  const DataType type = product.a.type;
  const bool reads_in_order = product.a.col_step == 1 && type != DataType::c64;
  return product.terms() <= 1024 &&
         product.members() * product.rows() * product.terms() <= (reads_in_order ? 3 << 19 : 1 << 20);
}

bool is_small_gemm(const kernels::DenseProduct& product) {
  const DataType type = product.a.type;
  const std::int64_t longest_in_batch = by_type(type, {128, 128, 64, 64});  // Its sums are not cut.
  if (product.members() > 1 && product.terms() > longest_in_batch) return false;
  const std::int64_t panels = product.members() * count_of(product.rows(), 32) * count_of(product.cols(), 32);
  return panels <= by_type(type, {512, 256, 256, 128}) &&
         product.terms() <= by_type(type, {1 << 15, 1 << 14, 1 << 13, 1 << 12}) / panels;
}

Win win_of_short_rows(const kernels::DenseProduct& product) {
  const DataType type = product.a.type;
  const bool is_row_major = product.a.col_step == 1;
  return graded(
      type != DataType::c64 || product.terms() <= (is_row_major ? 5 : 16) || is_small_gemv(product),
      product.members() >= many_members && product.rows() * product.terms() <= by_type(type, {144, 36, 36, 16}));
}

Win win_of_long_rows(const kernels::DenseProduct& product) {
  const DataType type = product.a.type;
  const bool is_short = product.terms() <= launch_bound_terms && product.rows() * product.terms() <= 1 << 22;
  return graded(is_short || product.rows() <= by_type(type, {16, 5, 8, 0}), false);
}

Win win_of_short_sums(const kernels::DenseProduct& product) {
  const DataType type = product.a.type;
  const bool is_batch = product.members() >= many_members && product.terms() <= by_type(type, {8, 8, 8, 4});
  const bool is_long = std::max(product.rows(), product.cols()) >= very_long;
  if (type == DataType::f64 && product.terms() > 8 && product.cols() > 1 << 16) return Win::none;
  return graded(product.terms() <= 16 || product.a.row_step == 1, is_batch || (is_long && product.terms() <= 5));
}

Win win_of_panels(const kernels::DenseProduct& product) {
  const DataType type = product.a.type;
  const std::int64_t side = std::max(product.rows(), product.cols());
  if (product.c.part != kernels::Written::all) {
    if (side > thin_side) return win_of_square(type, side, product.terms());
    return graded(side <= by_type(type, {32, 32, 16, 16}) || product.terms() >= 256, product.terms() >= 1000);
  }
  if (product.cols() == 1)
    return graded(side * product.terms() <= by_type(type, {1 << 21, 1 << 21, 1 << 20, 1 << 18}), false);
  if (side > thin_side || product.members() > 1) return graded(is_small_gemm(product), false);
  return graded(side <= by_type(type, {32, 16, 16, 5}) ||
                    side * side * product.terms() <= (type == DataType::c64 ? 1 << 23 : 1 << 27),
                product.terms() >= very_long && side <= by_type(type, {8, 2, 8, 0}));
}

Win win_of_square(DataType type, std::int64_t order, std::int64_t terms) {
  return graded(terms >= 1000 && order <= by_type(type, {512, 256, 512, 256}),
                terms >= 4096 && order <= by_type(type, {512, 128, 128, 128}));
}

bool is_square_faster(DataType type, std::int64_t order, std::int64_t terms) {
  return order > by_type(type, {64, 32, 64, 16}) &&
         terms > by_type(type, {540, 130, 130, 12}) * 1'000'000 / (order * order);
}

Win win_of_band(const kernels::BandedProduct& product) {
  const DataType type = product.x.type;
  const std::int64_t order = std::min(product.a.rows, product.a.cols);
  const std::int64_t diagonals = std::int64_t{product.a.lower} + product.a.upper + 1;
  const bool is_one_block = order <= kernels::product_block && diagonals <= 32 && type != DataType::c64;
  const bool takes_second_launch = product.is_in_place() && !is_one_block;
  // A wide band suits the kernel only if it walks the columns.
  const bool walks_cols = product.transposed != kernels::Entry::absent;
  const bool is_narrow = diagonals <= std::max<std::int64_t>(64, order / 16);
  return graded(order >= (takes_second_launch ? 2048 : 1) &&
                    (is_narrow || (order >= 4096 && (walks_cols || type == DataType::f32))),
                order >= 4096 && (is_narrow || walks_cols));
}

Win win_of_triangle(const kernels::BandedProduct& product) {
  const DataType type = product.x.type;
  const bool is_symmetric = product.as_stored != kernels::Entry::absent && product.transposed != kernels::Entry::absent;
  const int order = product.a.rows;
  if (is_symmetric && product.a.curve == 0) return Win::some;
  return graded(type != DataType::c64 || order > kernels::triangle_tile || (product.a.curve != 0 && !is_symmetric),
                order >= 1000);
}

Win win_of_rank_one(const kernels::RankOne& update) {
  const DataType type = update.x.type;
  const kernels::Banded& a = update.a;
  if (a.curve != 0) return graded(true, a.rows >= 1000);
  const int fewer = std::min(a.rows, a.cols);
  const bool is_whole = a.lower > 0 && a.upper > 0;
  return graded(type != DataType::c64 || fewer <= (is_whole ? 128 : 2048),
                a.rows <= 4 && a.cols >= very_long && type == DataType::f32);
}

}  // namespace cudaxx::cublas::detail
