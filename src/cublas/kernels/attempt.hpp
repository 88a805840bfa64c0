#pragma once

// What a plan needs, and may have to do without. No operand has changed then, and cuBLAS serves.

#include "cublas/call/call.hpp"
#include "cublas/kernels/find.hpp"

namespace cudaxx::cublas::detail {

/// The plan's kernel, or null if none can run on this device. The planner then stops choosing them.
inline Result<const OwnKernel*> planned_kernel(const Call& call, Image image, Kernel kernel, DataType type) {
  auto found = find_kernel(call.state(), image, kernel, type);
  if (found) [[likely]]
    return found;
  if (found.error().code() != Errc::not_supported) return cudaxx::detail::prefixed({call.routine()}, found.error());
  Table& table = call.state().planner.table;
  table.least_win.reset();
  table.has_fast_tensor_cores = table.has_tensor_sums = false;
  return nullptr;
}

/// Has no `data` if memory was short.
inline Result<CallMemory> unless_short(Result<CallMemory> memory) {
  if (!memory && memory.error().code() == Errc::out_of_memory) return CallMemory();
  return memory;
}

/// Whether a step that changes nothing if memory is short has run.
inline Result<bool> unless_short(const Result<void>& step) {
  if (!step && step.error().code() == Errc::out_of_memory) return false;
  return step.transform([] { return true; });
}

/// Comes first in a way that has a step on cuBLAS. A graph would otherwise take its workspace in that step, when the
/// way may have used up the room, or changed the output.
inline Result<void> reserve_workspace(const Call& call) {
  if (call.recording() == nullptr) return {};
  const auto workspace = call.state().scratch.workspace(call.recording(), ScratchMemory::Need::any);
  return workspace ? Result<void>() : cudaxx::detail::prefixed({call.routine()}, workspace.error());
}

/// Scratch memory for the call, `unless_short`.
inline Result<CallMemory> planned_memory(const Call& call, std::int64_t bytes,
                                         ScratchMemory::Beside others = ScratchMemory::Beside::own_kernels) {
  if (others != ScratchMemory::Beside::own_kernels) CUDAXX_TRY(reserve_workspace(call));
  return unless_short(call.state().scratch.borrow(call.recording(), static_cast<std::size_t>(bytes), others));
}

}  // namespace cudaxx::cublas::detail
