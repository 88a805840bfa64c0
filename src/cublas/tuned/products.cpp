#include "cublas/tuned/products.hpp"

#include "core/rounding.hpp"
#include "cublas/tuned/call_scratch.hpp"
#include "cublas/tuned/images.hpp"
#include "cublas/tuned/product_wins.hpp"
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
/// A row with more terms is long.
constexpr std::int64_t most_short_terms = 32;
/// `short_sums` takes a result that has at most this many rows or columns.
constexpr std::int64_t thinnest_side = 32;
/// A long sum is cut into at most this many, which `add_partials` then loads in one go.
constexpr std::int64_t most_partials = 512;

Dim3 blocks_for(std::int64_t threads) { return {static_cast<unsigned>(count_of(threads, product_block))}; }
std::int64_t bytes_for(std::int64_t count, Type type) { return count * static_cast<std::int64_t>(size_of(type)); }

Result<CallScratch> scratch_for(const Call& call, std::int64_t count, Type type) {
  return CallScratch::take(call, bytes_for(count, type), CallScratch::Beside::own_kernels);
}

/// Takes sums as they are.
kernels::Output plain_output(Type type, kernels::Strided place) {
  const bool is_single = type == Type::f32 || type == Type::c32;
  return is_single ? output_for<float, float>(1, 0, place) : output_for<double, double>(1, 0, place);
}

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

Result<void> enqueue_row_sums(const Call& call, Type type, const kernels::RowSums& sums) {
  const char* const name = sums.product.terms > 4 * std::int64_t{sums.lanes} ? "row_sums_8" : "row_sums_4";
  return enqueue_product_kernel(call, name, type, blocks_for(sums.product.members * sums.product.rows * sums.lanes),
                                sums);
}

Result<bool> try_short_rows(const Call& call, Type type, const kernels::DenseProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_short_rows(type, product)))) return false;
  // If a's rows are contiguous, neighbouring threads must share one to read neighbouring addresses.
  const unsigned lanes = product.a.col_step == 1 ? lanes_for(product.terms) : 1;
  if (product.members * product.rows * lanes > most_threads) return false;
  return serve(call, [&] { return enqueue_row_sums(call, type, {product, lanes, static_cast<int>(product.terms)}); });
}

/// For a few long and contiguous rows. It cuts them into a batch of shorter ones, a warp for each.
Result<bool> try_long_rows(const Call& call, Type type, const kernels::DenseProduct& whole) {
  constexpr std::int64_t shortest_part = 1024;
  if (!CUDAXX_TRY(takes_own_product(call, win_of_long_rows(type, whole)))) return false;
  kernels::DenseProduct parts = whole;
  parts.terms = std::max(cudaxx::detail::round_up(count_of(whole.terms, most_partials), 256), shortest_part);
  parts.members = count_of(whole.terms, parts.terms);
  const auto rest = static_cast<int>(whole.terms - (parts.members - 1) * parts.terms);
  if (parts.members == 1) return serve(call, [&] { return enqueue_row_sums(call, type, {whole, 32, rest}); });

  const CallScratch partials = CUDAXX_TRY(scratch_for(call, parts.members * whole.rows, type));
  if (!partials) return false;
  parts.a.member_step = parts.terms * whole.a.col_step;
  parts.b.member_step = parts.terms * whole.b.row_step;
  parts.c = plain_output(type, {partials.data(), 1, 0, whole.rows, false});
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue_row_sums(call, type, {parts, 32, rest}));
    return enqueue_partial_sums(call, type, {parts.c.place, whole.c, whole.rows, 1, parts.members});
  });
}

Result<bool> try_short_sums(const Call& call, Type type, const kernels::DenseProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_short_sums(type, product)))) return false;
  const std::int64_t height = std::min<std::int64_t>(product.rows, product_block);
  const std::int64_t width = std::min(product.cols, height);
  const std::int64_t down = count_of(product.rows, height);
  const std::int64_t across = count_of(product.cols, width);
  const std::int64_t tiles = product.members * down * across;
  if (std::max({tiles, product.rows, product.cols}) > most_threads / 2) return false;
  const auto narrow = [](std::int64_t count) { return static_cast<unsigned>(count); };
  const kernels::TiledProduct tiled{product,      narrow(height), narrow(width),
                                    narrow(down), narrow(across), product_block / narrow(height)};
  const char* const name = product.terms <= 4    ? "short_sums_4"
                           : product.terms <= 8  ? "short_sums_8"
                           : product.terms <= 16 ? "short_sums_16"
                                                 : "short_sums_32";
  return serve(call, [&] {
    return enqueue_product_kernel(call, name, type, {count_of(narrow(tiles), tiled.tiles_of_block)}, tiled);
  });
}

