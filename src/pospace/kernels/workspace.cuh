// The kernels' access to the tables in global memory.
#pragma once

#include "../layout.hpp"

namespace cudaxx::pospace::detail {

inline constexpr Word warp_lanes = 32;

/// Lets the next kernel's blocks take their places early, then waits until the previous kernel's writes are visible.
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Reads a slot with one instruction; left alone, the compiler reads just the words in use, with two.
__device__ inline Slot load(const Slot& slot) {
  const uint4 words = __ldca(reinterpret_cast<const uint4*>(&slot));
  return {{words.x, words.y, words.z}, words.w};
}

__device__ inline Slot* slots_of(const Workspace& work, int table) { return work.storage->tables[table - 1].data(); }
__device__ inline Word& size_of(const Workspace& work, int table, Word group) {
  return work.counters->group_sizes[table - 1][group];
}

__device__ inline void report(const Workspace& work, Overflow overflow) {
  atomicMax(&work.counters->overflow, static_cast<Word>(overflow));
}

/// Puts an entry in the next slot of its group.
__device__ inline void append(const Workspace& work, int table, const Entry& entry, Word parents) {
  const Word group = entry.y / group_width;
  const Word slot = atomicAdd(&size_of(work, table, group), 1U);
  if (slot >= work.limits.group_entries) return report(work, Overflow::group_entries);
  slots_of(work, table)[group * group_capacity + slot] = make_slot(entry, parents);
}

}  // namespace cudaxx::pospace::detail
