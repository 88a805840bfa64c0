#pragma once

// `matmul`'s arguments, as the library takes them.

#include <cudaxx/cublas/detail/mixed.hpp>
#include <cudaxx/cublas/detail/results.hpp>

namespace cudaxx::cublas {

enum class Activation;
enum class BiasAxis;
template <class Out>
struct MatmulOptions;

namespace detail {

class Plan;

template <class Matrix>
struct StoredIn {};
template <class T>
struct StoredIn<MatrixView<T>> {
  using type = T;
};
template <class T>
struct StoredIn<Result<MatrixView<T>>> : StoredIn<MatrixView<T>> {};

/// The `T` of a `MatrixView<T>`, or of a `Result` of one.
template <class Matrix>
using Stored = typename StoredIn<Matrix>::type;

/// An option of type `T` that may also be given as a `Result`, whose error it keeps for the call.
template <class T>
class Option : public T {
 public:
  using T::T;
  Option(const T& value) : T(value) {}
  template <class U>
    requires std::is_convertible_v<const U&, T>
  Option(const Result<U>& given) : T(given ? T(*given) : unused()) {
    if (!given) status_ = unexpected(given.error());
  }
  // The value might be an owner, and would then be freed.
  template <class U>
    requires(!std::is_convertible_v<U, T>)
  Option(Result<U>&&) = delete;

  [[nodiscard]] const Result<void>& status() const noexcept { return status_; }

 private:
  static T unused() noexcept {
    if constexpr (std::is_default_constructible_v<T>) {
      return T();
    } else {
      return T(0);
    }
  }

  Result<void> status_;
};

struct AnyBias {
  bool is_given = false;
  const void* data = nullptr;
  std::int64_t size = 0;
  std::int64_t stride = 1;
  Residence device;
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
    bias = {true, values.data(), values.size(), values.stride(), Access::residence(values), options.bias->axis};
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

/// `call(arguments)`, or the first error among the operands and the options.
template <class A, class B, class D, class Out, class Call>
auto with_matmul_arguments(const A& a, const B& b, const D& d, const MatmulOptions<Out>& options, Call call)
    -> decltype(call(std::declval<const MatmulArguments&>())) {
  const Error* error = detail::first_error(a, b, d, options.alpha.status(), options.beta.status(),
                                           options.bias.status(), options.a_scale.status(), options.b_scale.status());
  if (error != nullptr) return unexpected(*error);
  return call(MatmulArguments(detail::unwrapped(a), detail::unwrapped(b), detail::unwrapped(d), options));
}

CUDAXX_EXPORT Result<void> matmul(Context& context, const MatmulArguments& arguments);

}  // namespace detail
}  // namespace cudaxx::cublas
