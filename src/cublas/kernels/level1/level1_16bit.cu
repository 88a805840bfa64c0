// Level 1 on half and bfloat16, at any stride. The entry points are named like `axpy_bf16`.

#include "cublas/kernels/fused/fused.cuh"
#include "cublas/kernels/level1/accumulators.cuh"

namespace cudaxx::cublas::kernels {

using f16 = Half;
using bf16 = Bfloat16;
using Arguments = FusedArguments<3>;

constexpr FusedShape map_shape = fused_shape(2, 2, false);
constexpr FusedShape sum_shape = fused_shape(2, 2, true);

template <class T, FusedShape shape = map_shape>
using In = FusedVector<shape, T, true, false>;
template <class T>
using Out = FusedVector<map_shape, T, false, true>;
template <class T>
using InOut = FusedVector<map_shape, T, true, true>;

template <class T>
__device__ void axpy(const Arguments& given) {
  const FusedScalar<float> factor(given.operands[0]);
  if (factor.at(0) == 0) return;
  const auto add = [](float alpha, float x, float& y) { y = fmaf(alpha, x, y); };
  run_fused<map_shape>(given, add, factor, In<T>(given.operands[1]), InOut<T>(given.operands[2]));
}

template <class T>
__device__ void scal(const Arguments& given) {
  const auto scale = [](float alpha, float& x) { x *= alpha; };
  run_fused<map_shape>(given, scale, FusedScalar<float>(given.operands[0]), InOut<T>(given.operands[1]));
}

template <class T>
__device__ void copy(const Arguments& given) {
  run_fused<map_shape>(given, [](T x, T& y) { y = x; }, In<T>(given.operands[0]), Out<T>(given.operands[1]));
}

template <class T>
__device__ void swap(const Arguments& given) {
  const auto exchange = [](T& x, T& y) {
    const T old = x;
    x = y;
    y = old;
  };
  run_fused<map_shape>(given, exchange, InOut<T>(given.operands[0]), InOut<T>(given.operands[1]));
}

template <class T>
__device__ void dot(const Arguments& given) {
  const auto multiply = [](float x, float y, float& term) { term = x * y; };
  run_fused<sum_shape>(given, multiply, In<T, sum_shape>(given.operands[0]), In<T, sum_shape>(given.operands[1]),
                       FusedSum<sum_shape, float>(given.operands[2]));
}

template <class T>
__device__ void nrm2(const Arguments& given) {
  run_fused<sum_shape>(
      given, [](float x, float& term) { term = x; }, In<T, sum_shape>(given.operands[0]),
      FusedSum<sum_shape, float, Norm<float>>(given.operands[1]));
}

#define CUDAXX_DEFINE_KERNEL(routine, T, shape)                                                    \
  extern "C" __global__ void __launch_bounds__(shape.block) routine##_##T(const Arguments given) { \
    follow_previous_kernel();                                                                      \
    routine<T>(given);                                                                             \
  }
#define CUDAXX_DEFINE_BOTH(routine, shape) \
  CUDAXX_DEFINE_KERNEL(routine, f16, shape) CUDAXX_DEFINE_KERNEL(routine, bf16, shape)

/// What only moves elements keeps their bits.
using bits = unsigned short;

CUDAXX_DEFINE_KERNEL(copy, bits, map_shape)
CUDAXX_DEFINE_KERNEL(swap, bits, map_shape)
CUDAXX_DEFINE_BOTH(axpy, map_shape)
CUDAXX_DEFINE_BOTH(scal, map_shape)
CUDAXX_DEFINE_BOTH(dot, sum_shape)
CUDAXX_DEFINE_BOTH(nrm2, sum_shape)

}  // namespace cudaxx::cublas::kernels
