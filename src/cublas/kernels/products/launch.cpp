// Chooses the kernel for level 2 on a band, a triangle or a matrix that is updated.

#include "cublas/plan/wins.hpp"
#include "cublas/tuned/product_launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;

/// Up to this order, the launches set the time of a triangle or band.
constexpr std::int64_t small_order = 800;

bool is_too_large(const kernels::Banded& a) { return std::max(a.rows, a.cols) >= kernels::Banded::size_limit; }

Result<bool> try_band_sums(const Call& call, Type type, kernels::BandedProduct product) {
  const bool walks_rows = product.as_stored != kernels::Entry::absent;
  const std::int64_t diagonals = std::int64_t{product.a.lower} + product.a.upper + 1;
  const std::int64_t results = walks_rows ? product.a.rows : product.a.cols;
  const bool is_in_place = product.y.place.data == product.x.data;
  const bool is_one_block = is_in_place && results <= kernels::product_block;
  // A row is scattered, so many lanes read no two elements from one cache line. Only a small matrix needs them.
  unsigned lanes = lanes_for(diagonals, walks_rows && results > small_order ? 4 : 32);
  if (is_one_block) lanes = std::min(lanes, std::bit_floor(kernels::product_block / narrow(results)));
  if (is_too_large(product.a) || results * lanes > most_product_threads) return false;
  const auto enqueue = [&] {
    return enqueue_product_kernel(call, "band_sums", type, blocks_for(results * lanes),
                                  kernels::SharedByLanes<kernels::BandedProduct>{product, lanes});
  };
  if (!is_in_place || is_one_block) return serve(call, enqueue);

  // The sums cannot replace x while other blocks still read it.
  const CallScratch sums = CUDAXX_TRY(scratch_for(call, results, type));
  if (!sums) return false;
  const kernels::Output y = product.y;
  product.y.place = {sums.data(), 1, 0, 0, false};
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue());
    return enqueue_partial_sums(call, type, {product.y.place, y, results, 1, 1});
  });
}

}  // namespace

Result<bool> try_band_product(const Call& call, Type type, const kernels::BandedProduct& product) {
  return CUDAXX_TRY(takes_own_product(call, win_of_band(type, product))) ? try_band_sums(call, type, product) : false;
}

Result<bool> try_triangle_product(const Call& call, Type type, const kernels::BandedProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_triangle(type, product)))) return false;
  const std::int64_t order = product.a.rows;
  // As a band, a small dense matrix takes one launch, though it is read twice.
  if (order <= small_order && product.a.curve == 0 && product.y.place.data != product.x.data)
    return try_band_sums(call, type, product);
  const auto tiles = narrow(count_of(order, kernels::triangle_tile));
  const CallScratch partials = CUDAXX_TRY(scratch_for(call, tiles * order, type));
  if (!partials) return false;
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue_product_kernel(call, "triangle_sums", type, {tiles, tiles},
                                      kernels::TriangleProduct{product, partials.data()}));
    if (tiles == 1) return {};  // It has stored the results itself.
    return enqueue_partial_sums(call, type, {{partials.data(), 1, 0, order, false}, product.y, order, 1, tiles});
  });
}

Result<bool> try_rank_one(const Call& call, Type type, const kernels::RankOne& update) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_rank_one(type, update)))) return false;
  const std::int64_t threads = std::int64_t{update.a.rows} * count_of(update.a.cols, kernels::rank_one_strip);
  if (is_too_large(update.a) || threads > most_product_threads) return false;
  return serve(call, [&] { return enqueue_product_kernel(call, "rank_one", type, blocks_for(threads), update); });
}

}  // namespace cudaxx::cublas::detail
