// Chooses the kernel for a product of dense matrices.

#include "cublas/kernels/split/launch.hpp"
#include "cublas/plan/wins.hpp"
#include "cublas/tuned/product_launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using cudaxx::detail::round_up;

/// A row with more terms is long.
constexpr std::int64_t most_short_terms = 32;
/// With more long rows, cuBLAS fills the device.
constexpr std::int64_t most_long_rows = 256;
/// A long sum is cut into at most this many, which `add_partials` then loads in one go.
constexpr std::int64_t most_partials = 512;

/// Takes sums as they are.
kernels::Output plain_output(Type type, kernels::Strided place) {
  const bool is_single = type == Type::f32 || type == Type::c32;
  return is_single ? output_for<float, float>(1, 0, place) : output_for<double, double>(1, 0, place);
}

/// Turns the product over, if that makes the result's columns contiguous or leaves it only one.
void make_column_major(kernels::DenseProduct& product) {
  kernels::Strided& place = product.c.place;
  if (product.cols == 1 || (product.rows > 1 && place.row_step <= place.col_step)) return;
  product.a = std::exchange(product.b, product.a.transposed()).transposed();
  place = place.transposed();
  std::swap(product.rows, product.cols);
  using enum kernels::Written;
  if (product.c.part != all) product.c.part = product.c.part == lower ? upper : lower;
}

/// Runs `enqueue` on the product, with its sums cut into a batch of that many terms each if they are longer. A second
/// launch then adds the partial sums.
Result<bool> try_in_stretches(const Call& call, Type type, const kernels::DenseProduct& whole, std::int64_t stretch,
                              FunctionRef<Result<void>(const kernels::CutProduct&)> enqueue) {
  if (whole.terms <= stretch) return serve(call, [&] { return enqueue({whole, whole.terms}); });
  kernels::DenseProduct parts = whole;
  parts.terms = stretch;
  parts.members = count_of(whole.terms, stretch);
  const std::int64_t results = whole.rows * whole.cols;
  const CallScratch partials = CUDAXX_TRY(scratch_for(call, parts.members * results, type));
  if (!partials) return false;
  parts.a.member_step = stretch * whole.a.col_step;
  parts.b.member_step = stretch * whole.b.row_step;
  parts.c = plain_output(type, {partials.data(), 1, whole.rows, results, false});
  parts.c.part = whole.c.part;
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue({parts, whole.terms - (parts.members - 1) * stretch}));
    return enqueue_partial_sums(call, type, {parts.c.place, whole.c, whole.rows, whole.cols, parts.members});
  });
}

Result<void> enqueue_row_sums(const Call& call, Type type, const kernels::CutProduct& cut, unsigned lanes) {
  const char* const name = cut.product.terms > 4 * std::int64_t{lanes} ? "row_sums_8" : "row_sums_4";
  return enqueue_product_kernel(call, name, type, blocks_for(cut.product.members * cut.product.rows * lanes),
                                kernels::SharedByLanes<kernels::CutProduct>{cut, lanes});
}

Result<bool> try_short_rows(const Call& call, Type type, const kernels::DenseProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_short_rows(type, product)))) return false;
  // If a's rows are contiguous, neighbouring threads must share one to read neighbouring addresses.
  const unsigned lanes = product.a.col_step == 1 ? lanes_for(product.terms) : 1;
  if (product.members * product.rows * lanes > most_product_threads) return false;
  return serve(call, [&] { return enqueue_row_sums(call, type, {product, product.terms}, lanes); });
}

/// For a small matrix and a vector. Up to a warp shares each row, so that few loads follow each other.
Result<bool> try_small_rows(const Call& call, Type type, const kernels::DenseProduct& product) {
  constexpr std::int64_t enough_threads = std::int64_t{1} << 16U;
  if (!CUDAXX_TRY(takes_own_product(call, Win::some))) return false;
  // The lanes of a scattered row share no cache line, so it gets only as many as it takes to fill the device.
  const std::int64_t to_fill = std::clamp<std::int64_t>(enough_threads / (product.members * product.rows), 1, 32);
  const unsigned lanes = lanes_for(product.terms, product.a.col_step == 1 ? 32 : narrow(to_fill));
  return serve(call, [&] { return enqueue_row_sums(call, type, {product, product.terms}, lanes); });
}

/// For a few long and contiguous rows. A warp takes a stretch of one.
Result<bool> try_long_rows(const Call& call, Type type, const kernels::DenseProduct& product) {
  constexpr std::int64_t shortest_stretch = 1024;
  if (!CUDAXX_TRY(takes_own_product(call, win_of_long_rows(type, product)))) return false;
  const std::int64_t stretch = std::max(round_up(count_of(product.terms, most_partials), 256), shortest_stretch);
  return try_in_stretches(call, type, product, stretch,
                          [&](const kernels::CutProduct& cut) { return enqueue_row_sums(call, type, cut, 32); });
}

