#pragma once

// Conjugate gradients in level-1 calls, with every scalar on the device, so that a step can be replayed as a graph.

#include <cudaxx/cublas.hpp>

#include <limits>

namespace bench {

namespace cublas = cudaxx::cublas;

/// Records one step towards `a x = b`. Before the first, `x` is 0, `r` and `p` are `b`, and `rr` is `dot(b, b)`.
/// Once the residual is 0, a step changes nothing.
inline cudaxx::Result<cudaxx::Graph> record_step(cublas::Context& blas, cublas::MatrixView<const float> a,
                                                 cublas::VectorView<float> x, cublas::VectorView<float> r,
                                                 cublas::VectorView<float> p, cudaxx::DeviceRef<float> rr) {
  // Added to each divisor, it turns 0 / 0 into 0, and is lost in the rounding of any ordinary number.
  auto smallest = CUDAXX_TRY(cudaxx::DeviceScalar<float>::create(blas.stream(), std::numeric_limits<float>::min()));
  return cudaxx::Graph::capture(blas.stream(), [&]() -> cudaxx::Result<void> {
    // The graph keeps what is dropped during its capture.
    const auto tiny = std::move(smallest);
    auto ap = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::allocate(blas.stream(), static_cast<std::size_t>(x.size())));
    auto scalars = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::allocate(blas.stream(), 2));
    const auto factor = CUDAXX_TRY(scalars.span().at(0));
    const auto next_rr = CUDAXX_TRY(scalars.span().at(1));
    CUDAXX_TRY(cublas::gemv(blas, 1, a, p, 0, ap));
    CUDAXX_TRY(cublas::dot_into(blas, p, ap, factor));
    CUDAXX_TRY(cublas::axpy(blas, 1, tiny.ref(), factor));
    CUDAXX_TRY(cublas::divide(blas, rr, factor, factor));
    CUDAXX_TRY(cublas::axpy(blas, factor, p, x));
    CUDAXX_TRY(cublas::negate(blas, factor, factor));
    CUDAXX_TRY(cublas::axpy(blas, factor, ap, r));
    CUDAXX_TRY(cublas::dot_into(blas, r, r, next_rr));
    CUDAXX_TRY(cublas::axpy(blas, 1, tiny.ref(), rr));
    CUDAXX_TRY(cublas::divide(blas, next_rr, rr, factor));
    CUDAXX_TRY(cublas::scal(blas, factor, p));
    CUDAXX_TRY(cublas::axpy(blas, 1, r, p));
    return cublas::copy(blas, next_rr.span(), rr.span());
  });
}

}  // namespace bench
