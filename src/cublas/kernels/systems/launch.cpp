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

/// What a block takes of a batch. The GPU would start blocks more slowly than its memory serves the smallest systems,
/// so those get more members than a warp works on at once.
struct Block {
  int order;
  TileShape shape;  ///< Of the tile of `a`.
  kernels::Transfer sides;
  int elements;  ///< In shared memory.
  int members;
  std::int64_t groups_of_sides = 1;  ///< Each has blocks of its own.
};

Block block_in_tile(const Table& table, const Systems& systems, int lanes) {
  const Strided& a = systems.a;
  const bool is_tiny = std::int64_t{kernels::shape_in_tile(systems, lanes).elements()} * a.element_size < 1500;
  const TileShape shape = kernels::shape_in_tile(systems, lanes, is_tiny && a.members > 8 * table.enough_lanes ? 2 : 1);
  return {static_cast<int>(a.rows), shape, transfer_of(systems.b, shape), shape.elements(), shape.members};
}

Block block_in_registers(const Systems& systems, int lanes) {
  const std::size_t size = systems.a.element_size;
  const int order = held_order(systems);
  const TileShape shape(size, order, order, lanes);
  const TileShape of_sides = kernels::shape_of_sides(size, systems.b.cols, order, lanes);
  return {.order = order,
          .shape = shape,
          .sides = transfer_of(block_of(systems.b, 0, 0, order, order), of_sides),
          .elements = shape.elements() + of_sides.elements(),
          .members = shape.members * kernels::turns_of_block(size, order),
          .groups_of_sides = systems.b.cols > 0 ? count_of(systems.b.cols, order) : 1};
}

Result<void> enqueue_systems(const Call& call, const OwnKernel& kernel, const Plan& plan, const Systems& systems) {
  const cudaxx::detail::StreamState& queue = call.state().queue;
  const Table& table = call.state().planner.table;
  const auto& [a, b] = std::tie(systems.a, systems.b);
  const int lanes = static_cast<int>(plan.lanes);
  const bool is_in_tile = plan.kernel == Kernel::least_squares || plan.kernel == Kernel::in_tiles ||
                          plan.kernel == Kernel::cholesky_in_tiles;
  const Block block = is_in_tile ? block_in_tile(table, systems, lanes) : block_in_registers(systems, lanes);
  const TileShape& shape = block.shape;
  kernels::SystemsLaunch launch{.systems = systems, .lanes = lanes, .shape = shape, .b = block.sides};
  if (systems.part == Written::all) {
    launch.a = transfer_of(a, shape);
  } else {
    launch.triangle = transfer_of(a, systems.part, shape);
  }
  LaunchConfig config{
      .grid = {narrow(count_of(a.members, block.members)), narrow(block.groups_of_sides)},
      .block = {32},
      .shared_memory = static_cast<std::size_t>(std::int64_t{block.elements} * a.element_size +
                                                kernels::pivots_bytes(systems, shape.members, block.order)),
      .overlap_previous = true};
  // `resident_blocks` counts blocks of two warps.
  launch.distance = kernel.resident_blocks * 3 / (block.members > shape.members ? 8 : 4);
  if (!is_in_tile && is_light(systems, block.order)) {
    config.shared_memory = std::max(config.shared_memory, table.light_systems_bytes);
    launch.distance = kernel.resident_blocks;
  }

  // Of a large triangle, half would be wasted. That pays only where the arithmetic sets the time.
  if (systems.part == Written::all || a.rows * a.element_size <= 64 || plan.kernel == Kernel::cholesky_32)
    launch.ahead[0] = lookahead(a, block.members);
  if (systems.task != Task::getri && block.groups_of_sides == 1) launch.ahead[1] = lookahead(b, block.members);
  const bool reads_pivots = systems.task == Task::getrs || systems.task == Task::getri;
  if (reads_pivots) launch.ahead[2] = lookahead(pivots_of(systems), block.members);
  const unsigned full_blocks = narrow(a.members / shape.members);
  if (kernels::is_plain(a, block.order) && systems.part == Written::all) launch.plain_blocks[0] = full_blocks;
  if (kernels::is_plain(b, block.order)) launch.plain_blocks[1] = full_blocks;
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
