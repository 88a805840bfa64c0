#pragma once

// The checks that only batches need.

#include "core/message.hpp"
#include "cublas/call/operand.hpp"

namespace cudaxx::cublas::detail {

/// Requires that `input` is shared, or has as many members as the output.
inline Result<void> require_count(const char* routine, const char* name, const Strided& input, const char* output,
                                  std::int64_t count) {
  if (!input.is_batch || input.members == count) return {};
  return cudaxx::detail::refusal(routine,
                                 {name, " is a batch of ", input.members, " but ", output, " is a batch of ", count});
}

inline Result<void> require_members_apart(const char* routine, const Operand& output) {
  if (!output.is_in_pieces || !overlap_each_other(output.pieces)) return {};
  return cudaxx::detail::refusal(routine, {output.name, "'s members overlap each other"});
}

}  // namespace cudaxx::cublas::detail
