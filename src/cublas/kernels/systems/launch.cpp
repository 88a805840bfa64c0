#include "cublas/kernels/systems/launch.hpp"

#include "cublas/call/describe.hpp"
#include "cublas/call/pieces.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/systems/arguments.hpp"
#include "driver/bad_index.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::Systems;
using kernels::TileShape;
using kernels::Written;
using Task = Systems::Task;

/// For blocks that take that many members each. A batch with wide gaps gets none.
kernels::Lookahead lookahead(const Strided& a, int members) {
  if (a.empty() || a.member_step <= 0 || 4 * a.member_step > 5 * a.rows * a.cols) return {};
  return {static_cast<const char*>(a.data), narrow(a.member_step * members * a.element_size),
          narrow(a.members / members)};
}

/// As a batch of columns.
Strided pivots_of(const Systems& systems) {
  Strided pivots = packed_like(block_of(systems.a, 0, 0, systems.a.rows, 1), systems.pivots, Layout::column_major);
  pivots.element_size = sizeof(int);
  return pivots;
}

/// Whether a warp has so little to compute for its floats that the memory alone sets the pace.
bool is_light(const Systems& systems, int order) {
  if (systems.a.type != DataType::f32 || !kernels::is_plain(systems.a, order)) return false;
  if (systems.task == Task::getrs) return order >= 4 && order <= 16 && systems.b.cols == 1;
  return order == 4 && systems.task != Task::solve;
}

Result<void> enqueue_systems(const Call& call, const OwnKernel& kernel, const Plan& plan, const Systems& systems) {
  const cudaxx::detail::StreamState& queue = call.state().queue;
  const auto& [a, b] = std::tie(systems.a, systems.b);
  const int lanes = static_cast<int>(plan.lanes);
  const bool is_in_tile = plan.kernel == Kernel::least_squares || plan.kernel == Kernel::in_tiles ||
                          plan.kernel == Kernel::cholesky_in_tiles;
  const int order = static_cast<int>(is_in_tile ? a.rows : plan.stretch);
  const TileShape shape = is_in_tile ? kernels::shape_in_tile(systems, lanes, static_cast<int>(plan.stretch))
                                     : TileShape(a.element_size, order, order, lanes);
  const TileShape of_sides = is_in_tile ? shape : kernels::shape_of_sides(a.element_size, b.cols, order, lanes);
  kernels::SystemsLaunch launch{systems, lanes, shape};
  if (systems.part == Written::all) {
    launch.a = transfer_of(a, shape);
  } else {
    launch.triangle = transfer_of(a, systems.part, shape);
  }
  launch.b = transfer_of(is_in_tile ? b : block_of(b, 0, 0, order, order), of_sides);
  const int elements = shape.elements() + (is_in_tile ? 0 : of_sides.elements());
  const int of_block = shape.members * (is_in_tile ? 1 : kernels::turns_of_block(a.element_size, order));
  LaunchConfig config{
      .grid = {narrow(count_of(a.members, of_block)), !is_in_tile && b.cols > 0 ? narrow(count_of(b.cols, order)) : 1},
      .block = {32},
      .shared_memory = static_cast<std::size_t>(std::int64_t{elements} * a.element_size +
                                                kernels::pivots_bytes(systems, shape.members, order)),
      .overlap_previous = true};
  launch.distance =
      kernel.resident_blocks * 3 / (of_block > shape.members ? 8 : 4);  // That counts blocks of two warps.
  if (!is_in_tile && is_light(systems, order)) {
    config.shared_memory = std::max(config.shared_memory, call.state().planner.table.light_systems_bytes);
    launch.distance = kernel.resident_blocks;
  }

  // Of a large triangle, half would be wasted. That pays only where the arithmetic sets the time.
  if (systems.part == Written::all || a.rows * a.element_size <= 64 || plan.kernel == Kernel::cholesky_32)
    launch.ahead[0] = lookahead(a, of_block);
  if (systems.task != Task::getri && (is_in_tile || b.cols <= order)) launch.ahead[1] = lookahead(b, of_block);
  const bool reads_pivots = systems.task == Task::getrs || systems.task == Task::getri;
  if (reads_pivots) launch.ahead[2] = lookahead(pivots_of(systems), of_block);
  const unsigned full_blocks = narrow(a.members / shape.members);
  if (kernels::is_plain(a, order) && systems.part == Written::all) launch.plain_blocks[0] = full_blocks;
  if (kernels::is_plain(b, order)) launch.plain_blocks[1] = full_blocks;
  const auto enqueue = [&](cudaxx::detail::BadIndexReport report) {
    launch.flag = report.flag;
    launch.message = report.message;
    return kernel.enqueue(queue.handle, config, launch);
  };
  if (!reads_pivots) return enqueue({});
  return cudaxx::detail::with_index_report(queue, bad_pivot_complaint(systems.task), enqueue);
}

