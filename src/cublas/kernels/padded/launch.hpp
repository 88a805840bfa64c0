#pragma once

// A 16-bit product whose lines do not all start and end at multiples of 16 bytes. cuBLAS's fast kernels need that, and
// are several times as fast as its others, so such operands go through padded copies.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Sizes are rounded up to a multiple of this.
constexpr std::int64_t padded_unit = 8;

/// Computes the part of the result that starts at that row and column. Its padding may reach beyond the whole result.
using PanelProduct = FunctionRef<Result<void>(const kernels::DenseProduct& panel, std::int64_t top, std::int64_t left)>;

/// Tells whether it has served the call. If not, it has changed no operand.
Result<bool> try_padded(const Call& call, const kernels::DenseProduct& product, PanelProduct multiply);

using EdgeProduct = FunctionRef<Result<void>(const kernels::DenseProduct& edge)>;

/// The same with no copy of the result, which must be in columns. Its edges are computed apart, and in part a second
/// time, so `beta` must be 0.
Result<bool> try_staggered(const Call& call, const kernels::DenseProduct& product, EdgeProduct multiply_edge);

/// For a step of `try_padded`. If `from` has no data, it writes zeros.
Result<void> copy_for_padding(const Call& call, const Strided& to, const Strided& from);

}  // namespace cudaxx::cublas::detail
