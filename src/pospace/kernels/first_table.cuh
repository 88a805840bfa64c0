// Table 1, in two kernels. Scattering it straight into its groups would be a million lone stores with no hashing to
// hide them behind. So each tile of x values is first sorted into bins of neighbouring groups, and then each bin
// gathers its part of every tile and writes its groups whole.
#pragma once

#include <cub/block/block_scan.cuh>

#include "workspace.cuh"

namespace cudaxx::pospace::detail {

/// An entry in a bin is one word: x, below the low bits of its keystream value. The bin tells the high bits.
inline constexpr Word binned_value_bits = 32 - x_bits;
static_assert((bin_groups * group_width >> extra_bits) + 2 <= 1U << binned_value_bits);

__device__ inline Word to_binned(Word x, Word y) { return y >> extra_bits << x_bits | x; }

__device__ inline Entry from_binned(Word binned, Word bin) {
  const Word least = bin * bin_groups * group_width >> extra_bits;
  return first_entry(binned % first_table_size, least + ((binned >> x_bits) - least) % (1U << binned_value_bits));
}

/// The first kernel of a record, so it also zeroes the counters. Block t sorts tile t.
extern "C" __global__ void __launch_bounds__(first_table_threads) pospace_keystream(Workspace work, Key key) {
  constexpr Word chacha_blocks = first_table_tile * x_bits / 512;
  constexpr Word per_thread = first_table_tile / first_table_threads;
  using Scan = cub::BlockScan<Word, first_table_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan;
  __shared__ Word keystream[16 * chacha_blocks];
  __shared__ Word bins[first_table_threads];  // their sizes, and then their starts
  __shared__ Word sorted[first_table_tile];
  static_assert(bin_count < first_table_threads && sizeof(Counters) <= sizeof(Word) * tile_count * first_table_threads);
  follow_previous_kernel();

  const Word thread = blockIdx.x * first_table_threads + threadIdx.x;
  if (thread < sizeof(Counters) / sizeof(Word)) reinterpret_cast<Word*>(work.counters)[thread] = 0;
  bins[threadIdx.x] = 0;
  if (threadIdx.x < chacha_blocks) {
    const Words<16> block = chacha8_block(key, blockIdx.x * chacha_blocks + threadIdx.x);
#pragma unroll
    for (Word i = 0; i < 16; ++i) keystream[16 * threadIdx.x + i] = block[i];
  }
  __syncthreads();

  struct {
    Word binned;
    Word bin;
    Word rank;
  } entries[per_thread];
#pragma unroll
  for (Word i = 0; i < per_thread; ++i) {
    const Word index = i * first_table_threads + threadIdx.x;
    const Word x = blockIdx.x * first_table_tile + index;
    const Word y = first_entry(x, keystream_value(keystream, index)).y;
    const Word bin = y / (bin_groups * group_width);
    entries[i] = {to_binned(x, y), bin, atomicAdd(&bins[bin], 1U)};
  }
  __syncthreads();

  Word start = 0;
  Scan(scan).ExclusiveSum(bins[threadIdx.x], start);
  bins[threadIdx.x] = start;
  Tile& tile = work.storage->tiles[blockIdx.x];
  if (threadIdx.x <= bin_count) tile.bin_starts[threadIdx.x] = start;
  __syncthreads();

#pragma unroll
  for (const auto& [binned, bin, rank] : entries) sorted[bins[bin] + rank] = binned;
  __syncthreads();
#pragma unroll
  for (Word i = 0; i < first_table_tile; i += first_table_threads)
    tile.entries[i + threadIdx.x] = sorted[i + threadIdx.x];
}

/// Block b fills the groups of bin b.
extern "C" __global__ void __launch_bounds__(first_table_threads) pospace_table_1(Workspace work) {
  constexpr Word threads_a_tile = first_table_threads / tile_count;
  static_assert(first_table_threads == bin_groups * warp_lanes);
  __shared__ Word sizes[bin_groups];
  __shared__ Word groups[bin_groups][group_capacity];
  if (threadIdx.x < bin_groups) sizes[threadIdx.x] = 0;
  __syncthreads();
  follow_previous_kernel();

  const Word bin = blockIdx.x;
  const Tile& tile = work.storage->tiles[threadIdx.x / threads_a_tile];
  const Word end = tile.bin_starts[bin + 1];
#pragma unroll 4
  for (Word i = tile.bin_starts[bin] + threadIdx.x % threads_a_tile; i < end; i += threads_a_tile) {
    const Word binned = tile.entries[i];
    const Word member = from_binned(binned, bin).y / group_width % bin_groups;
    const Word slot = atomicAdd(&sizes[member], 1U);
    if (slot < group_capacity) groups[member][slot] = binned;
  }
  __syncthreads();

  const Word member = threadIdx.x / warp_lanes;
  const Word group = bin * bin_groups + member;
  if (group >= group_count) return;
  const Word size = sizes[member];
  if (size > work.limits.group_entries) return report(work, Overflow::group_entries);
  if (threadIdx.x % warp_lanes == 0) size_of(work, 1, group) = size;
  for (Word slot = threadIdx.x % warp_lanes; slot < size; slot += warp_lanes) {
    slots_of(work, 1)[group * group_capacity + slot] = make_slot(from_binned(groups[member][slot], bin), 0);
  }
}

}  // namespace cudaxx::pospace::detail
