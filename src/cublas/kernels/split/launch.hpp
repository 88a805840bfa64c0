#pragma once

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Enqueues a float product with a column-major result as `MathMode::split` asks. False, with nothing enqueued, where
/// the kernels cannot run, and where memory is short.
Result<bool> try_split(const Call& call, const kernels::DenseProduct& product);

}  // namespace cudaxx::cublas::detail
