#include "cublas/kernels/products/launch.hpp"

#include "core/rounding.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/attempt.hpp"
#include "cublas/kernels/products/arguments.hpp"
#include "cublas/kernels/split/launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using cudaxx::detail::round_up;
using kernels::DenseProduct;
using kernels::SharedByLanes;

unsigned narrow(std::int64_t count) { return static_cast<unsigned>(count); }
Dim3 blocks_for(std::int64_t threads) { return {narrow(count_of(threads, kernels::product_block))}; }

template <class Arguments>
Result<void> enqueue_product(const Call& call, const OwnKernel& kernel, Dim3 grid, const Arguments& arguments) {
  const LaunchConfig config{.grid = grid, .block = {kernels::product_block}, .overlap_previous = true};
  return kernel.enqueue(call.state().queue.handle, config, arguments);
}

Result<void> enqueue_partial_sums(const Call& call, const Strided& partials, const kernels::Output& c) {
  // Many results fill the device by themselves, and are read best by few lanes each.
  const std::int64_t results = partials.rows * partials.cols;
  const unsigned lanes = lanes_for(partials.members, results > 1024 ? 4 : 32);
  const auto* kernel = CUDAXX_TRY(find_kernel(call.state(), product_kernels, Kernel::add_partials, partials.type));
  return enqueue_product(call, *kernel, blocks_for(results * lanes),
                         SharedByLanes<kernels::PartialSums>{{partials, c}, lanes});
}

/// Runs `enqueue` as the whole of the call, and so gives true.
Result<bool> serve(const Call& call, FunctionRef<Result<void>()> enqueue) {
  return call.tuned(enqueue).transform([] { return true; });
}

/// That many packed matrices of the shape of `like`, in scratch memory.
Strided in_scratch(const CallMemory& memory, Strided like, Layout layout, std::int64_t members) {
  like.data = memory.data;
  like.layout = layout;
  like.set_pitch(like.width());
  like.members = members;
  like.member_step = like.rows * like.cols;
  like.is_vector = false;
  return like;
}

/// Runs `enqueue` on that many partial results, and a second launch that adds them into `c`.
Result<bool> through_partials(const Call& call, const kernels::Output& c, std::int64_t count,
                              FunctionRef<Result<void>(const Strided&)> enqueue) {
  const auto memory = CUDAXX_TRY(planned_memory(call, count * c.place.rows * c.place.cols * c.place.element_size));
  if (memory.data == nullptr) return false;
  const Strided partials = in_scratch(memory, c.place, Layout::column_major, count);
  return serve(call,
               [&] { return enqueue(partials).and_then([&] { return enqueue_partial_sums(call, partials, c); }); });
}

/// Runs `enqueue` on the product, with its sums cut into a batch of that many terms each if they are longer.
Result<bool> in_stretches(const Call& call, const DenseProduct& whole, std::int64_t stretch,
                          FunctionRef<Result<void>(const kernels::CutProduct&)> enqueue) {
  if (whole.terms() <= stretch) return serve(call, [&] { return enqueue({whole, whole.terms()}); });
  return through_partials(call, whole.c, count_of(whole.terms(), stretch), [&](const Strided& partials) {
    DenseProduct parts{whole.a, whole.b, plain_output(partials)};
    parts.c.part = whole.c.part;
    parts.a.cols = parts.b.rows = stretch;
    parts.a.member_step = stretch * whole.a.col_step;
    parts.b.member_step = stretch * whole.b.row_step;
    return enqueue({parts, whole.terms() - (partials.members - 1) * stretch});
  });
}

Result<bool> run_short_sums(const Call& call, const OwnKernel& kernel, const DenseProduct& product) {
  const kernels::ShortTiles tiles(product.rows(), product.cols());
  const kernels::TiledProduct tiled{product,
                                    tiles.height,
                                    tiles.width,
                                    narrow(tiles.down),
                                    narrow(tiles.across),
                                    kernels::product_block / tiles.height};
  const unsigned blocks = count_of(narrow(product.members() * tiles.count()), tiled.tiles_of_block);
  return serve(call, [&] { return enqueue_product(call, kernel, {blocks}, tiled); });
}

