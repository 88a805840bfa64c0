// Kernels that end at once, unless `alpha` is 0.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/zero_alpha/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// As in cuBLASLt, a NaN stays one.
template <class T>
__device__ T squashed(Squash squash, T x) {
  if constexpr (RealNumber<T>) {
    if (squash == Squash::relu) return x < 0 ? 0 : x;
    if (squash == Squash::gelu) return x / 2 * (1 + tanh(T{0.7978845608028654} * x * (1 + T{0.044715} * x * x)));
  }
  return x;
}

template <class Stored>
__device__ void without_terms(const WithoutTerms& given) {
  using T = Wide<Stored>;
  if (!is_zero(value_of<T>(given.c.alpha))) return;
  const T beta = value_of<T>(given.c.beta);
  const bool keeps = is_zero(beta + -T{1});
  // As a complex number, a real one would spread an infinity to the other part, as NaN.
  const bool is_real = is_zero(beta + -real_part(beta));
  for_each_element(given.c.place, [&](Index row, Index col, Index member) {
    if (!is_in(given.c.part, row, col)) return;
    const auto at = [&](const Strided& a) { return address<Stored>(a, row, col, member); };
    T value = is_zero(beta) ? T{} : widen(*at(given.old));
    if (!keeps && given.c.has_real_diagonal && row == col) value = real_part(value);
    if (!keeps) value = is_real ? scaled(value, as_real(beta)) : beta * value;
    if (given.bias.data != nullptr) value = value + widen(*at(given.bias));
    narrow(*at(given.c.place), squashed(given.squash, value));
  });
}

#define CUDAXX_DEFINE_KERNEL(T)                                                                             \
  extern "C" __global__ void __launch_bounds__(product_block) without_terms_##T(const WithoutTerms given) { \
    follow_previous_kernel();                                                                               \
    without_terms<T>(given);                                                                                \
  }
CUDAXX_DEFINE_KERNEL(f32)
CUDAXX_DEFINE_KERNEL(f64)
CUDAXX_DEFINE_KERNEL(c32)
CUDAXX_DEFINE_KERNEL(c64)
CUDAXX_DEFINE_KERNEL(f16)
CUDAXX_DEFINE_KERNEL(bf16)

}  // namespace cudaxx::cublas::kernels
