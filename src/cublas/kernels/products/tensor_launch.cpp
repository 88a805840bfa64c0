// Lays out a product's tiles in shared memory, and launches `tensor_sums`.

#include "cublas/call/describe.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/products/tensor_arguments.hpp"
#include "cublas/plan/tiling.hpp"

namespace cudaxx::cublas::detail {
namespace {

using kernels::Entry;
using kernels::QuickDivisor;
using kernels::TensorWork;
using kernels::Written;

/// The rounds of a sum, each with `b` transposed.
std::array<kernels::TensorRound, 2> rounds_of(const TensorWork& work) {
  const auto round = [](const Strided& a, const Strided& b, Written triangle, Entry diagonal) {
    return kernels::TensorRound{kernels::FedMatrix(a), kernels::FedMatrix(b), triangle, diagonal};
  };
  const Strided& a = work.product.a;
  const Strided b = work.product.b.transposed();
  const kernels::TensorRound first = round(a, b, work.triangle, work.diagonal);
  if (work.is_mirrored) {
    const bool conjugates = work.product.c.has_real_diagonal;
    return {first, round(conjugated_if(conjugates, b), conjugated_if(conjugates, a), Written::all, Entry::plain)};
  }
  if (work.other_triangle == Entry::absent) return {first};
  Strided other = a.transposed();
  other.conjugated = work.other_triangle == Entry::conjugated;
  return {first, round(other, b, work.triangle == Written::lower ? Written::upper : Written::lower, Entry::absent)};
}

Result<void> enqueue_sums(const Call& call, const OwnKernel& kernel, const TensorWork& work, const Tiling& tiling,
                          const kernels::Output& c) {
  const kernels::DenseProduct& product = work.product;
  const auto [first, second] = rounds_of(work);
  // Neighbouring blocks find the longer operand in the cache. But a large triangle's longest sums must start first.
  const bool goes_down = product.rows() < product.cols() && product.rows() <= 512;
  const auto [near, far] = c.part != Written::all ? std::pair{tiling.tiles_down | 1, (tiling.tiles_down + 1) / 2}
                           : goes_down            ? std::pair{tiling.tiles_down, tiling.tiles_across}
                                                  : std::pair{tiling.tiles_across, tiling.tiles_down};
  const kernels::FedMatrix results(c.place);
  const kernels::TensorProduct arguments{
      .rounds = {first, second},
      .round_count = work.rounds(),
      .shares_rows = work.is_square_of_a(),
      .goes_down = goes_down,
      .rows = static_cast<int>(product.rows()),
      .cols = static_cast<int>(product.cols()),
      .terms = static_cast<int>(product.terms()),
      .c = c,
      .has_results_by_columns = results.by_columns,
      .pitch_of_results = results.by_columns ? results.col_step : results.row_step,
      .height = tiling.height,
      .width = tiling.width,
      .cell_width = tiling.cell_width,
      .tiles = {QuickDivisor(near), QuickDivisor(far)},
      .last_down = static_cast<int>(tiling.tiles_down - 1),
      .slabs_down = tiling.slabs,
      .cells_down = cudaxx::detail::count_of(tiling.height, kernels::cell_rows),
      .cells_across = QuickDivisor(cudaxx::detail::count_of(tiling.width, tiling.cell_width)),
      .warps_of_layer = QuickDivisor(tiling.warps),
      .layers = narrow(tiling.layers),
      .shares = QuickDivisor(tiling.parts * tiling.layers),
      .layer_bytes = tiling.layer_bytes};
  const LaunchConfig config{.grid = {narrow(near * far * c.place.members)},
                            .block = {narrow(std::int64_t{32} * tiling.warps * tiling.layers)},
                            .shared_memory = static_cast<std::size_t>(tiling.shared_bytes),
                            .overlap_previous = true};
  return kernel.enqueue(call.state().queue.handle, config, arguments);
}

/// The kernel writes no upper triangle, and takes columns in smaller steps than rows.
TensorWork turned_to_suit(TensorWork work) {
  const kernels::DenseProduct& product = work.product;
  if (work.triangle != Written::all) return work;
  work.product = product.c.part == Written::upper ? product.transposed() : product.with_fewer_cols();
  return work;
}

}  // namespace

Result<bool> try_tensor_sums(const Call& call, const TensorWork& given) {
  const TensorWork work = turned_to_suit(given);
  const kernels::Output& c = work.product.c;
  const DataType type = work.product.a.type;
  const Kernel name = work.triangle == Written::all ? Kernel::tensor_sums : Kernel::triangular_sums;
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, tensor_kernels, name, type));
  if (kernel == nullptr || !CUDAXX_TRY(kernel->allow_shared_memory(kernels::tensor_shared_bytes))) return false;
  const int multiprocessors = static_cast<int>(kernel->resident_blocks) * kernels::most_tensor_warps /
                              kernels::resident_tensor_warps(work.product.a.element_size);
  const Tiling tiling = best_tiling(work, multiprocessors);
  if (tiling.parts == 1 && !work.is_in_place())
    return serve(call, [&] { return enqueue_sums(call, *kernel, work, tiling, c); });
  if (std::cmp_greater(tiling.parts * c.place.rows * c.place.cols * kernels::summed_size(c.place.element_size),
                       call.limits().copy_bytes))
    return false;
  return through_partials(call, c, tiling.parts, [&](const Strided& partials) {
    kernels::Output sums = plain_output(partials);
    sums.part = c.part;
    return enqueue_sums(call, *kernel, work, tiling, sums);
  });
}

}  // namespace cudaxx::cublas::detail
