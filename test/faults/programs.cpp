// What whole programs use beyond plain BLAS: loops, formulas, solvers, matrices and 16-bit routines.

#include <cudaxx/formula.hpp>

#include <cuda_bf16.h>

#include "faults/sweep.hpp"
#include "support/own_kernels.hpp"

namespace {

template <class T>
cublas::MatrixBatch<T> pairs_in(Scene& s, std::size_t slot) {
  return cublas::as_matrix_batch(s.slot<T>(slot), 2, 2, 2).value();
}

cudaxx::DeviceSpan<int> numbers_in(Scene& s, std::size_t slot, std::size_t size) {
  return s.slot<int>(slot).subspan(0, size).value();
}

}  // namespace

SWEEP("a loop around a branch and another graph") {
  const auto inner = CUDAXX_TRY(cudaxx::Graph::capture(s.stream, [&] { return s.result.write(s.stream, 2); }));
  const auto always = s.scalar<int>(7);
  const auto outer = CUDAXX_TRY(cudaxx::Graph::capture(s.stream, [&] {
    return cudaxx::repeat_while(
        s.stream, always, 2, [&] { return cudaxx::run_if(s.stream, always, [&] { return inner.launch(s.stream); }); });
  }));
  return outer.launch(s.stream);
}
SWEEP("a formula") {
  if (CUDAXX_HAS_NVRTC == 0) SKIP("needs NVRTC");
  using namespace cudaxx::formula;
  return evaluate(s.blas, "total += a;", in("a", s.alpha), sum("total", s.result));
}
SWEEP("getrf_batched, getrs_batched and getri_batched") {
  const auto pivots = numbers_in(s, 6, 4);
  CUDAXX_TRY(cublas::getrf_batched(s.blas, pairs_in<float>(s, 2), pivots, numbers_in(s, 7, 2)));
  CUDAXX_TRY(cublas::getrs_batched(s.blas, pairs_in<float>(s, 2), pivots, pairs_in<float>(s, 3)));
  return cublas::getri_batched(s.blas, pairs_in<float>(s, 2), pivots, pairs_in<float>(s, 4), numbers_in(s, 7, 2));
}
SWEEP("solve_batched") {
  return cublas::solve_batched(s.blas, pairs_in<float>(s, 2), pairs_in<float>(s, 3), numbers_in(s, 7, 2));
}
SWEEP("potrf_batched") {
  return cublas::potrf_batched(s.blas, cublas::as_symmetric(pairs_in<float>(s, 2), cublas::Triangle::lower),
                               numbers_in(s, 7, 2));
}
SWEEP("gels_batched") {
  return cublas::gels_batched(s.blas, pairs_in<float>(s, 2), pairs_in<float>(s, 3), numbers_in(s, 7, 2));
}
SWEEP("trsm_batched") {
  return cublas::trsm_batched(s.blas, cublas::Side::left, s.alpha,
                              cublas::as_triangular(pairs_in<float>(s, 2), cublas::Triangle::lower),
                              pairs_in<float>(s, 3));
}
SWEEP("gemm_batched in bfloat16") {
  return cublas::gemm_batched(s.blas, s.alpha, pairs_in<__nv_bfloat16>(s, 2), pairs_in<__nv_bfloat16>(s, 3), 0,
                              pairs_in<__nv_bfloat16>(s, 4));
}
SWEEP_BRIEFLY("dot in bfloat16") {
  skip_without_own_kernels();
  return cublas::dot(s.blas, s.vector<__nv_bfloat16>(0), s.vector<__nv_bfloat16>(1));
}
SWEEP("a Matrix, filled and copied whole") {
  auto matrix = CUDAXX_TRY(cublas::Matrix<float>::zeros(s.stream, 4, 4));
  CUDAXX_TRY(cublas::fill(s.blas, 2, matrix.view()));
  return cublas::copy(s.blas, matrix.view(), s.c);
}
SWEEP_BRIEFLY("a transposing copy") {
  skip_without_own_kernels();
  return cublas::copy(s.blas, s.a.transposed(), s.c);
}
