#include "cublas/tuned/products.hpp"

#include "core/rounding.hpp"
#include "cublas/tuned/call_scratch.hpp"
#include "cublas/tuned/images.hpp"
#include "cublas/tuned/split_product.hpp"

#include <bit>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::LeavingPartials;
using kernels::product_block;
using kernels::SharedByLanes;

/// The kernels number their threads in 32 bits.
constexpr std::int64_t most_threads = std::int64_t{1} << 31U;
/// `short_sums` takes this many terms, in a result that has at most `thinnest_side` rows or columns.
constexpr std::int64_t most_short_terms = 32;
constexpr std::int64_t thinnest_side = 16;

Dim3 blocks_for(std::int64_t threads) { return {static_cast<unsigned>(count_of(threads, product_block))}; }
std::int64_t bytes_for(std::int64_t count, Type type) { return count * static_cast<std::int64_t>(size_of(type)); }

/// How many lanes share a sum of that many terms, so that each has one batch of them to load.
unsigned lanes_for(std::int64_t terms, unsigned most = 32) {
  return std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(count_of(terms, 4), 1, most)));
}

Result<const OwnKernel*> find_product_kernel(State& state, const char* routine, Type type) {
  constexpr std::array suffixes{"_f32", "_f64", "_c32", "_c64"};
  state.kernel_key.assign(routine).append(suffixes.at(static_cast<std::size_t>(type)));
  return cudaxx::detail::kernel_cache(state.queue)->find(product_kernels(), state.kernel_key);
}

template <class Arguments>
Result<void> enqueue_product_kernel(const Call& call, const char* routine, Type type, Dim3 grid,
                                    const Arguments& arguments) {
  const LaunchConfig config{.grid = grid, .block = {product_block}, .overlap_previous = true};
  return CUDAXX_TRY(find_product_kernel(call.state(), routine, type))
      ->enqueue(call.state().queue.handle, config, arguments);
}

Result<bool> serve(const Call& call, FunctionRef<Result<void>()> enqueue) {
  CUDAXX_TRY(call.tuned([&](TunedEngine&) { return enqueue(); }));
  return true;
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

Result<bool> try_short_sums(const Call& call, Type type, const kernels::DenseProduct& product) {
  const auto [routine, strip] = product.cols == 1   ? std::pair{"short_sums_1", 1}
                                : product.cols <= 4 ? std::pair{"short_sums_4", 4}
                                                    : std::pair{"short_sums_8", 8};
  // If a's rows are contiguous, neighbouring threads must share one to read neighbouring addresses.
  const unsigned lanes = product.a.col_step == 1 ? lanes_for(product.terms) : 1;
  const std::int64_t threads = product.members * count_of(product.cols, strip) * product.rows * lanes;
  if (std::max(threads, product.cols) > most_threads) return false;
  const SharedByLanes<kernels::DenseProduct> arguments{product, lanes};
  return serve(
      call, [&, name = routine] { return enqueue_product_kernel(call, name, type, blocks_for(threads), arguments); });
}

Result<bool> try_long_sums(const Call& call, Type type, const kernels::DenseProduct& product) {
  const std::int64_t results = product.rows * product.cols;
  const std::int64_t run =
      kernels::staged_elements(size_of(type)) / std::max({product.rows, product.cols, std::int64_t{4}});
  const std::int64_t blocks = std::min<std::int64_t>(
      count_of(product.terms, run), CUDAXX_TRY(find_product_kernel(call.state(), "long_sums", type))->resident_blocks);
  auto partials = CUDAXX_TRY(scratch_if_room(call.state(), bytes_for(blocks * results, type)));
  if (!partials) return false;
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue_product_kernel(call, "long_sums", type, {static_cast<unsigned>(blocks)},
                                      LeavingPartials<kernels::DenseProduct>{product, partials->data()}));
    const kernels::Strided parts{partials->data(), 1, product.rows, results, false};
    return enqueue_partial_sums(call, type, {parts, product.c, product.rows, product.cols, blocks});
  });
}

}  // namespace

Result<void> enqueue_partial_sums(const Call& call, Type type, const kernels::PartialSums& sums) {
  // Many results fill the device by themselves, and are read best by few lanes each.
  const std::int64_t results = sums.rows * sums.cols;
  const unsigned lanes = lanes_for(sums.members, results > 1024 ? 4 : 32);
  return enqueue_product_kernel(call, "add_partials", type, blocks_for(results * lanes),
                                SharedByLanes<kernels::PartialSums>{sums, lanes});
}

Result<bool> try_dense_product(const Call& call, Type type, kernels::DenseProduct product) {
  make_column_major(product);
  const bool is_whole = product.c.part == kernels::Written::all;
  if (call.state().splits_floats && type == Type::f32 && is_whole && CUDAXX_TRY(try_split_product(call, product)))
    return true;
  if (!tries_own_products(call)) return false;
  const auto [fewer, more] = std::minmax(product.rows, product.cols);
  if (is_whole && product.terms <= most_short_terms && fewer <= thinnest_side)
    return try_short_sums(call, type, product);
  return more <= kernels::most_long_sums && product.members == 1 ? try_long_sums(call, type, product) : false;
}

Result<bool> try_band_product(const Call& call, Type type, kernels::BandedProduct product) {
  // A row of a band is scattered, so more than a few lanes would read no two elements from one cache line.
  const bool walks_rows = product.as_stored != kernels::Entry::absent;
  const unsigned lanes = lanes_for(product.a.lower + product.a.upper + 1, walks_rows ? 4 : 32);
  const std::int64_t results = walks_rows ? product.a.rows : product.a.cols;
  if (results * lanes > most_threads) return false;
  const auto enqueue = [&] {
    return enqueue_product_kernel(call, "band_sums", type, blocks_for(results * lanes),
                                  SharedByLanes<kernels::BandedProduct>{product, lanes});
  };
  if (product.y.place.data != product.x.data) return serve(call, enqueue);

  // The sums cannot replace x while other threads still read it.
  auto sums = CUDAXX_TRY(scratch_if_room(call.state(), bytes_for(results, type)));
  if (!sums) return false;
  const kernels::Output y = product.y;
  product.y.place = {sums->data(), 1, 0, 0, false};
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue());
    return enqueue_partial_sums(call, type, {product.y.place, y, results, 1, 1});
  });
}

Result<bool> try_triangle_product(const Call& call, Type type, const kernels::BandedProduct& product) {
  const std::int64_t order = product.a.rows;
  const auto tiles = static_cast<unsigned>(count_of(order, kernels::triangle_tile));
  auto partials = CUDAXX_TRY(scratch_if_room(call.state(), bytes_for(tiles * order, type)));
  if (!partials) return false;
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue_product_kernel(call, "triangle_sums", type, {tiles, tiles},
                                      LeavingPartials<kernels::BandedProduct>{product, partials->data()}));
    return enqueue_partial_sums(call, type, {{partials->data(), 1, 0, order, false}, product.y, order, 1, tiles});
  });
}

Result<bool> try_rank_one(const Call& call, Type type, const kernels::RankOne& update) {
  const std::int64_t threads = update.a.rows * count_of(update.a.cols, kernels::rank_one_strip);
  if (threads > most_threads) return false;
  return serve(call, [&] { return enqueue_product_kernel(call, "rank_one", type, blocks_for(threads), update); });
}

}  // namespace cudaxx::cublas::detail
