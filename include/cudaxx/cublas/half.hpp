#pragma once

/// @file
/// Level 1, `gemv` and the batched products in half and bfloat16. Include `<cuda_fp16.h>` or `<cuda_bf16.h>` for the
/// type.
///
/// Arithmetic, factors and sums are `float`, and an element is rounded once, when it is stored. Each routine fails as
/// its plain form does. Level 1 needs cudaxx's own kernels, on every engine; where those cannot run, it is
/// `Errc::not_supported`.
///
/// ```cpp
/// auto weights = CUDAXX_TRY(cudaxx::DeviceBuffer<__nv_bfloat16>::zeros(stream, 1000));
/// CUDAXX_TRY(cublas::scal(blas, 0.5, weights));
/// float length = CUDAXX_TRY(cublas::nrm2(blas, weights));
/// ```

#include <cudaxx/cublas/batched.hpp>
#include <cudaxx/cublas/detail/half.hpp>
#include <cudaxx/cublas/mixed.hpp>

namespace cudaxx::cublas {

/// As `Vector`, of a 16-bit type.
template <class X>
concept HalfVector = HalfElement<element_t<X>> && GivesOperand<X, VectorView<const element_t<X>>>;

/// A `HalfVector` that a routine can write.
template <class X>
concept MutableHalfVector = HalfVector<X> && GivesOperand<X, VectorView<element_t<X>>>;

/// A 16-bit input of a product whose result is `Out`: the same type, or `float`.
template <class In, class Out>
concept HalfInputFor = HalfElement<In> && MixedGemmElements<In, In, Out>;

/// Enqueues `y += alpha * x`.
template <MutableHalfVector Y>
Result<void> axpy(Context& context, ScalarOf<float> alpha, InputFor<Y> x, Y&& y) {
  return detail::on_values(detail::half_axpy, context, alpha, x, y);
}

/// Enqueues `x *= alpha`.
template <MutableHalfVector X>
Result<void> scal(Context& context, ScalarOf<float> alpha, X&& x) {
  return detail::on_values(detail::half_scal, context, alpha, x);
}

/// Enqueues `y = x`.
template <MutableHalfVector Y>
Result<void> copy(Context& context, InputFor<Y> x, Y&& y) {
  return detail::on_values(detail::half_copy, context, x, y);
}

/// Enqueues exchanging the elements of `x` and `y`.
template <MutableHalfVector X>
Result<void> swap(Context& context, X&& x, OutputFor<X> y) {
  return detail::on_values(detail::half_swap, context, x, y);
}

/// The sum of `x[i] * y[i]`.
template <HalfVector X>
Result<float> dot(Context& context, X&& x, InputFor<X> y) {
  return detail::on_values(detail::half_dot, context, x, y);
}

/// Enqueues `result = dot(x, y)`.
template <HalfVector X>
Result<void> dot_into(Context& context, X&& x, InputFor<X> y, DeviceRefOf<float> result) {
  return detail::on_values(detail::half_dot_into, context, x, y, result);
}

/// The Euclidean norm, with no needless overflow or underflow.
template <HalfVector X>
Result<float> nrm2(Context& context, X&& x) {
  return detail::on_values(detail::half_nrm2, context, x);
}

/// Enqueues `result = nrm2(x)`.
template <HalfVector X>
Result<void> nrm2_into(Context& context, X&& x, DeviceRefOf<float> result) {
  return detail::on_values(detail::half_nrm2_into, context, x, result);
}

/// Enqueues `y = alpha * a * x + beta * y`, where `y` is of `a`'s type or `float`. A reversed vector is
/// `Errc::not_supported`.
template <class A, class Y>
  requires HalfInputFor<detail::Stored<A>, element_t<Y>> && GivesOperand<Y, VectorView<element_t<Y>>>
Result<void> gemv(Context& context, ScalarOf<float> alpha, A&& a, InputFor<A> x, ScalarOf<float> beta, Y&& y) {
  return detail::on_values(detail::product, "gemv", context, alpha, a, x, beta, y);
}

/// A batch of 16-bit matrices, or one that all members share, for a result of `Out`.
template <class A, class Out>
concept HalfMatrices = HalfInputFor<element_t<A>, Out> && GivesOperand<A, BatchInput<MatrixView<const element_t<A>>>>;

/// Enqueues that `gemv` for each member. `a` and `x` are batches, or plain views that all share.
template <class A, detail::IsView<VectorBatch<void>> Y>
  requires HalfMatrices<A, element_t<Y>>
Result<void> gemv_batched(Context& context, ScalarOf<float> alpha, A&& a, VectorBatchInputFor<A> x,
                          ScalarOf<float> beta, const Y& y) {
  return detail::on_values(detail::product, "gemv_batched", context, alpha, a, x, beta, y);
}

/// Enqueues the mixed `gemm` for each member. `a` and `b` are batches, or plain views that all share.
template <class A, detail::IsView<MatrixBatch<void>> C>
  requires HalfMatrices<A, element_t<C>>
Result<void> gemm_batched(Context& context, ScalarOf<float> alpha, A&& a,
                          OrResult<BatchInput<MatrixView<const element_t<A>>>> b, ScalarOf<float> beta, C&& c) {
  return detail::on_values(detail::product, "gemm_batched", context, alpha, a, b, beta, c);
}

}  // namespace cudaxx::cublas
