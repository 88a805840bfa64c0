// Runs the plans of products and sums of dense matrices.

#include "cublas/kernels/padded/launch.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/run/run.hpp"
#include "cublas/kernels/split/launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using cudaxx::detail::round_up;
using kernels::DenseProduct;
using kernels::SharedByLanes;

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

Result<bool> run_tiny_sums(const Call& call, const OwnKernel& kernel, const DenseProduct& product) {
  const std::int64_t results = product.rows() * product.cols() * product.members();
  const kernels::NumberedProduct numbered{product, kernels::QuickDivisor(product.rows()),
                                          kernels::QuickDivisor(product.cols()), narrow(results - 1)};
  return serve(call, [&] {
    return enqueue_product(call, kernel, blocks_for(count_of(results, kernels::tiny_sums_of_thread)), numbered);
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

/// The sums are cut into as many stretches as fill the device, unless the plan has them whole.
Result<bool> run_panel_sums(const Call& call, const OwnKernel& kernel, const Plan& plan, const DenseProduct& product) {
  const std::int64_t tile = plan.kernel == Kernel::panel_sums_4 ? 4 : 8;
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
  const bool stays_whole = product.members() > 1 || product.terms() <= std::max(2 * terms_of_fetch, plan.stretch);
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
  const Strided square = packed_like(place, memory.data, place.layout);
  CUDAXX_TRY(multiply_on_cublas(call.in_mode(PointerMode::host), {product.a, product.b, plain_output(square)}));
  CUDAXX_TRY(call.beside_engines([&] { return enqueue_partial_sums(call, square, product.c); }));
  return true;
}

Result<bool> run_narrow_rows(const Call& call, const OwnKernel& kernel, unsigned lanes, const DenseProduct& product) {
  constexpr std::int64_t pack = 8;
  const auto& [a, x, c] = product;
  const auto on_device = [](const kernels::Factor& factor) { return static_cast<const float*>(factor.on_device); };
  const auto on_host = [](const kernels::Factor& factor) {
    return std::bit_cast<std::array<float, 4>>(factor.on_host)[0];
  };
  const kernels::NarrowProduct work{.weights = a.data,
                                    .x = x.data,
                                    .y = c.place.data,
                                    .pitch = a.row_step / pack,
                                    .y_step = c.place.row_step * c.place.element_size,
                                    .factors_on_device = {on_device(c.alpha), on_device(c.beta)},
                                    .factors = {on_host(c.alpha), on_host(c.beta)},
                                    .rows = narrow(a.rows),
                                    .packs = narrow(a.cols / pack),
                                    .lanes = static_cast<unsigned short>(lanes),
                                    .has_float_results = c.place.element_size == sizeof(float)};
  return serve(call, [&] { return enqueue_product(call, kernel, blocks_for(a.rows * lanes), work); });
}

}  // namespace

Result<void> multiply(const Call& call, const DenseProduct& product) {
  return run(call, product, [&] { return multiply_on_cublas(call, product); });
}

Result<bool> try_plan(const Call& call, const Plan& plan, const DenseProduct& product) {
  const DenseProduct turned = product.by_columns();
  if (plan.kernel == Kernel::tensor_sums) return try_tensor_sums(call, {product});
  if (plan.way == Plan::Way::split) return try_split(call, turned);
  if (plan.way == Plan::Way::staggered)
    return try_staggered(call, turned, [&](const DenseProduct& edge) { return multiply(call, edge); });
  if (plan.way == Plan::Way::padded)
    return try_padded(call, product, [&](const DenseProduct& panel, std::int64_t, std::int64_t) {
      return heeding_zero_alpha(call, {panel.c}, [&] { return multiply_on_cublas(call, panel); });
    });
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, product.a.type));
  if (kernel == nullptr) return false;
  switch (plan.kernel) {
    case Kernel::add_partials: return run_square(call, product);
    case Kernel::narrow_rows: return run_narrow_rows(call, *kernel, plan.lanes, turned);
    case Kernel::tiny_sums: return run_tiny_sums(call, *kernel, turned);
    case Kernel::panel_sums_4:
    case Kernel::panel_sums_8: return run_panel_sums(call, *kernel, plan, turned);
    case Kernel::row_sums_4:
    case Kernel::row_sums_8:
    case Kernel::few_columns: return run_by_rows(call, *kernel, plan, turned.with_fewer_cols());
    default: return run_short_sums(call, *kernel, turned);
  }
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::MirroredProduct& update) {
  if (plan.kernel == Kernel::tensor_sums) return try_tensor_sums(call, {update.product, true});
  const auto& [a, b, c] = update.product;
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, a.type));
  if (kernel == nullptr) return false;
  const std::int64_t results = c.place.rows * c.place.cols;
  const auto memory = CUDAXX_TRY(square_memory(call, c.place));
  if (memory.data == nullptr) return false;
  const DenseProduct whole{a, b, plain_output(packed_like(c.place, memory.data, c.place.layout))};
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

}  // namespace cudaxx::cublas::detail
