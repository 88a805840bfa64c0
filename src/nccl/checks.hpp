#pragma once

// What is checked of an operation before NCCL sees it.

#include <cudaxx/nccl.hpp>

#include "nccl/state.hpp"

namespace cudaxx::nccl::detail {

const char* name_of(Operation operation) noexcept;

[[nodiscard]] constexpr bool is_collective(Operation operation) noexcept { return operation < Operation::send; }
[[nodiscard]] bool reduces(Operation operation) noexcept;
[[nodiscard]] bool is_fp8(ElementType type) noexcept;
[[nodiscard]] bool is_integer(ElementType type) noexcept;
[[nodiscard]] bool is_signed_integer(ElementType type) noexcept;

/// Gives the transfer with an empty range for each operand that this rank does not use.
Result<Transfer> check_transfer(const CommunicatorState& state, Transfer transfer);

/// Refuses two operations of one group if either writes what the other uses.
Result<void> require_apart(const Transfer& earlier, const Transfer& later);

/// Refuses what two ranks give for one operation, or for a send and its receive, unless it is alike.
Result<void> require_alike(int rank, const Transfer& transfer, int other_rank, const Transfer& other);

}  // namespace cudaxx::nccl::detail
