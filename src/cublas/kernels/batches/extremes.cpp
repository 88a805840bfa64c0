#include "cublas/kernels/batches/extremes.hpp"

#include "cublas/call/describe.hpp"
#include "cublas/kernels/batches/stand_in.hpp"
#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/systems/arguments.hpp"

namespace cudaxx::cublas::detail {
namespace {

using kernels::DoubtfulSolves;
using kernels::Systems;

/// Null if cuBLAS is to run alone.
Result<const OwnKernel*> mending_kernel(const Call& call, Kernel kernel, DataType type) {
  if (call.state().planner.engine == Engine::vendor) return nullptr;
  return planned_kernel(call, system_kernels, kernel, type);
}

struct Room {
  CallMemory memory;
  std::int64_t at_once;
};

/// For as many of `count` things of that size as the bound and the free memory allow.
Result<Room> room_for(const Call& call, std::int64_t count, std::int64_t bytes_of_each) {
  if (bytes_of_each == 0) return Room{{}, count};
  const auto most = static_cast<std::int64_t>(call.limits().copy_bytes) / bytes_of_each;
  for (std::int64_t at_once = std::clamp<std::int64_t>(most, 1, count);; at_once /= 2) {
    const auto bytes = static_cast<std::size_t>(at_once * bytes_of_each);
    if (bytes <= sizeof(kernels::Scratch::partial)) {  // No reduction is under way, and this spares an allocation.
      kernels::Scratch* const small = CUDAXX_TRY(call.small_scratch());
      return Room{{reinterpret_cast<std::byte*>(small->partial)}, at_once};
    }
    auto memory = call.state().scratch.borrow(call.recording(), bytes, ScratchMemory::Beside::cublas);
    if (memory) return Room{std::move(*memory), at_once};
    if (at_once == 1 || memory.error().code() != Errc::out_of_memory)
      return cudaxx::detail::prefixed({"room for a copy of a member"}, memory.error());
  }
}

Systems members_of(Systems systems, std::int64_t first, std::int64_t most) {
  const std::int64_t count = std::min(most, systems.a.members - first);
  for (Strided* batch : {&systems.a, &systems.b}) {
    batch->data = static_cast<std::byte*>(batch->data) + first * batch->member_step * batch->element_size;
    batch->members = count;
  }
  if (systems.pivots != nullptr) systems.pivots += first * systems.a.rows;
  if (systems.info != nullptr) systems.info += first;
  return systems;
}

Systems columns_of(Systems systems, std::int64_t first, std::int64_t most) {
  systems.b = block_of(systems.b, 0, first, systems.b.rows, most);
  return systems;
}

/// `b` has `count` of the things that `slice_of` counts.
Result<void> solve_in_slices(const Call& call, const DoubtfulSolves& whole, std::int64_t count,
                             Systems (*slice_of)(Systems, std::int64_t, std::int64_t), OnSlice solve) {
  using Step = DoubtfulSolves::Step;
  const Systems& systems = whole.systems;
  const Strided& b = systems.b;
  if (systems.has_unit_diagonal) return solve(systems, 0);
  const OwnKernel* const kernel = CUDAXX_TRY(mending_kernel(call, Kernel::redo_solves, b.type));
  if (kernel == nullptr) return solve(systems, 0);
  const auto enqueue = [&](Step step, const Systems& slice, const Strided& saved) {
    // Each warp reads a whole diagonal, and nearly always has no more to do. So they are few.
    const std::int64_t warps = std::clamp<std::int64_t>(256 / slice.b.members, 1, slice.b.cols);
    return enqueue_product(call, *kernel, blocks_for(slice.b.members * warps * 32),
                           DoubtfulSolves{slice, whole.bandwidth, whole.curve, saved, narrow(warps), step});
  };

  const bool saves = systems.task != Systems::Task::getri;  // An inverse starts from the identity.
  const auto room = room_for(call, count, saves ? b.rows * b.cols * b.members / count * b.element_size : 0);
  if (!room)
    return room.error().code() == Errc::out_of_memory ? enqueue(Step::solve_all, systems, b) : unexpected(room.error());
  for (std::int64_t first = 0; first < count; first += room->at_once) {
    const Systems slice = slice_of(systems, first, room->at_once);
    const Strided saved = packed_like(slice.b, room->memory.data, Layout::column_major);
    if (saves) CUDAXX_TRY(enqueue(Step::save, slice, saved));
    CUDAXX_TRY(solve(slice, first));
    CUDAXX_TRY(enqueue(Step::solve, slice, saved));
  }
  return {};
}

}  // namespace

Result<void> factor_with_care(const Call& call, const Systems& systems, OnSlice factor) {
  const Strided& a = systems.a;
  const OwnKernel* const redo = CUDAXX_TRY(mending_kernel(call, Kernel::redo_factors, a.type));
  if (redo == nullptr) return factor(systems, 0);
  const OwnKernel* const copy = CUDAXX_TRY(find_kernel(call.state(), system_kernels, Kernel::copy_members, a.type));

  Strided both = a;
  both.cols += systems.b.cols;
  const Room room = CUDAXX_TRY(room_for(call, a.members, both.rows * both.cols * both.element_size));
  for (std::int64_t first = 0; first < a.members; first += room.at_once) {
    const Systems slice = members_of(systems, first, room.at_once);
    both.members = slice.a.members;
    const Strided saved = packed_like(both, room.memory.data, Layout::column_major);
    CUDAXX_TRY(enqueue_member_copy(call, *copy, {block_of(saved, 0, 0, a.rows, a.cols), slice.a}));
    if (slice.b.cols > 0)
      CUDAXX_TRY(enqueue_member_copy(call, *copy, {block_of(saved, 0, a.cols, a.rows, slice.b.cols), slice.b}));
    CUDAXX_TRY(factor(slice, first));
    CUDAXX_TRY(enqueue_product(call, *redo, blocks_for(both.members * 32), kernels::SavedSystems{slice, saved}));
  }
  return {};
}

Result<void> solve_with_care(const Call& call, const Systems& systems, OnSlice solve) {
  return solve_in_slices(call, {systems, systems.a.rows}, systems.b.members, members_of, solve);
}

Result<void> solve_with_care(const Call& call, const kernels::BandedProduct& triangle, OnSlice solve) {
  const Systems systems = systems_of(triangle);
  return solve_in_slices(call, {systems, std::max(triangle.a.lower, triangle.a.upper), triangle.a.curve},
                         systems.b.cols, columns_of, solve);
}

}  // namespace cudaxx::cublas::detail