Result<bool> try_long_sums(const Call& call, Type type, const kernels::DenseProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_long_sums(type, product)))) return false;
  const std::int64_t results = product.rows * product.cols;
  const std::int64_t blocks =
      std::min<std::int64_t>({count_of(product.terms, product_block), most_partials,
                              CUDAXX_TRY(find_product_kernel(call.state(), "long_sums", type))->resident_blocks});
  const CallScratch partials = CUDAXX_TRY(scratch_for(call, blocks * results, type));
  if (!partials) return false;
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue_product_kernel(call, "long_sums", type, {static_cast<unsigned>(blocks)},
                                      LeavingPartials<kernels::DenseProduct>{product, partials.data()}));
    const kernels::Strided parts{partials.data(), 1, product.rows, results, false};
    return enqueue_partial_sums(call, type, {parts, product.c, product.rows, product.cols, blocks});
  });
}

bool is_too_large(const kernels::Banded& a) { return std::max(a.rows, a.cols) >= kernels::Banded::size_limit; }

}  // namespace

Result<bool> takes_own_product(const Call& call, Win win) {
  State& state = call.state();
  if (state.engine == Engine::tuned) return true;
  if (!tries_own_products(call) || win < *state.least_win) return false;
  if (state.tuned) return true;
  auto engine = TunedEngine::create(state.stream);
  if (!engine && engine.error().code() != Errc::not_supported)
    return cudaxx::detail::prefixed({call.routine()}, engine.error());
  state.tuned = std::move(engine).value_or(nullptr);
  if (!state.tuned) state.least_win.reset();
  return state.tuned != nullptr;
}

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
  if (is_whole && product.cols == 1 && product.terms <= most_short_terms) return try_short_rows(call, type, product);
  if (is_whole && fewer <= thinnest_side && bytes_for(product.terms, type) <= kernels::most_short_bytes)
    return try_short_sums(call, type, product);
  if (more > kernels::most_long_sums || product.members > 1) return false;
  if (is_whole && product.cols == 1 && product.a.col_step == 1) return try_long_rows(call, type, product);
  return try_long_sums(call, type, product);
}

Result<bool> try_band_product(const Call& call, Type type, kernels::BandedProduct product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_band(type, product)))) return false;
  // A row of a band is scattered, so more than a few lanes would read no two elements from one cache line.
  const bool walks_rows = product.as_stored != kernels::Entry::absent;
  const std::int64_t diagonals = std::int64_t{product.a.lower} + product.a.upper + 1;
  const unsigned lanes = lanes_for(diagonals, walks_rows ? 4 : 32);
  const std::int64_t results = walks_rows ? product.a.rows : product.a.cols;
  if (is_too_large(product.a) || results * lanes > most_threads) return false;
  const auto enqueue = [&] {
    return enqueue_product_kernel(call, "band_sums", type, blocks_for(results * lanes),
                                  SharedByLanes<kernels::BandedProduct>{product, lanes});
  };
  if (product.y.place.data != product.x.data) return serve(call, enqueue);

  // The sums cannot replace x while other threads still read it.
  const CallScratch sums = CUDAXX_TRY(scratch_for(call, results, type));
  if (!sums) return false;
  const kernels::Output y = product.y;
  product.y.place = {sums.data(), 1, 0, 0, false};
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue());
    return enqueue_partial_sums(call, type, {product.y.place, y, results, 1, 1});
  });
}

Result<bool> try_triangle_product(const Call& call, Type type, const kernels::BandedProduct& product) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_triangle(type, product)))) return false;
  const std::int64_t order = product.a.rows;
  const auto tiles = static_cast<unsigned>(count_of(order, kernels::triangle_tile));
  const CallScratch partials = CUDAXX_TRY(scratch_for(call, tiles * order, type));
  if (!partials) return false;
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue_product_kernel(call, "triangle_sums", type, {tiles, tiles},
                                      LeavingPartials<kernels::BandedProduct>{product, partials.data()}));
    if (tiles == 1) return {};  // It has stored the results itself.
    return enqueue_partial_sums(call, type, {{partials.data(), 1, 0, order, false}, product.y, order, 1, tiles});
  });
}

Result<bool> try_rank_one(const Call& call, Type type, const kernels::RankOne& update) {
  if (!CUDAXX_TRY(takes_own_product(call, win_of_rank_one(type, update)))) return false;
  const std::int64_t threads = std::int64_t{update.a.rows} * count_of(update.a.cols, kernels::rank_one_strip);
  if (is_too_large(update.a) || threads > most_threads) return false;
  return serve(call, [&] { return enqueue_product_kernel(call, "rank_one", type, blocks_for(threads), update); });
}

}  // namespace cudaxx::cublas::detail