/// The sums are cut into as many stretches as fill the device.
Result<bool> run_panel_sums(const Call& call, const OwnKernel& kernel, std::int64_t tile, const DenseProduct& product) {
  const std::int64_t side = tile * kernels::tiles_of_panel;
  const std::int64_t down = count_of(product.rows(), side);
  const std::int64_t across = count_of(product.cols(), side);
  const bool is_whole = product.c.part == kernels::Written::all;
  const std::int64_t panels = is_whole ? down * across : down * (down + 1) / 2;

  const auto staged = [&](std::int64_t rows) { return round_up(std::min(rows, side), tile) * product.a.element_size; };
  const bool shares_rows = !is_whole && panels == 1;
  const std::int64_t terms_of_fetch =
      kernels::staged_bytes / (staged(product.rows()) + (shares_rows ? 0 : staged(product.cols())));
  const std::int64_t even_share =
      count_of(product.terms(), std::clamp<std::int64_t>(kernel.resident_blocks / panels, 1, kernels::most_partials));
  // Two fetches take less time than a second launch.
  const bool stays_whole = product.members() > 1 || product.terms() <= 2 * terms_of_fetch;
  const std::int64_t stretch =
      std::max(round_up(even_share, 32), std::min<std::int64_t>(terms_of_fetch / 32 * 32, 256));
  return in_stretches(call, product, stays_whole ? product.terms() : stretch, [&](const kernels::CutProduct& cut) {
    return enqueue_product(call, kernel, {narrow(cut.product.members()), narrow(down), narrow(across)}, cut);
  });
}

Result<bool> run_square(const Call& call, const DenseProduct& product) {
  const Strided& place = product.c.place;
  const auto memory =
      CUDAXX_TRY(planned_memory(call, place.rows * place.cols * place.element_size, ScratchMemory::Beside::cublas));
  if (memory.data == nullptr) return false;
  const Strided square = in_scratch(memory, place, place.layout, 1);
  CUDAXX_TRY(multiply_on_cublas(call.in_mode(PointerMode::host), {product.a, product.b, plain_output(square)}));
  CUDAXX_TRY(call.beside_engines([&] { return enqueue_partial_sums(call, square, product.c); }));
  return true;
}

}  // namespace

Result<bool> try_plan(const Call& call, const Plan& plan, const DenseProduct& product) {
  const DenseProduct turned = product.by_columns();
  if (plan.way == Plan::Way::split) return try_split(call, turned);
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, product.a.type));
  if (kernel == nullptr) return false;
  switch (plan.kernel) {
    case Kernel::add_partials: return run_square(call, product);
    case Kernel::panel_sums_4: return run_panel_sums(call, *kernel, 4, turned);
    case Kernel::panel_sums_8: return run_panel_sums(call, *kernel, 8, turned);
    case Kernel::row_sums_4:
    case Kernel::row_sums_8:
      return in_stretches(call, turned, plan.stretch, [&](const kernels::CutProduct& cut) {
        return enqueue_product(call, *kernel, blocks_for(cut.product.members() * cut.product.rows() * plan.lanes),
                               SharedByLanes<kernels::CutProduct>{cut, plan.lanes});
      });
    default: return run_short_sums(call, *kernel, turned);
  }
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::BandedProduct& product) {
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, product.x.type));
  if (kernel == nullptr) return false;
  const std::int64_t results = product.y.place.rows;
  if (plan.kernel == Kernel::triangle_sums) {
    const unsigned tiles = narrow(count_of(results, kernels::triangle_tile));
    const auto enqueue = [&](const Strided& partials) {
      return enqueue_product(call, *kernel, {tiles, tiles}, kernels::TriangleProduct{product, partials.data});
    };
    // A single tile stores the results itself.
    return tiles == 1 ? serve(call, [&] { return enqueue({}); }) : through_partials(call, product.y, tiles, enqueue);
  }
  const auto enqueue = [&](const Strided& place) {
    SharedByLanes<kernels::BandedProduct> shared{product, plan.lanes};
    shared.work.y.place = place;
    return enqueue_product(call, *kernel, blocks_for(results * plan.lanes), shared);
  };
  // The sums cannot replace x while other blocks still read it.
  if (product.is_in_place() && results > kernels::product_block) return through_partials(call, product.y, 1, enqueue);
  return serve(call, [&] { return enqueue(product.y.place); });
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::RankOne& update) {
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, update.x.type));
  if (kernel == nullptr) return false;
  const std::int64_t threads = std::int64_t{update.a.rows} * count_of(update.a.cols, kernels::rank_one_strip);
  return serve(call, [&] { return enqueue_product(call, *kernel, blocks_for(threads), update); });
}

}  // namespace cudaxx::cublas::detail
