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

/// 16-bit terms go through registers, half a slab at a time. With one slab, the second wait for memory is a large part
/// of the time, unless the operands are so small that the cache has them.
bool has_short_cold_sums(const kernels::DenseProduct& product) {
  const std::int64_t inputs = (product.rows() + product.cols()) * product.terms() * product.members();
  return product.terms() <= kernels::slab_terms(product.a.element_size) && inputs > 1 << 21;
}

Tiling tiling_on(const OwnKernel& kernel, const TensorWork& work) {
  return best_tiling(work, static_cast<int>(kernel.resident_blocks) * kernels::most_tensor_warps /
                               kernels::resident_tensor_warps(work.product.a.element_size));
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
      .asks_first = has_short_cold_sums(product),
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

/// Leaves the plain sums of each part as a member of `partials`.
Result<void> enqueue_parts(const Call& call, const OwnKernel& kernel, const TensorWork& work, const Tiling& tiling,
                           const Strided& partials) {
  kernels::Output sums = plain_output(partials);
  sums.part = work.product.c.part;
  return enqueue_sums(call, kernel, work, tiling, sums);
}

/// With that many terms as one, a few rows fill the lanes that fetch them. Each block on the diagonal of that larger
/// product is a partial result, and the terms that are left over make one more.
Result<bool> run_with_terms_as_one(const Call& call, const OwnKernel& kernel, const kernels::DenseProduct& product,
                                   std::int64_t count) {
  const auto& [a, b, c] = product;
  const std::int64_t terms = product.terms() / count;
  const auto joined = [&](Strided operand) {
    operand.rows *= count;
    operand.cols = terms;
    operand.layout = Layout::column_major;
    operand.set_pitch(operand.rows);
    return operand;
  };
  TensorWork larger{{joined(a), joined(b.transposed()).transposed(), c}};
  larger.product.c.place.rows *= count;
  larger.product.c.place.cols *= count;
  const TensorWork rest{
      {block_of(a, 0, count * terms, a.rows, count), block_of(b, count * terms, 0, count, b.cols), c}};
  const Tiling tiling = tiling_on(kernel, larger);

  // The parts lie so that each block is as far from the next.
  Strided parts = partials_for(larger.product.c, tiling.parts);
  Strided blocks = block_of(parts, 0, 0, product.rows(), product.cols());
  blocks.members = count * parts.members + (rest.product.terms() > 0 ? 1 : 0);
  blocks.member_step = blocks.rows + blocks.cols * blocks.col_step;
  parts.member_step = count * blocks.member_step;
  const std::int64_t bytes = blocks.members * blocks.member_step * blocks.element_size;
  if (std::cmp_greater(bytes, call.limits().copy_bytes)) return false;
  const auto memory = CUDAXX_TRY(planned_memory(call, bytes));
  if (memory.data == nullptr) return false;
  parts.data = blocks.data = memory.data;
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(enqueue_parts(call, kernel, larger, tiling, parts));
    if (rest.product.terms() > 0) {
      Strided last = blocks;
      last.data = memory.data + parts.members * parts.member_step * parts.element_size;
      last.members = 1;
      CUDAXX_TRY(enqueue_parts(call, kernel, rest, tiling_on(kernel, rest), last));
    }
    return enqueue_partial_sums(call, blocks, c);
  });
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
  if (const std::int64_t count = terms_as_one(work.product); count > 1)
    return run_with_terms_as_one(call, *kernel, work.product, count);
  const Tiling tiling = tiling_on(*kernel, work);
  if (tiling.parts == 1 && !work.is_in_place())
    return serve(call, [&] { return enqueue_sums(call, *kernel, work, tiling, c); });
  if (std::cmp_greater(tiling.parts * c.place.rows * c.place.cols * kernels::summed_size(c.place.element_size),
                       call.limits().copy_bytes))
    return false;
  return through_partials(call, c, tiling.parts, [&](const Strided& partials) {
    return enqueue_parts(call, *kernel, work, tiling, partials);
  });
}

}  // namespace cudaxx::cublas::detail
