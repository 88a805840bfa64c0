#pragma once

/// @file
/// `gemm` in mixed precision: narrow inputs, wide sums.
///
/// The low-precision element types are the toolkit's own. Include `<cuda_fp16.h>`, `<cuda_bf16.h>` or `<cuda_fp8.h>`
/// to use one. For TF32, see `MathMode::tf32`.
///
/// ```cpp
/// auto weights = CUDAXX_TRY(cudaxx::DeviceBuffer<__nv_bfloat16>::zeros(stream, 64 * 64));
/// auto w = CUDAXX_TRY(cublas::as_matrix(weights, 64, 64));
/// CUDAXX_TRY(cublas::gemm(blas, 1, w, w, 0, c));  // c holds floats.
/// ```

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/product.hpp>
#include <cudaxx/cublas/parameters.hpp>

namespace cudaxx::cublas {

/// The two 16-bit types.
template <class T>
concept HalfElement = cudaxx::detail::OneOf<T, __half, __nv_bfloat16>;

/// The two 8-bit floating-point types.
template <class T>
concept Fp8Element = cudaxx::detail::OneOf<T, __nv_fp8_e4m3, __nv_fp8_e5m2>;

/// The type in which the elements of an `Out` result are summed, and so the type of `alpha` and `beta`.
template <class Out>
using Accumulator = std::conditional_t<HalfElement<Out>, float, Out>;

/// Two inputs of one 16-bit type with a result of that type or `float`, or two of `int8_t` with one of `int32_t`.
template <class A, class B, class Out>
concept MixedGemmElements =
    std::same_as<const A, const B> &&
    ((HalfElement<A> && (std::same_as<Out, std::remove_const_t<A>> || std::same_as<Out, float>)) ||
     (std::same_as<const A, const std::int8_t> && std::same_as<Out, std::int32_t>));

/// Enqueues `c = alpha * a * b + beta * c`, for three `MatrixView`s. It sums in `c`'s `Accumulator` throughout, and
/// rounds once.
///
/// The rules are those of the plain `gemm`. `int8_t` inputs need addresses and leading dimensions that are multiples of
/// 4. Every GPU takes a row-major `a` and a column-major `b` if the inner size, and `c`'s leading dimension and
/// contiguous extent, are multiples of 4 too. Some take more; the rest is `Errc::not_supported`.
template <class A, class B, class C>
  requires MixedGemmElements<detail::Stored<A>, detail::Stored<B>, detail::Stored<C>>
Result<void> gemm(Context& context, ScalarOf<Accumulator<element_t<C>>> alpha, A&& a, B&& b,
                  ScalarOf<Accumulator<element_t<C>>> beta, C&& c) {
  return detail::on_values(detail::product, "gemm", context, alpha, a, b, beta, c);
}

/// @cond
template <class A, class B, class C, class Slip = detail::element_types_must_match>
  requires(!Element<detail::Stored<C>> && !MixedGemmElements<detail::Stored<A>, detail::Stored<B>, detail::Stored<C>> &&
           !std::is_const_v<detail::Stored<C>>)
void gemm(Context&, const auto&, A&&, B&&, const auto&, C&&) = delete;  // These element types do not go together.
/// @endcond

}  // namespace cudaxx::cublas
