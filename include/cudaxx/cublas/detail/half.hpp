#pragma once

// The functions in the library behind level 1 of <cudaxx/cublas/half.hpp>.

#include <cudaxx/cublas/detail/product.hpp>

namespace cudaxx::cublas::detail {

CUDAXX_EXPORT Result<void> half_axpy(Context& context, Scalar<float> alpha, const Strided& x, const Strided& y);
CUDAXX_EXPORT Result<void> half_scal(Context& context, Scalar<float> alpha, const Strided& x);
CUDAXX_EXPORT Result<void> half_copy(Context& context, const Strided& x, const Strided& y);
CUDAXX_EXPORT Result<void> half_swap(Context& context, const Strided& x, const Strided& y);
CUDAXX_EXPORT Result<float> half_dot(Context& context, const Strided& x, const Strided& y);
CUDAXX_EXPORT Result<void> half_dot_into(Context& context, const Strided& x, const Strided& y, DeviceRef<float> result);
CUDAXX_EXPORT Result<float> half_nrm2(Context& context, const Strided& x);
CUDAXX_EXPORT Result<void> half_nrm2_into(Context& context, const Strided& x, DeviceRef<float> result);

}  // namespace cudaxx::cublas::detail
