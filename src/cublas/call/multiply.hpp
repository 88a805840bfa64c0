#pragma once

// Dense products on cuBLAS, in every type.

#include "cublas/call/describe.hpp"

namespace cudaxx::cublas::detail {

/// cuBLAS needs the address and the leading dimension of an `int8_t` matrix to be multiples of this.
inline constexpr std::int64_t int8_alignment = 4;

/// Runs the product on gemv or gemm, batched or not. cuBLAS must be able to conjugate the operands as they ask.
Result<void> multiply_on_cublas(const Call& call, const kernels::DenseProduct& product);

/// Enqueues `c *= beta`, overwriting NaN if `beta` is 0, as a gemm with no terms.
///
/// A product that adds nothing must still scale its output, and must not read its inputs. Outside gemm, cuBLAS fails at
/// one or the other: gemv and gbmv ignore beta for an inner size of 0, and most routines multiply NaN by an alpha of 0.
Result<void> scale_only(const Call& call, const kernels::Output& c);

}  // namespace cudaxx::cublas::detail
