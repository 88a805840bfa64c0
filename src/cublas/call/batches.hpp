#pragma once

// Batches as operands.

#include <cudaxx/cublas/batch_view.hpp>

#include "core/message.hpp"
#include "cublas/call/operand.hpp"

namespace cudaxx::cublas::detail {

/// Widens the operand of a batch's first member to the whole batch, whose members are `step` bytes apart.
inline Operand repeated(Operand first, std::int64_t count, std::int64_t step) {
  if (count == 0) first.bytes = {};
  if (first.bytes.empty() || step == 0) return first;
  const Pieces members{first.bytes, count, step};
  const std::int64_t width = members[count - 1].end() - first.bytes.start;
  first.bytes = {first.bytes.start, width, width, 1};
  first.pieces = members;
  return first;
}

template <class T>
constexpr std::int64_t size_in_bytes(std::int64_t elements) noexcept {
  return elements * static_cast<std::int64_t>(sizeof(T));
}

template <class Member>
Operand batch_in(const char* name, const BatchInput<Member>& batch) {
  return repeated(in(name, batch.first), batch.count, size_in_bytes<element_t<Member>>(batch.batch_stride));
}

template <class Member>
Operand batch_out(const char* name, const Batch<Member>& batch) {
  return repeated(out(name, Access::state(batch)), batch.count(),
                  size_in_bytes<element_t<Member>>(batch.batch_stride()));
}

template <class Input>
Result<void> require_count(const char* routine, const char* name, const Input& input, const char* output,
                           std::int64_t count) {
  if (input.is_shared || input.count == count) return {};
  return cudaxx::detail::refusal(routine,
                                 {name, " is a batch of ", input.count, " but ", output, " is a batch of ", count});
}

inline Result<void> require_members_apart(const char* routine, const Operand& output) {
  if (!output.pieces || !overlap_each_other(*output.pieces)) return {};
  return cudaxx::detail::refusal(routine, {output.name, "'s members overlap each other"});
}

}  // namespace cudaxx::cublas::detail
