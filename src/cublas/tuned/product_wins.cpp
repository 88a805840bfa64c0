#include "cublas/tuned/product_wins.hpp"

#include <algorithm>
#include <array>

namespace cudaxx::cublas::detail {
namespace {

/// cuBLAS's time for a batch goes by the count of its members, however small they are.
constexpr std::int64_t many_members = 4096;
/// Up to this many terms, the launches set the time of a product with a few results, and ours are fewer or lighter.
constexpr std::int64_t launch_bound_terms = std::int64_t{1} << 16U;
/// From this many rows or terms on, the memory sets the time of a thin product.
constexpr std::int64_t very_long = std::int64_t{1} << 19U;

Win graded(bool wins, bool is_fivefold) { return !wins ? Win::none : is_fivefold ? Win::fivefold : Win::some; }

/// The bound for `type`, of those for float, double and their complex forms.
std::int64_t by_type(Type type, std::array<std::int64_t, 4> bounds) {
  return bounds.at(static_cast<std::size_t>(type));
}

}  // namespace

Win win_of_short_rows(Type type, const kernels::DenseProduct& product) {
  const bool is_row_major = product.a.col_step == 1;
  return graded(type != Type::c64 || product.terms <= (is_row_major ? 5 : 16),
                product.members >= many_members && product.rows * product.terms <= by_type(type, {144, 36, 36, 16}));
}

Win win_of_long_rows(Type type, const kernels::DenseProduct& product) {
  const bool is_short = product.terms <= launch_bound_terms;
  return graded(type != Type::c64 && (is_short || product.rows <= by_type(type, {16, 5, 8, 0})), false);
}

Win win_of_short_sums(Type type, const kernels::DenseProduct& product) {
  const bool is_batch = product.members >= many_members && product.terms <= by_type(type, {8, 8, 8, 4});
  const bool is_long = std::max(product.rows, product.cols) >= very_long;
  return graded(product.terms <= 16 || product.a.row_step == 1, is_batch || (is_long && product.terms <= 5));
}

Win win_of_long_sums(Type type, const kernels::DenseProduct& product) {
  const std::int64_t side = std::max(product.rows, product.cols);
  if (product.c.part != kernels::Written::all) return graded(product.terms >= 256, product.terms >= 1000);
  const bool is_short = product.terms <= launch_bound_terms;
  if (product.cols == 1) return graded(is_short && type != Type::c64 && side <= 16, false);
  return graded(side <= by_type(type, {32, 16, 16, 5}),
                product.terms >= very_long && side <= by_type(type, {8, 2, 8, 0}));
}

Win win_of_square(Type type, std::int64_t order, std::int64_t terms) {
  return graded(terms >= 1000 && order <= by_type(type, {512, 256, 512, 256}),
                terms >= 4096 && order <= by_type(type, {512, 128, 128, 128}));
}

Win win_of_band(Type type, const kernels::BandedProduct& product) {
  const std::int64_t order = std::min(product.a.rows, product.a.cols);
  const std::int64_t diagonals = std::int64_t{product.a.lower} + product.a.upper + 1;
  const bool is_in_place = product.y.place.data == product.x.data;  // which takes a second launch
  // A wide band suits the kernel only if it walks the columns.
  const bool walks_cols = product.transposed != kernels::Entry::absent;
  const bool is_narrow = diagonals <= std::max<std::int64_t>(64, order / 16);
  return graded(
      order >= (is_in_place ? 2048 : 1) && (is_narrow || (order >= 4096 && (walks_cols || type == Type::f32))),
      order >= 4096 && (is_narrow || walks_cols));
}

Win win_of_triangle(Type type, const kernels::BandedProduct& product) {
  const bool is_symmetric = product.as_stored != kernels::Entry::absent && product.transposed != kernels::Entry::absent;
  const int order = product.a.rows;
  if (is_symmetric && product.a.curve == 0) return graded(type == Type::f32 || order >= 1000, false);
  return graded(type != Type::c64 || order > kernels::triangle_tile, order >= 1000);
}

Win win_of_rank_one(Type type, const kernels::RankOne& update) {
  const kernels::Banded& a = update.a;
  if (a.curve != 0) return graded(true, a.rows >= 1000);
  const int fewer = std::min(a.rows, a.cols);
  const bool is_whole = a.lower > 0 && a.upper > 0;
  return graded(type != Type::c64 || fewer <= (is_whole ? 128 : 2048),
                a.rows <= 4 && a.cols >= very_long && type == Type::f32);
}

}  // namespace cudaxx::cublas::detail
