// What the kernels and their launcher agree on: memory layouts and launch shapes.
#pragma once

#include "chacha8.hpp"
#include "slot.hpp"
#include "transform.hpp"

namespace cudaxx::pospace::detail {

inline constexpr Word match_capacity = 1024;
inline constexpr Word candidate_capacity = 32;

/// Tests lower these to reach paths that no known seed does.
struct Limits {
  Word group_entries = group_capacity;
  Word pair_matches = match_capacity;
  Word bucket_candidates = candidate_capacity;
  Word withheld_period = 0;  ///< If not 0, the s-buckets that it divides count as having no proof.
};

/// The limit that a seed exceeded; if several, the last listed.
enum class Overflow : Word { none, bucket_candidates, pair_matches, group_entries };

/// An entry of table 7 that answers an s-bucket.
struct alignas(8) Candidate {
  Word y;
  Word parents;
};

inline constexpr Word first_table_tile = 4096;  ///< A whole number of ChaCha blocks.
inline constexpr Word tile_count = first_table_size / first_table_tile;
inline constexpr Word bin_groups = 16;
inline constexpr Word bin_count = (group_count + bin_groups - 1) / bin_groups;

/// The entries of table 1 for a run of x values, sorted into bins of neighbouring groups.
struct Tile {
  alignas(128) Words<first_table_tile> entries;
  Words<bin_count + 1> bin_starts;
};

struct Storage {
  std::array<Tile, tile_count> tiles;
  std::array<std::array<Slot, std::size_t{group_count} * group_capacity>, last_table - 1> tables;
  std::array<std::array<Candidate, bucket_count>, candidate_capacity> candidates;
};

/// Zeroed by each record's first kernel.
struct Counters {
  std::array<Words<group_count>, last_table - 1> group_sizes;
  Words<bucket_count> candidates;
  Words<bucket_count / 32> has_proof;
  Word overflow;
};

struct Workspace {
  Storage* storage;
  Counters* counters;
  Limits limits;
};

struct Output {
  std::array<Chunk, chunk_count> chunks;
  std::array<bool, bucket_count> used;
  Overflow overflow;
};

inline constexpr Word first_table_threads = 512;
inline constexpr Word match_threads = 288;
inline constexpr Word transform_threads = 128;
inline constexpr Word transform_tile = 2 * transform_threads;
inline constexpr Word encode_threads = 256;

}  // namespace cudaxx::pospace::detail
