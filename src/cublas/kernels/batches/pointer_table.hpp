#pragma once

// cuBLAS's batched solvers take each batch as an array of pointers on the device.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Enqueues making a table of pointers to the members of `a` and then of `b`, each as many as `b` has. The device
/// context must be current.
Result<CallMemory> make_pointer_table(const Call& call, const Strided& a, const Strided& b);

}  // namespace cudaxx::cublas::detail
