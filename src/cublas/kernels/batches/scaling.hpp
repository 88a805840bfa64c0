#pragma once

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// cuBLAS's QR, and its complex LU, square their elements as they are, which overflows or underflows. So `factor` gets
/// the columns of `a` scaled where they have huge or tiny elements, and likewise any `sides` that it solves for. The
/// upper factor and the results are then scaled back. Both lie by columns. The vendor engine runs it alone.
Result<void> with_moderate_columns(const Call& call, const Strided& a, const Strided& sides,
                                   FunctionRef<Result<void>()> factor);

}  // namespace cudaxx::cublas::detail
