#pragma once

/// @file
/// Matrix products with a fused bias and activation, on cuBLASLt.
///
/// ```cpp
/// CUDAXX_TRY(cublas::matmul(blas, a, b, c, {.bias = cublas::per_row(x), .activation = cublas::Activation::relu}));
/// ```

#include <cudaxx/cublas/bias.hpp>
#include <cudaxx/cublas/detail/matmul.hpp>
#include <cudaxx/cublas/mixed.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace cudaxx::cublas {

/// What `matmul` applies to each element last.
enum class Activation {
  none,
  relu,  ///< `max(x, 0)`.
  gelu,  ///< The approximation by `tanh`.
};

/// The rest of `d = activation(alpha * (a_scale * a) * (b_scale * b) + beta * d + bias)`, for a `d` of `Out`.
template <class Out>
struct MatmulOptions {
  OrResult<Scalar<Accumulator<Out>>> alpha = 1;
  OrResult<Scalar<Accumulator<Out>>> beta = 0;  ///< With 0, `d` is only written.
  OrResult<std::optional<Bias<Out>>> bias{};
  Activation activation = Activation::none;
  OrResult<std::optional<DeviceRef<const float>>> a_scale{};  ///< For FP8 only. It is read when the work runs.
  OrResult<std::optional<DeviceRef<const float>>> b_scale{};  ///< For FP8 only. It is read when the work runs.
};

/// All `float` or all `double`; two inputs of one 16-bit type with a result of that type or `float`; or FP8 inputs,
/// not both E5M2, with a 16-bit or `float` result.
template <class A, class B, class Out>
concept MatmulElements = !std::is_const_v<Out> &&
                         ((RealElement<Out> && std::same_as<const A, const Out> && std::same_as<const B, const Out>) ||
                          (HalfElement<A> && MixedGemmElements<A, B, Out>) ||
                          (Fp8Element<A> && Fp8Element<B> && (HalfElement<Out> || std::same_as<Out, float>) &&
                           (cudaxx::detail::OneOf<A, __nv_fp8_e4m3> || cudaxx::detail::OneOf<B, __nv_fp8_e4m3>)));

/// Three `MatrixView`s of `MatmulElements`. Each may be in a `Result`, whose error the call then gives.
template <class A, class B, class D>
concept MatmulOperands = MatmulElements<detail::Stored<A>, detail::Stored<B>, detail::Stored<D>>;

/// What `MatmulPlan::tune` found. The times are for one product.
struct Tuning {
  std::size_t candidates = 0;  ///< How many algorithms were timed, with the default.
  bool kept_default = true;
  double default_seconds = 0;
  double chosen_seconds = 0;
};

/// How many plans a context keeps for `matmul`. The least recently used one goes first.
inline constexpr std::size_t matmul_cache_capacity = 128;

/// How many plans `context` keeps for `matmul` now.
CUDAXX_EXPORT std::size_t matmul_cache_size(const Context& context) noexcept;

/// Enqueues `d = activation(alpha * a * b + beta * d + bias)`, in any mix of layouts, summing in `Accumulator<Out>`.
///
/// A packed bias `per_column` of a row-major `d`, or `per_row` of a column-major one, is as a rule fused. Any other
/// costs a second pass over `d`, and in 16 bits a copy of it, unless `beta` is a plain 0. The first call with a problem
/// plans it, and the context keeps the plan. `float` and `double` follow the context's math mode. With a host `alpha`
/// of 0, `a` and `b` are not read.
///
/// Fails with `Errc::invalid_argument`, changing nothing, if shapes disagree, an operand is on another device, a plain
/// number beside a device scalar is not 0 or 1, or `d` overlaps another operand. What the device cannot do is
/// `Errc::not_supported`, with the reason.
template <class A, class B, class D>
  requires MatmulOperands<A, B, D>
Result<void> matmul(Context& context, A&& a, B&& b, D&& d, const MatmulOptions<detail::Stored<D>>& options = {}) {
  return detail::with_matmul_arguments(
      a, b, d, options, [&](const detail::MatmulArguments& given) { return detail::matmul(context, given); });
}

/// @cond
template <class A, class B, class D, class Slip = detail::element_types_must_match>
  requires(!MatmulOperands<A, B, D> && !std::is_const_v<detail::Stored<D>> &&
           requires {
             typename detail::Stored<A>;
             typename detail::Stored<B>;
           })
void matmul(Context&, A&&, B&&, D&&,
            const MatmulOptions<detail::Stored<D>>& = {}) = delete;  // These element types do not go together.
/// @endcond

/// The algorithm for one `matmul` problem, which it can choose by timing.
///
/// A problem is the types, shapes, layouts, leading dimensions and alignments (up to 16 bytes) of the operands, the
/// kind of bias, activation and scales, the scalars' side, and the math mode. Addresses and values may differ from call
/// to call. Move-only; serves one thread at a time, with any context of its device. A graph does not need it to live
/// on.
class CUDAXX_EXPORT MatmulPlan {
 public:
  /// Plans the product as `matmul` would, without running it. Fails as `matmul` does, and for an empty `d`.
  template <class A, class B, class D>
    requires MatmulOperands<A, B, D>
  static Result<MatmulPlan> create(Context& context, A&& a, B&& b, D&& d,
                                   const MatmulOptions<detail::Stored<D>>& options = {}) {
    return detail::with_matmul_arguments(a, b, d, options,
                                         [&](const detail::MatmulArguments& given) { return create(context, given); });
  }

  MatmulPlan(MatmulPlan&&) noexcept = default;
  MatmulPlan& operator=(MatmulPlan&&) noexcept = default;

  /// Times cuBLASLt's candidates on `a` and `b`, in turns, and keeps the default unless another is steadily faster.
  ///
  /// The products go to scratch memory: `d` is neither read nor written. It waits, so it is refused during a capture.
  /// Algorithms differ in their order of summation, so results may change in the last bits.
  template <class A, class B, class D>
    requires MatmulOperands<A, B, D>
  Result<Tuning> tune(Context& context, A&& a, B&& b, D&& d, const MatmulOptions<detail::Stored<D>>& options = {}) {
    return detail::with_matmul_arguments(a, b, d, options,
                                         [&](const detail::MatmulArguments& given) { return tune(context, given); });
  }

  /// As `matmul`, by this plan. Another problem than the plan's is `Errc::invalid_argument`, naming the difference.
  template <class A, class B, class D>
    requires MatmulOperands<A, B, D>
  Result<void> run(Context& context, A&& a, B&& b, D&& d, const MatmulOptions<detail::Stored<D>>& options = {}) {
    return detail::with_matmul_arguments(a, b, d, options,
                                         [&](const detail::MatmulArguments& given) { return run(context, given); });
  }

  /// How many passes over `d` a run makes: 2 if the bias is not fused, 3 for the activation of a single row or column
  /// with device scalars, and 0 once moved from. Copies do not count.
  [[nodiscard]] int passes() const noexcept;

 private:
  friend struct cudaxx::detail::Access;
  explicit MatmulPlan(std::shared_ptr<detail::LtPlan> state) noexcept : state_(std::move(state)) {}
  static Result<MatmulPlan> create(Context& context, const detail::MatmulArguments& given);
  Result<Tuning> tune(Context& context, const detail::MatmulArguments& given);
  Result<void> run(Context& context, const detail::MatmulArguments& given);

  std::shared_ptr<detail::LtPlan> state_;
};

}  // namespace cudaxx::cublas
