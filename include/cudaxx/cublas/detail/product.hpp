#pragma once

// The function in the library behind gemm, gemv and their batched forms, in every type.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/strided.hpp>

namespace cudaxx::cublas::detail {

/// Refers to a `Scalar` whose type is a value.
struct AnyScalar {
  template <class T>
  AnyScalar(const Scalar<T>& scalar) noexcept
      : address(scalar.address()),
        mode(scalar.mode()),
        type(data_type_of<T>),
        device(cudaxx::detail::Access::residence(scalar)) {}

  const void* address;
  PointerMode mode;
  DataType type;
  cudaxx::detail::Residence device;
};

CUDAXX_EXPORT Result<void> product(const char* routine, Context& context, AnyScalar alpha, const Strided& a,
                                   const Strided& b, AnyScalar beta, const Strided& c);

}  // namespace cudaxx::cublas::detail
