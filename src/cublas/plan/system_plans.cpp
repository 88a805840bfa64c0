// The plans of the batched solvers.

#include "cublas/plan/plan.hpp"

#include <algorithm>
#include <bit>

namespace cudaxx::cublas::detail {
namespace {

using kernels::Systems;
using Task = Systems::Task;

/// A member gets as few lanes as leave a multiprocessor room for enough warps. Wider elements keep each warp busier.
Plan in_tiles(const Systems& systems) {
  const Strided& a = systems.a;
  const auto small_bytes = [&](int lanes) {
    // QR's lanes share its columns, so a few of them are seldom idle.
    return systems.task == Task::gels && lanes < 4 ? 6 << 10 : (8 << 10) + 640 * static_cast<int>(a.element_size);
  };
  if ((a.cols + systems.b.cols) > kernels::most_shared_bytes / a.element_size / (a.rows | 1)) return {};
  const auto bytes = [&](int lanes) {
    return kernels::shape_in_tile(systems, lanes).elements() * static_cast<int>(a.element_size);
  };
  int lanes = 1;
  while (lanes < 32 && bytes(lanes) > small_bytes(lanes)) lanes *= 2;
  const std::int64_t of_pivots = systems.task == Task::gels ? 0 : a.rows * std::int64_t{sizeof(int)};
  if (bytes(lanes) + of_pivots > kernels::most_shared_bytes) return {};
  return {Plan::Way::kernel, systems.task == Task::gels ? Kernel::least_squares : Kernel::in_tiles,
          static_cast<unsigned>(lanes)};
}

}  // namespace

Plan own_plan(const Systems& systems) noexcept {
  constexpr std::int64_t most_blocks_across = 65535;
  const Strided& a = systems.a;
  if (systems.task == Task::gels) return in_tiles(systems);
  if (a.rows > kernels::most_held_order) return {};
  // A block takes as many sides as that order. Cholesky would gain nothing from order 2, since blocks start no faster.
  const std::int64_t least_order = systems.b.cols > 2 || systems.task == Task::potrf ? 4 : 2;
  const unsigned order = std::bit_ceil(static_cast<unsigned>(std::max(a.rows, least_order)));
  if (systems.b.cols > most_blocks_across * order) return {};
  using enum Kernel;
  const auto sizes = systems.task == Task::potrf ? std::array{none, cholesky_4, cholesky_8, cholesky_16, cholesky_32}
                                                 : std::array{solve_2, solve_4, solve_8, solve_16, solve_32};
  return {Plan::Way::kernel, sizes[static_cast<std::size_t>(std::countr_zero(order / 2))],
          order / static_cast<unsigned>(kernels::rows_of_lane(a.element_size, static_cast<int>(order))), order};
}

Plan make_plan(const Planner& planner, const Systems& systems) noexcept {
  using enum Contest;
  constexpr std::array contests{getrf, getrs, getri, solve, trsm_batched, gels};
  constexpr std::array tile_contests{getrf_tiles, getrs_tiles, getri_tiles, solve_tiles, trsm_tiles};
  const Plan own = own_plan(systems);
  if (own.way == Plan::Way::cublas || systems.task == Task::potrf) return own;
  const Strided& a = systems.a;
  const auto task = static_cast<std::size_t>(systems.task);
  const Traits traits = Traits{family_of(a.type), a.rows, std::max<std::int64_t>(systems.b.cols, 1), a.cols, a.members}
                            .mark(Trait::a_in_rows, a.row_step != 1)
                            .mark(Trait::b_in_rows, systems.b.row_step != 1);
  // Registers are the faster for a member that fills them.
  if (systems.task != Task::gels && (a.rows < own.stretch || systems.b.cols > own.stretch)) {
    const Plan tiles = in_tiles(systems);
    if (tiles.way != Plan::Way::cublas && planner.takes(tile_contests[task], traits)) return tiles;
  }
  return planner.takes(contests[task], traits) ? own : Plan{};
}

}  // namespace cudaxx::cublas::detail
