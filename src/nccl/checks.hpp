#pragma once

// What is checked of an operation before NCCL sees it.

#include <cudaxx/nccl.hpp>

#include "nccl/state.hpp"

namespace cudaxx::nccl::detail {

const char* name_of(Operation operation) noexcept;

/// Gives the transfer with an empty range for each operand that this rank does not use.
Result<Transfer> check_transfer(const CommunicatorState& state, Transfer transfer);

/// Refuses two operations of one group if either writes what the other uses.
Result<void> require_apart(const Transfer& earlier, const Transfer& later);

}  // namespace cudaxx::nccl::detail
