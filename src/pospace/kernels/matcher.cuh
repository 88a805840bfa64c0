#pragma once

#include <cub/warp/warp_scan.cuh>

#include "workspace.cuh"

namespace cudaxx::pospace::detail {

/// Finds the matches between two adjacent groups. It lives in shared memory, and the whole block calls each member.
///
/// Nearly all the work is the 64 probes of each left entry. The right group's bitmap is laid out so that a probe is
/// one load at a constant offset and one logic instruction, and left entries are dealt to lanes by memory bank, so
/// that the loads seldom conflict.
class Matcher {
 public:
  struct Group {
    const Slot* slots;
    Word size;
  };

  /// Must come first. It reads no global memory, so it can run before the previous kernel ends.
  __device__ void clear() {
    constexpr Word count = sizeof(Zeroed) / sizeof(uint4);
#pragma unroll
    for (Word first = 0; first < count; first += match_threads) {
      if (first + threadIdx.x < count) reinterpret_cast<uint4*>(&zeroed_)[first + threadIdx.x] = {};
    }
    __syncthreads();
  }

  /// Returns the number of matches. If that is above `match_capacity`, they are not listed.
  __device__ Word find(Word group, Group left, Group right) {
#pragma unroll 1
    for (Word slot = threadIdx.x; slot < max(left.size, right.size); slot += match_threads) {
      const Word left_cell = slot < left.size ? cell_of(left.slots[slot]) : 0;
      const Word right_cell = slot < right.size ? cell_of(right.slots[slot]) : 0;
      if (slot < left.size) deal_left(make_tag(left_cell, slot));
      if (slot < right.size) insert_right(make_tag(right_cell, slot));
    }
    __syncthreads();
    static_assert(match_threads >= group_columns);
    if (threadIdx.x < group_columns) spread_column(threadIdx.x);
    __syncthreads();
    const Word places = dealt_places + zeroed_.undealt;
    for (Word i = threadIdx.x; i - threadIdx.x % warp_lanes < places; i += match_threads) {
      list_hits(group, i < places ? lefts_[i] : 0, i, places);
    }
    __syncthreads();
    const Word hits = zeroed_.hits;
    if (hits > match_capacity) return hits;
#pragma unroll 1
    for (Word i = threadIdx.x; i < hits; i += match_threads) resolve_hit(group, i, hits);
    __syncthreads();
    return hits + zeroed_.twins;
  }

  /// The left entry's slot, then `slot_bits` for the right one's.
  __device__ Word match(Word index) const { return matches_[index]; }

 private:
  static constexpr Word window_step = 16;
  static constexpr Word window_count = (group_rows - 1) / window_step + match_steps / window_step;
  static constexpr Word window_pitch = 256;
  static constexpr Word chain_count = 1024;
  static constexpr Word dealt_places = 8 * warp_lanes;
  static constexpr Word tag_present = 1U << 23;

  /// A tag names an entry by its cell and slot, and is never 0.
  __device__ static Word make_tag(Word cell, Word slot) { return tag_present | cell << slot_bits | slot; }
  __device__ static Word tag_cell(Word tag) { return tag % tag_present >> slot_bits; }
  __device__ static Word tag_slot(Word tag) { return tag % group_capacity; }

  /// Gives a left entry the lane of its column's bank in one of the first warps, or else any place after them.
  __device__ void deal_left(Word tag) {
    const Word bank = tag_cell(tag) % warp_lanes;
    Word place = atomicAdd(&zeroed_.bank_loads[bank], 1U) * warp_lanes + bank;
    if (place >= dealt_places) place = dealt_places + atomicAdd(&zeroed_.undealt, 1U);
    lefts_[place] = tag;
  }

  __device__ void insert_right(Word tag) {
    const Word cell = tag_cell(tag);
    atomicOr(&zeroed_.rows[row_of(cell) / 32][column_of(cell)], 1U << row_of(cell) % 32);
    next_in_chain_[tag_slot(tag)] = atomicExch(&zeroed_.chains[cell % chain_count], tag);
  }

  /// Window k of a column is its 32 rows from 16k on. Rows and columns repeat, so that no step has to wrap round.
  __device__ void spread_column(Word column) {
    constexpr Word seam = group_rows % 32;
    Word rows[6];
#pragma unroll
    for (Word i = 0; i < 4; ++i) rows[i] = zeroed_.rows[i][column];
    rows[3] |= rows[0] << seam;
    rows[4] = __funnelshift_l(rows[0], rows[1], seam);
    rows[5] = __funnelshift_l(rows[1], rows[2], seam);
#pragma unroll
    for (Word k = 0; k < window_count; ++k) {
      const Word window = k % 2 == 0 ? rows[k / 2] : __funnelshift_r(rows[k / 2], rows[k / 2 + 1], window_step);
      windows_[k * window_pitch + column] = window;
      windows_[k * window_pitch + column + group_columns] = window;
    }
  }