Result<bool> try_short_sums(const Call& call, Type type, const kernels::DenseProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_short_sums(type, product)))) return false;
  const std::int64_t height = std::min<std::int64_t>(product.rows, kernels::product_block);
  const std::int64_t width = std::min(product.cols, height);
  const std::int64_t down = count_of(product.rows, height);
  const std::int64_t across = count_of(product.cols, width);
  const std::int64_t tiles = product.members * down * across;
  if (std::max({tiles, product.rows, product.cols}) > most_product_threads / 2) return false;
  const kernels::TiledProduct tiled{product,      narrow(height), narrow(width),
                                    narrow(down), narrow(across), kernels::product_block / narrow(height)};
  const char* const name = product.terms <= 4    ? "short_sums_4"
                           : product.terms <= 8  ? "short_sums_8"
                           : product.terms <= 16 ? "short_sums_16"
                                                 : "short_sums_32";
  return serve(call, [&] {
    return enqueue_product_kernel(call, name, type, {count_of(narrow(tiles), tiled.tiles_of_block)}, tiled);
  });
}

/// For a small result. A block takes a panel of the result, and a stretch of long sums.
Result<bool> try_panel_sums(const Call& call, Type type, const kernels::DenseProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_panels(type, product)))) return false;
  // Larger tiles load less for each product, but leave fewer blocks to fill the device.
  const bool has_large_tiles = type == Type::f32 && std::min(product.rows, product.cols) > thin_side &&
                               product.rows * product.cols * product.terms > (1 << 25);
  const char* const name = has_large_tiles ? "panel_sums_8" : "panel_sums_4";
  const std::int64_t tile = has_large_tiles ? 8 : 4;
  const std::int64_t side = tile * kernels::tiles_of_panel;
  const std::int64_t down = count_of(product.rows, side);
  const std::int64_t across = count_of(product.cols, side);
  const bool is_whole = product.c.part == kernels::Written::all;
  const std::int64_t panels = is_whole ? down * across : down * (down + 1) / 2;
  const std::int64_t resident = CUDAXX_TRY(find_product_kernel(call.state(), name, type))->resident_blocks;

  const auto staged = [&](std::int64_t rows) { return bytes_for(round_up(std::min(rows, side), tile), type); };
  const bool shares_rows = !is_whole && panels == 1;
  const std::int64_t terms_of_fetch =
      kernels::staged_bytes / (staged(product.rows) + (shares_rows ? 0 : staged(product.cols)));
  const std::int64_t even_share =
      count_of(product.terms, std::clamp<std::int64_t>(resident / panels, 1, most_partials));
  // Two fetches take less time than a second launch.
  const bool stays_whole = product.members > 1 || product.terms <= 2 * terms_of_fetch;
  const std::int64_t stretch =
      std::max(round_up(even_share, 32), std::min<std::int64_t>(terms_of_fetch / 32 * 32, 256));
  const auto enqueue = [&](const kernels::CutProduct& cut) {
    return enqueue_product_kernel(call, name, type, {narrow(cut.product.members), narrow(down), narrow(across)}, cut);
  };
  return try_in_stretches(call, type, product, stays_whole ? product.terms : stretch, enqueue);
}

Result<bool> try_times_vector(const Call& call, Type type, const kernels::DenseProduct& product) {
  if (product.terms <= most_short_terms) return try_short_rows(call, type, product);
  if (is_small_gemv(type, product)) return try_small_rows(call, type, product);
  if (product.members > 1 || product.rows > most_long_rows) return false;
  return product.a.col_step == 1 ? try_long_rows(call, type, product) : try_panel_sums(call, type, product);
}

Result<bool> try_times_matrix(const Call& call, Type type, const kernels::DenseProduct& product) {
  const auto [fewer, more] = std::minmax(product.rows, product.cols);
  const bool has_short_sums = fewer <= thin_side && bytes_for(product.terms, type) <= kernels::most_short_bytes;
  if (has_short_sums && CUDAXX_TRY(try_short_sums(call, type, product))) return true;
  const bool has_few_results = more <= thin_side && product.members == 1;
  // The own kernels do not use the tensor cores that TF32 asks for.
  const bool is_small = call.state().asked_math != MathMode::tf32 && is_small_gemm(type, product);
  return has_few_results || is_small ? try_panel_sums(call, type, product) : false;
}

}  // namespace

Result<bool> try_dense_product(const Call& call, Type type, kernels::DenseProduct product) {
  make_column_major(product);
  const bool is_whole = product.c.part == kernels::Written::all;
  if (call.state().asked_math == MathMode::split && type == Type::f32 && is_whole &&
      CUDAXX_TRY(try_split_product(call, product)))
    return true;
  if (!tries_own_products(call)) return false;
  if (!is_whole) return try_panel_sums(call, type, product);
  return product.cols == 1 ? try_times_vector(call, type, product) : try_times_matrix(call, type, product);
}

}  // namespace cudaxx::cublas::detail