Result<void> run_own(const Call& call, const Systems& systems) {
  const Plan plan = own_plan(call.state().planner.table, systems);
  return call.tuned([&]() -> Result<void> {
    const auto* kernel = CUDAXX_TRY(find_kernel(call.state(), system_kernels, plan.kernel, systems.a.type));
    return enqueue_systems(call, *kernel, plan, systems);
  });
}

/// It cannot run out of memory, since sums that stay whole need none.
Result<void> multiply_by_panels(const Call& call, const kernels::DenseProduct& product) {
  for (const std::int64_t stretch : {std::int64_t{0}, product.terms()}) {
    if (CUDAXX_TRY(try_plan(call, {Plan::Way::kernel, Kernel::panel_sums_4, 0, stretch}, product))) return {};
  }
  return call.unsupported({"this device cannot load cudaxx's kernels for products"});
}

}  // namespace

const char* bad_pivot_complaint(Task task) noexcept {
  return task == Task::getrs
             ? "getrs_batched: a pivot is not from 1 to the order, so its member's results mean nothing"
             : "getri_batched: a pivot is not from 1 to the order, so its member's results mean nothing";
}

Result<bool> try_plan(const Call& call, const Plan& plan, const Systems& systems) {
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, system_kernels, plan.kernel, systems.a.type));
  if (kernel == nullptr) return false;
  return serve(call, [&] { return enqueue_systems(call, *kernel, plan, systems); });
}

/// A block of columns at a time first gets the terms of all earlier ones.
Result<void> factor_cholesky(const Call& call, const Strided& a, int* info) {
  constexpr std::int64_t width = kernels::most_held_order;
  const kernels::Factor one = host_factor(a.type, 1);
  const kernels::Factor minus_one = host_factor(a.type, -1);
  // TF32 is for products. Here its rounding could make a positive definite matrix look indefinite.
  const bool may_round =
      call.state().planner.math == MathMode::tf32 && (a.type == DataType::f32 || a.type == DataType::c32);
  const bool avoids_cublas = may_round || is_far_apart(call.limits(), a);
  if (a.rows > 2 * width) CUDAXX_TRY(reserve_workspace(call));
  for (std::int64_t k = 0; k < a.rows; k += width) {
    const Strided diagonal = block_of(a, k, k, width, width);
    const Strided below = block_of(a, k + diagonal.rows, k, a.rows, width);
    if (k > 0) {
      const Strided beside = block_of(a, k, 0, width, k);
      const Strided adjoint = conjugated_if(is_complex(a.type), beside.transposed());
      // No routine of cuBLAS's takes a batch and leaves the other triangle alone.
      const kernels::DenseProduct square{beside, adjoint, {diagonal, minus_one, one, Written::lower, true}};
      CUDAXX_TRY(multiply_by_panels(call, square));
      const kernels::DenseProduct rest{block_of(a, k + width, 0, a.rows, k), adjoint, {below, minus_one, one}};
      if (below.rows > 0) CUDAXX_TRY(avoids_cublas ? multiply_by_panels(call, rest) : multiply(call, rest));
    }
    CUDAXX_TRY(run_own(call, {.task = Task::potrf,
                              .a = diagonal,
                              .info = info,
                              .part = Written::lower,
                              .rows_before = static_cast<int>(k)}));
    if (below.rows == 0) break;
    CUDAXX_TRY(run_own(call, {.task = Task::trsm,
                              .a = conjugated_if(is_complex(a.type), diagonal),
                              .b = below.transposed(),
                              .part = Written::lower,
                              .alpha = one}));
  }
  return {};
}

}  // namespace cudaxx::cublas::detail
