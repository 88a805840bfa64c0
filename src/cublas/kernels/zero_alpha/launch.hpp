#pragma once

// An `alpha` of 0 hides a NaN in the inputs. cuBLAS multiplies by one that is on the device, where the host cannot see
// it.

#include "cublas/call/call.hpp"
#include "cublas/kernels/zero_alpha/arguments.hpp"

namespace cudaxx::cublas::detail {

/// Runs `product` between two kernels, which save its output and put that right if `alpha` turns out to be 0. The
/// vendor engine runs it alone.
Result<void> heeding_zero_alpha(const Call& call, kernels::WithoutTerms rest, FunctionRef<Result<void>()> product);

/// The output that cuBLAS would spoil so, or null. Its plain gemv looks at `alpha` itself.
inline const kernels::Output* output_at_risk(const kernels::DenseProduct& product) noexcept {
  const auto& [a, b, c] = product;
  const bool is_plain_gemv = c.place.is_vector && product.members() == 1 && is_blas_type(a.type) && !a.conjugated;
  return is_plain_gemv || a.type == DataType::i8 ? nullptr : &c;
}
inline const kernels::Output* output_at_risk(const kernels::MirroredProduct& update) noexcept {
  return &update.product.c;
}
inline const kernels::Output* output_at_risk(const kernels::BandedProduct& product) noexcept { return &product.y; }
inline const kernels::Output* output_at_risk(const kernels::StructuredColumns& work) noexcept {
  return &work.product.y;
}

}  // namespace cudaxx::cublas::detail
