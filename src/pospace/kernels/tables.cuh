// Tables 2 to 7, a kernel each: match a pair of groups, hash the matches with full warps, and scatter the results.
#pragma once

#include "matcher.cuh"

namespace cudaxx::pospace::detail {

/// Keeps an entry of table 7 if it answers an s-bucket, as one in 16 does.
__device__ inline void offer_candidate(const Workspace& work, Word y, Word parents) {
  const Word bucket = swap_bytes(y >> extra_bits << (32 - x_bits));
  if (bucket >= bucket_count) return;
  if (work.limits.withheld_period != 0 && bucket % work.limits.withheld_period == 0) return;
  const Word rank = atomicAdd(&work.counters->candidates[bucket], 1U);
  if (rank >= work.limits.bucket_candidates) return report(work, Overflow::bucket_candidates);
  work.storage->candidates[rank][bucket] = {y, parents};
  if (rank == 0) atomicOr(&work.counters->has_proof[bucket / 32], 1U << bucket % 32);
}

/// Block g makes the entries of `Table` whose left parent is in group g.
template <int Table>
__device__ void make_table(const Workspace& work) {
  __shared__ Matcher matcher;
  __builtin_assume(threadIdx.x < match_threads);
  matcher.clear();
  follow_previous_kernel();

  const Word group = blockIdx.x;
  const auto parent_group = [&](Word number) {
    return Matcher::Group{slots_of(work, Table - 1) + number * group_capacity,
                          min(size_of(work, Table - 1, number), work.limits.group_entries)};
  };
  const Matcher::Group lefts = parent_group(group);
  const Matcher::Group rights = parent_group(group + 1);
  const Word count = matcher.find(group, lefts, rights);
  if (count > work.limits.pair_matches) return report(work, Overflow::pair_matches);

  for (Word i = threadIdx.x; i < count; i += match_threads) {
    const Word match = matcher.match(i);
    const Slot left = load(lefts.slots[match / group_capacity]);
    const Slot right = load(rights.slots[match % group_capacity]);
    const Entry entry = child_entry<Table>({y_of(left, group), metadata_of(left)}, metadata_of(right));
    const Word parents = group * group_capacity * group_capacity + match;
    if constexpr (Table == last_table) {
      offer_candidate(work, entry.y, parents);
    } else {
      append(work, Table, entry, parents);
    }
  }
}

/// Holds the compiler to the registers that let this many blocks share a multiprocessor.
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr Word resident_blocks = 7;
#else
inline constexpr Word resident_blocks = 3;
#endif

#define CUDAXX_TABLE_KERNEL(table)                                                                                     \
  extern "C" __global__ void __launch_bounds__(match_threads, resident_blocks) pospace_table_##table(Workspace work) { \
    make_table<table>(work);                                                                                           \
  }
CUDAXX_TABLE_KERNEL(2)
CUDAXX_TABLE_KERNEL(3)
CUDAXX_TABLE_KERNEL(4)
CUDAXX_TABLE_KERNEL(5)
CUDAXX_TABLE_KERNEL(6)
CUDAXX_TABLE_KERNEL(7)

}  // namespace cudaxx::pospace::detail
