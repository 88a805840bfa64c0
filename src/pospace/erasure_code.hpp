#pragma once

#include <span>
#include <vector>

#include "transform.hpp"

namespace cudaxx::pospace::detail {

/// Computed on first use.
const Twiddles& twiddles();

/// The extended record: the chunks, which must be reduced, at even positions and their parity at odd ones.
std::vector<Chunk> extend(std::span<const Chunk, chunk_count> chunks);

}  // namespace cudaxx::pospace::detail