  /// Probes `Count` steps from `First` on. The answer for step m is bit `phase + m % 16`: each load is right in one
  /// bit, and a tree of bitwise selections gathers those.
  template <Word Parity, Word First, Word Count>
  __device__ static Word probe(const Word* origin, Word phase) {
    if constexpr (Count == 1) {
      return origin[First / window_step * window_pitch + column_shift(Parity, First)];
    } else {
      constexpr Word half = Count / 2;
      constexpr Word low_halves = ~Word{0} / ((1U << half) + 1);  // 0x55555555, 0x33333333 ...
      const Word select = low_halves << phase;
      return (probe<Parity, First, half>(origin, phase) & select) |
             (probe<Parity, First + half, half>(origin, phase) & ~select);
    }
  }

  /// Bit m says whether step m from `cell` finds an entry.
  template <Word Parity>
  __device__ Words<2> probe_all(Word cell) const {
    const Word* origin = &windows_[row_of(cell) / window_step * window_pitch + column_of(cell)];
    const Word phase = row_of(cell) % window_step;
    const auto join = [phase](Word low, Word high) { return __byte_perm(low >> phase, high >> phase, 0x5410); };
    return {join(probe<Parity, 0, 16>(origin, phase), probe<Parity, 16, 16>(origin, phase)),
            join(probe<Parity, 32, 16>(origin, phase), probe<Parity, 48, 16>(origin, phase))};
  }

  /// Lists the steps that find an entry. Whole warps call this.
  __device__ void list_hits(Word group, Word tag, Word place, Word places) {
    const Word lane = threadIdx.x % warp_lanes;
    const bool present = place < dealt_places ? place / warp_lanes < zeroed_.bank_loads[lane] : place < places;
    Words<2> steps{};
    if (present) steps = group % 2 == 0 ? probe_all<0>(tag_cell(tag)) : probe_all<1>(tag_cell(tag));

    const Word count = __popc(steps[0]) + __popc(steps[1]);
    Word end = 0;
    Scan(scans_[threadIdx.x / warp_lanes]).InclusiveSum(count, end);
    const Word start = lane == warp_lanes - 1 ? atomicAdd(&zeroed_.hits, end) : 0;
    end += __shfl_sync(~0U, start, warp_lanes - 1);
    if (end > match_capacity) return;
#pragma unroll
    for (Word half = 0; half < 2; ++half) {
      while (steps[half] != 0) {
        const Word bit = 31 - __clz(steps[half]);
        steps[half] ^= 1U << bit;
        matches_[--end] = tag * match_steps + 32 * half + bit;
      }
    }
  }

  /// Replaces a hit by its match. Further right entries in the same cell, its twins, go to the end of the list.
  __device__ void resolve_hit(Word group, Word index, Word hits) {
    const Word left = matches_[index] / match_steps;
    const Word step = matches_[index] % match_steps;
    const Word row = row_of(tag_cell(left)) + step;
    const Word root = 2 * step + group % 2;
    const Word cell = make_cell(min(row, row - group_rows), (column_of(tag_cell(left)) + root * root) % group_columns);
    bool found = false;
    for (Word right = zeroed_.chains[cell % chain_count]; right != 0; right = next_in_chain_[tag_slot(right)]) {
      if (tag_cell(right) != cell) continue;
      if (found) index = hits + atomicAdd(&zeroed_.twins, 1U);
      if (index < match_capacity) matches_[index] = tag_slot(left) << slot_bits | tag_slot(right);
      found = true;
    }
  }

  using Scan = cub::WarpScan<Word>;

  struct alignas(16) Zeroed {
    Word rows[4][1U << column_bits];  ///< The right group's bitmap: each column's rows, in four words.
    Word chains[chain_count];         ///< A hash table from cell to right entries.
    Word bank_loads[warp_lanes];
    Word undealt;
    Word hits;
    Word twins;
  };

  Zeroed zeroed_;
  Word windows_[window_count * window_pitch];
  Word next_in_chain_[group_capacity];
  Word lefts_[dealt_places + group_capacity];
  Word matches_[match_capacity];
  Scan::TempStorage scans_[match_threads / warp_lanes];
};

}  // namespace cudaxx::pospace::detail
