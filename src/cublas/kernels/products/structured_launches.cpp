// Runs the plans for triangular, symmetric and band matrices.

#include "cublas/call/describe.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/products/steps.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::SharedByLanes;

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

Result<bool> run_expanded(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  Strided square = product.x;
  square.cols = square.rows;
  const auto memory = CUDAXX_TRY(square_memory(call, square));
  if (memory.data == nullptr) return false;
  const kernels::Expansion expansion{product, packed_like(square, memory.data, Layout::column_major)};
  CUDAXX_TRY(call.beside_engines(
      [&] { return enqueue_product(call, kernel, blocks_for(square.rows * square.cols), expansion); }));
  return unless_short(multiply(call, {expansion.whole, product.x, product.y}));
}

/// Strips are cut into runs, so that there are a few times as many blocks as the device holds.
Result<bool> run_strip_sums(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  constexpr std::int64_t most_groups = 65535;
  const Strided& x = product.x;
  const std::int64_t strips = count_of(x.rows, kernels::strip_side(x.element_size));
  const std::int64_t groups = count_of(x.cols, kernels::strip_group);
  const std::int64_t ways =
      product.as_stored != kernels::Entry::absent && product.transposed != kernels::Entry::absent ? 2 : 1;
  const std::int64_t wanted = count_of(std::int64_t{4} * kernel.resident_blocks, strips * groups);
  const std::int64_t tiles_of_run = std::max<std::int64_t>(count_of(strips, wanted), 2);
  const std::int64_t runs = count_of(strips, tiles_of_run);
  const std::int64_t count = runs + ways - 1;
  if (groups > most_groups || std::cmp_greater(count * x.rows * x.cols * x.element_size, call.limits().copy_bytes))
    return false;
  return through_partials(call, product.y, count, [&](const Strided& partials) {
    return enqueue_product(call, kernel, {narrow(tiles_of_run * ways * groups), narrow(runs), narrow(runs)},
                           kernels::StripProduct{product, partials, narrow(ways), static_cast<int>(tiles_of_run)});
  });
}

}  // namespace

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::StructuredColumns& work) {
  if (plan.kernel == Kernel::tensor_sums) {
    const kernels::BandedProduct& product = work.product;
    const kernels::Systems triangle = systems_of(product);
    using kernels::Entry;
    const bool is_changed =
        product.diagonal == Entry::one || (product.diagonal == Entry::real && is_complex(product.x.type));
    return try_tensor_sums(call,
                           {.product = {triangle.a, product.x, product.y},
                            .triangle = triangle.part,
                            .diagonal = is_changed ? product.diagonal : Entry::plain,
                            .other_triangle = product.as_stored == Entry::absent ? Entry::absent : product.transposed});
  }
  const bool is_short = work.product.x.rows * work.product.x.element_size <= kernels::most_short_bytes;
  if (work.solves && !is_short) return try_solve(call, plan, work.product);
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, work.product.x.type));
  if (kernel == nullptr) return false;
  if (plan.kernel == Kernel::strip_sums) return run_strip_sums(call, *kernel, work.product);
  if (plan.kernel == Kernel::expand) return run_expanded(call, *kernel, work.product);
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
  const std::int64_t threads = kernels::rank_one_threads(update.a.rows, update.a.cols);
  return serve(call, [&] { return enqueue_product(call, *kernel, blocks_for(threads), update); });
}

}  // namespace cudaxx::cublas::detail
