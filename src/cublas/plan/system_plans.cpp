// The plans of the batched solvers.

#include "cublas/plan/plan.hpp"

#include <algorithm>
#include <bit>

namespace cudaxx::cublas::detail {
namespace {

using kernels::Systems;
using Task = Systems::Task;

/// A tile within this size leaves a multiprocessor room for enough warps. Wider elements and teams keep each one
/// busier.
int small_tile_bytes(const Systems& systems, int lanes) {
  const int size = static_cast<int>(systems.a.element_size);
  // Cholesky is so quick that its stores would find their sectors gone from the cache, if the tiles were as large.
  if (systems.task == Task::potrf && lanes < 16) return 2560 + 256 * (size + lanes);
  return (6 << 10) + 640 * size + 1024 * lanes;
}

/// A member gets as few lanes as make its tile small, or as fill the device.
Plan plan_in_tiles(const Table& table, const Systems& systems) {
  const Strided& a = systems.a;
  const std::int64_t cols = a.cols + systems.b.cols;
  if (cols > kernels::most_shared_bytes / a.element_size / (a.rows | 1)) return {};
  const auto bytes = [&](int lanes) {
    return kernels::shape_in_tile(systems, lanes).elements() * static_cast<int>(a.element_size);
  };
  int lanes = 1;
  while (lanes < 32 && bytes(lanes) > small_tile_bytes(systems, lanes)) lanes *= 2;
  while (lanes < std::min<std::int64_t>(cols, 32) && a.members * lanes < table.enough_lanes) lanes *= 2;
  if (bytes(lanes) + kernels::pivots_bytes(systems, 32 / lanes, a.rows) > kernels::most_shared_bytes) return {};
  const Kernel kernel = systems.task == Task::gels    ? Kernel::least_squares
                        : systems.task == Task::potrf ? Kernel::cholesky_in_tiles
                                                      : Kernel::in_tiles;
  return {Plan::Way::kernel, kernel, static_cast<unsigned>(lanes)};
}

/// Whether registers are the faster for Cholesky. Those for 32 rows of complex doubles leave room for few warps.
bool fills_registers(const Strided& a, std::int64_t order) {
  return order >= 16 && (order * a.element_size < 512 ? 4 * a.rows > 3 * order : a.rows == order);
}

}  // namespace

int held_order(const Systems& systems) noexcept {
  const std::int64_t least = systems.b.cols > 2 ? 4 : 2;
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(systems.a.rows, least))));
}

Plan own_plan(const Table& table, const Systems& systems) noexcept {
  constexpr std::int64_t most_blocks_across = 65535;
  const Strided& a = systems.a;
  if (systems.task == Task::gels) return plan_in_tiles(table, systems);
  if (a.rows > kernels::most_held_order) return {};
  const int order = held_order(systems);
  if (systems.b.cols > most_blocks_across * order) return {};
  using enum Kernel;
  const auto lanes = static_cast<unsigned>(order / kernels::rows_of_lane(a.element_size, order));
  if (systems.task == Task::potrf) {
    if (!fills_registers(a, order)) return plan_in_tiles(table, systems);
    return {Plan::Way::kernel, order == 16 ? cholesky_16 : cholesky_32, lanes};
  }
  constexpr std::array sizes{solve_2, solve_4, solve_8, solve_16, solve_32};
  return {Plan::Way::kernel, sizes[static_cast<std::size_t>(std::countr_zero(static_cast<unsigned>(order) / 2))],
          lanes};
}

Plan make_plan(const Planner& planner, const Systems& systems) noexcept {
  using enum Contest;
  constexpr std::array contests{getrf, getrs, getri, solve, trsm_batched, gels};
  constexpr std::array tile_contests{getrf_tiles, getrs_tiles, getri_tiles, solve_tiles, trsm_tiles};
  const Plan own = own_plan(planner.table, systems);
  if (own.way == Plan::Way::cublas || systems.task == Task::potrf) return own;
  const Strided& a = systems.a;
  const auto task = static_cast<std::size_t>(systems.task);
  const Traits traits = Traits{family_of(a.type), a.rows, std::max<std::int64_t>(systems.b.cols, 1), a.cols, a.members}
                            .mark(Trait::a_in_rows, a.row_step != 1)
                            .mark(Trait::b_in_rows, systems.b.row_step != 1);
  // Registers are the faster for a member that fills them.
  if (systems.task != Task::gels && (a.rows < held_order(systems) || systems.b.cols > held_order(systems))) {
    const Plan tiles = plan_in_tiles(planner.table, systems);
    if (tiles.way != Plan::Way::cublas && planner.takes(tile_contests[task], traits)) return tiles;
  }
  return planner.takes(contests[task], traits) ? own : Plan{};
}

}  // namespace cudaxx::cublas::detail
