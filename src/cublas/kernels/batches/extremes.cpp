#include "cublas/kernels/batches/extremes.hpp"

#include "cublas/call/describe.hpp"
#include "cublas/kernels/batches/stand_in.hpp"
#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/systems/arguments.hpp"

namespace cudaxx::cublas::detail {
namespace {

using kernels::Systems;

/// A larger batch goes in slices.
constexpr std::int64_t most_saved_bytes = std::int64_t{256} << 20U;

Systems slice_of(Systems systems, std::int64_t first, std::int64_t count) {
  for (Strided* batch : {&systems.a, &systems.b}) {
    batch->data = static_cast<std::byte*>(batch->data) + first * batch->member_step * batch->element_size;
    batch->members = count;
  }
  if (systems.pivots != nullptr) systems.pivots += first * systems.a.rows;
  systems.info += first;
  return systems;
}

}  // namespace

Result<void> redoing_extremes(const Call& call, const Systems& systems, OnMembers factor) {
  const Strided& a = systems.a;
  const auto members = static_cast<int>(a.members);
  if (call.state().planner.engine == Engine::vendor) return factor(0, members);
  const OwnKernel* const redo = CUDAXX_TRY(planned_kernel(call, system_kernels, Kernel::redo_extremes, a.type));
  if (redo == nullptr) return factor(0, members);
  const OwnKernel* const copy = CUDAXX_TRY(find_kernel(call.state(), system_kernels, Kernel::copy_members, a.type));

  Strided both = a;
  both.cols += systems.b.cols;
  const std::int64_t member_bytes = both.rows * both.cols * both.element_size;
  const auto room_for = [&](std::int64_t count) {
    return call.state().scratch.borrow(call.recording(), static_cast<std::size_t>(count * member_bytes),
                                       ScratchMemory::Beside::cublas);
  };
  std::int64_t at_once = std::clamp<std::int64_t>(most_saved_bytes / member_bytes, 1, members);
  auto room = room_for(at_once);
  while (!room && room.error().code() == Errc::out_of_memory && at_once > 1) room = room_for(at_once /= 2);
  if (!room) return cudaxx::detail::prefixed({"room for a copy of a member"}, room.error());

  for (std::int64_t first = 0; first < members; first += at_once) {
    both.members = std::min(at_once, members - first);
    const Systems slice = slice_of(systems, first, both.members);
    const Strided saved = packed_like(both, room->data, Layout::column_major);
    CUDAXX_TRY(enqueue_member_copy(call, *copy, {block_of(saved, 0, 0, a.rows, a.cols), slice.a}));
    if (slice.b.cols > 0)
      CUDAXX_TRY(enqueue_member_copy(call, *copy, {block_of(saved, 0, a.cols, a.rows, slice.b.cols), slice.b}));
    CUDAXX_TRY(factor(static_cast<int>(first), static_cast<int>(both.members)));
    CUDAXX_TRY(enqueue_product(call, *redo, blocks_for(both.members * 32), kernels::SavedSystems{slice, saved}));
  }
  return {};
}

}  // namespace cudaxx::cublas::detail
