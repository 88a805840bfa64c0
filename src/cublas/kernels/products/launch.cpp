#include "cublas/kernels/products/launch.hpp"

#include "core/rounding.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/attempt.hpp"
#include "cublas/kernels/padded/launch.hpp"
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
  const auto* kernel = CUDAXX_TRY(find_kernel(call.state(), product_kernels, Kernel::add_partials, c.place.type));
  return enqueue_product(call, *kernel, blocks_for(results * lanes),
                         SharedByLanes<kernels::PartialSums>{{partials, c}, lanes});
}

/// Runs `enqueue` as the whole of the call, and so gives true.
Result<bool> serve(const Call& call, FunctionRef<Result<void>()> enqueue) {
  return call.tuned(enqueue).transform([] { return true; });
}

/// That many packed matrices of the shape of `like`, in scratch memory, for sums.
Strided in_scratch(const CallMemory& memory, Strided like, Layout layout, std::int64_t members) {
  if (like.element_size == 2) like.type = DataType::f32;
  like.element_size = size_of(like.type);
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
  const auto memory = CUDAXX_TRY(
      planned_memory(call, count * c.place.rows * c.place.cols * kernels::summed_size(c.place.element_size)));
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

Result<bool> run_by_rows(const Call& call, const OwnKernel& kernel, const Plan& plan, const DenseProduct& product) {
  const unsigned groups = narrow(count_of(product.cols(), kernels::column_group));
  return in_stretches(call, product, plan.stretch, [&](const kernels::CutProduct& cut) {
    const Dim3 rows = blocks_for(cut.product.members() * cut.product.rows() * plan.lanes);
    return enqueue_product(call, kernel, {rows.x * groups}, SharedByLanes<kernels::CutProduct>{cut, plan.lanes});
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

  const auto staged = [&](std::int64_t rows) {
    return round_up(std::min(rows, side), tile) * kernels::summed_size(product.a.element_size);
  };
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

Result<bool> run_narrow_rows(const Call& call, const OwnKernel& kernel, unsigned lanes, const DenseProduct& product) {
  return serve(call, [&] {
    return enqueue_product(call, kernel, blocks_for(product.rows() * lanes),
                           SharedByLanes<DenseProduct>{product, lanes});
  });
}

Result<void> enqueue_zeros(const Call& call, void* memory, std::int64_t bytes) {
  return api::cuMemsetD8Async(cudaxx::detail::device_address(memory), 0, static_cast<std::size_t>(bytes),
                              call.state().queue.handle);
}

Result<bool> run_triangle_sums(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  const Strided& y = product.y.place;
  const std::int64_t tiles = count_of(y.rows, kernels::triangle_tile);
  const std::int64_t reach = std::min<std::int64_t>(
      count_of(std::max({product.a.lower, product.a.upper, 0}), kernels::triangle_tile), tiles - 1);
  const std::int64_t count = std::min(2 * reach + 1, tiles);
  const std::int64_t bytes = count * y.rows * y.element_size;
  const auto enqueue = [&](const Strided& partials) -> Result<void> {
    if (reach < tiles - 1) CUDAXX_TRY(enqueue_zeros(call, partials.data, bytes));
    return enqueue_product(call, kernel, {narrow(tiles), narrow(reach + 1)},
                           kernels::TriangleProduct{product, partials});
  };
  if (tiles == 1) return serve(call, [&] { return enqueue({}); });  // A single tile stores the results itself.
  if (product.is_band && std::cmp_greater(bytes, call.limits().copy_bytes)) return false;
  return through_partials(call, product.y, count, enqueue);
}

/// As a step of another way.
Result<void> multiply(const Call& call, const DenseProduct& product) {
  const Plan plan = make_plan(call.state().planner, product);
  if (plan.way != Plan::Way::cublas && CUDAXX_TRY(try_plan(call, plan, product))) return {};
  return multiply_on_cublas(call, product);
}

/// Packed memory for a square matrix. It is not borrowed, since a step that `multiply` runs may borrow some itself.
Result<CallMemory> square_memory(const Call& call, const Strided& square) {
  return unless_short(call.allocate(static_cast<std::size_t>(square.rows * square.cols * square.element_size)));
}

Result<bool> run_expanded(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  Strided square = product.x;
  square.cols = square.rows;
  const auto memory = CUDAXX_TRY(square_memory(call, square));
  if (memory.data == nullptr) return false;
  const kernels::Expansion expansion{product, in_scratch(memory, square, Layout::column_major, 1)};
  CUDAXX_TRY(call.beside_engines(
      [&] { return enqueue_product(call, kernel, blocks_for(square.rows * square.cols), expansion); }));
  CUDAXX_TRY(multiply(call, {expansion.whole, product.x, product.y}));
  return true;
}

/// Strips are cut into runs, so that there are a few times as many blocks as the device holds.
Result<bool> run_strip_sums(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  constexpr std::int64_t most_groups = 65535;
  const Strided& x = product.x;
  const std::int64_t strips = count_of(x.rows, kernels::strip_side(x.element_size));
  const std::int64_t groups = count_of(x.cols, kernels::strip_group(x.element_size));
  const std::int64_t ways =
      product.as_stored != kernels::Entry::absent && product.transposed != kernels::Entry::absent ? 2 : 1;
  const std::int64_t wanted = count_of(std::int64_t{4} * kernel.resident_blocks, strips * groups * ways);
  const std::int64_t tiles_of_run = std::max<std::int64_t>(count_of(strips, wanted), 2);
  const std::int64_t runs = count_of(strips, tiles_of_run);
  if (groups > most_groups ||
      std::cmp_greater(ways * runs * x.rows * x.cols * x.element_size, call.limits().copy_bytes))
    return false;
  return through_partials(call, product.y, ways * runs, [&](const Strided& partials) {
    return enqueue_product(call, kernel, {narrow(strips), narrow(groups), narrow(ways * runs)},
                           kernels::StripProduct{product, partials, narrow(runs), static_cast<int>(tiles_of_run)});
  });
}

Result<bool> run_strip_solve(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  const Strided& x = product.x;
  const int side = kernels::strip_side(x.element_size);
  const std::int64_t strips = count_of(x.rows, side);
  const std::int64_t groups = count_of(x.cols, kernels::strip_group(x.element_size));
  kernels::StripSolve solve{product, narrow(groups), static_cast<int>(strips - 1) * side, nullptr, nullptr};
  const auto enqueue = [&] { return enqueue_product(call, kernel, {narrow(strips * groups)}, solve); };
  if (strips == 1) return serve(call, enqueue);
  constexpr std::int64_t ticket_bytes = 128;
  const std::int64_t bytes = ticket_bytes + 2 * std::int64_t{solve.posted_rows} * x.cols * x.element_size;
  if (std::cmp_greater(bytes, call.limits().copy_bytes)) return false;
  const auto memory = CUDAXX_TRY(planned_memory(call, bytes));
  if (memory.data == nullptr) return false;
  solve.tickets = reinterpret_cast<unsigned*>(memory.data);
  solve.words = reinterpret_cast<unsigned long long*>(memory.data + ticket_bytes);
  return serve(call, [&] { return enqueue_zeros(call, memory.data, bytes).and_then(enqueue); });
}

}  // namespace

Result<bool> try_plan(const Call& call, const Plan& plan, const DenseProduct& product) {
  const DenseProduct turned = product.by_columns();
  if (plan.way == Plan::Way::split) return try_split(call, turned);
  if (plan.way == Plan::Way::padded)
    return try_padded(call, product, [&](const DenseProduct& panel, std::int64_t, std::int64_t) {
      return multiply_on_cublas(call, panel);
    });
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, product.a.type));
  if (kernel == nullptr) return false;
  switch (plan.kernel) {
    case Kernel::add_partials: return run_square(call, product);
    case Kernel::narrow_rows: return run_narrow_rows(call, *kernel, plan.lanes, turned);
    case Kernel::panel_sums_4: return run_panel_sums(call, *kernel, 4, turned);
    case Kernel::panel_sums_8: return run_panel_sums(call, *kernel, 8, turned);
    case Kernel::row_sums_4:
    case Kernel::row_sums_8:
    case Kernel::few_columns: return run_by_rows(call, *kernel, plan, turned.with_fewer_cols());
    default: return run_short_sums(call, *kernel, turned);
  }
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::MirroredProduct& update) {
  const auto& [a, b, c] = update.product;
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, a.type));
  if (kernel == nullptr) return false;
  const std::int64_t results = c.place.rows * c.place.cols;
  const auto memory = CUDAXX_TRY(square_memory(call, c.place));
  if (memory.data == nullptr) return false;
  const DenseProduct whole{a, b, plain_output(in_scratch(memory, c.place, c.place.layout, 1))};
  CUDAXX_TRY(multiply(call.in_mode(PointerMode::host), whole));
  CUDAXX_TRY(call.beside_engines(
      [&] { return enqueue_product(call, *kernel, blocks_for(results), kernels::PartialSums{whole.c.place, c}); }));
  return true;
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::Combination& combination) {
  const Strided& c = combination.c.place;
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, c.type));
  if (kernel == nullptr) return false;
  const Dim3 grid = blocks_for(count_of(c.rows * c.cols, kernels::combined_by_thread(c.element_size)));
  return serve(call, [&] { return enqueue_product(call, *kernel, grid, combination.by_columns()); });
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::StructuredColumns& work) {
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, work.product.x.type));
  if (kernel == nullptr) return false;
  if (plan.kernel == Kernel::strip_sums) return run_strip_sums(call, *kernel, work.product);
  if (plan.kernel == Kernel::expand) return run_expanded(call, *kernel, work.product);
  if (plan.kernel == Kernel::strip_solve) return run_strip_solve(call, *kernel, work.product);
  return serve(call, [&] { return enqueue_product(call, *kernel, blocks_for(work.product.x.cols), work); });
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::BandedProduct& product) {
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, product.x.type));
  if (kernel == nullptr) return false;
  const std::int64_t results = product.y.place.rows;
  if (plan.kernel == Kernel::triangle_sums) return run_triangle_sums(call, *kernel, product);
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
