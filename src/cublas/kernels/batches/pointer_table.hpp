#pragma once

// cuBLAS's batched solvers take each batch as an array of pointers on the device.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Where a batch's members start.
struct Members {
  const void* first;
  std::int64_t step;  ///< In bytes.
};

/// Enqueues making a table of `count` pointers to the members of `a`, and then as many to those of `b`. The device
/// context must be current.
Result<Call::Memory> make_pointer_table(const Call& call, std::int64_t count, Members a, Members b);

}  // namespace cudaxx::cublas::detail
