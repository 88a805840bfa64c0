#pragma once

// `matmul`'s arguments, as the library takes them.

#include <cudaxx/cublas/detail/mixed.hpp>

namespace cudaxx::cublas {

enum class Activation;
enum class BiasAxis;
template <class Out>
struct MatmulOptions;

namespace detail {

class Plan;

struct AnyBias {
  bool is_given = false;
  const void* data = nullptr;
  std::int64_t size = 0;
  std::int64_t stride = 1;
  Device device;
  BiasAxis axis{};
};

/// The arguments of one `matmul`. It refers to the options. It has no `std::optional`, which is slow to compile.
struct MatmulArguments {
  template <class Out>
  MatmulArguments(AnyMatrix left, AnyMatrix right, MatrixView<Out> result, const MatmulOptions<Out>& options) noexcept
      : a(left),
        b(right),
        d(result),
        alpha(options.alpha),
        beta(options.beta),
        activation(options.activation),
        a_scale(options.a_scale ? &*options.a_scale : nullptr),
        b_scale(options.b_scale ? &*options.b_scale : nullptr) {
    if (!options.bias) return;
    const VectorView<const Out> values = options.bias->values;
    bias = {true, values.data(), values.size(), values.stride(), values.device(), options.bias->axis};
  }

  AnyMatrix a;
  AnyMatrix b;
  AnyMatrix d;
  AnyScalar alpha;
  AnyScalar beta;
  AnyBias bias;
  Activation activation;
  const DeviceRef<const float>* a_scale;
  const DeviceRef<const float>* b_scale;
};

CUDAXX_EXPORT Result<void> matmul(Context& context, const MatmulArguments& arguments);

}  // namespace detail
}  // namespace cudaxx::cublas
