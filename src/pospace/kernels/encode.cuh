// The last kernel: a thread chooses its s-bucket's candidate, gathers the proof and masks a chunk with it.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "workspace.cuh"

namespace cudaxx::pospace::detail {

/// Table order, for two different entries of table 7. Slots are in no order, so a tie is settled by the ancestors.
__device__ inline bool precedes(const Workspace& work, Candidate a, Candidate b) {
  for (int table = last_table - 1; a.y == b.y && table >= 1; --table) {
    const bool same_left = left_parent(a.parents) == left_parent(b.parents);
    const auto deciding_parent = [&](Word parents) {
      const Word index = same_left ? right_parent(parents) : left_parent(parents);
      const Slot slot = slots_of(work, table)[index];
      return Candidate{y_of(slot, index / group_capacity), table == 1 ? slot.bits[0] : slot.parents};
    };
    a = deciding_parent(a.parents);
    b = deciding_parent(b.parents);
  }
  return a.y != b.y ? a.y < b.y : a.parents < b.parents;  // In table 1, `parents` stands for x.
}

__device__ inline Candidate first_candidate(const Workspace& work, Word bucket) {
  const Word count = min(work.counters->candidates[bucket], work.limits.bucket_candidates);
  Candidate first = work.storage->candidates[0][bucket];
  for (Word rank = 1; rank < count; ++rank) {
    const Candidate other = work.storage->candidates[rank][bucket];
    if (precedes(work, other, first)) first = other;
  }
  return first;
}

/// Follows `N` entries of `Table` down, a level at a time so that the loads overlap. It stops at table 3, whose
/// metadata is four x values.
template <int Table, std::size_t N>
__device__ Proof gather_proof(const Workspace& work, const Words<N>& parents) {
  const auto parent = [&](Word i) -> const Slot& {
    return slots_of(work, Table - 1)[i % 2 == 0 ? left_parent(parents[i / 2]) : right_parent(parents[i / 2])];
  };
  if constexpr (Table - 1 == 3) {
    Proof proof{};
#pragma unroll
    for (Word i = 0; i < 2 * N; ++i) put_bits(proof, i * 4 * x_bits, metadata_of(load(parent(i))), 4 * x_bits);
    return proof;
  } else {
    Words<2 * N> grandparents;
#pragma unroll
    for (Word i = 0; i < 2 * N; ++i) grandparents[i] = parent(i).parents;
    return gather_proof<Table - 1>(work, grandparents);
  }
}

/// How many of the s-buckets below `end` that word `index` of the bitmap covers have a proof.
__device__ inline Word count_below(Word word, Word index, Word end) {
  if (end >= 32 * (index + 1)) return __popc(word);
  return end > 32 * index ? __popc(word << (32 * (index + 1) - end)) : 0;
}

struct ProofCounts {
  Word before_block;
  Word total;
};

__device__ inline ProofCounts count_proofs(const Counters& counters) {
  using Reduce = cub::BlockReduce<std::uint64_t, encode_threads>;
  __shared__ Reduce::TempStorage reduction;
  __shared__ std::uint64_t both;
  std::uint64_t sum = 0;
#pragma unroll
  for (Word first = 0; first < bucket_count / 32; first += encode_threads) {
    const Word i = first + threadIdx.x;
    const Word word = counters.has_proof[i];
    sum += std::uint64_t{count_below(word, i, blockIdx.x * encode_threads)} << 32 | static_cast<Word>(__popc(word));
  }
  sum = Reduce(reduction).Sum(sum);
  if (threadIdx.x == 0) both = sum;
  __syncthreads();
  return {static_cast<Word>(both >> 32), static_cast<Word>(both)};
}

extern "C" __global__ void __launch_bounds__(encode_threads)
    pospace_encode(Workspace work, const Chunk* chunks, const Scalar* parity, Output* output) {
  __shared__ Chunk encoded[encode_threads];
  follow_previous_kernel();
  const Counters& counters = *work.counters;
  const Word bucket = blockIdx.x * encode_threads + threadIdx.x;
  if (bucket == 0) output->overflow = static_cast<Overflow>(counters.overflow);

  const ProofCounts counts = count_proofs(counters);
  Word rank = counts.before_block;
#pragma unroll
  for (Word i = 0; i < encode_threads / 32; ++i) {
    const Word index = blockIdx.x * (encode_threads / 32) + i;
    rank += count_below(counters.has_proof[index], index, bucket);
  }
  const bool used = (counters.has_proof[bucket / 32] >> bucket % 32 & 1) != 0 && rank < chunk_count;
  output->used[bucket] = used;

  const auto extended = [&] { return bucket % 2 == 0 ? chunks[bucket / 2] : to_chunk(Scalar{parity[bucket / 2]}); };
  if (used) {
    const Proof proof = gather_proof<last_table>(work, Words<1>{first_candidate(work, bucket).parents});
    encoded[rank - counts.before_block] = masked(extended(), proof);
  } else if (const Word place = counts.total + bucket - rank; place < chunk_count) {
    output->chunks[place] = extended();  // a shortfall of proofs
  }

  // The output is in host memory, so whole warps write whole lines of it.
  const Word halves = 2 * __syncthreads_count(used);
  for (Word i = threadIdx.x; i < halves; i += encode_threads) {
    reinterpret_cast<uint4*>(&output->chunks[counts.before_block])[i] = reinterpret_cast<const uint4*>(encoded)[i];
  }
}

}  // namespace cudaxx::pospace::detail
