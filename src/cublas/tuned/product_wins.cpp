#include "cublas/tuned/product_wins.hpp"

#include <algorithm>

namespace cudaxx::cublas::detail {
namespace {

/// cuBLAS gives each member of a batch a block, so it falls behind once they fill the device several times.
constexpr std::int64_t many_members = 4096;
/// From this many rows or terms on, the memory sets the time of a thin product.
constexpr std::int64_t very_long = std::int64_t{1} << 19U;

Win graded(bool wins, bool is_fivefold) { return !wins ? Win::none : is_fivefold ? Win::fivefold : Win::some; }

/// The one of four bounds that is for `type`.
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
  return graded(product.rows <= by_type(type, {32, 32, 32, 32}), false);
}

Win win_of_short_sums(Type type, const kernels::DenseProduct& product) {
  const bool is_batch = product.members >= many_members && product.terms <= by_type(type, {8, 8, 8, 4});
  return graded(product.terms <= 16 || product.a.row_step == 1,
                is_batch || (product.terms <= 4 && std::max(product.rows, product.cols) >= very_long));
}

Win win_of_long_sums(Type type, const kernels::DenseProduct& product) {
  if (product.c.part != kernels::Written::all) return graded(true, product.terms >= 2048);
  const std::int64_t side = std::max(product.rows, product.cols);
  const bool is_single = type == Type::f32 || type == Type::c32;
  return graded(product.cols > 1 && side <= by_type(type, {32, 13, 16, 4}),
                is_single && side <= 8 && product.terms >= very_long);
}

Win win_of_square(Type, std::int64_t order, std::int64_t terms) {
  return graded(order <= 512 && terms >= 1000, order <= 256 && terms >= 32 * order);
}

Win win_of_band(const kernels::BandedProduct& product) {
  const std::int64_t order = std::min(product.a.rows, product.a.cols);
  const std::int64_t diagonals = std::int64_t{product.a.lower} + product.a.upper + 1;
  const bool is_in_place = product.y.place.data == product.x.data;  // which takes a second launch
  return graded(order >= (is_in_place ? 2048 : 0) && diagonals <= std::max<std::int64_t>(64, order / 16),
                order >= 8192 && diagonals <= order / 128);
}

Win win_of_triangle(Type type, const kernels::BandedProduct& product) {
  const bool is_symmetric = product.as_stored != kernels::Entry::absent && product.transposed != kernels::Entry::absent;
  const int order = product.a.rows;
  if (product.a.curve != 0) return graded(true, order >= 1000 && (type == Type::f32 || is_symmetric));
  return graded(!is_symmetric || order <= kernels::triangle_tile || order >= 1000, !is_symmetric && order >= 1000);
}

Win win_of_rank_one(Type type, const kernels::RankOne& update) {
  return graded(type != Type::c64 || update.a.rows < 4096, false);
}

}  // namespace cudaxx::cublas::detail
