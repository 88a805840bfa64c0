#include <complex>

#include "faults/sweep.hpp"

SWEEP("cublas::Context::create") { return cublas::Context::create(s.stream); }
SWEEP("a cuBLAS context that is the last to hold its device") {
  return cudaxx::Stream::create(Scene::unopened_device()).and_then(cublas::Context::create);
}
SWEEP("cublas::Context::borrow") { return cublas::Context::borrow(s.blas.native_handle()); }
SWEEP("cublas::Context::destroy") { return CUDAXX_TRY(cublas::Context::create(s.stream)).destroy(); }
SWEEP_BESIDE_CONTEXT("cublas::Context::version") { return s.blas.version(); }
SWEEP_BESIDE_CONTEXT("the pointer mode") { return s.blas.set_pointer_mode(CUDAXX_TRY(s.blas.pointer_mode())); }
SWEEP_BESIDE_CONTEXT("the math mode") { return s.blas.set_math_mode(CUDAXX_TRY(s.blas.math_mode())); }
SWEEP("a cuBLAS context made and used in a capture") {
  const auto graph = CUDAXX_TRY(cudaxx::Graph::capture(s.stream, [&]() -> Result<void> {
    auto blas = CUDAXX_TRY(cublas::Context::create(s.stream));
    return cublas::dot_into(blas, s.x, s.y, s.result);
  }));
  return graph.launch(s.stream);
}

SWEEP("axpy") { return cublas::axpy(s.blas, 2, s.x, s.y); }
SWEEP("axpy with a device alpha") { return cublas::axpy(s.blas, s.alpha, s.x, s.y); }
SWEEP("scal") { return cublas::scal(s.blas, 2, s.x); }
SWEEP("scal by a real factor") { return cublas::scal(s.blas, 2., s.vector<std::complex<double>>(0)); }
SWEEP("copy") { return cublas::copy(s.blas, s.x, s.y); }
SWEEP("swap") { return cublas::swap(s.blas, s.x, s.y); }
SWEEP("asum") { return cublas::asum(s.blas, s.x); }
SWEEP("asum_into") { return cublas::asum_into(s.blas, s.x, s.result); }
SWEEP("nrm2") { return cublas::nrm2(s.blas, s.x); }
SWEEP("nrm2_into") { return cublas::nrm2_into(s.blas, s.x, s.result); }
SWEEP("dot") { return cublas::dot(s.blas, s.x, s.y); }
SWEEP("dot_into") { return cublas::dot_into(s.blas, s.x, s.y, s.result); }
SWEEP("dotc") { return cublas::dotc(s.blas, s.x, s.y); }
SWEEP("dotc_into") { return cublas::dotc_into(s.blas, s.x, s.y, s.result); }
SWEEP("iamax") { return cublas::iamax(s.blas, s.x); }
SWEEP("iamax of a reversed vector") { return cublas::iamax(s.blas, s.x.reversed()); }
SWEEP("iamax_into") { return cublas::iamax_into(s.blas, s.x, s.scalar<std::int64_t>(7)); }
SWEEP("iamin") { return cublas::iamin(s.blas, s.x); }
SWEEP("iamin_into") { return cublas::iamin_into(s.blas, s.x.reversed(), s.scalar<std::int64_t>(7)); }
SWEEP("divide") { return cublas::divide(s.blas, s.alpha, s.result, s.result); }
SWEEP("negate") { return cublas::negate(s.blas, s.alpha, s.result); }

SWEEP("gemv") { return cublas::gemv(s.blas, 1, s.a, s.x, 0, s.y); }
SWEEP("gemm") { return cublas::gemm(s.blas, 1, s.a, s.b, 0, s.c); }
SWEEP("gemm with device scalars") { return cublas::gemm(s.blas, s.alpha, s.a, s.b, s.alpha, s.c.transposed()); }
