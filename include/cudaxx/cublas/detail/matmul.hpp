#pragma once

// `matmul`'s arguments, as the library takes them.

#include <cudaxx/cublas/detail/product.hpp>
#include <cudaxx/cublas/matrix_view.hpp>

namespace cudaxx::cublas {

enum class Activation;
enum class BiasAxis;
template <class Out>
struct MatmulOptions;

namespace detail {

class LtPlan;

/// The arguments of one `matmul`. It refers to the options. It has no `std::optional`, which is slow to compile.
struct MatmulArguments {
  template <class Out>
  MatmulArguments(const Strided& left, const Strided& right, MatrixView<Out> result,
                  const MatmulOptions<Out>& options) noexcept
      : a(left),
        b(right),
        d(result),
        alpha(options.alpha),
        beta(options.beta),
        activation(options.activation),
        a_scale(options.a_scale ? &*options.a_scale : nullptr),
        b_scale(options.b_scale ? &*options.b_scale : nullptr) {
    if (!options.bias) return;
    bias = options.bias->values;
    bias_axis = options.bias->axis;
  }

  [[nodiscard]] bool has_bias() const noexcept { return bias.is_vector; }

  Strided a;
  Strided b;
  Strided d;
  AnyScalar alpha;
  AnyScalar beta;
  Strided bias;
  BiasAxis bias_axis{};
  Activation activation;
  const DeviceRef<const float>* a_scale;
  const DeviceRef<const float>* b_scale;
};

/// `call(arguments)`, or the first error among the operands and the options.
template <class A, class B, class D, class Out, class Call>
auto with_matmul_arguments(A& a, B& b, D& d, const MatmulOptions<Out>& options, Call call)
    -> decltype(call(std::declval<const MatmulArguments&>())) {
  const Error* error =
      detail::first_error(a, b, d, options.alpha, options.beta, options.bias, options.a_scale, options.b_scale);
  if (error != nullptr) return unexpected(*error);
  return call(MatmulArguments(detail::unwrapped(a), detail::unwrapped(b), detail::unwrapped(d), options));
}

CUDAXX_EXPORT Result<void> matmul(Context& context, const MatmulArguments& arguments);

}  // namespace detail
}  // namespace cudaxx::cublas
