#include "reference.hpp"

#include "erasure_code.hpp"

namespace cudaxx::pospace::detail {

void encode_chunks(const ProofSource& find_proof, std::span<Chunk, chunk_count> chunks,
                   std::span<bool, bucket_count> used) {
  const std::vector<Chunk> extended = extend(chunks);
  Word written = 0;
  for (Word s = 0; s < bucket_count; ++s) {
    const std::optional<Proof> proof = written < chunk_count ? find_proof(s) : std::nullopt;
    used[s] = proof.has_value();
    if (proof) chunks[written++] = masked(extended[s], *proof);
  }
  for (Word s = 0; written < chunk_count; ++s) {
    if (!used[s]) chunks[written++] = extended[s];
  }
}

}  // namespace cudaxx::pospace::detail
