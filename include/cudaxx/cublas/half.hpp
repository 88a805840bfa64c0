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

#include <cudaxx/cublas/detail/half.hpp>
#include <cudaxx/cublas/mixed.hpp>

namespace cudaxx::cublas {

/// As `Vector`, of a 16-bit type.
template <class X>
concept HalfVector = HalfElement<element_t<X>> && std::is_convertible_v<X, VectorView<const element_t<X>>>;

/// A `HalfVector` that a routine can write.
template <class X>
concept MutableHalfVector = HalfVector<X> && std::is_convertible_v<X, VectorView<element_t<X>>>;

/// A 16-bit input of a product whose result is `Out`: the same type, or `float`.
template <class In, class Out>
concept HalfInputFor = HalfElement<In> && MixedGemmElements<In, In, Out>;

/// Enqueues `y += alpha * x`.
template <MutableHalfVector Y>
Result<void> axpy(Context& context, Scalar<float> alpha, InputFor<Y> x, Y&& y) {
  return detail::half_axpy(context, alpha, x, detail::vector_of(y));
}

/// Enqueues `x *= alpha`.
template <MutableHalfVector X>
Result<void> scal(Context& context, Scalar<float> alpha, X&& x) {
  return detail::half_scal(context, alpha, detail::vector_of(x));
}

/// Enqueues `y = x`.
template <MutableHalfVector Y>
Result<void> copy(Context& context, InputFor<Y> x, Y&& y) {
  return detail::half_copy(context, x, detail::vector_of(y));
}

/// Enqueues exchanging the elements of `x` and `y`.
template <MutableHalfVector X>
Result<void> swap(Context& context, X&& x, VectorView<element_t<X>> y) {
  return detail::half_swap(context, detail::vector_of(x), y);
}

/// The sum of `x[i] * y[i]`.
template <HalfVector X>
Result<float> dot(Context& context, X&& x, InputFor<X> y) {
  return detail::half_dot(context, detail::vector_of(x), y);
}

/// Enqueues `result = dot(x, y)`.
template <HalfVector X>
Result<void> dot_into(Context& context, X&& x, InputFor<X> y, DeviceRef<float> result) {
  return detail::half_dot_into(context, detail::vector_of(x), y, result);
}

/// The Euclidean norm, with no needless overflow or underflow.
template <HalfVector X>
Result<float> nrm2(Context& context, X&& x) {
  return detail::half_nrm2(context, detail::vector_of(x));
}

/// Enqueues `result = nrm2(x)`.
template <HalfVector X>
Result<void> nrm2_into(Context& context, X&& x, DeviceRef<float> result) {
  return detail::half_nrm2_into(context, detail::vector_of(x), result);
}

/// Enqueues `y = alpha * a * x + beta * y`, where `y` is of `a`'s type or `float`. A reversed vector is
/// `Errc::not_supported`.
template <class A, class Y>
  requires HalfInputFor<A, element_t<Y>> && std::is_convertible_v<Y, VectorView<element_t<Y>>>
Result<void> gemv(Context& context, Scalar<float> alpha, MatrixView<A> a, InputFor<MatrixView<A>> x, Scalar<float> beta,
                  Y&& y) {
  return detail::mixed_product("gemv", context, alpha, detail::AnyMatrix(a), detail::AnyVector(x), beta,
                               detail::AnyVector(detail::vector_of(y)));
}

/// Enqueues that `gemv` for each member. `a` and `x` are batches, or plain views that all share.
template <class A, class Out>
  requires HalfInputFor<element_t<A>, Out> && std::is_convertible_v<A, BatchInput<MatrixView<const element_t<A>>>>
Result<void> gemv_batched(Context& context, Scalar<float> alpha, A a, BatchInput<InputFor<A>> x, Scalar<float> beta,
                          VectorBatch<Out> y) {
  return detail::mixed_product("gemv_batched", context, alpha, BatchInput<MatrixView<const element_t<A>>>(a), x, beta,
                               BatchInput<VectorView<Out>>(y));
}

/// Enqueues the mixed `gemm` for each member. `a` and `b` are batches, or plain views that all share.
template <class A, class Out>
  requires HalfInputFor<element_t<A>, Out> && std::is_convertible_v<A, BatchInput<MatrixView<const element_t<A>>>>
Result<void> gemm_batched(Context& context, Scalar<float> alpha, A a, BatchInput<MatrixView<const element_t<A>>> b,
                          Scalar<float> beta, MatrixBatch<Out> c) {
  return detail::mixed_product("gemm_batched", context, alpha, decltype(b)(a), b, beta, BatchInput<MatrixView<Out>>(c));
}

}  // namespace cudaxx::cublas
