#pragma once

#include <functional>
#include <optional>
#include <span>

#include "entry.hpp"

namespace cudaxx::pospace::detail {

using ProofSource = std::function<std::optional<Proof>(Word bucket)>;

/// Replaces reduced `chunks` by their encoding: the extended record's masked chunks at the first s-buckets that have
/// a proof, followed, if those are too few, by its plain chunks at the first that have none.
void encode_chunks(const ProofSource& find_proof, std::span<Chunk, chunk_count> chunks,
                   std::span<bool, bucket_count> used);

}  // namespace cudaxx::pospace::detail
